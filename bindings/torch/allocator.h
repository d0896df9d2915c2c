// PyTorch's storages, in the pools of Tenon's devices.
#pragma once

#include <ATen/core/TensorBase.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <string_view>
#include <tenon/tenon.hpp>

#include "bindings/adapter/launch.h"

namespace tenon::pytorch {

using adapter::Place;

// Allocates on the current device, for its current stream.
c10::DeviceAllocator& device_allocator();
c10::Allocator& pinned_allocator();
bool is_pinned(const void* address);

// These two name `what` if memory is exhausted.
c10::Storage new_storage(c10::DeviceIndex device, size_t size, std::string_view what);
// Keeps as much of the contents as fits.
void resize_storage(const c10::Storage& storage, size_t size, std::string_view what);

// Where a tensor's first element is.
Place place_of(const at::TensorBase& tensor);

// The bytes from a tensor's first element to the end of its last.
uint64_t span_of(const at::TensorBase& tensor);

}  // namespace tenon::pytorch
