#include "tests/conformance/operators/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace tenon::conformance {
namespace {

tn_tensor_id add_transposed_constant(Graph& graph, const Tensor& data) {
  const size_t rank = data.shape().size();
  Dims permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[rank - 2], permutation[rank - 1]);
  const Tensor stored = transposed(data);
  const tn_tensor_id constant = graph.constant(Constant(stored.type(), stored.bytes().data()));
  return graph.node("transpose", {constant}, {{"permutation", permutation}});
}

tn_tensor_id add_input(Graph& graph, const Trial& trial, size_t index, const Tensors& data) {
  const TrialInput& input = trial.inputs[index];
  if (input.source == Source::constant) {
    return graph.constant(Constant(data[index].type(), data[index].bytes().data()));
  }
  if (input.source == Source::transposed_constant) {
    return add_transposed_constant(graph, data[index]);
  }
  const Dims strides = strides_for(input.layout, input.shape);
  return graph.input(trial.operand(input).name, input.layout == Layout::dense
                                                    ? dense(input.dtype, input.shape)
                                                    : strided(input.dtype, input.shape, strides));
}

}  // namespace

const TrialInput* Trial::find_input(const std::string& name) const {
  const auto found = std::ranges::find_if(
      inputs, [&](const TrialInput& input) { return operand(input).name == name; });
  return found == inputs.end() ? nullptr : &*found;
}

const Value* Trial::attribute(const std::string& name) const {
  return schemas::attribute_value(*schema, attributes, name);
}

std::optional<size_t> Trial::replaced_by(size_t output) const {
  for (const auto& [input, writer] : overwritten) {
    if (writer == output) {
      return input;
    }
  }
  return std::nullopt;
}

bool Trial::is_index(const TrialInput& input) const {
  return !operand(input).indexes.empty() || !operand(input).counts.empty();
}

int64_t Trial::index_extent(const TrialInput& input) const {
  if (!operand(input).counts.empty()) {
    return find_input(operand(input).counts)->shape.at(1);
  }
  const schemas::Operand& indices = operand(input);
  if (const Value* extent = attribute(indices.indexes)) {
    return extent->integer();
  }
  const Dims& shape = find_input(indices.indexes)->shape;
  const int64_t axis = indices.axis ? *indices.axis : attribute("axis")->integer();
  return shape.at(static_cast<size_t>(axis < 0 ? axis + std::ssize(shape) : axis));
}

Trial make_trial(const std::shared_ptr<const schemas::Schema>& schema, const schemas::Case& written,
                 const schemas::Typing& typing) {
  Trial trial{.schema = schema, .attributes = written.attributes};
  for (const schemas::CaseInput& input : written.inputs) {
    trial.inputs.push_back({input, schemas::operand_dtype(schema->inputs[input.operand], typing),
                            Layout::dense, input.constant ? Source::constant : Source::memory});
  }
  return trial;
}

Trial plain(Trial trial) {
  for (TrialInput& input : trial.inputs) {
    input.layout = Layout::dense;
    input.source = Source::memory;
  }
  trial.output_layout = Layout::dense;
  trial.overwritten.clear();
  return trial;
}

Graph build_graph(const Runtime& runtime, const Trial& trial, const Tensors& data,
                  std::vector<tn_tensor_type>& out_types) {
  const schemas::Schema& schema = *trial.schema;
  Graph graph(runtime);
  std::vector<tn_tensor_id> given;
  std::vector<tn_tensor_id> operands;
  for (size_t index = 0; index < trial.inputs.size(); ++index) {
    given.push_back(add_input(graph, trial, index, data));
    operands.resize(std::max(operands.size(), trial.inputs[index].operand), TN_NO_TENSOR);
    operands.push_back(given.back());
  }
  const std::vector<tn_tensor_id> results = graph.node_with_outputs(
      count_of(schema.outputs), schema.name, operands, trial.attributes, "", schema.version);
  out_types.clear();
  for (size_t index = 0; index < results.size(); ++index) {
    out_types.push_back(graph.type(results[index]));
    if (const std::optional<size_t> input = trial.replaced_by(index)) {
      graph.update_state(given[*input], results[index]);
    } else if (trial.output_layout == Layout::dense) {
      graph.output(schema.outputs[index].name, results[index]);
    } else {
      graph.output(schema.outputs[index].name, results[index],
                   strides_for(trial.output_layout, shape_of(out_types.back())));
    }
  }
  return graph;
}

std::optional<std::vector<tn_tensor_type>> infer(const Runtime& runtime, const Trial& trial) {
  std::vector<tn_tensor_type> types;
  try {
    build_graph(runtime, plain(trial), {}, types);
  } catch (const Error& error) {
    if (error.status() != TN_ERROR_INVALID_ARGUMENT && error.status() != TN_ERROR_OUT_OF_RANGE) {
      throw;
    }
    return std::nullopt;
  }
  return types;
}

std::string show(const Value& value) {
  switch (value.kind()) {
    case TN_VALUE_INTEGER:
      return std::to_string(value.integer());
    case TN_VALUE_REAL:
      return fmt::format("{}", value.real());
    case TN_VALUE_TEXT:
      return value.text();
    default:
      return fmt::format("[{}]", fmt::join(value.integers(), ", "));
  }
}

std::string describe(const Trial& trial) {
  std::vector<std::string> parts;
  for (const TrialInput& input : trial.inputs) {
    parts.push_back(fmt::format("{}: {}[{}]", trial.operand(input).name, dtype_name(input.dtype),
                                fmt::join(input.shape, ", ")));
    const Dims strides = strides_for(input.layout, input.shape);
    if (strides != strides_for(Layout::dense, input.shape)) {
      parts.back() += fmt::format(" strides [{}]", fmt::join(strides, ", "));
    }
  }
  for (const auto& [name, value] : trial.attributes) {
    const bool is_dtype = name == "dtype";
    parts.push_back(name + " = " +
                    (is_dtype ? dtype_name(static_cast<tn_dtype>(value.integer())) : show(value)));
  }
  return fmt::format("{}({})", trial.schema->name, fmt::join(parts, ", "));
}

}  // namespace tenon::conformance
