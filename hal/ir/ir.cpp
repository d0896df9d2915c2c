#include "hal/ir/ir.h"

#include <algorithm>

#include "hal/base/error.h"
#include "hal/ir/inference.h"

namespace tenon::hal {

std::string Node::title() const {
  return label.empty() ? schema->name : fmt::format("{} '{}'", schema->name, label);
}

NamedAttributes Node::named_attributes() const {
  NamedAttributes named;
  for (size_t index = 0; index < attributes.size(); ++index) {
    named.emplace_back(schema->attributes[index].name, attributes[index]);
  }
  return named;
}

const Attribute& Node::attribute(std::string_view name) const {
  const std::optional<size_t> index = schema->find_attribute(name);
  if (!index) {
    invalid("the schema lacks the attribute {}, which its shape rule reads", name);
  }
  return attributes[*index];
}

std::vector<int64_t> Node::integers(std::string_view name) const {
  return std::get<std::vector<int64_t>>(to_value(attribute(name)));
}

const Tensor& Ir::tensor(TensorId id) const {
  if (id == TN_NO_TENSOR || id >= tensors.size()) {
    invalid("the graph has no tensor {}", id);
  }
  return tensors[id];
}

TensorId Ir::add_tensor(Tensor tensor) {
  tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(tensors.size() - 1);
}

TensorId Ir::add_input(std::string name, const View& view) {
  check_type(view);
  const TensorId id = add_tensor({{view.dtype, view.shape}});
  inputs.push_back({std::move(name), id, view.strides});
  return id;
}

TensorId Ir::add_constant(Constant& constant, const View& view) {
  return add_tensor({{view.dtype, view.shape}, Ref(constant), std::make_shared<const View>(view)});
}

std::vector<TensorId> Ir::add_node(const Schema& schema, std::vector<TensorId> node_inputs,
                                   const NamedAttributes& attributes, std::string label,
                                   Ref<Object> comm) {
  Node node{.schema = &schema,
            .label = std::move(label),
            .inputs = std::move(node_inputs),
            .comm = std::move(comm)};
  std::vector<TensorType> types;
  try {
    types = Inference(*this, node).run(attributes);
  } catch (const Error& error) {
    throw error.within(node.title());
  }
  for (TensorType& type : types) {
    node.outputs.push_back(add_tensor({std::move(type)}));
  }
  std::vector<TensorId> ids = node.outputs;  // first, so that a failure adds no node
  nodes.push_back(std::move(node));
  return ids;
}

void Ir::add_output(std::string name, TensorId id, std::optional<Shape> strides) {
  const Tensor& output = tensor(id);
  Port port{std::move(name), id, strides ? std::move(*strides) : dense_strides(output.shape)};
  if (port.strides != dense_strides(output.shape) && !view_of(port).is_injective()) {
    invalid("with the strides {}, elements of the output {} may share an address",
            to_text(port.strides), output.text());
  }
  outputs.push_back(std::move(port));
}

void Ir::update_state(TensorId input, TensorId value) {
  const auto port = std::ranges::find(inputs, input, &Port::tensor);
  if (port == inputs.end()) {
    invalid("tensor {} is no input of the graph, so it cannot be state", input);
  }
  if (port->update != TN_NO_TENSOR) {
    invalid("the state '{}' already has an update", port->name);
  }
  const TensorType& type = tensors[input];
  if (const TensorType& given = tensor(value); given != type) {
    invalid("the state '{}' is {}, and its update is {}", port->name, type.text(), given.text());
  }
  if (!view_of(*port).is_injective()) {
    invalid("with the strides {}, elements of the state '{}' may share an address",
            to_text(port->strides), port->name);
  }
  port->update = value;
}

std::vector<bool> Ir::live_nodes() const {
  std::vector<bool> is_needed(tensors.size());
  for (const Port& port : outputs) {
    is_needed[port.tensor] = true;
  }
  for (const Port& port : inputs) {
    is_needed[port.update] = true;
  }
  std::vector<bool> is_live(nodes.size());
  for (size_t index = nodes.size(); index-- > 0;) {
    const Node& node = nodes[index];
    is_live[index] = node.comm || std::ranges::any_of(node.outputs, [&](TensorId id) -> bool {
                       return is_needed[id];
                     });
    for (const TensorId input : node.inputs) {
      is_needed[input] = is_needed[input] || is_live[index];
    }
  }
  return is_live;
}

Ir Ir::with_symbols(std::span<const int64_t> values) const {
  Ir fixed = *this;
  fixed.symbols.clear();
  fixed.nodes.clear();
  const std::vector<bool> is_live = live_nodes();
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (is_live[index]) {
      fixed.nodes.push_back(nodes[index]);
    }
  }
  for (Port& port : fixed.inputs) {
    Tensor& input = fixed.tensors[port.tensor];
    input.shape = evaluate(input.shape, values);
    port.strides = evaluate(port.strides, values);
    check_type(input);
  }
  for (Node& node : fixed.nodes) {
    NamedAttributes attributes = node.named_attributes();
    for (auto& [name, attribute] : attributes) {
      attribute = evaluate(attribute, values);
    }
    try {
      const std::vector<TensorType> types = Inference(fixed, node).run(attributes);
      for (size_t index = 0; index < types.size(); ++index) {
        const TensorId id = node.outputs[index];
        // A symbolic number that comes out negative would change its meaning, as a slice's does.
        if (types[index].shape != evaluate(tensors[id].shape, values)) {
          invalid("a symbolic attribute is negative in this launch");
        }
        fixed.tensors[id].shape = types[index].shape;
      }
    } catch (const Error& error) {
      throw error.within(node.title());
    }
  }
  for (Port& port : fixed.outputs) {
    port.strides = evaluate(port.strides, values);
  }
  return fixed;
}

}  // namespace tenon::hal
