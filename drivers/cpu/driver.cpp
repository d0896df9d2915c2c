// The tables that the runtime sees.
#include <vector>

#include "drivers/common/extensions.h"
#include "drivers/cpu/device.h"
#include "drivers/cpu/operators.h"
#include "drivers/cpu/packing.h"
#include "drivers/cpu/portable.h"
#include "drivers/cpu/quantized.h"
#include "drivers/cpu/widening.h"
#include "drivers/cpu/windows.h"

namespace tenon::cpu {
namespace {

using driver::guarded;
namespace host_memory = driver::host_memory;

struct Catalogue {
  Catalogue() {
    for (const auto family :
         {attention_operators(), batch_norm_operators(), gradient_operators(), matmul_operators(),
          movement_operators(), optimizer_operators(), quantized_operators(), random_operators(),
          rotary_operators(), tile_operators(), window_operators()}) {
      for (const Operator& entry : family) {
        operators.push_back(entry);
        declarations.push_back(entry.declaration);
      }
    }
  }

  std::vector<Operator> operators;
  std::vector<tn_driver_operator> declarations;
};

// Never destroyed, so that an application's static destructors may still use the driver.
const Catalogue& catalogue() {
  static const auto* const instance = new Catalogue;
  return *instance;
}

tn_status open(uint32_t /*index*/, const tn_named_value* options, uint32_t option_count,
               tn_driver_device** out_device) {
  return guarded([&] { *out_device = new tn_driver_device({options, option_count}); });
}

void close(tn_driver_device* device) {
  delete device;
}

tn_status create_plan(tn_driver_device* device, const tn_driver_node* node,
                      tn_driver_plan_info* out_info, tn_driver_plan** out_plan) {
  return guarded([&] {
    const Operator& entry = catalogue().operators.at(node->operator_index);
    PlanPointer plan = is_widened(NodeView(*node)) ? plan_widened(*node, entry, device->kernels)
                                                   : entry.plan(NodeView(*node), device->kernels);
    out_info->workspace_size = plan->workspace_size();
    out_info->checks_indices = 1;
    *out_plan = reinterpret_cast<tn_driver_plan*>(plan.release());
  });
}

void destroy_plan(tn_driver_device* /*device*/, tn_driver_plan* plan) {
  delete reinterpret_cast<Plan*>(plan);
}

tn_status launch(tn_driver_device* device, tn_driver_stream* /*stream*/,
                 const tn_driver_launch* launch) {
  return guarded(
      [&] { reinterpret_cast<const Plan*>(launch->plan)->run(Operands(*launch), device->team); });
}

tn_status launch_batch(tn_driver_device* device, tn_driver_stream* stream,
                       const tn_driver_launch* const* launches, uint64_t count,
                       uint64_t* out_failed) {
  const Team::Region region(device->team);
  for (uint64_t index = 0; index < count; ++index) {
    const tn_status status = launch(device, stream, launches[index]);
    if (status != TN_OK) {
      *out_failed = index;
      return status;
    }
  }
  return TN_OK;
}

tn_status choose_layout(tn_driver_device* device, const tn_driver_node* node, uint32_t input,
                        uint64_t* out_layout, uint64_t* out_size) {
  const NodeView view(*node);
  if (is_window_operator(view) && input == 1 && !is_image(view, input)) {
    *out_layout = Filters::layout_for(view, device->kernels);
    *out_size = Filters(view, device->kernels).size();
  } else if (const auto packing = choose_quantized_packing(view, input, device->kernels)) {
    *out_layout = packing->layout;
    *out_size = packing->size;
  } else if (takes_packed(view, input, device->kernels)) {
    *out_layout = packed_layout(device->kernels);
    *out_size = packed_size(node->inputs[input], device->kernels);
  }
  return TN_OK;
}

tn_status pack_constant(tn_driver_device* device, const tn_tensor_type* type, uint64_t layout,
                        const void* source, tn_driver_buffer* target) {
  return guarded([&] {
    const auto* bytes = static_cast<const std::byte*>(source);
    if (Filters::is_layout(layout)) {
      Filters(*type, layout, device->kernels).pack(bytes, target->data, device->team);
    } else if (is_quantized_layout(layout)) {
      pack_quantized(*type, bytes, target->data, device->kernels, device->team);
    } else {
      pack(*type, bytes, target->data, device->kernels, device->team);
    }
  });
}

// Images have their channels last.
void choose_order(tn_driver_device* /*device*/, const tn_driver_node* node, uint32_t operand,
                  uint32_t* order) {
  const NodeView view(*node);
  if (is_window_operator(view) && is_image(view, operand)) {
    std::rotate(order + 1, order + 2, order + node->inputs[0].rank);
  }
}

const void* find_extension(tn_driver_device* /*device*/, const char* name) {
  static constexpr tn_batch_extension batch{sizeof(batch), launch_batch};
  static constexpr tn_packing_extension packing{sizeof(packing), choose_layout, pack_constant};
  static constexpr tn_operand_order_extension operand_order{sizeof(operand_order), choose_order};
  return driver::choose_extension(name, {
                                            {TN_EXTENSION_HOST_MEMORY, &host_memory::extension},
                                            {TN_EXTENSION_KERNELS, &portable_kernels},
                                            {TN_EXTENSION_BATCH, &batch},
                                            {TN_EXTENSION_PACKING, &packing},
                                            {TN_EXTENSION_OPERAND_ORDER, &operand_order},
                                        });
}

const tn_driver& table() {
  static const tn_driver instance{
      .size = sizeof(tn_driver),
      .abi_major = TN_ABI_MAJOR,
      .abi_minor = TN_ABI_MINOR,
      .name = "cpu",
      .operators = catalogue().declarations.data(),
      .operator_count = catalogue().declarations.size(),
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
  return instance;
}

}  // namespace
}  // namespace tenon::cpu

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  tenon::driver::host = host;
  return tenon::driver::guarded([&] { *out_driver = &tenon::cpu::table(); });
}
