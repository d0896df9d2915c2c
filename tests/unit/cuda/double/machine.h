// The state that the double's libraries share. All of it is under one lock, which `enter`
// takes.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "drivers/cuda/api.h"
#include "tests/unit/cuda/double/control.h"

#define DOUBLE_EXPORT extern "C" TN_EXPORT

namespace tenon::cuda {

// Whatever the library gives a handle for.
struct Object {
  virtual ~Object() = default;

  const char* kind = "";
  Context context = nullptr;  // null if it belongs to none
};

struct ContextObject {
  int ordinal = 0;
  int references = 0;
  Result ruined_by = Result::success;
  uint64_t allocated = 0;
};

struct Queue {
  // Runs the work up to the `count`th piece ever queued.
  void run_until(uint64_t count);
  void finish() { run_until(done + pending.size()); }

  std::deque<std::function<void()>> pending;
  uint64_t done = 0;
  bool is_blocked = false;  // its running work waits for another process
};

struct StreamObject : Object {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
};

struct Allocation : Object {
  std::shared_ptr<void> storage;
  uint64_t size = 0;
};

}  // namespace tenon::cuda

namespace tenon::cuda_double {

using cuda::Address;

// An error that the real library would return.
struct Refusal {
  int code;
};

constexpr int invalid_value = 1;

// Checks a rule of the real library.
void require(bool kept, const std::string& rule);

// The body of an exported function. Gives its error code, which may be injected.
int enter(const char* function, const std::function<void()>& body);
// Inside `enter`: lets other threads call the library for a moment.
void let_others_in();
void count_call(const char* name);

std::vector<cuda::Context>& context_stack();
// Requires one, and refuses if it is ruined, unless the call only destroys something.
cuda::Context current_context();

std::map<const void*, std::unique_ptr<cuda::Object>>& objects();

template <typename Type>
Type* create(const char* kind, cuda::Context context) {
  auto object = std::make_unique<Type>();
  Type* handle = object.get();
  handle->kind = kind;
  handle->context = context;
  objects()[handle] = std::move(object);
  return handle;
}

// Requires a live object of that type, and that its context, if it has one, is current.
template <typename Type>
Type& use(Type* handle) {
  const auto found = objects().find(handle);
  require(found != objects().end() && dynamic_cast<Type*>(found->second.get()) != nullptr,
          "a handle must be live and of the right kind");
  require(handle->context == nullptr || handle->context == current_context(),
          std::string("the current context must be that of the ") + handle->kind);
  return *handle;
}

template <typename Type>
void destroy(Type* handle) {
  objects().erase(&use(handle));
}

// Allocations are kept under their address. Pinned ones have no context.
const cuda::Allocation* allocation_at(Address address);

// Requires that the range lies in one allocation of the context.
std::byte* device_range(cuda::Context context, Address address, uint64_t size);

// Work is skipped once its context is ruined.
void enqueue(cuda::Stream stream, std::function<void()> work);

bool take_kernel_crash();

}  // namespace tenon::cuda_double
