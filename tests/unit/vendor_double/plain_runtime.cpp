#include "tests/unit/vendor_double/plain_runtime.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/unit/vendor_double/memory.h"

namespace tenon::vendor_double::plain {
namespace {

// No more than the largest element needs.
constexpr uint64_t allocation_alignment = 8;

const Event& recorded(int device, const void* handle) {
  const auto& event = use<Event>(handle, device);
  require(event.recording != nullptr, "the event must have been recorded");
  return event;
}

// `finish` gives the stream's error.
int wait_for(const char* function, const std::function<std::shared_ptr<int>()>& finish) {
  const int code = enter_clean_up(function, [&] {
    if (const int error = std::exchange(*finish(), 0); error != 0) {
      throw Refusal{error};
    }
  });
  return code != 0 ? code : enter(function, [] {});
}

}  // namespace

Settings& settings() {
  static Settings instance;
  return instance;
}

std::optional<int>& chosen_device() {
  thread_local std::optional<int> device;
  return device;
}

void choose_device(int device) {
  require(device >= 0 && device < settings().device_count, "the device must exist");
  chosen_device() = device;
}

void* allocate(int device, uint64_t size, int full_code) {
  if (size > settings().memory_size - allocated_bytes(device)) {
    throw Refusal{full_code};
  }
  return allocate_device(device, size, allocation_alignment);
}

std::function<void()> transfer(int device, void* target, const void* source, uint64_t size,
                               Transfer kind) {
  require(size > 0, "a size must be positive");
  require((kind == Transfer::to_host) == (device_at(target) == no_device) &&
              (kind == Transfer::to_device) == (device_at(source) == no_device),
          "the direction of a copy must match its addresses");
  return [=] {
    void* to = kind == Transfer::to_host ? target : device_bytes(device, target, size);
    const void* from = kind == Transfer::to_device ? source : device_bytes(device, source, size);
    const auto [low, high] = std::minmax<const void*>({to, from});
    require(static_cast<const std::byte*>(low) + size <= high, "a copy's ranges must not overlap");
    std::memcpy(to, from, size);
  };
}

// What is queued runs to its end.
void destroy_stream(int device, const void* stream) {
  for (const auto& [key, object] : objects()) {
    const auto* handle = dynamic_cast<const LibraryHandle*>(object.get());
    require(handle == nullptr || handle->stream != stream,
            "a library's handle must be destroyed before its stream");
  }
  use<Stream>(stream, device).queue->finish();
  destroy<Stream>(stream);
}

void set_stream(int device, const void* handle, const void* stream) {
  use<Stream>(stream, device);
  const void*& kept = use<LibraryHandle>(handle, device).stream;
  require(kept == nullptr || kept == stream, "a library's handle must serve one stream");
  kept = stream;
}

void enqueue_kernel(int device, const void* handle, std::function<void()> work) {
  const void* chosen = use<LibraryHandle>(handle, device).stream;
  require(chosen != nullptr, "the handle must have been given a stream");
  const auto& stream = use<Stream>(chosen, device);
  if (const int code = std::exchange(settings().next_kernel_error, 0); code != 0) {
    work = [error = stream.error, code] { *error = code; };
  }
  stream.queue->push(std::move(work));
}

void record(int device, const void* event, const void* stream) {
  const auto& source = use<Stream>(stream, device);
  auto& target = use<Event>(event, device);
  target.recording = Recording::at_end_of(source.queue);
  target.error = source.error;
}

void enqueue_wait(int device, const void* stream, const void* event) {
  use<Stream>(stream, device).queue->push([recording = recorded(device, event).recording] {
    recording->finish();
  });
}

int synchronize_stream(const char* function, int (*device)(), const void* stream) {
  return wait_for(function, [&] {
    const auto& waited = use<Stream>(stream, device());
    waited.queue->finish();
    return waited.error;
  });
}

int synchronize_event(const char* function, int (*device)(), const void* event) {
  return wait_for(function, [&] {
    const Event& waited = recorded(device(), event);
    waited.recording->finish();
    return waited.error;
  });
}

}  // namespace tenon::vendor_double::plain
