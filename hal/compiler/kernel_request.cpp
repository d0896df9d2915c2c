#include "hal/compiler/kernel_request.h"

#include <algorithm>
#include <numeric>

#include "hal/compiler/node_description.h"

namespace tenon::hal {

KernelRequest::KernelRequest(Device& device, KernelSource& source, const Node& node)
    : device_(device),
      source_(source),
      node_(node),
      declaration_(find_declaration(source, node)),
      attribute_indices_(find_attributes(declaration_.attributes, node)) {}

NodeDescription KernelRequest::describe(const OperandViews& operands,
                                        std::span<const int64_t> symbols) const {
  return {node_, declaration_, attribute_indices_, operands, symbols};
}

std::shared_ptr<const Plan> KernelRequest::plan(const OperandViews& operands,
                                                std::span<const int64_t> symbols) const {
  const NodeDescription node = describe(operands, symbols);
  node.require_support(*device_.driver());
  return device_.plan(source_, *node_.schema, node.get());
}

std::vector<Packing> KernelRequest::choose_packing(const OperandViews& operands,
                                                   const std::vector<bool>& is_constant,
                                                   std::span<const int64_t> symbols) const {
  std::vector<Packing> packings(operands.inputs.size());
  const DriverDevice& driver = *device_.driver();
  const tn_packing_extension& extension = driver.extensions().packing;
  if (!is_native() || extension.size == 0 || std::ranges::count(is_constant, true) == 0) {
    return packings;
  }
  const NodeDescription node = describe(operands, symbols);
  node.require_support(driver);
  for (uint32_t input = 0; input < packings.size(); ++input) {
    const View& view = operands.inputs[input];
    if (!is_constant[input] || !is_static(view.shape) || node_.schema->updated_input == input) {
      continue;
    }
    uint64_t layout = 0;
    uint64_t size = 0;
    driver.call(extension.choose_layout, &node.get(), input, &layout, &size);
    if (layout != 0 && (layout < TN_LAYOUT_PRIVATE || size == 0 || size > INT64_MAX)) {
      fail(TN_ERROR_DRIVER, "{} chose the layout {} with {} bytes", device_.name(), layout, size);
    }
    packings[input] = {layout, static_cast<int64_t>(size)};
  }
  return packings;
}

OperandViews KernelRequest::compact(const OperandViews& operands,
                                    std::span<const int64_t> symbols) const {
  OperandViews result = operands;
  for (std::vector<View>* views : {&result.inputs, &result.outputs}) {
    std::ranges::transform(*views, views->begin(), View::dense);
  }
  const DriverDevice& driver = *device_.driver();
  const auto choose_order = driver.extensions().operand_order.choose_order;
  if (!is_native() || choose_order == nullptr || !has_elements(operands, symbols)) {
    return result;
  }
  const NodeDescription node = describe(result, symbols);
  const auto reorder = [&](View& view, size_t operand) {
    std::vector<uint32_t> usual(view.rank());
    std::iota(usual.begin(), usual.end(), 0);
    std::vector<uint32_t> order = usual;
    driver.ask(choose_order, &node.get(), static_cast<uint32_t>(operand), order.data());
    if (!std::ranges::is_permutation(order, usual)) {
      fail(TN_ERROR_DRIVER, "{} chose an order that is no permutation", device_.name());
    }
    view = View::ordered(view, order);
  };
  for (size_t input = 0; input < result.inputs.size(); ++input) {
    if (result.inputs[input].dtype != 0) {
      reorder(result.inputs[input], input);
    }
  }
  for (size_t output = 0; output < result.outputs.size(); ++output) {
    reorder(result.outputs[output], declaration_.input_count + output);
  }
  if (const std::optional<size_t> updated = node_.schema->updated_input) {
    result.inputs[*updated] = result.outputs[0];
  }
  return result;
}

OperandViews dense_operands(const Ir& ir, const Node& node) {
  OperandViews operands;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    const tn_dtype dtype = ir.tensors[node.inputs[index]].dtype;
    operands.inputs.push_back(View::dense({dtype, node.operand_shapes[index]}));
  }
  for (const TensorId output : node.outputs) {
    operands.outputs.push_back(View::dense(ir.tensors[output]));
  }
  return operands;
}

std::vector<int64_t> largest_symbols(const Ir& ir) {
  std::vector<int64_t> values(ir.symbols.size());
  std::ranges::transform(ir.symbols, values.begin(), &Symbol::maximum);
  return values;
}

bool has_elements(const OperandViews& operands, std::span<const int64_t> symbols) {
  const auto is_filled = [&](const View& view) {
    return std::ranges::all_of(view.shape,
                               [&](const Dim& dim) { return dim.evaluate(symbols) > 0; });
  };
  return std::ranges::all_of(operands.inputs, is_filled) &&
         std::ranges::all_of(operands.outputs, is_filled);
}

}  // namespace tenon::hal
