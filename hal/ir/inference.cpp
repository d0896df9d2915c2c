#include "hal/ir/inference.h"

#include <algorithm>
#include <map>

#include "hal/base/dtype.h"

namespace tenon::hal {
namespace {

// The dtype of each type variable, and the input that set it.
struct Bound {
  tn_dtype dtype;
  std::string_view input;
};
using Bindings = std::map<std::string_view, Bound>;

void check_variable(const TypeVariable& variable, const Bindings& bindings) {
  const auto found = bindings.find(variable.name);
  if (found == bindings.end()) {
    return;
  }
  const auto [dtype, input] = found->second;
  if (variable.widens_to.empty()) {
    if (std::ranges::count(variable.dtypes, dtype) == 0) {
      std::vector<std::string> names(variable.dtypes.size());
      std::ranges::transform(variable.dtypes, names.begin(), dtype_name);
      invalid("{} is {}, not one of: {}", input, dtype_name(dtype), fmt::join(names, ", "));
    }
  } else if (const auto wide = bindings.find(variable.widens_to); wide != bindings.end()) {
    const auto [wide_dtype, wide_input] = wide->second;
    if (dtype != wide_dtype && !(wide_dtype == TN_F32 && is_16_bit_float(dtype))) {
      invalid("dtypes differ: {} is {}, {} is {}", wide_input, dtype_name(wide_dtype), input,
              dtype_name(dtype));
    }
  }
}

}  // namespace

std::vector<TensorType> Inference::run(const NamedAttributes& attributes) {
  const Schema& schema = *node_.schema;
  check_inputs();
  node_.attributes = canonical_attributes(schema, attributes, has(0) ? shape(0).size() : 0);
  const std::vector<tn_dtype> dtypes = infer_dtypes();
  std::vector<Shape> shapes = schema.infer(*this);

  std::vector<TensorType> types;
  for (size_t index = 0; index < schema.outputs.size(); ++index) {
    // A rule that gives one shape gives it to every output.
    types.push_back({dtypes[index], shapes[std::min(index, shapes.size() - 1)]});
    check_type(types.back());
  }
  if (const std::optional<size_t> updated = schema.updated_input) {
    require(has(*updated) &&
                types[0] == static_cast<const TensorType&>(ir_.tensors[node_.inputs[*updated]]),
            "the result must have the type of the input that it updates");
  }
  if (const std::optional<IndexSpec>& indices = schema.indices; indices && has(indices->input)) {
    const tn_dtype dtype = ir_.tensors[node_.inputs[indices->input]].dtype;
    require(dtype == TN_I32 || dtype == TN_I64, "indices must be i32 or i64");
    if (indices->extent_attribute.empty()) {
      const int64_t selected = indices->axis ? *indices->axis : node_.integer("axis");
      require(selected >= 0 && selected < std::ssize(shape(indices->target)),
              fmt::format("the input that the indices select from has no axis {}", selected));
    }
  }
  return types;
}

void Inference::check_inputs() {
  const std::vector<OperandSpec>& specs = node_.schema->inputs;
  const bool is_variadic = !specs.empty() && specs.back().is_variadic;
  if (node_.inputs.size() > specs.size() && !is_variadic) {
    invalid("it takes {} inputs, and was given {}", specs.size(), node_.inputs.size());
  }
  node_.inputs.resize(std::max(node_.inputs.size(), specs.size()), TN_NO_TENSOR);
  node_.operand_shapes.clear();
  for (size_t index = 0; index < input_count(); ++index) {
    const OperandSpec& spec = node_.schema->input(index);
    if (!has(index) && !spec.is_optional) {
      invalid("the input {} is required", spec.name);
    }
    node_.operand_shapes.push_back(has(index) ? ir_.tensor(node_.inputs[index]).shape : Shape());
  }
}

std::vector<tn_dtype> Inference::infer_dtypes() const {
  const Schema& schema = *node_.schema;
  const auto fixed_dtype = [&](const OperandSpec& spec) {
    return schema.find_attribute(spec.type) ? static_cast<tn_dtype>(node_.integer(spec.type))
                                            : parse_dtype(spec.type);
  };
  const auto is_variable = [&](const OperandSpec& spec) {
    return std::ranges::count(schema.types, spec.type, &TypeVariable::name) != 0;
  };

  Bindings bindings;
  for (size_t index = 0; index < input_count(); ++index) {
    if (!has(index)) {
      continue;
    }
    const OperandSpec& spec = schema.input(index);
    const tn_dtype dtype = ir_.tensors[node_.inputs[index]].dtype;
    if (!is_variable(spec)) {
      if (const std::optional<tn_dtype> wanted = fixed_dtype(spec); wanted && dtype != *wanted) {
        invalid("{} is {}, not {}", spec.name, dtype_name(dtype), dtype_name(*wanted));
      }
      continue;
    }
    const Bound& bound = bindings.try_emplace(spec.type, dtype, spec.name).first->second;
    if (bound.dtype != dtype) {
      invalid("dtypes differ: {} is {}, {} is {}", bound.input, dtype_name(bound.dtype), spec.name,
              dtype_name(dtype));
    }
  }
  for (const TypeVariable& variable : schema.types) {
    check_variable(variable, bindings);
  }

  std::vector<tn_dtype> dtypes;
  for (const OperandSpec& spec : schema.outputs) {
    if (is_variable(spec) && !bindings.contains(spec.type)) {
      invalid("no input gives the dtype of {}", spec.name);
    }
    dtypes.push_back(is_variable(spec) ? bindings.at(spec.type).dtype
                                       : fixed_dtype(spec).value_or(0));
  }
  return dtypes;
}

const Shape& Inference::shape(size_t input) const {
  if (!has(input)) {
    invalid("its shape rule needs input {}", input);
  }
  return ir_.tensors[node_.inputs[input]].shape;
}

void Inference::require(bool condition, std::string_view rule) const {
  if (condition) {
    return;
  }
  std::vector<std::string> shapes;
  for (size_t index = 0; index < input_count(); ++index) {
    if (has(index)) {
      shapes.push_back(
          fmt::format("{} is {}", node_.schema->input(index).name, to_text(shape(index))));
    }
  }
  invalid("{}{}{}", rule, shapes.empty() ? "" : ": ", fmt::join(shapes, ", "));
}

Shape Inference::broadcast(const Shape& left, const Shape& right) const {
  const bool is_left_longer = left.size() >= right.size();
  Shape result = is_left_longer ? left : right;
  const Shape& shorter = is_left_longer ? right : left;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    Dim& dim = result[result.size() - shorter.size() + axis];
    require(dim == shorter[axis] || dim == 1 || shorter[axis] == 1, "the shapes do not broadcast");
    dim = dim == 1 ? shorter[axis] : dim;
  }
  return result;
}

void Inference::broadcast_input(size_t input, const Shape& target) {
  if (broadcast(shape(input), target) != target) {
    require(false, fmt::format("{} does not broadcast to {}", node_.schema->input(input).name,
                               to_text(target)));
  }
  node_.operand_shapes[input] = target;
}

void Inference::require_type(std::string_view name, AttributeType type) const {
  const std::optional<size_t> index = node_.schema->find_attribute(name);
  if (!index || node_.schema->attributes[*index].type != type) {
    invalid("its shape rule needs an attribute named {0}, of the type {0}", name);
  }
}

int64_t Inference::axis() const {
  require_type("axis", AttributeType::axis);
  return node_.integer("axis");
}

std::vector<int64_t> Inference::axes() const {
  require_type("axes", AttributeType::axes);
  return node_.integers("axes");
}

void Inference::set_attribute(std::string_view name, Attribute value) {
  node_.attributes[node_.schema->find_attribute(name).value()] = std::move(value);
}

std::vector<int64_t> Inference::list(std::string_view name, size_t length, int64_t least) {
  std::vector<int64_t> entries = node_.integers(name);
  const size_t index = node_.schema->find_attribute(name).value_or(0);
  if (const std::optional<int64_t> fill = node_.schema->attributes[index].fill;
      fill && entries.empty()) {
    entries.assign(length, *fill);
    set_attribute(name, to_shape(entries));
  }
  const bool is_in_range =
      std::ranges::all_of(entries, [&](int64_t entry) { return entry >= least; });
  if (entries.size() != length || !is_in_range) {
    require(false, fmt::format("{} is {}, and needs {} entries of {} or more", name,
                               to_text(to_shape(entries)), length, least));
  }
  return entries;
}

}  // namespace tenon::hal
