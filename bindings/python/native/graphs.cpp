// Constants, graphs and operators.
#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/native/convert.h"
#include "bindings/python/native/module.h"

namespace tenon::python {
namespace {

AnyHandle create_constant(nb::handle given_type,
                          const nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>& data) {
  const tn_tensor_type type = to_tensor_type(given_type);
  if (dense_size(type) != data.nbytes()) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "a constant's data does not match its type");
  }
  const tn_constant_source source{.size = sizeof(tn_constant_source), .data = data.data()};
  return AnyHandle::create<tn_constant>(
      [&](tn_constant** out) { return tn_constant_create(&type, &source, out); });
}

std::vector<tn_tensor_id> add_node(const AnyHandle& graph, const char* name, uint32_t version,
                                   const std::vector<tn_tensor_id>& inputs, const nb::dict& given,
                                   uint32_t output_count, const char* label) {
  const Options attributes(given);
  const tn_node node{
      .size = sizeof(tn_node),
      .operator_name = name,
      .label = *label == '\0' ? nullptr : label,
      .inputs = inputs.data(),
      .attributes = attributes.data(),
      .input_count = count_of(inputs),
      .attribute_count = attributes.count(),
      .version = version,
  };
  std::vector<tn_tensor_id> outputs(output_count);
  invoke([&] {
    return tn_graph_add_node(graph.get<tn_graph>(), &node, outputs.data(), output_count);
  });
  return outputs;
}

// `given_strides` is None, or has one entry for each dimension.
void add_output(const AnyHandle& graph, nb::handle output, tn_tensor_id value,
                nb::handle given_strides) {
  const std::string name = to_text(output);
  const Dims strides = given_strides.is_none() ? Dims{} : to_dims(given_strides);
  invoke([&] {
    return to_status([&] { Graph::share(graph.get<tn_graph>()).output(name, value, strides); });
  });
}

void bind_dims(nb::module_& module) {
  module.def("is_symbolic", [](int64_t dim) { return TN_DIM_IS_SYMBOLIC(dim); });
  module.def("graph_add_symbol", [](const AnyHandle& graph, nb::handle symbol, nb::handle range) {
    const std::string name = to_text(symbol);
    const Dims bounds = to_dims(range);
    const int64_t minimum = bounds.at(0);
    const int64_t maximum = bounds.at(1);
    int64_t dim = 0;
    invoke([&] {
      return tn_graph_add_symbol(graph.get<tn_graph>(), name.c_str(), minimum, maximum, &dim);
    });
    return dim;
  });
  module.def("graph_combine_dims",
             [](const AnyHandle& graph, const char* operation, int64_t left, int64_t right) {
               int64_t dim = 0;
               invoke([&] {
                 return tn_graph_combine_dims(graph.get<tn_graph>(), operation, left, right, &dim);
               });
               return dim;
             });
}

void bind_graph(nb::module_& module) {
  module.def("constant_create", create_constant);
  module.def("graph_create", [](const AnyHandle& runtime) {
    return AnyHandle::create<tn_graph>(
        [&](tn_graph** out) { return tn_graph_create(runtime.get<tn_runtime>(), out); });
  });
  module.def("graph_add_input", [](const AnyHandle& graph, nb::handle input, nb::handle given) {
    const std::string name = to_text(input);
    const tn_tensor_type type = to_tensor_type(given);
    tn_tensor_id tensor = TN_NO_TENSOR;
    invoke([&] { return tn_graph_add_input(graph.get<tn_graph>(), name.c_str(), &type, &tensor); });
    return tensor;
  });
  module.def("graph_add_constant", [](const AnyHandle& graph, const AnyHandle& constant) {
    tn_tensor_id tensor = TN_NO_TENSOR;
    invoke([&] {
      return tn_graph_add_constant(graph.get<tn_graph>(), constant.get<tn_constant>(), &tensor);
    });
    return tensor;
  });
  module.def("graph_add_node", add_node);
  module.def("graph_get_type", [](const AnyHandle& graph, tn_tensor_id tensor) {
    tn_tensor_type type{};
    invoke([&] { return tn_graph_get_type(graph.get<tn_graph>(), tensor, &type); });
    return to_python(type);
  });
  module.def("graph_add_output", add_output, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("address",
             [](const AnyHandle& handle) { return reinterpret_cast<uintptr_t>(handle.get()); });
  module.def("graph_update_state",
             [](const AnyHandle& graph, tn_tensor_id input, tn_tensor_id value) {
               invoke([&] { return tn_graph_update_state(graph.get<tn_graph>(), input, value); });
             });
  module.def("graph_compile",
             [](const AnyHandle& graph, const AnyHandle& device, const nb::dict& given) {
               const Options options(given);
               return AnyHandle::create<tn_operator>([&](tn_operator** out) {
                 return tn_graph_compile(graph.get<tn_graph>(), device.get<tn_device>(),
                                         options.data(), options.count(), out);
               });
             });
}

AnyHandle create_operator(const AnyHandle& device, const char* name, uint32_t version,
                          nb::handle input_types, nb::handle output_types,
                          const nb::dict& given_attributes, const nb::dict& given_options) {
  const std::vector<tn_tensor_type> inputs = to_tensor_types(input_types);
  const std::vector<tn_tensor_type> outputs = to_tensor_types(output_types);
  const Options attributes(given_attributes);
  const Options options(given_options);
  const tn_operator_description description{
      .size = sizeof(tn_operator_description),
      .operator_name = name,
      .inputs = inputs.data(),
      .outputs = outputs.empty() ? nullptr : outputs.data(),
      .attributes = attributes.data(),
      .input_count = count_of(inputs),
      .output_count = count_of(outputs),
      .attribute_count = attributes.count(),
      .version = version,
  };
  return AnyHandle::create<tn_operator>([&](tn_operator** out) {
    return tn_operator_create(device.get<tn_device>(), &description, options.data(),
                              options.count(), out);
  });
}

template <auto get_type>
nb::tuple binding_type(const AnyHandle& op, nb::handle given_symbols, uint32_t index) {
  const Dims symbols = to_dims(given_symbols);
  const uint32_t symbol_count = count_of(symbols);
  tn_tensor_type type{};
  invoke(
      [&] { return get_type(op.get<tn_operator>(), symbols.data(), symbol_count, index, &type); });
  return to_python(type);
}

// Each is (memory, offset), or the bytes of a scalar. The tuple keeps them all alive.
std::vector<tn_binding> to_bindings(const nb::tuple& operands) {
  std::vector<tn_binding> bindings;
  bindings.reserve(operands.size());
  for (const nb::handle operand : operands) {
    if (nb::isinstance<nb::bytes>(operand)) {
      bindings.push_back({.scalar = nb::borrow<nb::bytes>(operand).data()});
    } else {
      bindings.push_back({.memory = nb::cast<const AnyHandle&>(operand[0]).get<tn_memory>(),
                          .offset = nb::cast<uint64_t>(operand[1])});
    }
  }
  return bindings;
}

void launch(const AnyHandle& op, const AnyHandle& stream, const nb::tuple& given_inputs,
            const nb::tuple& given_outputs, nb::handle given_symbols) {
  const std::vector<tn_binding> inputs = to_bindings(given_inputs);
  const std::vector<tn_binding> outputs = to_bindings(given_outputs);
  const Dims symbols = to_dims(given_symbols);
  const tn_launch description{
      .size = sizeof(tn_launch),
      .inputs = inputs.data(),
      .outputs = outputs.data(),
      .symbols = symbols.data(),
      .input_count = count_of(inputs),
      .output_count = count_of(outputs),
      .symbol_count = count_of(symbols),
  };
  invoke([&] {
    return tn_operator_launch(op.get<tn_operator>(), stream.get<tn_stream>(), &description);
  });
}

}  // namespace

void bind_graphs(nb::module_& module) {
  bind_dims(module);
  bind_graph(module);
  module.def("operator_create", create_operator);
  module.def("operator_input_type", binding_type<tn_operator_get_input_type>);
  module.def("operator_output_type", binding_type<tn_operator_get_output_type>);
  module.def("operator_launch", launch);
}

}  // namespace tenon::python
