// Finds, at load, everything in a model that Tenon lacks.
#include <fmt/format.h>

#include <algorithm>

#include "bindings/models/onnx/importer.h"
#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

class Checker {
 public:
  explicit Checker(const ModelProto& model) : model_(model) {}

  std::set<std::string_view> run() {
    for (const ValueInfo& input : model_.graph.inputs) {
      if (input.data_type == 0 && input.other_kind.empty()) {
        fail(TN_ERROR_INVALID_DATA, "the input '{}' has no type", input.name);
      }
    }
    if (model_.graph.outputs.empty()) {
      fail(TN_ERROR_INVALID_DATA, "the graph has no outputs");
    }
    check_graph(model_.graph, {&model_.opsets}, 0);
    if (lacks_.empty()) {
      return std::move(labels_);
    }
    std::vector<std::string> lines;
    for (const auto& [what, uses] : lacks_) {
      const std::string more = uses.count == 1 ? "" : fmt::format(" and {} more", uses.count - 1);
      lines.push_back(fmt::format("{} (in {}{})", what, uses.first, more));
    }
    fail(TN_ERROR_UNSUPPORTED, "the model needs what Tenon does not support: {}",
         fmt::join(lines, "; "));
  }

 private:
  struct Uses {
    std::string first;
    size_t count = 0;
  };

  void lack(const std::string& what, std::string_view kind, std::string_view name) {
    Uses& uses = lacks_[what];
    if (uses.count++ == 0) {
      uses.first = fmt::format("{} '{}'", kind, name);
    }
  }

  void check_value(const ValueInfo& value, std::string_view kind, int depth) {
    // Only a run's own inputs and results must be tensors.
    const bool is_inner_sequence = depth > 0 && value.other_kind == sequence_kind;
    if (!value.other_kind.empty() && !is_inner_sequence) {
      lack(std::string(value.other_kind), kind, value.name);
    }
    if (value.shape && value.shape->size() > TN_MAX_RANK) {
      lack(fmt::format("a rank above {}", TN_MAX_RANK), kind, value.name);
    }
    try {
      std::ignore = value.data_type == 0 ? 0 : to_dtype(value.data_type);
    } catch (const Error& error) {
      lack(error.what(), kind, value.name);
    }
  }

  void check_graph(const GraphProto& graph, const Scope& scope, int depth) {
    if (depth > limits::deepest_call) {
      fail(TN_ERROR_INVALID_DATA, "'{}' calls itself, or is nested more than {} deep", graph.name,
           limits::deepest_call);
    }
    for (const ValueInfo& input : graph.inputs) {
      check_value(input, "input", depth);
    }
    for (const ValueInfo& output : graph.outputs) {
      check_value(output, "output", depth);
    }
    for (const auto& weight : graph.initializers) {
      if (!weight->refusal.empty()) {
        lack(weight->refusal, "initializer", weight->name);
      }
    }
    for (const NodeProto& node : graph.nodes) {
      check_node(node, scope, depth);
    }
  }

  void check_node(const NodeProto& node, const Scope& scope, int depth) {
    limits::nodes.check(++node_count_);
    if (scope.function == nullptr) {
      labels_.insert({node.name, node.op_type});
    }
    const NodeInfo info(node, scope.opset_of(node), scope);
    const FunctionProto* function = model_.find_function(node);
    for (const Attribute& own : node.attributes) {
      const Attribute* attribute = info.find(own.name);
      if (attribute == nullptr) {
        continue;
      }
      if (attribute->tensor && !attribute->tensor->refusal.empty()) {
        lack(attribute->tensor->refusal, "node", node.name);
      } else if (attribute->graph && (function != nullptr || !own.reference.empty())) {
        lack("a graph as the attribute of a function", "node", node.name);
      } else if (attribute->graph) {
        check_graph(*attribute->graph, scope.inner(), depth + 1);
      }
    }
    if (function == nullptr) {
      check_operator(node, info);
      return;
    }
    if (node.inputs.size() > function->body.inputs.size() ||
        node.outputs.size() > function->body.outputs.size()) {
      fail(TN_ERROR_INVALID_DATA, "{} has more inputs or outputs than its function",
           title_of(node));
    }
    check_graph(function->body, {&function->opsets, function, &info}, depth + 1);
  }

  void check_operator(const NodeProto& node, const NodeInfo& info) {
    const std::string_view dot = node.domain.empty() ? "" : ".";
    const auto name = [&] { return fmt::format("{}{}{}", node.domain, dot, node.op_type); };
    const Lowering* lowering = find_lowering(node, info.opset());
    if (lowering == nullptr) {
      const bool has_later = find_lowering(node, INT64_MAX) != nullptr;
      if (has_later && info.opset() == 0) {
        fail(TN_ERROR_INVALID_DATA, "{}: the model imports no opset of the domain '{}'",
             title_of(node), node.domain);
      }
      lack(has_later ? fmt::format("{} at opset {}", name(), info.opset()) : name(), "node",
           node.name);
      return;
    }
    try {
      if (lowering->check) {
        lowering->check(info);
      }
    } catch (const Error& error) {
      if (error.status() != TN_ERROR_UNSUPPORTED) {
        fail(TN_ERROR_INVALID_DATA, "{}: {}", title_of(node), error.what());
      }
      lack(fmt::format("{} with {}", name(), error.what()), "node", node.name);
    }
  }

  const ModelProto& model_;
  std::map<std::string, Uses> lacks_;
  std::set<std::string_view> labels_;
  int64_t node_count_ = 0;
};

}  // namespace

std::set<std::string_view> check_support(const ModelProto& model) {
  return Checker(model).run();
}

}  // namespace tenon::models::onnx
