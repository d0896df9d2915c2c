// A driver with opaque memory and three kernels for dense f32: add, cumsum along the last axis, and
// a gather that trusts its indices. FLAW, from the build, names one way in which it is broken.
#include <stdexcept>
#include <string_view>

#include "drivers/common/host_memory.h"
#include "drivers/common/node.h"

struct tn_driver_plan {
  uint32_t operator_index;
  int64_t count;
  int64_t row;
};

namespace tenon::driver {
namespace {

constexpr std::string_view flaw = FLAW;
constexpr int64_t alignment = 16;

enum Kernel : uint8_t { add, cumsum, gather };
constexpr tn_driver_operator operators[] = {
    {"add", "", 1, 2}, {"cumsum", "", 1, 1}, {"gather", "", 1, 2}};

tn_status enumerate(uint32_t index, tn_driver_device_info* /*out_info*/) {
  if (flaw == "throws_at_listing") {
    throw std::runtime_error("the bus is on fire");
  }
  return index == 0 ? TN_OK : TN_ERROR_NOT_FOUND;
}

tn_status open(uint32_t /*index*/, const tn_named_value* /*options*/, uint32_t option_count,
               tn_driver_device** /*out_device*/) {
  return option_count == 0 ? TN_OK : host.load()->fail(TN_ERROR_DRIVER, 507, "no options here");
}

tn_status query(tn_driver_device* /*device*/, const char* name, tn_value* out_value) {
  *out_value = {TN_VALUE_INTEGER, 0, {.integer = alignment}};
  return std::string_view(name) == "alignment" ? TN_OK : TN_ERROR_NOT_FOUND;
}

tn_status create_plan(tn_driver_device* /*device*/, const tn_driver_node* given,
                      tn_driver_plan_info* /*out_info*/, tn_driver_plan** out_plan) {
  return guarded([&] {
    const NodeView node(*given);
    const tn_tensor_type& output = node.output();
    for (const tn_tensor_type* type : {&node.input(0), &node.inputs().back(), &output}) {
      if (type->layout != TN_LAYOUT_DENSE || output.dtype != TN_F32 || output.rank == 0) {
        unsupported("only dense f32");
      }
    }
    *out_plan = new tn_driver_plan{given->operator_index, output.shape[0] * output.strides[0],
                                   output.shape[output.rank - 1]};
  });
}

tn_status launch(tn_driver_device* /*device*/, tn_driver_stream* /*stream*/,
                 const tn_driver_launch* call) {
  const tn_driver_plan& plan = *call->plan;
  const tn_driver_binding last = call->inputs[operators[plan.operator_index].input_count - 1];
  if ((call->inputs[0].offset | last.offset | call->outputs[0].offset) % alignment != 0) {
    return host.load()->fail(TN_ERROR_DRIVER, 0, "an operand is misaligned");
  }
  const auto* first = reinterpret_cast<const float*>(host_memory::address(call->inputs[0]));
  const std::byte* second = host_memory::address(last);
  auto* result = reinterpret_cast<float*>(host_memory::address(call->outputs[0]));
  for (int64_t index = 0; index < plan.count; ++index) {
    if (plan.operator_index == add) {
      result[index] = first[index] + reinterpret_cast<const float*>(second)[index];
    } else if (plan.operator_index == cumsum) {
      result[index] = first[index] + (index % plan.row == 0 ? 0 : result[index - 1]);
    } else {
      result[index] = first[reinterpret_cast<const int32_t*>(second)[index]];
    }
  }
  return TN_OK;
}

const tn_driver table{
    .size = sizeof(tn_driver),
    .abi_major = flaw == "other_major" ? TN_ABI_MAJOR + 1 : TN_ABI_MAJOR,
    .abi_minor = TN_ABI_MINOR,
    .name = "mock",
    .operators = operators,
    .operator_count = std::size(operators),
    .enumerate = enumerate,
    .open = open,
    .close = [](tn_driver_device*) {},
    .query = query,
    .allocate = host_memory::allocate,
    .free = host_memory::free,
    .write = host_memory::write,
    .read = host_memory::read,
    .copy = host_memory::copy,
    .create_plan = create_plan,
    .destroy_plan = [](tn_driver_device*, tn_driver_plan* plan) { delete plan; },
    .launch = flaw == "incomplete" ? nullptr : launch,
};

}  // namespace
}  // namespace tenon::driver

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  if (tenon::driver::flaw == "throws_at_entry") {
    throw std::runtime_error("no licence");
  }
  tenon::driver::host = host;
  *out_driver = &tenon::driver::table;
  return TN_OK;
}
