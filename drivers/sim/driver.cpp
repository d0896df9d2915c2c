// The simulated NPU's entry point: its devices, properties and extensions.
#include <tenon/driver.h>

#include <vector>

#include "drivers/common/extensions.h"
#include "drivers/common/values.h"
#include "drivers/sim/device.h"
#include "drivers/sim/events.h"
#include "drivers/sim/kernels.h"
#include "drivers/sim/library.h"
#include "drivers/sim/memory.h"
#include "drivers/sim/packing.h"
#include "drivers/sim/plans.h"
#include "drivers/sim/subgraphs.h"

namespace tenon::sim {
namespace {

constexpr uint32_t device_count = 4;

void check_index(uint32_t index) {
  if (index >= device_count) {
    driver::fail(TN_ERROR_NOT_FOUND, "sim has {} devices", device_count);
  }
}

tn_status enumerate(uint32_t index, tn_driver_device_info* out_info) {
  return driver::guarded([&] {
    check_index(index);
    out_info->kind = TN_DEVICE_ACCELERATOR;
    out_info->named_only = 1;
    std::string_view("Simulated NPU").copy(out_info->description, sizeof(out_info->description));
  });
}

tn_status open(uint32_t index, const tn_named_value* options, uint32_t option_count,
               tn_driver_device** out_device) {
  return driver::guarded([&] {
    check_index(index);
    auto* device = new Device({options, option_count});
    device->ledger.add(Count::devices, 1);
    *out_device = reinterpret_cast<tn_driver_device*>(device);
  });
}

// Keeps a device that was closed too early, so that the calls which should have come first are
// still safe, and what they never release still shows in the process's counts.
void abandon(Device& device) {
  static std::mutex mutex;
  static auto* abandoned = new std::vector<Device*>;
  const std::lock_guard lock(mutex);
  abandoned->push_back(&device);
}

void close(tn_driver_device* handle) {
  Device& device = Device::from(handle);
  Ledger& ledger = device.ledger;
  ledger.add(Count::devices, -1);
  const int64_t buffers = ledger.get(Count::buffers) + ledger.get(Count::pinned);
  const int64_t plans = ledger.get(Count::plans) + ledger.get(Count::kernels);
  const int64_t streams = ledger.get(Count::streams);
  const int64_t events = ledger.get(Count::events);
  if (buffers + plans + streams + events == 0) {
    delete &device;
    return;
  }
  ledger.note_breach(
      fmt::format("the device is closed with {} buffers, {} plans, {} streams and {} events live",
                  buffers, plans, streams, events));
  abandon(device);
}

std::optional<int64_t> integer_property(const Device& device, std::string_view name) {
  if (name == "alignment") {
    return device.profile.alignment;
  }
  if (name == "tail_padding") {
    return device.profile.tail_padding;
  }
  if (name == "copy_alignment") {
    return device.profile.copy_alignment;
  }
  return device.ledger.query(name);
}

// It answers on a lost device too, so that the counts can still be read.
tn_status query(tn_driver_device* handle, const char* name, tn_value* out_value) {
  return driver::guarded([&] {
    const Device& device = Device::from(handle);
    const Profile& profile = device.profile;
    const std::string_view property = name;
    if (property == "dtypes") {
      *out_value = driver::integers_value(profile.dtypes);
    } else if (property == "sim.profile") {
      *out_value = driver::text_value(profile.name.c_str());
    } else if (const std::optional<int64_t> value = integer_property(device, property)) {
      *out_value = driver::integer_value(*value);
    } else {
      driver::fail(TN_ERROR_NOT_FOUND, "sim has no property {}", property);
    }
  });
}

const void* find_extension(tn_driver_device* handle, const char* name) {
  const Device& device = Device::from(handle);
  const Profile& profile = device.profile;
  const bool has_order = !profile.channels_last.empty();
  return driver::choose_extension(
      name,
      {
          {TN_EXTENSION_STREAMS, &streams_extension},
          {TN_EXTENSION_KERNELS, profile.portable_kernels ? &kernels_extension : nullptr},
          {TN_EXTENSION_SUBGRAPHS, device.options.subgraphs ? &subgraphs_extension() : nullptr},
          {TN_EXTENSION_PACKING, &packing_extension},
          {TN_EXTENSION_TIMESTAMPS, profile.timestamps ? &timestamps_extension : nullptr},
          {TN_EXTENSION_PINNED_MEMORY, profile.pinned_copies ? &pinned_memory_extension : nullptr},
          {TN_EXTENSION_OPERAND_ORDER, has_order ? &operand_order_extension : nullptr},
      });
}

}  // namespace
}  // namespace tenon::sim

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  namespace sim = tenon::sim;
  tenon::driver::host = host;
  static const tn_driver table{
      .size = sizeof(table),
      .abi_major = TN_ABI_MAJOR,
      .abi_minor = TN_ABI_MINOR,
      .name = "sim",
      .operators = sim::library_operators().data(),
      .operator_count = sim::library_operators().size(),
      .enumerate = sim::enumerate,
      .open = sim::open,
      .close = sim::close,
      .query = sim::query,
      .allocate = sim::allocate,
      .free = sim::free,
      .write = sim::write,
      .read = sim::read,
      .copy = sim::copy,
      .create_plan = sim::create_plan,
      .destroy_plan = sim::destroy_plan,
      .launch = sim::launch,
      .find_extension = sim::find_extension,
  };
  *out_driver = &table;
  return TN_OK;
}
