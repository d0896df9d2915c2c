// What the double's libraries add to the shared machine: contexts, and their memory.
#pragma once

#include <optional>
#include <vector>

#include "drivers/cuda/api.h"
#include "tests/unit/cuda/double/control.h"
#include "tests/unit/vendor_double/machine.h"

namespace tenon::cuda {

using vendor_double::Queue;

struct Object : vendor_double::Object {
  Context context = nullptr;  // null if it belongs to none
};

struct ContextObject {
  int ordinal = 0;
  int references = 0;
  Result ruined_by = Result::success;
  uint64_t allocated = 0;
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
using vendor_double::count_call;
using vendor_double::let_others_in;
using vendor_double::objects;
using vendor_double::Refusal;
using vendor_double::require;

constexpr int invalid_value = 1;

// The body of an exported function. Gives its error code, which may be injected.
int enter(const char* function, const std::function<void()>& body);

std::vector<cuda::Context>& context_stack();
// Requires one, and refuses if it is ruined, unless the call only destroys something.
cuda::Context current_context();

template <typename Type>
Type* create(const char* kind, cuda::Context context) {
  Type* handle = vendor_double::create<Type>(kind);
  handle->context = context;
  return handle;
}

// Requires a live object of that type, and that its context, if it has one, is current.
template <typename Type>
Type& use(Type* handle) {
  vendor_double::use<Type>(handle);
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
