// A double's device memory and pinned memory. Call these inside `enter`.
//
// A device address is mapped nowhere, so the host crashes if it touches one, and is never given out
// twice. New memory is filled with 0xFF, which is NaN in every float dtype.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::vendor_double {

// The address is a multiple of `alignment`, and of no larger power of two.
void* allocate_device(int device, uint64_t size, uint64_t alignment);
void free_device(int device, const void* start);
uint64_t allocated_bytes(int device);
// The device whose live memory holds the address, or `no_device`.
int device_at(const void* address);
// Where the bytes really are. Requires that they lie in one live allocation of the device. Ask when
// the work runs, which catches memory that was freed too early.
std::byte* device_bytes(int device, const void* start, uint64_t size);

void* allocate_pinned(uint64_t size);
void free_pinned(const void* start);
// Whether the bytes lie in one live pinned allocation.
bool is_pinned(const void* start, uint64_t size);

}  // namespace tenon::vendor_double
