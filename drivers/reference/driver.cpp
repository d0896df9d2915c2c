#include "drivers/reference/driver.h"

#include <cstring>
#include <memory>

#include "drivers/common/errors.h"
#include "drivers/common/host_memory.h"
#include "drivers/reference/plan.h"

namespace tenon::reference {
namespace {

using driver::fail;
using driver::guarded;
namespace host_memory = driver::host_memory;

struct Device {
  // Declines the composites, so that the runtime expands them.
  bool core_only = false;
};

tn_status enumerate(uint32_t index, tn_driver_device_info* out_info) {
  if (index > 0) {
    return driver::host.load()->fail(TN_ERROR_NOT_FOUND, 0, "there is one reference device");
  }
  out_info->kind = TN_DEVICE_CPU;
  out_info->named_only = 1;
  std::strncpy(out_info->description, "Plain loops in f64, to check other devices against",
               sizeof(out_info->description) - 1);
  return TN_OK;
}

tn_status open(uint32_t /*index*/, const tn_named_value* options, uint32_t option_count,
               tn_driver_device** out_device) {
  return guarded([&] {
    Device device;
    for (const auto& [name, value] : std::span(options, option_count)) {
      if (std::string_view(name) != "core_only") {
        fail(TN_ERROR_INVALID_ARGUMENT, "unknown option {}: reference takes only core_only", name);
      }
      if (value.kind != TN_VALUE_INTEGER || (value.as.integer != 0 && value.as.integer != 1)) {
        fail(TN_ERROR_INVALID_ARGUMENT, "the option core_only must be the integer 0 or 1");
      }
      device.core_only = value.as.integer == 1;
    }
    *out_device = reinterpret_cast<tn_driver_device*>(new Device(device));
  });
}

void close(tn_driver_device* device) {
  delete reinterpret_cast<Device*>(device);
}

tn_status query(tn_driver_device* /*device*/, const char* /*name*/, tn_value* /*out_value*/) {
  return driver::host.load()->fail(TN_ERROR_NOT_FOUND, 0, "reference has no such property");
}

tn_status create_plan(tn_driver_device* device, const tn_driver_node* node,
                      tn_driver_plan_info* out_info, tn_driver_plan** out_plan) {
  return guarded([&] {
    auto plan = std::make_unique<Plan>(*node);
    if (reinterpret_cast<Device*>(device)->core_only && plan->is_composite()) {
      driver::unsupported("{} is a composite, and the device was opened core_only", node->name);
    }
    out_info->checks_indices = 1;
    *out_plan = reinterpret_cast<tn_driver_plan*>(plan.release());
  });
}

void destroy_plan(tn_driver_device* /*device*/, tn_driver_plan* plan) {
  delete reinterpret_cast<Plan*>(plan);
}

std::vector<std::byte*> addresses(const tn_driver_binding* bindings, uint32_t count) {
  std::vector<std::byte*> result;
  for (const tn_driver_binding& binding : std::span(bindings, count)) {
    result.push_back(host_memory::address(binding));
  }
  return result;
}

tn_status launch(tn_driver_device* /*device*/, tn_driver_stream* /*stream*/,
                 const tn_driver_launch* launch) {
  return guarded([&] {
    const Plan& plan = *reinterpret_cast<Plan*>(launch->plan);
    plan.run(addresses(launch->inputs, plan.node().input_count),
             addresses(launch->outputs, plan.node().output_count));
  });
}

const void* find_extension(tn_driver_device* /*device*/, const char* name) {
  return std::string_view(name) == TN_EXTENSION_HOST_MEMORY ? &host_memory::extension : nullptr;
}

}  // namespace

const tn_driver& driver_table() {
  static const tn_driver table = {
      .size = sizeof(tn_driver),
      .abi_major = TN_ABI_MAJOR,
      .abi_minor = TN_ABI_MINOR,
      .name = "reference",
      .operators = operator_table().data(),
      .operator_count = operator_table().size(),
      .enumerate = enumerate,
      .open = open,
      .close = close,
      .query = query,
      .allocate = host_memory::allocate,
      .free = host_memory::free,
      .write = host_memory::write,
      .read = host_memory::read,
      .copy = host_memory::copy,
      .create_plan = create_plan,
      .destroy_plan = destroy_plan,
      .launch = launch,
      .find_extension = find_extension,
  };
  return table;
}

}  // namespace tenon::reference
