#include "hal/compiler/host_node.h"

#include "hal/base/trace.h"
#include "hal/compiler/view_nodes.h"

namespace tenon::hal {
namespace {

// A host copy of all the bytes that a tensor spans.
struct Staged {
  Staged(Device& host, const tn_tensor_type& type)
      : extent(extent_of(type)),
        memory(Memory::allocate(host, nullptr, TN_MEMORY_SHARED, extent.size())) {}

  Binding binding() const { return {memory.get(), static_cast<uint64_t>(-extent.begin)}; }

  void read(Stream& stream, const Place& place) const {
    if (extent.size() != 0) {
      stream.read(place + extent.begin, memory->block()->host, extent.size());
    }
  }

  void write(Stream& stream, const Place& place) const {
    if (extent.size() != 0) {
      stream.write(place + extent.begin, memory->block()->host, extent.size());
    }
  }

  Extent extent;
  Ref<Memory> memory;
};

// Adds the members of a run to the graph, reading `inputs`, and gives the run's outputs.
std::vector<TensorId> add_members(Ir& ir, const Ir& body, const std::vector<TensorId>& inputs) {
  std::vector<TensorId> names(body.tensors.size(), TN_NO_TENSOR);
  for (size_t index = 0; index < inputs.size(); ++index) {
    names[body.inputs[index].tensor] = inputs[index];
  }
  for (size_t id = 1; id < names.size(); ++id) {
    if (names[id] == TN_NO_TENSOR) {
      names[id] = static_cast<TensorId>(ir.tensors.size());
      ir.tensors.push_back(body.tensors[id]);
    }
  }
  for (Node node : body.nodes) {
    for (std::vector<TensorId>* operands : {&node.inputs, &node.outputs}) {
      for (TensorId& id : *operands) {
        id = names[id];
      }
    }
    ir.nodes.push_back(std::move(node));
  }
  std::vector<TensorId> outputs;
  for (const Port& port : body.outputs) {
    outputs.push_back(names[port.tensor]);
  }
  return outputs;
}

}  // namespace

HostNode::HostNode(Device& host, const std::vector<Symbol>& symbols, const Step& step,
                   const std::vector<Constant*>& constants)
    : name_(step.node.schema->name), label_(step.node.label) {
  Ir ir{.symbols = symbols};
  std::vector<TensorId> inputs(step.inputs.size(), TN_NO_TENSOR);
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Operand& input = step.inputs[index];
    if (constants[index] != nullptr) {
      inputs[index] = ir.add_constant(*constants[index], input);
    } else if (input.dtype != 0) {
      inputs[index] = ir.add_input("", input);
      bound_inputs_.push_back(index);
    }
  }
  const Node& node = step.node;
  const bool is_run = node.body != nullptr;
  const std::vector<TensorId> outputs =
      is_run ? add_members(ir, *node.body, inputs)
             : ir.add_node(*node.schema, inputs, node.named_attributes(), label_);
  for (size_t index = 0; index < outputs.size(); ++index) {
    ir.add_output("", outputs[index], step.outputs[index].strides);
  }
  for (const Node& member : ir.nodes) {
    if (!is_view_node(member)) {
      operator_names_.push_back(member.schema->name);
    }
  }
  op_ = make_ref<Operator>(
      host, std::move(ir),
      is_run ? CompileOptions{.host_name = host.name()} : CompileOptions::without_passes());
}

void HostNode::run(Stream& stream, const std::vector<Place>& inputs,
                   const std::vector<Place>& outputs, std::span<const int64_t> symbols) const {
  const TraceSpan span("fallback", name_, stream.device().name(), label_);
  Device& host = op_->device();
  const std::vector<tn_tensor_type> types = op_->binding_types(symbols);
  std::vector<Staged> staged;
  std::vector<Binding> input_bindings;
  std::vector<Binding> output_bindings;
  for (const size_t index : bound_inputs_) {
    staged.emplace_back(host, types[staged.size()]).read(stream, inputs[index]);
    input_bindings.push_back(staged.back().binding());
  }
  for (const Place& output : outputs) {
    const tn_tensor_type& type = types[staged.size()];
    staged.emplace_back(host, type);
    if (type.layout != TN_LAYOUT_DENSE) {
      staged.back().read(stream, output);  // so that what lies in its gaps goes back unchanged
    }
    output_bindings.push_back(staged.back().binding());
  }

  const auto host_stream = make_ref<Stream>(host, Options());
  op_->launch(*host_stream, {input_bindings, output_bindings, symbols});
  host_stream->synchronize();

  for (size_t index = 0; index < outputs.size(); ++index) {
    staged[bound_inputs_.size() + index].write(stream, outputs[index]);
  }
}

}  // namespace tenon::hal
