#include "drivers/cuda/device.h"

#include <cmath>

#include "drivers/common/values.h"
#include "drivers/cuda/collectives.h"
#include "drivers/cuda/kernels.h"

namespace tenon::cuda {

Device::Device(int device_ordinal)
    : ordinal(device_ordinal),
      handle(get<int>(driver_api().get_device, ordinal)),
      architecture((10 * attribute(DeviceAttribute::compute_capability_major)) +
                   attribute(DeviceAttribute::compute_capability_minor)),
      total_memory(static_cast<int64_t>(get<size_t>(driver_api().total_memory, handle))),
      largest_grid(attribute(DeviceAttribute::max_grid_dim_x)),
      compiler(architecture),
      context(handle) {
  const Scope scope(*this);
  blas.reset(get<Blas>(blas_api().create));
}

Device::~Device() {
  clean_up([&] { blas.reset(); });
}

// CUDA keeps a stack of contexts for each thread.
uint64_t Device::bind() const {
  call(driver_api().push_context, context.handle());
  return 0;
}

void Device::restore(uint64_t /*previous*/) const {
  get<Context>(driver_api().pop_context);
}

std::optional<tn_value> Device::query(std::string_view name) const {
  if (name == "memory.total") {
    return driver::integer_value(total_memory);
  }
  if (name == "cuda.architecture") {
    return driver::integer_value(architecture);
  }
  if (name == "cuda.context") {
    return driver::integer_value(reinterpret_cast<intptr_t>(context.handle()));
  }
  if (const std::optional<int64_t> value = cache.property(name)) {
    return driver::integer_value(*value);
  }
  return std::nullopt;
}

const void* Device::find_extension(std::string_view name) const {
  if (name == TN_EXTENSION_COLLECTIVES) {
    return find_collectives();
  }
  return name == TN_EXTENSION_KERNELS ? &kernels : VendorDevice::find_extension(name);
}

DeviceAddress Device::allocate(uint64_t size) {
  return get<Address>(driver_api().allocate, size);
}

void Device::free(DeviceAddress start) {
  call(driver_api().free, start);
}

// Portable, since the runtime may use it on another device's stream.
void* Device::allocate_pinned(uint64_t size) {
  return get<void*>(driver_api().allocate_host, size, host_alloc_portable);
}

void Device::free_pinned(void* start) {
  call(driver_api().free_host, start);
}

bool Device::holds(DeviceAddress byte) const {
  int owner = -1;
  const Result result =
      driver_api().pointer_attribute(&owner, PointerAttribute::device_ordinal, byte);
  return result == Result::success && owner == ordinal;
}

std::unique_ptr<driver::VendorStream> Device::create_stream() {
  return std::make_unique<DeviceStream>();
}

// A null handle is CUDA's default stream.
std::unique_ptr<driver::VendorStream> Device::import_stream(void* stream) {
  Context owner = nullptr;
  call(driver_api().stream_context, static_cast<Stream>(stream), &owner);
  if (owner != context.handle()) {
    driver::fail(TN_ERROR_INVALID_ARGUMENT,
                 "the stream is not of the primary context of CUDA device {}", ordinal);
  }
  return std::make_unique<DeviceStream>(static_cast<Stream>(stream));
}

// By default a thread that waits for an event would spin.
void* Device::create_event(bool timing) {
  const unsigned flags = event_blocking_sync | (timing ? 0 : event_disable_timing);
  return get<Event>(driver_api().create_event, flags);
}

void Device::destroy_event(void* event) {
  call(driver_api().destroy_event, static_cast<Event>(event));
}

void Device::synchronize_event(void* event) {
  call(driver_api().synchronize_event, static_cast<Event>(event));
}

int64_t Device::elapsed_ns(void* start, void* end) {
  const double milliseconds =
      get<float>(driver_api().elapsed, static_cast<Event>(start), static_cast<Event>(end));
  return std::llround(milliseconds * 1e6);
}

}  // namespace tenon::cuda
