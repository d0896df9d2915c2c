// The double's libcnrt.
#include <array>

#include "tests/unit/cambricon/double/library.h"
#include "tests/unit/vendor_double/memory.h"

namespace tenon::cambricon_double {
namespace {

namespace plain = vendor_double::plain;

constexpr int no_device_found = 100004;
constexpr int out_of_memory = 100100;

// How cnrtPointerAttributes_t begins, and its size.
struct PointerAttributes {
  int type;
  int device;
  std::array<size_t, 5> rest;
};

}  // namespace

int current_device() {
  require(plain::chosen_device().has_value(), "the thread must have set a device");
  return plain::chosen_device().value_or(0);
}

int series() {
  return plain::settings().generation == 0 ? 5 : plain::settings().generation;
}

// NOLINTBEGIN(readability-identifier-naming)

DOUBLE_EXPORT const char* cnrtGetErrorStr(int code) {
  return code == no_device_found ? "the test double has no device" : "from the test double";
}

DOUBLE_EXPORT int cnrtGetDeviceCount(unsigned* count) {
  return enter(__func__, [&] {
    *count = plain::settings().device_count;
    if (*count == 0) {
      throw vendor_double::Refusal{no_device_found};
    }
  });
}

DOUBLE_EXPORT int cnrtGetDevice(int* device) {
  return enter_clean_up(__func__, [&] { *device = plain::chosen_device().value_or(0); });
}

DOUBLE_EXPORT int cnrtSetDevice(int device) {
  return enter_clean_up(__func__, [&] { plain::choose_device(device); });
}

DOUBLE_EXPORT int cnrtDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  return enter(__func__, [&] {
    *value = look_up<int>(attribute, {{0x01, series()}, {0x20a, series() == 5 ? 592 : 372}});
  });
}

DOUBLE_EXPORT int cnrtMemGetInfo(size_t* available, size_t* total) {
  return enter(__func__, [&] {
    *total = plain::settings().memory_size;
    *available = *total - vendor_double::allocated_bytes(current_device());
  });
}

DOUBLE_EXPORT int cnrtMalloc(void** start, size_t size) {
  return enter(__func__, [&] { *start = plain::allocate(current_device(), size, out_of_memory); });
}

DOUBLE_EXPORT int cnrtFree(void* start) {
  return enter_clean_up(__func__, [&] { vendor_double::free_device(current_device(), start); });
}

DOUBLE_EXPORT int cnrtHostMalloc(void** start, size_t size) {
  return enter(__func__, [&] {
    current_device();
    *start = vendor_double::allocate_pinned(size);
  });
}

DOUBLE_EXPORT int cnrtFreeHost(void* start) {
  return enter_clean_up(__func__, [&] {
    current_device();
    vendor_double::free_pinned(start);
  });
}

DOUBLE_EXPORT int cnrtPointerGetAttributes(PointerAttributes* attributes, const void* address) {
  return enter(__func__, [&] {
    const int device = vendor_double::device_at(address);
    *attributes = {device == vendor_double::no_device ? 0 : 2, device};
  });
}

DOUBLE_EXPORT int cnrtMemcpyAsync_V2(void* target, void* source, size_t size, Ref queue,
                                     int direction) {
  using plain::Transfer;
  return enter(__func__, [&] {
    const auto kind = look_up<Transfer>(
        direction,
        {{0, Transfer::to_device}, {1, Transfer::within_device}, {2, Transfer::to_host}});
    if (kind != Transfer::within_device &&
        !vendor_double::is_pinned(kind == Transfer::to_host ? target : source, size)) {
      vendor_double::count_call("pageable copy");
    }
    use<plain::Stream>(queue, current_device())
        .queue->push(plain::transfer(current_device(), target, source, size, kind));
  });
}

DOUBLE_EXPORT int cnrtQueueCreate(Ref* queue) {
  return enter(__func__,
               [&] { *queue = vendor_double::create<plain::Stream>("queue", current_device()); });
}

DOUBLE_EXPORT int cnrtQueueDestroy(Ref queue) {
  return enter_clean_up(__func__, [&] { plain::destroy_stream(current_device(), queue); });
}

DOUBLE_EXPORT int cnrtQueueSync(Ref queue) {
  return plain::synchronize_stream(__func__, current_device, queue);
}

DOUBLE_EXPORT int cnrtQueueWaitNotifier(Ref notifier, Ref queue, unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    plain::enqueue_wait(current_device(), queue, notifier);
  });
}

DOUBLE_EXPORT int cnrtNotifierCreateWithFlags(Ref* notifier, unsigned flags) {
  return enter(__func__, [&] {
    auto* created = vendor_double::create<plain::Event>("notifier", current_device());
    created->is_timed = flags == 0;
    *notifier = created;
  });
}

DOUBLE_EXPORT int cnrtNotifierDestroy(Ref notifier) {
  return enter_clean_up(__func__, [&] {
    use<plain::Event>(notifier, current_device());
    vendor_double::destroy<plain::Event>(notifier);
  });
}

DOUBLE_EXPORT int cnrtPlaceNotifier(Ref notifier, Ref queue) {
  return enter(__func__, [&] { plain::record(current_device(), notifier, queue); });
}

DOUBLE_EXPORT int cnrtWaitNotifier(Ref notifier) {
  return plain::synchronize_event(__func__, current_device, notifier);
}

DOUBLE_EXPORT int cnrtNotifierElapsedTime(Ref start, Ref end, float* milliseconds) {
  return enter(__func__, [&] {
    const auto time_of = [](Ref notifier) {
      const auto& event = use<plain::Event>(notifier, current_device());
      require(event.is_timed && event.recording != nullptr && event.recording->is_complete(),
              "a notifier must be timed and complete");
      return event.recording->time;
    };
    *milliseconds = std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count();
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cambricon_double
