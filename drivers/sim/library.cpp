#include "drivers/sim/library.h"

#include <algorithm>
#include <numeric>

#include "drivers/common/dtypes.h"
#include "drivers/sim/device.h"
#include "kernels/portable/planning/planner.h"

namespace tenon::sim {
namespace {

constexpr std::string_view in_place_names[] = {
    "add", "mul", "div", "remainder", "pow", "relu", "softmax", "layer_norm", "scatter",
};
constexpr std::string_view out_of_place_names[] = {
    "matmul",     "linear", "convolution", "convolution_transposed", "max_pool", "average_pool",
    "reduce_sum", "gather", "attention",   "fused_convolution",
};

// Dimensions, outermost first.
using Order = std::array<uint32_t, TN_MAX_RANK>;

template <typename List, typename Item>
bool contains(const List& list, const Item& item) {
  return std::find(std::begin(list), std::end(list), item) != std::end(list);
}

uint32_t operand_count(const tn_driver_node& node) {
  return node.input_count + node.output_count;
}

const tn_tensor_type& operand_type(const tn_driver_node& node, uint32_t operand) {
  return operand < node.input_count ? node.inputs[operand]
                                    : node.outputs[operand - node.input_count];
}

Order row_major_order() {
  Order order;
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order wanted_order(const Profile& profile, const tn_driver_node& node, uint32_t operand) {
  Order order = row_major_order();
  const uint32_t rank = operand_type(node, operand).rank;
  if (rank > 2 && contains(profile.channels_last, node.name)) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.begin() + rank);
  }
  return order;
}

bool is_gapless(const tn_tensor_type& type, const Order& order) {
  int64_t stride = 1;
  for (uint32_t position = type.rank; position-- > 0;) {
    const uint32_t axis = order[position];
    if (type.shape[axis] != 1 && type.strides[axis] != stride) {
      return false;
    }
    stride *= type.shape[axis];
  }
  return true;
}

// Null if there is nothing wrong.
const char* find_flaw(const Profile& profile, const tn_tensor_type& type) {
  if (type.rank > TN_MAX_RANK) {
    return "has too many dimensions";
  }
  if (!contains(profile.dtypes, type.dtype)) {
    return "has a dtype that the device does not list";
  }
  if (std::any_of(type.shape, type.shape + type.rank, [](int64_t size) { return size < 1; })) {
    return "is empty or symbolic";
  }
  if (type.layout >= TN_LAYOUT_PRIVATE) {
    return nullptr;
  }
  if (std::any_of(type.strides, type.strides + type.rank, [](int64_t step) { return step < 0; })) {
    return "has a negative stride";
  }
  if ((type.layout == TN_LAYOUT_DENSE) != is_gapless(type, row_major_order())) {
    return "has a layout tag that its strides contradict";
  }
  return nullptr;
}

void choose_order(tn_driver_device* handle, const tn_driver_node* node, uint32_t operand,
                  uint32_t* order) {
  const Order wanted = wanted_order(Device::from(handle).profile, *node, operand);
  std::copy_n(wanted.begin(), operand_type(*node, operand).rank, order);
}

}  // namespace

std::span<const tn_driver_operator> library_operators() {
  // Never destroyed, since a static destructor may still use the driver.
  static const auto* const operators = [] {
    auto* list = new std::vector<tn_driver_operator>;
    std::ranges::copy_if(portable::operators(), std::back_inserter(*list),
                         [](const tn_driver_operator& entry) { return is_in_library(entry.name); });
    return list;
  }();
  return *operators;
}

bool is_in_library(std::string_view name) {
  return contains(in_place_names, name) || contains(out_of_place_names, name);
}

bool may_run_in_place(std::string_view name) {
  return contains(in_place_names, name);
}

void check_canonical(Device& device, const tn_driver_node& node,
                     std::span<const tn_driver_operator> declared) {
  if (node.operator_index >= declared.size() ||
      std::string_view(declared[node.operator_index].name) != node.name ||
      declared[node.operator_index].input_count != node.input_count) {
    device.ledger.breach("{} is not offered as it was declared", node.name);
  }
  for (uint32_t operand = 0; operand < operand_count(node); ++operand) {
    const tn_tensor_type& type = operand_type(node, operand);
    if (const char* flaw = type.dtype == 0 ? nullptr : find_flaw(device.profile, type)) {
      device.ledger.breach("operand {} of {} {}", operand, node.name, flaw);
    }
  }
}

void check_limits(const Profile& profile, const tn_driver_node& node) {
  const tn_dtype dtype = node.inputs[0].dtype;
  if (contains(profile.missing_kernels, std::pair(std::string(node.name), dtype))) {
    driver::unsupported("the library has no {} for {}", node.name, driver::dtype_name(dtype));
  }
  for (uint32_t operand = 0; operand < operand_count(node); ++operand) {
    const tn_tensor_type& type = operand_type(node, operand);
    if (type.dtype == 0) {
      continue;
    }
    for (const int64_t size : std::span(type.shape, type.rank)) {
      if (size > profile.max_dimension) {
        driver::unsupported("operand {} has a dimension of {}, and the library's limit is {}",
                            operand, size, profile.max_dimension);
      }
    }
  }
}

void check_layouts(const Profile& profile, const tn_driver_node& node) {
  const bool channels_last = contains(profile.channels_last, node.name);
  for (uint32_t operand = 0; operand < operand_count(node); ++operand) {
    const tn_tensor_type& type = operand_type(node, operand);
    if ((channels_last || profile.dense_only) && type.dtype != 0 &&
        type.layout < TN_LAYOUT_PRIVATE &&
        !is_gapless(type, wanted_order(profile, node, operand))) {
      driver::unsupported("the library needs operand {} to be {}", operand,
                          channels_last ? "channels last" : "dense");
    }
  }
}

const tn_operand_order_extension operand_order_extension{sizeof(operand_order_extension),
                                                         choose_order};

}  // namespace tenon::sim
