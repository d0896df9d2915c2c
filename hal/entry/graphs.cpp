// Constants and graphs.
#include <tenon/comm.h>

#include "hal/collectives/nodes.h"
#include "hal/compiler/operator.h"
#include "hal/entry/boundary.h"
#include "hal/ir/graph.h"

namespace tenon::hal {
namespace {

template <typename Body>
tn_status with_graph(tn_graph* graph, Body&& body) noexcept {
  return guarded([&] {
    Graph& checked = unwrap<Graph>(graph, "the graph");
    const std::unique_lock lock = checked.lock();
    body(checked);
  });
}

Dim fixed_dim(int64_t number) {
  if (TN_DIM_IS_SYMBOLIC(number)) {
    invalid("a constant cannot have a symbolic dimension");
  }
  return number;
}

tn_node read_node(const tn_node* node) {
  const tn_node request = read_request(node, "tn_node");
  require_zero(request.reserved);
  require_text(request.operator_name, "operator_name");
  require_array(request.inputs, request.input_count, "inputs");
  require_array(request.attributes, request.attribute_count, "attributes");
  return request;
}

}  // namespace

extern "C" {

TN_EXPORT tn_status tn_constant_create(const tn_tensor_type* type, const tn_constant_source* source,
                                       tn_constant** out_constant) {
  return create(out_constant, [&] {
    const View view = read_type(require(type, "the type"), fixed_dim);
    if (!view.is_dense()) {
      invalid("a constant must be dense, and {} has the strides {}", view.text(),
              to_text(view.strides));
    }
    return make_ref<Constant>(TensorType{view.dtype, view.shape},
                              read_request(source, "tn_constant_source"));
  });
}

TN_EXPORT tn_status tn_graph_create(tn_runtime* runtime, tn_graph** out_graph) {
  return create(out_graph, [&] {
    Runtime& checked = unwrap<Runtime>(runtime, "the runtime");
    return make_ref<Graph>(Ref<Object>(checked), checked.registry());
  });
}

TN_EXPORT tn_status tn_graph_add_symbol(tn_graph* graph, const char* name, int64_t minimum,
                                        int64_t maximum, int64_t* out_dim) {
  return with_graph(graph, [&](Graph& checked) {
    int64_t& dim = require(out_dim, "out_dim");
    dim = checked.add_symbol(std::string(require_text(name, "name")), minimum, maximum);
  });
}

TN_EXPORT tn_status tn_graph_combine_dims(tn_graph* graph, const char* operation, int64_t left,
                                          int64_t right, int64_t* out_dim) {
  return with_graph(graph, [&](Graph& checked) {
    require(out_dim, "out_dim") =
        checked.combine_dims(require_text(operation, "operation"), left, right);
  });
}

TN_EXPORT tn_status tn_graph_add_input(tn_graph* graph, const char* name,
                                       const tn_tensor_type* type, tn_tensor_id* out_tensor) {
  return with_graph(graph, [&](Graph& checked) {
    tn_tensor_id& tensor = require(out_tensor, "out_tensor");
    tensor = checked.add_input(optional_text(name), require(type, "the type"));
  });
}

TN_EXPORT tn_status tn_graph_add_constant(tn_graph* graph, tn_constant* constant,
                                          tn_tensor_id* out_tensor) {
  return with_graph(graph, [&](Graph& checked) {
    tn_tensor_id& tensor = require(out_tensor, "out_tensor");
    tensor = checked.ir().add_constant(unwrap<Constant>(constant, "the constant"));
  });
}

TN_EXPORT tn_status tn_graph_add_node(tn_graph* graph, const tn_node* node,
                                      tn_tensor_id* out_tensors, uint32_t output_count) {
  return with_graph(graph, [&](Graph& checked) {
    const tn_node request = read_node(node);
    require_array(out_tensors, output_count, "out_tensors");
    std::ranges::copy(checked.add_node(request, output_count), out_tensors);
  });
}

TN_EXPORT tn_status tn_graph_add_collective(tn_graph* graph, tn_comm* comm, const tn_node* node,
                                            tn_tensor_id* out_tensor) {
  return with_graph(graph, [&](Graph& checked) {
    const Ref<Object> ranks(unwrap<Comm>(comm, "the communicator"));
    const tn_node request = read_node(node);
    tn_tensor_id& tensor = require(out_tensor, "out_tensor");
    const Schema& schema = collective_schema(request.operator_name, std::max(request.version, 1U));
    tensor = checked.add_node(schema, request, 1, ranks).front();
  });
}

TN_EXPORT tn_status tn_graph_get_type(tn_graph* graph, tn_tensor_id tensor,
                                      tn_tensor_type* out_type) {
  return with_graph(
      graph, [&](Graph& checked) { require(out_type, "out_type") = checked.type_of(tensor); });
}

TN_EXPORT tn_status tn_graph_add_output(tn_graph* graph, const char* name, tn_tensor_id tensor,
                                        const int64_t* strides) {
  return with_graph(
      graph, [&](Graph& checked) { checked.add_output(optional_text(name), tensor, strides); });
}

TN_EXPORT tn_status tn_graph_update_state(tn_graph* graph, tn_tensor_id input, tn_tensor_id value) {
  return with_graph(graph, [&](Graph& checked) { checked.ir().update_state(input, value); });
}

TN_EXPORT tn_status tn_graph_compile(tn_graph* graph, tn_device* device,
                                     const tn_named_value* options, uint32_t option_count,
                                     tn_operator** out_operator) {
  return create(out_operator, [&] {
    Graph& checked = unwrap<Graph>(graph, "the graph");
    Device& target = unwrap<Device>(device, "the device");
    if (&checked.registry() != &target.runtime().registry()) {
      invalid("the graph and the device belong to different runtimes");
    }
    std::unique_lock lock = checked.lock();
    Ir ir = checked.ir();
    lock.unlock();
    return make_ref<Operator>(target, std::move(ir),
                              CompileOptions::read(read_options(options, option_count)));
  });
}

}  // extern "C"
}  // namespace tenon::hal
