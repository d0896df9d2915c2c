// The Kunlunxin driver against the test double, and that each rule of the double can fail. The
// conformance kit checks what the driver accepts.
#include <thread>

#include "drivers/kunlun/api.h"
#include "tests/unit/vendor_double/death.h"
#include "tests/unit/vendor_double/plain_fixture.h"

namespace tenon::testing {
namespace {

using kunlun::Direction;
using kunlun::Result;

// Other XRE code in the process, which has a stream, an XBLAS handle and some memory on XPU 1.
struct Xre : PlainDouble {
  Xre() {
    xre.set_device(1);
    xre.create_stream(&stream);
    xre.allocate(&memory, memory_size, kunlun::MemoryKind::main);
    xblas.create(&blas);
    xblas.set_stream(blas, static_cast<kunlun::BlasStream>(stream));
  }

  ~Xre() {
    xre.set_device(1);
    xblas.destroy(blas);
    xre.free(memory);
    xre.destroy_stream(stream);
    xre.set_device(0);
  }

  float* at(size_t index) const { return static_cast<float*>(memory) + index; }

  void put(size_t index, float value) const {
    xre.copy(at(index), &value, sizeof value, Direction::host_to_device);
  }

  float take(const void* address) const {
    float value = 0;
    xre.copy(&value, address, sizeof value, Direction::device_to_host);
    return value;
  }

  // Element 2 becomes element 0 times element 1.
  kunlun::BlasResult multiply(int compute_type, int leading = 1, int data_type = 0) const {
    const float one = 1;
    const float zero = 0;
    const auto type = static_cast<kunlun::DataType>(data_type);
    return xblas.multiply(blas, kunlun::Transpose::no, kunlun::Transpose::no, 1, 1, 1, &one, at(0),
                          type, leading, 0, at(1), type, 1, 0, &zero, at(2), type, 1, 0, 1,
                          static_cast<kunlun::ComputeType>(compute_type),
                          kunlun::Algorithm::automatic);
  }

  static constexpr uint64_t memory_size = uint64_t{2} << 20;
  static constexpr int in_f16 = 64;
  static constexpr int in_f32 = 68;
  static constexpr int in_tf32 = 77;
  kunlun::RuntimeApi xre{{"TENON_XPURT_LIBRARY", {}, "the double"}};
  kunlun::BlasApi xblas{{"TENON_XBLAS_LIBRARY", {}, "the double"}};
  kunlun::Stream stream = nullptr;
  kunlun::Blas blas = nullptr;
  void* memory = nullptr;
};

// ---- The driver ----

TEST_CASE_FIXTURE(PlainDouble, "a card says which generation it is") {
  CHECK(open().query("description").text() == "Kunlunxin XPU, generation 3");
  settings().generation = 2;
  CHECK(open().query("description").text() == "Kunlunxin XPU, generation 2");
}

TEST_CASE_FIXTURE(PlainDouble,
                  "what C cannot reach is unsupported, or runs on the host if allowed") {
  const Runtime runtime = Runtime::create();
  const Device device(runtime, "kunlun");
  CHECK_FAILS(Operator(device, product(TN_BF16)), TN_ERROR_UNSUPPORTED, "f32 by f32, or f16");
  const tn_tensor_type long_row = dense(TN_F16, {1, int64_t{1} << 31});
  CHECK_FAILS(Operator(device, {"matmul", {dense(TN_F16, {1, 1}), long_row}}), TN_ERROR_UNSUPPORTED,
              "counts in 32 bits");
  CHECK_FAILS(one_plus_two(device), TN_ERROR_UNSUPPORTED, "fallback");

  Graph graph(runtime);
  const tn_tensor_id x = graph.input("x", dense(TN_F32, {2, 2}));
  graph.output("y", graph.node("linear", {graph.node("exp", {x}), x,
                                          graph.input("bias", dense(TN_F32, {2}))}));
  const Operator mixed = graph.compile(device, {{"fallback", true}});
  CHECK(mixed.query("node.placement", 0).text() == "host");
  CHECK(mixed.query("node.placement", 1).text() == "native");
}

TEST_CASE_FIXTURE(PlainDouble, "errors arrive under the vendor's names") {
  const Device device = open();
  CHECK_FAILS(Memory(device, settings().memory_size + 1), TN_ERROR_OUT_OF_MEMORY, "XPUERR_NOMEM");
  vendor_double::inject(13, 0, "cublasGemmStridedBatchedEx");
  CHECK_FAILS(two_times_three(device), TN_ERROR_DRIVER,
              "cublasGemmStridedBatchedEx failed with CUBLAS_STATUS_EXECUTION_FAILED");
  settings().next_kernel_error = -714;
  CHECK_FAILS(two_times_three(device), TN_ERROR_DRIVER, "XPUERR_KEXCEPTION");
  settings().next_kernel_error = -999;
  CHECK_FAILS(two_times_three(device), TN_ERROR_DRIVER, "XRE error -999");
}

TEST_CASE_FIXTURE(PlainDouble, "a disabled card is not said to be out of memory") {
  const Device device = open();
  vendor_double::inject(-713, 0, "xpu_malloc");
  CHECK_FAILS(Memory(device, 1), TN_ERROR_DRIVER, "XPUERR_ABNORMAL");
}

TEST_CASE_FIXTURE(Xre, "other XRE code keeps its device, and lends its pointers and streams") {
  CHECK(two_times_three(open(0)) == 6);
  int current = 0;
  xre.current_device(&current);
  CHECK(current == 1);

  const Device device = open(1);
  const Stream borrowed(device, {{"native_handle", reinterpret_cast<intptr_t>(stream)}});
  const Memory imported(device, tn_import{.size = sizeof(tn_import),
                                          .byte_count = sizeof(float),
                                          .native_handle = reinterpret_cast<uintptr_t>(memory)});
  const Memory square(device, sizeof(float));
  put(0, 5);
  Operator(device, product()).launch(borrowed, {imported, imported}, {square});
  xre.synchronize_stream(stream);
  CHECK(take(reinterpret_cast<void*>(square.query("address").integer())) == 25);
}

// ---- The double ----

TEST_CASE_FIXTURE(Xre, "a new thread is on device 0, where it cannot free or use device 1's") {
  std::jthread([&] {
    uint64_t model = 0;
    CHECK_BREAKS(xre.free(memory), "of that kind and device");
    CHECK_BREAKS(xre.synchronize_stream(stream), "the thread's device");
    CHECK_BREAKS(multiply(in_f32), "the thread's device");
    CHECK_BREAKS(xre.device_attribute(&model, kunlun::DeviceAttribute::model, 1), "thread's");
  }).join();
}

TEST_CASE_FIXTURE(Xre, "neither xpu_memcpy nor a wait with no stream waits for a stream") {
  put(0, 2);
  put(1, 3);
  put(2, 0);
  multiply(in_f32);
  xre.synchronize_stream(nullptr);
  CHECK(take(at(2)) == 0);
  xre.synchronize_stream(stream);
  CHECK(take(at(2)) == 6);
}

TEST_CASE_FIXTURE(Xre, "a product needs a full leading dimension, and is as precise as was asked") {
  constexpr int bf16 = 14;
  CHECK_BREAKS(multiply(in_f32, 0), "leading dimension");
  CHECK_BREAKS(multiply(in_f16), "kept in f32");
  CHECK(multiply(in_f32, 1, bf16) != kunlun::BlasResult::success);
  put(0, past_tf32);
  put(1, 1);
  multiply(in_tf32);
  xre.synchronize_stream(stream);
  CHECK(take(at(2)) == 1);
}

TEST_CASE_FIXTURE(Xre, "a copy must be in range, apart from itself, and short if it is pinned") {
  CHECK_BREAKS(take(at(memory_size)), "direction");
  CHECK_BREAKS(xre.copy(at(0), at(1), memory_size, Direction::device_to_device), "one live");
  CHECK_BREAKS(xre.copy(at(0), at(1), 8, Direction::device_to_device), "overlap");
  void* pinned = nullptr;
  xre.allocate_host(&pinned, memory_size, 0);
  CHECK(xre.enqueue_copy(memory, pinned, memory_size, Direction::host_to_device, stream) !=
        Result::success);
  xre.free_host(pinned);
}

TEST_CASE_FIXTURE(Xre, "an event must be recorded, and a handle go before its stream") {
  kunlun::Event event = nullptr;
  xre.create_event(&event);
  CHECK_BREAKS(xre.stream_wait(stream, event), "recorded");
  xre.destroy_event(event);
  CHECK_BREAKS(xre.destroy_stream(stream), "before its stream");
  CHECK(kills_the_process([&] { xre.destroy_stream(stream); }));
}

TEST_CASE_FIXTURE(PlainDouble, "what outlives the last stream is a leak") {
  const kunlun::RuntimeApi xre{{"TENON_XPURT_LIBRARY", {}, "the double"}};
  kunlun::Event leaked = nullptr;
  xre.create_event(&leaked);
  CHECK_BREAKS(open(), "every event must be destroyed");
  xre.destroy_event(leaked);
}

}  // namespace
}  // namespace tenon::testing
