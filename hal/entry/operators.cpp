// Operators of one node, and launches.
#include "hal/base/small_array.h"
#include "hal/compiler/operator.h"
#include "hal/entry/boundary.h"
#include "hal/ir/graph.h"

namespace tenon::hal {
namespace {

std::vector<TensorId> add_inputs(Graph& graph, const Schema& schema,
                                 std::span<const tn_tensor_type> types) {
  std::vector<TensorId> inputs;
  for (const tn_tensor_type& type : types) {
    const std::string name = schema.inputs.empty() ? "" : schema.input(inputs.size()).name;
    try {
      inputs.push_back(type.dtype == 0 ? TN_NO_TENSOR : graph.add_input(name, type));
    } catch (const Error& error) {
      throw error.within(schema.name);
    }
  }
  return inputs;
}

// The strides that the caller wants for an output, once its type is seen to be the inferred one.
std::optional<Shape> checked_strides(Graph& graph, TensorId output, const tn_tensor_type* given) {
  if (given == nullptr) {
    return std::nullopt;
  }
  const View view = read_type(*given, [&](int64_t entry) { return graph.to_dim(entry); });
  if (const TensorType& inferred = graph.ir().tensor(output);
      inferred != static_cast<const TensorType&>(view)) {
    invalid("an output is {}, and was described as {}", inferred.text(), view.text());
  }
  return view.strides;
}

void overwrite(Ir& ir, TensorId input, TensorId output, const std::optional<Shape>& strides) {
  ir.update_state(input, output);
  const View state = ir.view_of(*std::ranges::find(ir.inputs, input, &Port::tensor));
  if (strides && !is_empty(state.shape) &&
      !state.is_same_as({{state.dtype, state.shape}, *strides, 0})) {
    invalid("in place, the output has its input's strides {}, and was described with {}",
            to_text(state.strides), to_text(*strides));
  }
}

Ir one_node_graph(Runtime& runtime, const tn_operator_description& description,
                  std::optional<int64_t> in_place) {
  const auto graph = make_ref<Graph>(Ref<Object>(runtime), runtime.registry());
  const Schema& schema = runtime.registry().find(
      require_text(description.operator_name, "operator_name"), std::max(description.version, 1U));
  const std::vector<TensorId> inputs = add_inputs(
      *graph, schema, require_array(description.inputs, description.input_count, "inputs"));
  require_array(description.attributes, description.attribute_count, "attributes");
  const std::span given = require_array(description.outputs, description.output_count, "outputs");
  const tn_node node{
      .size = sizeof(node),
      .operator_name = description.operator_name,
      .inputs = inputs.data(),
      .attributes = description.attributes,
      .input_count = description.input_count,
      .attribute_count = description.attribute_count,
      .version = description.version,
  };
  const std::vector<TensorId> outputs =
      graph->add_node(node, given.empty() ? std::nullopt : std::optional(given.size()));
  try {
    if (in_place && (*in_place < 0 || *in_place >= std::ssize(inputs))) {
      invalid("in_place is {}, and there are {} inputs", *in_place, inputs.size());
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      std::optional<Shape> strides =
          checked_strides(*graph, outputs[index], given.empty() ? nullptr : &given[index]);
      if (index == 0 && in_place) {
        overwrite(graph->ir(), inputs[*in_place], outputs[0], strides);
      } else {
        graph->ir().add_output(schema.outputs[index].name, outputs[index], std::move(strides));
      }
    }
  } catch (const Error& error) {
    throw error.within(schema.name);
  }
  return std::move(graph->ir());
}

void read_bindings(std::span<const tn_binding> given, std::string_view role,
                   std::span<Binding> bindings) {
  for (size_t index = 0; index < given.size(); ++index) {
    const auto& [memory, offset, scalar] = given[index];
    try {
      bindings[index] = {unwrap_optional<Memory>(memory, "its memory"), offset, scalar};
    } catch (const Error& error) {
      throw error.within(fmt::format("{} {}", role, index));
    }
  }
}

tn_status get_binding_type(tn_operator* op, const int64_t* symbols, uint32_t symbol_count,
                           bool is_output, uint32_t index, tn_tensor_type* out_type) noexcept {
  return guarded([&] {
    const Operator& checked = unwrap<Operator>(op, "the operator");
    const std::vector<Port>& ports = is_output ? checked.ir().outputs : checked.ir().inputs;
    if (index >= ports.size()) {
      invalid("the operator has {} {}, so none at index {}", ports.size(),
              is_output ? "outputs" : "inputs", index);
    }
    require(out_type, "out_type") =
        checked.port_type(ports[index], require_array(symbols, symbol_count, "symbols"));
  });
}

}  // namespace

extern "C" {

TN_EXPORT tn_status tn_operator_create(tn_device* device,
                                       const tn_operator_description* description,
                                       const tn_named_value* options, uint32_t option_count,
                                       tn_operator** out_operator) {
  return create(out_operator, [&] {
    Device& checked = unwrap<Device>(device, "the device");
    Options given = read_options(options, option_count);
    Ir ir = one_node_graph(checked.runtime(), read_request(description, "tn_operator_description"),
                           given.take_integer("in_place"));
    CompileOptions compiling = CompileOptions::read(std::move(given));
    if (compiling.precision.level != 0) {
      invalid("one operator runs in the dtypes given: precision is for graphs");
    }
    compiling.skipped.set();
    return make_ref<Operator>(checked, std::move(ir), std::move(compiling));
  });
}

TN_EXPORT tn_status tn_operator_get_input_type(tn_operator* op, const int64_t* symbols,
                                               uint32_t symbol_count, uint32_t index,
                                               tn_tensor_type* out_type) {
  return get_binding_type(op, symbols, symbol_count, false, index, out_type);
}

TN_EXPORT tn_status tn_operator_get_output_type(tn_operator* op, const int64_t* symbols,
                                                uint32_t symbol_count, uint32_t index,
                                                tn_tensor_type* out_type) {
  return get_binding_type(op, symbols, symbol_count, true, index, out_type);
}

TN_EXPORT tn_status tn_operator_get_workspace_size(tn_operator* op, const int64_t* symbols,
                                                   uint32_t symbol_count, uint64_t* out_size) {
  return guarded([&] {
    require(out_size, "out_size") =
        unwrap<Operator>(op, "the operator")
            .workspace_size(require_array(symbols, symbol_count, "symbols"));
  });
}

// Flattened, because the calls between its checks cost more than the checks do.
[[gnu::flatten]] TN_EXPORT tn_status tn_operator_launch(tn_operator* op, tn_stream* stream,
                                                        const tn_launch* launch) {
  return guarded([&] {
    Operator& checked = unwrap<Operator>(op, "the operator");
    Stream& target = unwrap<Stream>(stream, "the stream");
    const tn_launch given = read_request(launch, "tn_launch");
    require_zero(given.reserved);
    const std::span inputs = require_array(given.inputs, given.input_count, "inputs");
    const std::span outputs = require_array(given.outputs, given.output_count, "outputs");
    const SmallArray<Binding> bindings(inputs.size() + outputs.size());
    read_bindings(inputs, "input", bindings.first(inputs.size()));
    read_bindings(outputs, "output", bindings.last(outputs.size()));
    checked.launch(target,
                   {
                       .inputs = bindings.first(inputs.size()),
                       .outputs = bindings.last(outputs.size()),
                       .symbols = require_array(given.symbols, given.symbol_count, "symbols"),
                       .workspace = {unwrap_optional<Memory>(given.workspace, "the workspace"),
                                     given.workspace_offset},
                   });
  });
}

}  // extern "C"
}  // namespace tenon::hal
