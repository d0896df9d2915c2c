#include "bindings/paddle/memory.h"

#include <algorithm>

#include "bindings/adapter/launch.h"
#include "bindings/paddle/devices.h"
#include "bindings/paddle/errors.h"

namespace tenon::paddlepaddle {
namespace {

// Of tensors within an allocation. Paddle asks for each device at its import, when none is open, so
// this is the most that any driver wants. Tenon copies around whatever is less aligned.
constexpr size_t tensor_alignment = 512;

adapter::Place place_at(C_Device device, const void* address) {
  return adapter::find_place(device_at(device->id), address);
}

template <uint32_t kind>
C_Status allocate(C_Device device, void** address, size_t size) {
  return succeed("allocating memory", [&] {
    tn_memory* memory = nullptr;
    const tn_status status = tn_memory_allocate(device_at(device->id).get(), nullptr, kind,
                                                std::max<size_t>(size, 1), &memory);
    // Given null, Paddle frees its cache and tries again before it reports the lack.
    *address = nullptr;
    if (status != TN_ERROR_OUT_OF_MEMORY) {
      check(status);
      *address = reinterpret_cast<void*>(Memory::share(memory).query("address").integer());
    }
  });
}

// Paddle has a cache of its own, so it gives memory back only when it wants that to be free.
C_Status deallocate(C_Device device, void* address, size_t /*size*/) {
  return succeed("freeing memory", [&] {
    tn_release(place_at(device, address).memory.get());
    device_at(device->id).trim();
  });
}

C_Status measure(C_Device device, size_t* total, size_t* free) {
  return succeed("measuring memory", [&] {
    const Device& measured = device_at(device->id);
    *total = measured.query("memory.limit").integer();
    *free = *total - measured.query("memory.in_use").integer();
  });
}

C_Status set_bytes(C_Device device, void* address, unsigned char byte, size_t size) {
  return succeed("filling memory", [&] {
    if (size != 0) {
      synchronize_device(device->id);
      const adapter::Place target = place_at(device, address);
      transfer_stream(device->id).fill(target.memory, target.offset, byte, size);
      synchronize(transfer_stream(device->id));
    }
  });
}

using Copy = void (*)(C_Device, const Stream&, void* to, const void* from, size_t size);

void upload(C_Device device, const Stream& stream, void* to, const void* from, size_t size) {
  const adapter::Place target = place_at(device, to);
  stream.write(target.memory, target.offset, from, size);
}

void download(C_Device device, const Stream& stream, void* to, const void* from, size_t size) {
  const adapter::Place source = place_at(device, from);
  stream.read(source.memory, source.offset, to, size);
}

// The ranges may overlap, as in `x[1:] = x[:-1]`.
void copy_within(C_Device device, const Stream& stream, void* to, const void* from, size_t size) {
  const adapter::Place target = place_at(device, to);
  adapter::Place source = place_at(device, from);
  if (target.memory.get() == source.memory.get() && target.offset < source.offset + size &&
      source.offset < target.offset + size) {
    const Memory apart(device_at(device->id), size, TN_MEMORY_DEVICE, stream.get());
    stream.copy(apart, 0, source.memory, source.offset, size);
    source = {apart, 0};
  }
  stream.copy(target.memory, target.offset, source.memory, source.offset, size);
}

template <Copy copy>
C_Status on_stream(C_Device device, C_Stream chosen, void* to, const void* from, size_t size) {
  const Stream& stream = stream_of(chosen);
  return succeed("copying memory", [&] {
    if (size != 0) {
      adapter::recovering(stream, [&] { copy(device, stream, to, from, size); });
    }
  });
}

// Paddle has waited for its current stream.
template <Copy copy>
C_Status at_once(C_Device device, void* to, const void* from, size_t size) {
  return succeed("copying memory", [&] {
    if (size != 0) {
      copy(device, transfer_stream(device->id), to, from, size);
      synchronize(transfer_stream(device->id));
    }
  });
}

}  // namespace

// Between two devices, Paddle itself copies through the host.
void provide_memory(C_DeviceInterface& interface) {
  interface.device_memory_allocate = allocate<TN_MEMORY_DEVICE>;
  interface.device_memory_deallocate = deallocate;
  interface.host_memory_allocate = allocate<TN_MEMORY_PINNED>;
  interface.host_memory_deallocate = deallocate;
  interface.device_memory_stats = measure;
  interface.device_min_chunk_size = [](C_Device, size_t* size) {
    *size = tensor_alignment;
    return C_SUCCESS;
  };
  interface.device_memory_set = set_bytes;
  interface.memory_copy_h2d = at_once<upload>;
  interface.memory_copy_d2h = at_once<download>;
  interface.memory_copy_d2d = at_once<copy_within>;
  interface.async_memory_copy_h2d = on_stream<upload>;
  interface.async_memory_copy_d2h = on_stream<download>;
  interface.async_memory_copy_d2d = on_stream<copy_within>;
}

}  // namespace tenon::paddlepaddle
