// What the conformance kit cannot know about the OpenCL driver. It runs on two PoCL devices of 1
// GiB.
#include <CL/cl.h>
#include <doctest/doctest.h>

#include <chrono>
#include <cmath>
#include <random>

#include "tests/unit/common/errors.h"
#include "tests/unit/common/operators.h"

namespace tenon::testing {
namespace {

using Floats = std::vector<float>;

// The machine may have other platforms too.
struct Pocl {
  Pocl() {
    for (uint64_t index = 0; index < runtime.count("device"); ++index) {
      if (runtime.query("device.description", index)
              .text()
              .ends_with("(Portable Computing Language)")) {
        indices.push_back(index);
        names.push_back(runtime.query("device.name", index).text());
      }
    }
    REQUIRE_MESSAGE(names.size() == 2, "PoCL must be installed. ", reason_for_skipping("opencl"));
    device = Device(runtime, names[0]);
    stream = Stream(device);
  }

  template <typename Handle, typename Owner>
  static Handle native(const Owner& owner, const char* property = "native_handle") {
    return reinterpret_cast<Handle>(owner.query(property).integer());
  }

  static tn_import import_of(cl_mem buffer, uint64_t size) {
    return {.size = sizeof(tn_import),
            .byte_count = size,
            .native_handle = reinterpret_cast<uintptr_t>(buffer)};
  }

  static NamedValues wrapping(cl_command_queue queue) {
    return {{"native_handle", reinterpret_cast<intptr_t>(queue)}};
  }

  Runtime runtime = Runtime::create();
  std::vector<uint64_t> indices;
  std::vector<std::string> names;
  Device device;
  Stream stream;
};

TEST_CASE_FIXTURE(Pocl, "OpenCL on a CPU is never the default device") {
  for (const uint64_t index : indices) {
    CHECK(runtime.query("device.kind", index).text() == "cpu");
    CHECK(runtime.query("device.automatic", index).integer() == 0);
  }
  const Device chosen(runtime);
  CHECK((chosen.query("driver").text() == "cpu" || chosen.query("kind").text() != "cpu"));
}

TEST_CASE_FIXTURE(Pocl, "two devices work side by side, ordered by an event") {
  const Device other(runtime, names[1]);
  CHECK(other.query("opencl.device").integer() != device.query("opencl.device").integer());
  const Stream other_stream(other);
  const Memory source = upload(device, stream, Floats{1, 2});
  const Memory pinned(device, 8, TN_MEMORY_PINNED);
  const Memory arrived(other, 8);
  const Event copied(device);
  stream.copy(pinned, 0, source, 0, 8);
  stream.record(copied);
  other_stream.wait(copied);
  other_stream.copy(arrived, 0, pinned, 0, 8);
  CHECK(other_stream.read<float>(arrived) == Floats{1, 2});
  CHECK(one_plus_two(other) == 3);
  CHECK_FAILS(other_stream.read<float>(source), TN_ERROR_INVALID_ARGUMENT, "device");
}

TEST_CASE_FIXTURE(Pocl, "a stream is a real queue, and timestamps are the device's") {
  using Clock = std::chrono::steady_clock;
  constexpr auto delay = std::chrono::milliseconds(50);
  const Event start(device, {{"timing", 1}});
  const Event end(device, {{"timing", 1}});
  cl_event gate = clCreateUserEvent(native<cl_context>(device, "opencl.context"), nullptr);

  const Clock::time_point before = Clock::now();
  stream.record(start);
  start.synchronize();
  REQUIRE(clEnqueueBarrierWithWaitList(native<cl_command_queue>(stream), 1, &gate, nullptr) ==
          CL_SUCCESS);
  stream.record(end);
  CHECK_FAILS(end.synchronize(std::chrono::nanoseconds(delay).count()), TN_ERROR_TIMEOUT, "");
  clSetUserEventStatus(gate, CL_COMPLETE);
  const std::chrono::nanoseconds elapsed(end.nanoseconds_since(start));
  CHECK((elapsed >= delay * 0.9 && elapsed <= (Clock::now() - before) * 1.1));
  clReleaseEvent(gate);
}

TEST_CASE_FIXTURE(Pocl,
                  "an allocation past the device's limits is refused, and the device goes on") {
  const uint64_t largest = device.query("memory.largest_allocation").integer();
  const uint64_t total = device.query("memory.total").integer();
  REQUIRE(total == uint64_t{1} << 30);
  CHECK_FAILS(Memory(device, largest + 1), TN_ERROR_OUT_OF_MEMORY, "largest allocation");
  std::vector<Memory> blocks;
  const auto overfill = [&] {
    while (blocks.size() * largest <= total) {
      blocks.emplace_back(device, largest);
    }
  };
  CHECK_FAILS(overfill(), TN_ERROR_OUT_OF_MEMORY, "do not fit");
  CHECK(blocks.size() * largest >= total - largest);
  blocks.clear();
  CHECK(one_plus_two(device) == 3);
}

TEST_CASE_FIXTURE(Pocl, "buffers and queues pass to and from other OpenCL code") {
  auto* context = native<cl_context>(device, "opencl.context");
  Floats values{5, 6};
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 8, values.data(), nullptr);
  cl_command_queue queue =
      clCreateCommandQueue(context, native<cl_device_id>(device, "opencl.device"), 0, nullptr);
  {
    const Stream wrapped(device, wrapping(queue));
    const Memory imported(device, import_of(buffer, 8));
    const Memory own(device, 8);
    Operator(device, {"neg", {dense(TN_F32, {2})}}).launch(wrapped, {imported}, {own});
    clEnqueueReadBuffer(queue, native<cl_mem>(own), CL_TRUE, 0, 8, values.data(), 0, nullptr,
                        nullptr);
    CHECK(values == Floats{-5, -6});
    CHECK_FAILS(Memory(device, import_of(buffer, 9)), TN_ERROR_INVALID_ARGUMENT, "8 bytes");

    const Device other(runtime, names[1]);
    CHECK_FAILS(Memory(other, import_of(buffer, 8)), TN_ERROR_INVALID_ARGUMENT, "opencl.context");
    CHECK_FAILS(Stream(other, wrapping(queue)), TN_ERROR_INVALID_ARGUMENT, "opencl.context");
  }
  CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 8, values.data(), 0, nullptr, nullptr) ==
        CL_SUCCESS);
  CHECK(values == Floats{5, 6});
  clReleaseCommandQueue(queue);
  clReleaseMemObject(buffer);
}

TEST_CASE_FIXTURE(Pocl, "a queue that cannot serve is refused, with OpenCL's error by name") {
  auto* context = native<cl_context>(device, "opencl.context");
  auto* id = native<cl_device_id>(device, "opencl.device");
  cl_command_queue unordered =
      clCreateCommandQueue(context, id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
  CHECK_FAILS(Stream(device, wrapping(unordered)), TN_ERROR_UNSUPPORTED, "out of order");
  clReleaseCommandQueue(unordered);

  cl_command_queue untimed = clCreateCommandQueue(context, id, 0, nullptr);
  const Event event(device, {{"timing", 1}});
  Stream(device, wrapping(untimed)).record(event);
  CHECK_FAILS(event.nanoseconds_since(event), TN_ERROR_DRIVER, "CL_PROFILING_INFO_NOT_AVAILABLE");
  clReleaseCommandQueue(untimed);
}

TEST_CASE_FIXTURE(Pocl, "division and square roots are correctly rounded") {
  constexpr int64_t count = 4096;
  std::mt19937 random(1);
  Floats a;
  Floats b;
  Floats quotients;
  Floats roots;
  for (int64_t index = 0; index < count; ++index) {
    a.push_back(static_cast<float>(random()));
    b.push_back(static_cast<float>(random()));
    quotients.push_back(a.back() / b.back());
    roots.push_back(std::sqrt(a.back()));
  }
  const tn_tensor_type type = dense(TN_F32, {count});
  CHECK(evaluate<float>(device, {"div", {type, type}}, {a, b}) == quotients);
  CHECK(evaluate<float>(device, {"sqrt", {type}}, {a}) == roots);
}

TEST_CASE_FIXTURE(Pocl, "f64 is computed in f64") {
  const tn_tensor_type type = dense(TN_F64, {1});
  CHECK(evaluate<double>(device, {"add", {type, type}}, {{1}, {0x1p-52}})[0] == 1 + 0x1p-52);
}

TEST_CASE_FIXTURE(Pocl, "a bad option or index is refused by name") {
  CHECK_FAILS(Device(runtime, names[0], {{"speed", 1}}), TN_ERROR_INVALID_ARGUMENT, "speed");
  for (const Value& threads : {Value(0), Value(1 << 30), Value("many")}) {
    CHECK_FAILS(Device(runtime, names[0], {{"block_threads", threads}}), TN_ERROR_INVALID_ARGUMENT,
                "block_threads must be");
  }
  CHECK_FAILS(Device(runtime, "opencl:99"), TN_ERROR_NOT_FOUND, "99");
}

}  // namespace
}  // namespace tenon::testing
