// Each rule of the double can fail. These cases call it directly, and wrongly.
#include <thread>

#include "tests/unit/kunlun/fixture.h"
#include "tests/unit/vendor_double/death.h"

namespace tenon::testing {
namespace {

using kunlun::Direction;
using kunlun::Result;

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
