// Walks the graphs of a model, and hands each node to its lowering.
#pragma once

#include <set>
#include <string_view>
#include <unordered_map>

#include "bindings/models/onnx/lowering.h"
#include "bindings/models/onnx/proto.h"

namespace tenon::models::onnx {

// What the nodes of one graph see.
struct Scope {
  const Opsets* opsets;
  const FunctionProto* function = nullptr;  // the one that the graph is in, and its caller
  const NodeInfo* caller = nullptr;
  const Scope* outer = nullptr;
  std::unordered_map<std::string_view, Tensor> values;

  // For a graph in an attribute of one of this scope's nodes.
  [[nodiscard]] Scope inner() const { return {opsets, function, caller, this}; }
  // 0 if the domain is not imported.
  [[nodiscard]] int64_t opset_of(const NodeProto& node) const;
};

// Null if there is none for this opset.
const Lowering* find_lowering(const NodeProto& node, int64_t opset);

// Lists at once every operator, attribute and type that Tenon lacks. Gives the names and operators
// of the nodes that can label Tenon's.
std::set<std::string_view> check_support(const ModelProto& model);

class Importer {
 public:
  Importer(const ModelProto& model, Trace& trace) : model_(model), trace_(trace) {}

  [[nodiscard]] Trace& trace() const { return trace_; }

  // Imports the nodes that `wanted` needs. The scope holds the graph's inputs.
  Tensors import(const GraphProto& graph, Scope& scope, const Names& wanted);
  // The same for all its outputs, with its first inputs given.
  Tensors call(const GraphProto& graph, Scope scope, const Tensors& arguments);

 private:
  Tensors import_node(const NodeProto& proto, const Scope& scope);

  const ModelProto& model_;
  Trace& trace_;
  int64_t node_count_ = 0;
};

Names names_of(const std::vector<ValueInfo>& values);

// The families of operators that the importer itself defines.
void define_shape_operators(Lowerings& lowerings);
void define_control_operators(Lowerings& lowerings);
void define_selection_operators(Lowerings& lowerings);
void define_sequence_operators(Lowerings& lowerings);

}  // namespace tenon::models::onnx
