#include "drivers/cambricon/device.h"

#include <cmath>

#include "drivers/cambricon/images.h"
#include "drivers/common/values.h"

namespace tenon::cambricon {
namespace {

using driver::pointer;

// Earlier series compute products on quantised integers, and 32-bit integers in 24 bits.
constexpr int oldest_series = 3;
constexpr int first_series_with_bf16 = 5;

OwnedHandle handle_for(Queue queue) {
  OwnedHandle handle(get<Handle>(cnnl().create));
  call(cnnl().set_queue, handle.get(), queue);
  return handle;
}

}  // namespace

void DestroyHandle::operator()(Handle handle) const {
  attempt([&] { call(cnnl().destroy, handle); });
}

// ---- Queues ----

void DeviceQueue::DestroyQueue::operator()(Queue queue) const {
  attempt([&] { call(cnrt().destroy_queue, queue); });
}

DeviceQueue::DeviceQueue()
    : owned_(get<Queue>(cnrt().create_queue)),
      queue_(owned_.get()),
      operators_(handle_for(queue_)) {}

DeviceQueue::DeviceQueue(Queue imported) : queue_(imported), operators_(handle_for(queue_)) {}

void DeviceQueue::write(DeviceAddress target, const void* source, uint64_t size) {
  call(cnrt().copy, pointer(target), const_cast<void*>(source), size, queue_,
       Direction::host_to_device);
}

void DeviceQueue::read(void* target, DeviceAddress source, uint64_t size) {
  call(cnrt().copy, target, pointer(source), size, queue_, Direction::device_to_host);
}

void DeviceQueue::copy(DeviceAddress target, DeviceAddress source, uint64_t size) {
  call(cnrt().copy, pointer(target), pointer(source), size, queue_, Direction::device_to_device);
}

void DeviceQueue::record(void* event) {
  call(cnrt().place_notifier, static_cast<Notifier>(event), queue_);
}

void DeviceQueue::wait(void* event) {
  call(cnrt().queue_wait, static_cast<Notifier>(event), queue_, 0U);
}

void DeviceQueue::synchronize() {
  call(cnrt().synchronize_queue, queue_);
}

// ---- Devices ----

Device::Device(int ordinal)
    : ordinal_(ordinal),
      isa_version_(get<int>(cnrt().device_attribute, DeviceAttribute::isa_version, ordinal)) {
  const int series =
      get<int>(cnrt().device_attribute, DeviceAttribute::compute_capability_major, ordinal);
  if (series < oldest_series) {
    unsupported("device {} is of the MLU{}00 series, and MLU300 or later is needed", ordinal,
                series);
  }
  if (series >= first_series_with_bf16) {
    dtypes_.push_back(TN_BF16);
  }
  const Scope scope(*this);
  get<size_t>(cnrt().memory_sizes, &total_memory_);
  planning_.reset(get<Handle>(cnnl().create));
}

Device::~Device() {
  clean_up([&] { planning_.reset(); });
}

// A new thread reports device 0 and has no context yet, so the device is set whatever it reports.
uint64_t Device::bind() const {
  const int previous = get<int>(cnrt().current_device);
  call(cnrt().set_device, ordinal_);
  return previous;
}

void Device::restore(uint64_t previous) const {
  if (static_cast<int>(previous) != ordinal_) {
    call(cnrt().set_device, static_cast<int>(previous));
  }
}

std::optional<tn_value> Device::query(std::string_view name) const {
  if (name == "dtypes") {
    return driver::integers_value(dtypes_);
  }
  if (name == "memory.total") {
    return driver::integer_value(static_cast<int64_t>(total_memory_));
  }
  if (name == "cambricon.isa") {
    return driver::integer_value(isa_version_);
  }
  return std::nullopt;
}

const void* Device::find_extension(std::string_view name) const {
  return name == TN_EXTENSION_OPERAND_ORDER ? &channels_last : VendorDevice::find_extension(name);
}

DeviceAddress Device::allocate(uint64_t size) {
  return reinterpret_cast<DeviceAddress>(get<void*>(cnrt().allocate, size));
}

void Device::free(DeviceAddress start) {
  call(cnrt().free, pointer(start));
}

void* Device::allocate_pinned(uint64_t size) {
  return get<void*>(cnrt().allocate_host, size);
}

void Device::free_pinned(void* start) {
  call(cnrt().free_host, start);
}

bool Device::holds(DeviceAddress byte) const {
  PointerAttributes attributes{};
  return cnrt().pointer_attributes(&attributes, pointer(byte)) == Result::success &&
         attributes.type == MemoryType::device && attributes.device == ordinal_;
}

std::unique_ptr<driver::VendorStream> Device::create_stream() {
  return std::make_unique<DeviceQueue>();
}

std::unique_ptr<driver::VendorStream> Device::import_stream(void* queue) {
  return std::make_unique<DeviceQueue>(static_cast<Queue>(queue));
}

void* Device::create_event(bool timing) {
  return get<Notifier>(cnrt().create_notifier, timing ? notifier_default : notifier_without_timing);
}

void Device::destroy_event(void* event) {
  call(cnrt().destroy_notifier, static_cast<Notifier>(event));
}

void Device::synchronize_event(void* event) {
  call(cnrt().synchronize_notifier, static_cast<Notifier>(event));
}

int64_t Device::elapsed_ns(void* start, void* end) {
  float milliseconds = 0;
  call(cnrt().elapsed, static_cast<Notifier>(start), static_cast<Notifier>(end), &milliseconds);
  return std::llround(milliseconds * 1e6);
}

}  // namespace tenon::cambricon
