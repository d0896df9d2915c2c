#include "drivers/kunlun/device.h"

#include <algorithm>

#include "drivers/common/values.h"

namespace tenon::kunlun {
namespace {

using driver::pointer;

// FlagPerf saw a P800 refuse one asynchronous copy of 512 MiB of pinned memory, and take it in
// pieces of this size.
constexpr uint64_t largest_host_transfer = uint64_t{1} << 20;

}  // namespace

// ---- Streams ----

DeviceStream::DeviceStream() : stream_(get<Stream>(xre().create_stream)), is_owned_(true) {}

DeviceStream::~DeviceStream() {
  if (blas_ != nullptr) {
    attempt([&] { call(xblas().destroy, blas_); });
  }
  if (is_owned_) {
    attempt([&] { call(xre().destroy_stream, stream_); });
  }
}

Blas DeviceStream::blas() {
  if (blas_ == nullptr) {
    blas_ = get<Blas>(xblas().create);
  }
  call(xblas().set_stream, blas_, static_cast<BlasStream>(stream_));
  return blas_;
}

void DeviceStream::transfer(void* target, const void* source, uint64_t size, Direction direction) {
  if (!xre().enqueue_copy.exists()) {
    // xpu_memcpy is ordered with no stream but the default one.
    synchronize();
    call(xre().copy, target, source, size, direction);
    call(xre().synchronize_stream, nullptr);
    return;
  }
  const uint64_t step = direction == Direction::device_to_device ? size : largest_host_transfer;
  for (uint64_t done = 0; done < size; done += step) {
    call(xre().enqueue_copy, static_cast<std::byte*>(target) + done,
         static_cast<const std::byte*>(source) + done, std::min(step, size - done), direction,
         stream_);
  }
}

void DeviceStream::write(DeviceAddress target, const void* source, uint64_t size) {
  transfer(pointer(target), source, size, Direction::host_to_device);
}

void DeviceStream::read(void* target, DeviceAddress source, uint64_t size) {
  transfer(target, pointer(source), size, Direction::device_to_host);
}

void DeviceStream::copy(DeviceAddress target, DeviceAddress source, uint64_t size) {
  transfer(pointer(target), pointer(source), size, Direction::device_to_device);
}

void DeviceStream::record(void* event) {
  call(xre().record_event, event, stream_);
}

void DeviceStream::wait(void* event) {
  call(xre().stream_wait, stream_, event);
}

void DeviceStream::synchronize() {
  call(xre().synchronize_stream, stream_);
}

// ---- Devices ----

// XRE 5 gives the attributes of the thread's device, whichever it is asked about.
Device::Device(int ordinal) : ordinal_(ordinal) {
  const Scope scope(*this);
  model_ = attribute(DeviceAttribute::model);
  main_memory_ = attribute(DeviceAttribute::main_memory);
  l3_memory_ = attribute(DeviceAttribute::l3_memory);
}

// No source says which attributes XRE 5 has kept, and the driver works without them.
std::optional<uint64_t> Device::attribute(DeviceAttribute name) const {
  uint64_t value = 0;
  if (xre().device_attribute(&value, name, ordinal_) != Result::success) {
    return std::nullopt;
  }
  return value;
}

std::string Device::description() const {
  if (!model_ || *model_ > last_model_of_generation_3) {
    return "Kunlunxin XPU";
  }
  const int generation = 1 + static_cast<int>(*model_ >= first_model_of_generation_2) +
                         static_cast<int>(*model_ >= first_model_of_generation_3);
  return fmt::format("Kunlunxin XPU, generation {}", generation);
}

uint64_t Device::bind() const {
  const int previous = get<int>(xre().current_device);
  call(xre().set_device, ordinal_);
  return previous;
}

void Device::restore(uint64_t previous) const {
  if (static_cast<int>(previous) != ordinal_) {
    call(xre().set_device, static_cast<int>(previous));
  }
}

std::optional<tn_value> Device::query(std::string_view name) const {
  if (name == "memory.total" && main_memory_) {
    return driver::integer_value(static_cast<int64_t>(*main_memory_));
  }
  if (name == "kunlun.l3_memory" && l3_memory_) {
    return driver::integer_value(static_cast<int64_t>(*l3_memory_));
  }
  return std::nullopt;
}

// Events have no times. Where copies cannot be queued, the runtime's own threads serve as streams.
const void* Device::find_extension(std::string_view name) const {
  const bool is_asynchronous = xre().enqueue_copy.exists();
  const bool pins = is_asynchronous && xre().allocate_host.exists() && xre().free_host.exists();
  if (name == TN_EXTENSION_TIMESTAMPS || (name == TN_EXTENSION_STREAMS && !is_asynchronous) ||
      (name == TN_EXTENSION_PINNED_MEMORY && !pins)) {
    return nullptr;
  }
  return VendorDevice::find_extension(name);
}

DeviceAddress Device::allocate(uint64_t size) {
  return reinterpret_cast<DeviceAddress>(get<void*>(xre().allocate, size, MemoryKind::main));
}

void Device::free(DeviceAddress start) {
  call(xre().free, pointer(start));
}

void* Device::allocate_pinned(uint64_t size) {
  return get<void*>(xre().allocate_host, size, 0U);
}

void Device::free_pinned(void* start) {
  call(xre().free_host, start);
}

// XRE cannot say whose memory an address is.
bool Device::holds(DeviceAddress /*byte*/) const {
  return true;
}

std::unique_ptr<driver::VendorStream> Device::create_stream() {
  return std::make_unique<DeviceStream>();
}

std::unique_ptr<driver::VendorStream> Device::import_stream(void* stream) {
  return std::make_unique<DeviceStream>(stream);
}

void* Device::create_event(bool /*timing*/) {
  return get<Event>(xre().create_event);
}

void Device::destroy_event(void* event) {
  call(xre().destroy_event, event);
}

void Device::synchronize_event(void* event) {
  call(xre().synchronize_event, event);
}

int64_t Device::elapsed_ns(void* /*start*/, void* /*end*/) {
  unsupported("XRE's events have no times");
}

}  // namespace tenon::kunlun
