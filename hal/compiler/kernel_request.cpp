#include "hal/compiler/kernel_request.h"

#include <algorithm>
#include <numeric>

#include "hal/base/dtype.h"

namespace tenon::hal {
namespace {

KernelSource::Declaration find_declaration(const KernelSource& source, const Node& node) {
  const std::optional<KernelSource::Declaration> declaration = source.find(*node.schema);
  if (!declaration) {
    unsupported("there is no kernel");
  }
  for (size_t input = declaration->input_count; input < node.inputs.size(); ++input) {
    if (node.inputs[input] != TN_NO_TENSOR) {
      unsupported("the kernel does not know the input {}", node.schema->input(input).name);
    }
  }
  return *declaration;
}

std::vector<size_t> find_attributes(std::string_view names, const Node& node) {
  const Schema& schema = *node.schema;
  std::vector<size_t> indices;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
    if (const std::optional<size_t> index = schema.find_attribute(name)) {
      indices.push_back(*index);
    } else if (!name.empty()) {
      unsupported("the kernel needs the attribute {}, which this Tenon lacks", name);
    }
  }
  const size_t rank = node.operand_shapes.empty() ? 0 : node.operand_shapes[0].size();
  for (size_t index = 0; index < node.attributes.size(); ++index) {
    if (std::ranges::count(indices, index) == 0 &&
        !is_default(schema.attributes[index], node.attributes[index], rank)) {
      unsupported("the kernel does not know the attribute {}", schema.attributes[index].name);
    }
  }
  return indices;
}

}  // namespace

// Owns what a tn_driver_node points to.
class KernelRequest::DriverNode {
 public:
  DriverNode(const KernelRequest& request, const OperandViews& operands,
             std::span<const int64_t> symbols)
      : inputs_(request.declaration_.input_count) {
    for (size_t index = 0; index < std::min(inputs_.size(), operands.inputs.size()); ++index) {
      if (operands.inputs[index].dtype != 0) {
        inputs_[index] = operands.inputs[index].evaluate(symbols);
      }
    }
    for (const View& output : operands.outputs) {
      outputs_.push_back(output.evaluate(symbols));
    }
    const Node& node = request.node_;
    values_.reserve(request.attribute_indices_.size());
    for (const size_t index : request.attribute_indices_) {
      const Value& value =
          values_.emplace_back(to_value(evaluate(node.attributes[index], symbols)));
      attributes_.push_back({node.schema->attributes[index].name.c_str(), view_value(value)});
    }
    node_ = {
        .size = sizeof(node_),
        .name = node.schema->name.c_str(),
        .label = node.short_name(),
        .inputs = inputs_.data(),
        .outputs = outputs_.data(),
        .attributes = attributes_.data(),
        .input_count = static_cast<uint32_t>(inputs_.size()),
        .output_count = static_cast<uint32_t>(outputs_.size()),
        .attribute_count = static_cast<uint32_t>(attributes_.size()),
        .operator_index = request.declaration_.operator_index,
    };
  }
  DriverNode(const DriverNode&) = delete;
  DriverNode& operator=(const DriverNode&) = delete;

  const tn_driver_node& get() const { return node_; }

  void require_support(const DriverDevice& device) const {
    const bool is_copy = std::string_view(node_.name) == "copy";
    for (const std::vector<tn_tensor_type>* types : {&inputs_, &outputs_}) {
      for (const tn_tensor_type& type : *types) {
        if (type.dtype != 0 && !device.supports(type.dtype)) {
          unsupported("the device has no {}", dtype_name(type.dtype));
        }
        if (!is_copy && extent_of(type).begin < 0) {
          unsupported("only copy takes negative strides");
        }
      }
    }
  }

 private:
  std::vector<tn_tensor_type> inputs_;
  std::vector<tn_tensor_type> outputs_;
  std::vector<Value> values_;
  std::vector<tn_named_value> attributes_;
  tn_driver_node node_{};
};

KernelRequest::KernelRequest(Device& device, KernelSource& source, const Node& node)
    : device_(device),
      source_(source),
      node_(node),
      declaration_(find_declaration(source, node)),
      attribute_indices_(find_attributes(declaration_.attributes, node)) {}

std::shared_ptr<const Plan> KernelRequest::plan(const OperandViews& operands,
                                                std::span<const int64_t> symbols) const {
  const DriverNode node(*this, operands, symbols);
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
  const DriverNode node(*this, operands, symbols);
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
  const DriverNode node(*this, result, symbols);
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
