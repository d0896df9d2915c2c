// The one intermediate representation: immutable tensors, and nodes in an order that can run.
#pragma once

#include "hal/ir/attributes.h"
#include "hal/ir/constant.h"

namespace tenon::hal {

using TensorId = tn_tensor_id;

struct Tensor : TensorType {
  // A constant tensor is a static view of the constant's elements.
  Ref<Constant> constant;
  std::shared_ptr<const View> constant_view;
};

struct Ir;

struct Node {
  const Schema* schema = nullptr;
  std::string label;
  std::vector<TensorId> inputs;  // all of the schema's; TN_NO_TENSOR where one is left out
  std::vector<TensorId> outputs;
  std::vector<Attribute> attributes;  // canonical, in the schema's order
  std::vector<Shape> operand_shapes;  // of the inputs, after the broadcasting that kernels expect
  // For a group that a pass made after placement: its members, with a port for each operand.
  std::shared_ptr<const Ir> body;
  // The communicator of a collective. Other ranks count on such a node: it is always live, no rule
  // rewrites it, and it keeps its place among the others.
  Ref<Object> comm;

  // "matmul", or "matmul 'label'".
  std::string title() const;
  const char* short_name() const { return (label.empty() ? schema->name : label).c_str(); }
  NamedAttributes named_attributes() const;

  const Attribute& attribute(std::string_view name) const;
  const Dim& dim(std::string_view name) const { return std::get<Dim>(attribute(name)); }
  const Shape& dims(std::string_view name) const { return std::get<Shape>(attribute(name)); }
  int64_t integer(std::string_view name) const { return dim(name).value(); }
  std::vector<int64_t> integers(std::string_view name) const;
  bool flag(std::string_view name) const { return integer(name) != 0; }
  double real(std::string_view name) const { return std::get<double>(attribute(name)); }
  const std::string& text(std::string_view name) const {
    return std::get<std::string>(attribute(name));
  }
};

// An input or an output of a launch.
struct Port {
  std::string name;
  TensorId tensor;
  Shape strides;
  TensorId update = TN_NO_TENSOR;  // for state: what the input holds afterwards
};

struct Ir {
  std::vector<Symbol> symbols;
  std::vector<Tensor> tensors{1};  // by id, and 0 is TN_NO_TENSOR
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  // Each of these checks its arguments, and changes nothing if it throws.
  TensorId add_input(std::string name, const View& view);
  TensorId add_constant(Constant& constant, const View& view);
  TensorId add_constant(Constant& constant) {
    return add_constant(constant, View::dense(constant.type()));
  }
  std::vector<TensorId> add_node(const Schema& schema, std::vector<TensorId> node_inputs,
                                 const NamedAttributes& attributes, std::string label = {},
                                 Ref<Object> comm = {});
  void add_output(std::string name, TensorId id, std::optional<Shape> strides = std::nullopt);
  void update_state(TensorId input, TensorId value);

  const Tensor& tensor(TensorId id) const;
  View view_of(const Port& port) const { return {tensors[port.tensor], port.strides, 0}; }

  // For each node, whether it is a collective, or one of those, an output or state needs it.
  std::vector<bool> live_nodes() const;
  // The same graph without its dead nodes, with numbers for its symbols, checked afresh.
  Ir with_symbols(std::span<const int64_t> values) const;

 private:
  TensorId add_tensor(Tensor tensor);
};

}  // namespace tenon::hal
