// The CUDA driver's host logic, against the test double.
#include <thread>

#include "drivers/cuda/api.h"
#include "tests/unit/cuda/fixture.h"

namespace tenon::testing {
namespace {

using cuda_double::settings;
using doctest::Contains;
using vendor_double::call_count;
using Floats = std::vector<float>;

// Another CUDA library in the same process, at work in a device's primary context.
struct Neighbour {
  explicit Neighbour(const Device& device) {
    api.push_context(reinterpret_cast<cuda::Context>(device.query("cuda.context").integer()));
    api.allocate(&address, 64);
    api.create_stream(&stream, cuda::stream_non_blocking);
  }
  Neighbour(const Neighbour&) = delete;
  Neighbour& operator=(const Neighbour&) = delete;
  ~Neighbour() {
    api.destroy_stream(stream);
    api.free(address);
    cuda::Context context = nullptr;
    api.pop_context(&context);
  }

  tn_import memory(uint64_t offset, uint64_t size) const {
    return {.size = sizeof(tn_import), .byte_count = size, .native_handle = address + offset};
  }
  NamedValues stream_options() const {
    return {{"native_handle", reinterpret_cast<intptr_t>(stream)}};
  }

  cuda::DriverApi api;
  cuda::Address address = 0;
  cuda::Stream stream = nullptr;
};

TEST_CASE_FIXTURE(CudaDouble,
                  "the double notices misuse and leaks, and runs work only when it must") {
  const Device device = open();
  const Neighbour cuda(device);
  CHECK(vendor_double::live_objects().c_str() == Contains("1 device memory"));
  cuda.api.copy(cuda.address + 40, cuda.address, 32, cuda.stream);
  CHECK(broken_rules() == "");
  CHECK_BREAKS(cuda.api.synchronize_stream(cuda.stream), "one live allocation");
  CHECK_BREAKS(std::jthread([&] { cuda.api.free(cuda.address); }), "context must be current");
}

TEST_CASE_FIXTURE(CudaDouble,
                  "GPUs are listed, and used only when named while the driver is unverified") {
  const Runtime runtime = Runtime::create();
  std::vector<std::string> descriptions;
  for (uint64_t index = 0; index < runtime.count("device"); ++index) {
    if (runtime.query("device.driver", index).text() == "cuda") {
      descriptions.push_back(runtime.query("device.description", index).text());
      CHECK(runtime.query("device.kind", index).text() == "gpu");
      CHECK(runtime.query("device.automatic", index).integer() == 0);
    }
  }
  CHECK(descriptions == std::vector<std::string>{"Test double 0", "Test double 1"});
  CHECK(Device(runtime).query("driver").text() != "cuda");
  CHECK_FAILS(Device(runtime, "cuda", {{"speed", 1}}), TN_ERROR_INVALID_ARGUMENT, "speed");
}

TEST_CASE_FIXTURE(CudaDouble, "no GPU, an old driver and an old GPU each give the reason") {
  settings().architecture = 61;
  CHECK_FAILS(open(), TN_ERROR_UNSUPPORTED, "compute capability 6.1 is too old");
  settings().driver_version = 11080;
  CHECK(reason_for_skipping("cuda").c_str() == Contains("CUDA 11.8, and 12.0 or later"));
  settings().device_count = 0;
  CHECK(reason_for_skipping("cuda").c_str() == Contains("cuInit failed with CUDA_ERROR_NO_DEVICE"));
}

TEST_CASE_FIXTURE(CudaDouble, "a GPU that is newer than NVRTC gets PTX") {
  settings().architecture = 120;
  CHECK(one_plus_two(open()) == 3);
}

TEST_CASE_FIXTURE(CudaDouble,
                  "any thread may use and release any device, whatever is current on it") {
  const Device first = open("cuda:0");
  Device second = open("cuda:1");
  std::jthread([&] { CHECK(one_plus_two(second) == 3); }).join();
  std::jthread([&] {
    const Neighbour current(first);
    CHECK(one_plus_two(second) == 3);
    second = {};
    CHECK(cuda_double::context_depth() == 1);
  }).join();
  CHECK(first.query("memory.allocations").integer() == 0);
}

TEST_CASE_FIXTURE(CudaDouble, "an event orders two streams, and copies go through pinned memory") {
  const Device device = open();
  const Stream first(device);
  const Stream second(device);
  const int64_t pageable_before = call_count("pageable copy");
  const Memory source = upload(device, first, Floats{1, 2});
  const Memory target(device, 8);
  const Event start(device, {{"timing", 1}});
  const Event end(device, {{"timing", 1}});
  first.record(start);
  second.wait(start);
  second.copy(target, 0, source, 0, 8);
  second.record(end);
  CHECK(second.read<float>(target) == Floats{1, 2});
  CHECK(end.nanoseconds_since(start) > 0);
  CHECK(call_count("pageable copy") == pageable_before);
}

TEST_CASE_FIXTURE(CudaDouble, "pointers and streams pass to and from other CUDA code") {
  const Device device = open();
  const Neighbour cuda(device);
  const Stream wrapped(device, cuda.stream_options());
  const Memory imported(device, cuda.memory(8, 8));
  const Memory own(device, 8);
  CHECK(own.query("address").integer() == own.query("native_handle").integer());

  Floats values{5, 6};
  cuda.api.write(cuda.address + 8, values.data(), 8, cuda.stream);
  Operator(device, {"neg", {dense(TN_F32, {2})}}).launch(wrapped, {imported}, {own});
  cuda.api.read(values.data(), own.query("address").integer(), 8, cuda.stream);
  CHECK(values == Floats{-5, -6});

  CHECK_FAILS(Memory(device, cuda.memory(8, 64)), TN_ERROR_INVALID_ARGUMENT, "not memory of");
  CHECK_FAILS(Memory(device, cuda.memory(18, 8)), TN_ERROR_UNSUPPORTED, "multiple of 8");
  const Device other = open("cuda:1");
  CHECK_FAILS(Memory(other, cuda.memory(0, 8)), TN_ERROR_INVALID_ARGUMENT, "this cuda device");
  CHECK_FAILS(Stream(other, cuda.stream_options()), TN_ERROR_INVALID_ARGUMENT, "CUDA device 1");
}

TEST_CASE_FIXTURE(CudaDouble, "exhausted memory is reported, and the device goes on") {
  const Device device = open();
  CHECK_FAILS(Memory(device, settings().memory_size + 1), TN_ERROR_OUT_OF_MEMORY,
              "CUDA_ERROR_OUT_OF_MEMORY");
  CHECK(one_plus_two(device) == 3);
}

TEST_CASE_FIXTURE(CudaDouble, "a kernel that crashes loses its device and no other") {
  const Device lost = open("cuda:0");
  cuda_double::crash_next_kernel();
  CHECK_FAILS(one_plus_two(lost), TN_ERROR_DEVICE_LOST, "CUDA_ERROR_ILLEGAL_ADDRESS");
  CHECK_FAILS(one_plus_two(lost), TN_ERROR_DEVICE_LOST, "");
  CHECK(one_plus_two(open("cuda:1")) == 3);
}

TEST_CASE_FIXTURE(CudaDouble,
                  "whichever call fails, the answer is right or an error, and nothing leaks") {
  const tn_tensor_type matrix = dense(TN_F32, {1, 1});
  const auto work = [&] {
    const Device device = open();
    const float sum = one_plus_two(device);
    CHECK(sum == 3);
    const Floats product = evaluate<float>(device, {"matmul", {matrix, matrix}}, {{2}, {3}});
    CHECK(product == Floats{6});
  };
  CHECK(fail_each_call(work) > 50);
}

}  // namespace
}  // namespace tenon::testing
