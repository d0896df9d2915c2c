// The runtime of a double whose threads each have a current device, by its number, and nothing
// more. Call these inside `enter`, except where they say otherwise.
#pragma once

#include <optional>

#include "tests/unit/vendor_double/machine.h"

namespace tenon::vendor_double::plain {

struct Settings {
  int device_count = 2;
  int generation = 0;  // 0 for the newest
  uint64_t memory_size = uint64_t{1} << 30;
  // If not 0, the next kernel fails, and the next wait on its stream gives this code.
  int next_kernel_error = 0;
};

// Change them only while no other thread uses the library.
TN_EXPORT Settings& settings() asm("vendor_double_plain_settings");

struct Stream : Object {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  std::shared_ptr<int> error = std::make_shared<int>(0);
};

struct Event : Object {
  bool is_timed = false;
  std::shared_ptr<Recording> recording;
  std::shared_ptr<int> error;  // its stream's
};

// The handle of an operator library, which must go before its stream does.
struct LibraryHandle : Object {
  const void* stream = nullptr;
};

// Nothing until the thread chooses.
std::optional<int>& chosen_device();
void choose_device(int device);

// Throws a Refusal with `full_code` if the device has no room.
void* allocate(int device, uint64_t size, int full_code);

enum class Transfer : uint8_t { to_device, to_host, within_device };
// The work of a copy. Ranges are checked when it runs, which catches memory freed too early.
std::function<void()> transfer(int device, void* target, const void* source, uint64_t size,
                               Transfer kind);

void destroy_stream(int device, const void* stream);
void set_stream(int device, const void* handle, const void* stream);
void enqueue_kernel(int device, const void* handle, std::function<void()> work);
void record(int device, const void* event, const void* stream);
void enqueue_wait(int device, const void* stream, const void* event);

// Each is the whole body of an exported function. The work ends even if the call then fails.
int synchronize_stream(const char* function, int (*device)(), const void* stream);
int synchronize_event(const char* function, int (*device)(), const void* event);

// Once the last object of this type has gone, the driver is closed, and all else is a leak.
template <typename Last>
void require_no_leak_after() {
  for (const auto& [handle, object] : objects()) {
    if (dynamic_cast<const Last*>(object.get()) != nullptr) {
      return;
    }
  }
  for (const auto& [handle, object] : objects()) {
    require_nothing_left(object->device);
  }
}

}  // namespace tenon::vendor_double::plain
