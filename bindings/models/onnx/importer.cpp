#include "bindings/models/onnx/importer.h"

#include <algorithm>

#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/onnx/operators/operators.h"
#include "bindings/models/onnx/trace.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

// By domain and name, and then by first opset.
using Table = std::map<std::pair<std::string_view, std::string_view>, std::map<int64_t, Lowering>>;

Table make_table() {
  Lowerings lowerings;
  define_shape_operators(lowerings);
  define_control_operators(lowerings);
  define_selection_operators(lowerings);
  define_sequence_operators(lowerings);
  define_operators(lowerings);
  Table table;
  for (const Lowering& lowering : lowerings) {
    table[{lowering.domain, lowering.name}].emplace(lowering.since, lowering);
  }
  return table;
}

Tensor look_up(const Scope& scope, std::string_view name) {
  for (const Scope* seen = &scope; seen != nullptr && !name.empty(); seen = seen->outer) {
    if (const auto found = seen->values.find(name); found != seen->values.end()) {
      return found->second;
    }
  }
  return {};
}

}  // namespace

int64_t Scope::opset_of(const NodeProto& node) const {
  const auto found = opsets->find(node.domain);
  return found == opsets->end() ? 0 : found->second;
}

const Lowering* find_lowering(const NodeProto& node, int64_t opset) {
  // Never destroyed, so that a static destructor can still run a model.
  static const Table* table = new Table(make_table());
  const auto versions = table->find({node.domain, node.op_type});
  if (versions == table->end()) {
    return nullptr;
  }
  const auto later = versions->second.upper_bound(opset);
  return later == versions->second.begin() ? nullptr : &std::prev(later)->second;
}

Names names_of(const std::vector<ValueInfo>& values) {
  Names names(values.size());
  std::ranges::transform(values, names.begin(), &ValueInfo::name);
  return names;
}

// A value is dropped after its last reader, so that a cut hands on only what is still needed.
Tensors Importer::import(const GraphProto& graph, Scope& scope, const Names& wanted) {
  std::unordered_map<std::string_view, size_t> readers;
  for (const std::string_view name : wanted) {
    ++readers[name];
  }
  const auto is_read = [&](std::string_view name) { return readers.contains(name); };
  std::vector<const NodeProto*> needed;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::any_of(node->outputs, is_read)) {
      needed.push_back(&*node);
      for (const std::string_view name : node->reads) {
        ++readers[name];
      }
    }
  }
  for (const auto& weight : graph.initializers) {
    if (is_read(weight->name)) {
      scope.values.try_emplace(weight->name, trace_.weight(*weight));
    }
  }

  for (auto next = needed.rbegin(); next != needed.rend(); ++next) {
    const NodeProto& node = **next;
    const Tensors outputs = import_node(node, scope);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (is_read(node.outputs[index])) {
        scope.values[node.outputs[index]] = outputs[index];
      }
    }
    for (const std::string_view name : node.reads) {
      if (--readers[name] == 0) {
        scope.values.erase(name);
      }
    }
  }
  Tensors results;
  for (const std::string_view name : wanted) {
    results.push_back(look_up(scope, name));
  }
  return results;
}

Tensors Importer::call(const GraphProto& graph, Scope scope, const Tensors& arguments) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    scope.values[graph.inputs[index].name] = arguments[index];
  }
  return import(graph, scope, names_of(graph.outputs));
}

Tensors Importer::import_node(const NodeProto& proto, const Scope& scope) {
  try {
    limits::nodes.check(++node_count_);
    Tensors inputs;
    for (const std::string_view name : proto.inputs) {
      inputs.push_back(look_up(scope, name));
    }
    const NodeInfo info(proto, scope.opset_of(proto), scope);
    // What a function does carries the name of its outermost call.
    if (scope.function == nullptr) {
      trace_.set_origin(proto);
    }
    Tensors outputs;
    if (const FunctionProto* function = model_.find_function(proto)) {
      outputs = call(function->body, {&function->opsets, function, &info}, inputs);
    } else {
      Node node(info, *this, std::move(inputs));
      find_lowering(proto, info.opset())->lower(node);
      // The contrib operators have inputs that matter only with certain attributes.
      if (proto.domain.empty()) {
        node.reject_surplus_inputs();
      }
      outputs = node.outputs();
    }
    outputs.resize(proto.outputs.size());
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (info.has_output(index) && !outputs[index]) {
        fail(TN_ERROR_INVALID_ARGUMENT, "it has no output {}, which the model names '{}'", index,
             proto.outputs[index]);
      }
    }
    return outputs;
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", title_of(proto), error.what());
  }
}

}  // namespace tenon::models::onnx
