// The double's libascendcl.
#include "tests/unit/ascend/double/runtime.h"

#include <array>
#include <cstring>
#include <utility>

#include "tests/unit/vendor_double/memory.h"

namespace tenon::ascend_double {
namespace {

using ascend::CopyKind;
using ascend::OverflowMode;
using vendor_double::create;
using vendor_double::device_bytes;
using vendor_double::Recording;
using vendor_double::Refusal;
using vendor_double::use;

constexpr int repeated_initialization = 100002;
constexpr int bad_parameter = 107000;
constexpr int no_context = 107002;
constexpr int foreign_stream = 107003;
constexpr int allocation_failed = 207001;
constexpr int core_exception = 507015;
constexpr uint64_t allocation_alignment = 64;

// A device's default context. Its handle is a number that is never used again.
struct Context {
  int references = 0;
  uintptr_t handle = 0;
  Handle entry = nullptr;  // in the ledger
  OverflowMode overflow_mode = OverflowMode::saturate;
  bool stops_on_failure = false;
  bool has_crashed = false;
};

struct Stream : vendor_double::Object {
  std::shared_ptr<vendor_double::Queue> queue = std::make_shared<vendor_double::Queue>();
  bool has_failure_mode = false;
  bool is_synchronized = true;
};

struct Event : vendor_double::Object {
  uint32_t flags = 0;
  std::shared_ptr<Recording> recording;
};

bool is_initialized = false;
// The process's, which a device takes each time it is set. A real A2 does not start so, but nothing
// promises that.
OverflowMode overflow_mode = OverflowMode::saturate;
std::array<Context, 2> contexts;
uintptr_t last_context_handle = 0;
thread_local uintptr_t thread_context = 0;

int device_of(uintptr_t context) {
  for (int device = 0; device < std::ssize(contexts); ++device) {
    if (contexts[device].references > 0 && contexts[device].handle == context) {
      return device;
    }
  }
  return vendor_double::no_device;
}

Context& context_of(int device) {
  require(is_initialized, "aclInit must come first");
  require(device >= 0 && device < settings().device_count, "the device must exist");
  return contexts.at(device);
}

Stream& stream_of(Handle handle) {
  require(handle != nullptr, "work must not go to the default stream");
  auto& stream = use<Stream>(handle);
  if (stream.device != current_device()) {
    throw Refusal{foreign_stream, "EE1010: The stream is not in the current context."};
  }
  return stream;
}

std::shared_ptr<Recording> recording_of(Handle event) {
  auto recording = use<Event>(event, current_device()).recording;
  require(recording != nullptr, "the event must have been recorded");
  return recording;
}

void report_crash() {
  if (contexts[current_device()].has_crashed) {
    throw Refusal{core_exception, "EZ9999: The AI Core raised an exception.\n"};
  }
}

void report_crash_if_stopped() {
  if (contexts[current_device()].stops_on_failure) {
    report_crash();
  }
}

// Ranges are checked when it runs, which catches memory that was freed too early.
std::function<void()> transfer(void* target, size_t room, Handle source, size_t size,
                               CopyKind kind) {
  require(size > 0 && size <= room, "the size must be positive, and fit the target");
  return [=, device = current_device()] {
    require((kind == CopyKind::to_host) == (vendor_double::device_at(target) < 0) &&
                (kind == CopyKind::to_device) == (vendor_double::device_at(source) < 0),
            "the kind of a copy must match its addresses");
    std::memcpy(kind == CopyKind::to_host ? target : device_bytes(device, target, size),
                kind == CopyKind::to_device ? source : device_bytes(device, source, size), size);
  };
}

}  // namespace

Settings& settings() {
  static Settings instance;
  return instance;
}

int current_device() {
  const int device = device_of(thread_context);
  require(device != vendor_double::no_device, "a context must be current on this thread");
  return device;
}

void enqueue(Handle stream, std::function<void()> work) {
  Stream& target = stream_of(stream);
  report_crash_if_stopped();
  target.is_synchronized = false;
  target.queue->push([&context = contexts[target.device], work = std::move(work)] {
    if (!context.has_crashed || !context.stops_on_failure) {
      work();
    }
  });
}

void enqueue_kernel(Handle stream, std::function<void()> work) {
  if (std::exchange(settings().crashes_next_kernel, false)) {
    work = [&context = contexts[current_device()]] { context.has_crashed = true; };
  }
  enqueue(stream, std::move(work));
}

// NOLINTBEGIN(readability-identifier-naming)

// ---- Devices ----

DOUBLE_EXPORT int aclInit(const char* /*configuration*/) {
  return enter(__func__, [&] {
    if (std::exchange(is_initialized, true)) {
      throw Refusal{repeated_initialization, "aclInit was called before"};
    }
  });
}

DOUBLE_EXPORT const char* aclGetRecentErrMsg() {
  thread_local std::array<char, 512> text;
  enter_clean_up(__func__, [&] {
    text[std::exchange(vendor_double::last_error_text(), "").copy(text.data(), text.size() - 1)] =
        0;
  });
  return text[0] == 0 ? nullptr : text.data();
}

DOUBLE_EXPORT const char* aclrtGetSocName() {
  return settings().chip;
}

DOUBLE_EXPORT int aclrtGetDeviceCount(uint32_t* count) {
  return enter(__func__, [&] {
    require(is_initialized, "aclInit must come first");
    *count = settings().device_count;
  });
}

DOUBLE_EXPORT int aclrtSetDevice(int32_t device) {
  return enter(__func__, [&] {
    Context& context = context_of(device);
    if (context.references == 0) {
      context = {0, ++last_context_handle, create<vendor_double::Object>("context")};
    }
    ++context.references;
    context.overflow_mode = overflow_mode;
    thread_context = context.handle;
  });
}

DOUBLE_EXPORT int aclrtResetDevice(int32_t device) {
  return enter_clean_up(__func__, [&] {
    Context& context = context_of(device);
    require(context.references > 0, "a device must be set before it is reset");
    if (context.references == 1) {
      vendor_double::require_nothing_left(device);
      vendor_double::destroy<vendor_double::Object>(context.entry);
    }
    --context.references;
    if (contexts[0].references + contexts[1].references == 0) {
      vendor_double::require_nothing_left(vendor_double::no_device);
    }
  });
}

DOUBLE_EXPORT int aclrtGetCurrentContext(uintptr_t* context) {
  return enter_clean_up(__func__, [&] {
    if (device_of(thread_context) == vendor_double::no_device) {
      throw Refusal{no_context, "EE1001: The context is null."};
    }
    *context = thread_context;
  });
}

DOUBLE_EXPORT int aclrtSetCurrentContext(uintptr_t context) {
  return enter_clean_up(__func__, [&] {
    require(device_of(context) != vendor_double::no_device,
            "a context must not be null, nor that of a device that was reset");
    thread_context = context;
  });
}

DOUBLE_EXPORT int aclrtSetDeviceSatMode(OverflowMode mode) {
  return enter(__func__, [&] {
    overflow_mode = mode;
    if (const int device = device_of(thread_context); device != vendor_double::no_device) {
      contexts[device].overflow_mode = mode;
    }
  });
}

// ---- Memory ----

DOUBLE_EXPORT int aclrtGetMemInfo(ascend::MemoryKind /*kind*/, size_t* free, size_t* total) {
  return enter(__func__, [&] {
    *total = settings().memory_size;
    *free = *total - vendor_double::allocated_bytes(current_device());
  });
}

DOUBLE_EXPORT int aclrtMallocAlign32(void** start, size_t size, ascend::PagePolicy /*policy*/) {
  return enter(__func__, [&] {
    const int device = current_device();
    if (size > settings().memory_size - vendor_double::allocated_bytes(device)) {
      throw Refusal{allocation_failed, "EL0004: Failed to allocate memory."};
    }
    *start = vendor_double::allocate_device(device, whole_blocks(size), allocation_alignment);
  });
}

DOUBLE_EXPORT int aclrtFree(void* start) {
  return enter_clean_up(__func__, [&] { vendor_double::free_device(current_device(), start); });
}

DOUBLE_EXPORT int aclrtMallocHost(void** start, size_t size) {
  return enter(__func__, [&] {
    current_device();
    if (size > settings().memory_size) {
      throw Refusal{allocation_failed, "EL0004: Failed to allocate memory."};
    }
    *start = vendor_double::allocate_pinned(size);
  });
}

DOUBLE_EXPORT int aclrtFreeHost(void* start) {
  return enter_clean_up(__func__, [&] {
    current_device();
    vendor_double::free_pinned(start);
  });
}

DOUBLE_EXPORT int aclrtPointerGetAttributes(Handle address, ascend::PointerAttributes* found) {
  return enter(__func__, [&] {
    const int device = vendor_double::device_at(address);
    if (device == vendor_double::no_device) {
      throw Refusal{bad_parameter, "The address is not the device's."};
    }
    *found = {static_cast<uint32_t>(device), ascend::Location::device};
  });
}

// It waits for no stream.
DOUBLE_EXPORT int aclrtMemcpy(void* target, size_t room, Handle source, size_t size,
                              CopyKind kind) {
  return enter(__func__, [&] { transfer(target, room, source, size, kind)(); });
}

DOUBLE_EXPORT int aclrtMemcpyAsync(void* target, size_t room, Handle source, size_t size,
                                   CopyKind kind, Handle stream) {
  return enter(__func__, [&] {
    const bool is_within = kind == CopyKind::within_device;
    require(!is_within || (is_aligned(target, 64) && is_aligned(source, 64)),
            "an asynchronous copy within the device needs addresses that are multiples of 64");
    Handle host = kind == CopyKind::to_host ? target : source;
    const bool is_pinned = !is_within && vendor_double::is_pinned(host, size);
    enqueue(stream, [=, run = transfer(target, room, source, size, kind)] {
      require(!is_pinned || vendor_double::is_pinned(host, size),
              "pinned memory must outlive its copy");
      run();
    });
    if (!is_within && !is_pinned) {
      stream_of(stream).queue->finish();
    }
  });
}

// ---- Streams and events ----

DOUBLE_EXPORT int aclrtCreateStream(Handle* stream) {
  return enter(__func__, [&] {
    require(contexts[current_device()].overflow_mode == OverflowMode::infinity,
            "a stream that is created before the overflow mode is set would saturate");
    *stream = create<Stream>("stream", current_device());
  });
}

DOUBLE_EXPORT int aclrtSetStreamFailureMode(Handle stream, uint64_t mode) {
  return enter(__func__, [&] {
    require(!std::exchange(stream_of(stream).has_failure_mode, true),
            "a stream's failure mode must be set only once");
    contexts[current_device()].stops_on_failure = mode == ascend::stop_on_failure;
  });
}

DOUBLE_EXPORT int aclrtDestroyStream(Handle stream) {
  return enter_clean_up(__func__, [&] {
    require(use<Stream>(stream, current_device()).is_synchronized,
            "a stream must be synchronized before it is destroyed");
    vendor_double::destroy<Stream>(stream);
  });
}

// It fails only after a crash, so that a driver can always reach a clean teardown.
DOUBLE_EXPORT int aclrtSynchronizeStream(Handle stream) {
  return enter_clean_up(__func__, [&] {
    stream_of(stream).queue->finish();
    stream_of(stream).is_synchronized = true;
    report_crash();
  });
}

DOUBLE_EXPORT int aclrtSynchronizeDevice() {
  return enter_clean_up(__func__, [&] {
    for (const auto& [handle, object] : vendor_double::objects()) {
      if (auto* stream = dynamic_cast<Stream*>(object.get());
          stream != nullptr && stream->device == current_device()) {
        stream->queue->finish();
      }
    }
    report_crash();
  });
}

DOUBLE_EXPORT int aclrtStreamWaitEvent(Handle stream, Handle event) {
  return enter(__func__, [&] {
    require((use<Event>(event).flags & ascend::event_orders_streams) != 0,
            "a stream can wait only for an event with ACL_EVENT_SYNC");
    enqueue(stream, [recording = recording_of(event)] { recording->finish(); });
  });
}

DOUBLE_EXPORT int aclrtCreateEventExWithFlag(Handle* handle, uint32_t flags) {
  return enter(__func__, [&] {
    auto* event = create<Event>("event", current_device());
    event->flags = flags;
    *handle = event;
  });
}

DOUBLE_EXPORT int aclrtDestroyEvent(Handle event) {
  return enter_clean_up(__func__, [&] {
    use<Event>(event, current_device());
    vendor_double::destroy<Event>(event);
  });
}

DOUBLE_EXPORT int aclrtRecordEvent(Handle event, Handle stream) {
  return enter(__func__, [&] {
    enqueue(stream, [] {});
    use<Event>(event, current_device()).recording = Recording::at_end_of(stream_of(stream).queue);
  });
}

DOUBLE_EXPORT int aclrtSynchronizeEvent(Handle event) {
  return enter(__func__, [&] {
    recording_of(event)->finish();
    report_crash_if_stopped();
  });
}

DOUBLE_EXPORT int aclrtEventElapsedTime(float* milliseconds, Handle start, Handle end) {
  return enter(__func__, [&] {
    for (Handle event : {start, end}) {
      require((use<Event>(event).flags & ascend::event_has_time) != 0 &&
                  recording_of(event)->is_complete(),
              "an event must have ACL_EVENT_TIME_LINE, and be complete");
    }
    const auto interval = recording_of(end)->time - recording_of(start)->time;
    *milliseconds = std::chrono::duration<float, std::milli>(interval).count();
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::ascend_double
