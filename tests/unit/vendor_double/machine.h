// What the doubles of vendors' libraries share: a ledger of live objects and broken rules, and
// queues of work. All of it is under one lock, which `enter` takes.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "tests/unit/vendor_double/control.h"

#define DOUBLE_EXPORT extern "C" TN_EXPORT

namespace tenon::vendor_double {

// ---- Calls ----

// An error that the real library would return.
struct Refusal {
  int code;
  std::string text = {};
};

// The body of an exported function. Gives 0, or the code of a Refusal, which may be injected.
int enter(const char* function, const std::function<void()>& body);
// The same for one that only frees something or changes the thread's device: nothing is injected.
int enter_clean_up(const char* function, const std::function<void()>& body);

// The text of this thread's last Refusal.
std::string& last_error_text();

// Checks a rule of the real library. If violations are collected, the call fails with this code.
constexpr int broken_rule_code = 1;
void require(bool kept, std::string_view rule);

std::string_view running_function();
void count_call(const char* name);
// Inside `enter`: lets other threads call the library for a moment.
void let_others_in();

// ---- Objects ----

constexpr int no_device = -1;

// Whatever the library gives a handle for.
struct Object {
  virtual ~Object() = default;

  const char* kind = "";
  int device = no_device;
};

// By handle.
std::map<const void*, std::unique_ptr<Object>>& objects();

template <typename Type>
Type* create(const char* kind, int device = no_device) {
  auto object = std::make_unique<Type>();
  Type* handle = object.get();
  handle->kind = kind;
  handle->device = device;
  objects()[handle] = std::move(object);
  return handle;
}

// Requires a live object of that type.
template <typename Type>
Type& use(const void* handle) {
  const auto found = objects().find(handle);
  Type* object = found == objects().end() ? nullptr : dynamic_cast<Type*>(found->second.get());
  require(object != nullptr, "a handle must be live and of the right kind");
  return *object;
}

// Requires too that it belongs to `device`, which is the thread's.
template <typename Type>
Type& use(const void* handle, int device) {
  Type& object = use<Type>(handle);
  require(object.device == device, "a handle must belong to the thread's device");
  return object;
}

template <typename Type>
void destroy(const void* handle) {
  use<Type>(handle);
  objects().erase(handle);
}

// For the order of teardown, and for leaks. `no_device` asks about the objects that belong to none.
void require_nothing_left(int device);

// ---- Queues ----

// The work of a stream, which runs only when something waits for it.
struct Queue {
  void push(std::function<void()> work) { pending.push_back(std::move(work)); }
  // Runs the work up to the `count`th piece ever queued. What a piece throws reaches the waiter.
  void run_until(uint64_t count);
  void finish() { run_until(done + pending.size()); }

  std::deque<std::function<void()>> pending;
  uint64_t done = 0;
  bool is_blocked = false;  // its running work waits for another process
};

// One recording of an event. A stream that waits for the event keeps the recording that it saw.
struct Recording {
  static std::shared_ptr<Recording> at_end_of(const std::shared_ptr<Queue>& queue);

  void finish() const { queue->run_until(count); }
  bool is_complete() const { return queue->done >= count; }

  std::shared_ptr<Queue> queue;
  uint64_t count = 0;
  std::chrono::steady_clock::time_point time;
};

}  // namespace tenon::vendor_double
