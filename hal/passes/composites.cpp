// The pass that finds composites in their spelt-out forms.
#include <algorithm>

#include "hal/base/dtype.h"
#include "hal/passes/composites/rules.h"
#include "hal/passes/passes.h"

namespace tenon::hal {
namespace {

// A 16-bit composite is computed in f32 and rounded once, which is all that casts around it do.
Expr drop_casts_around(Rewriter& graph, const Node& node) {
  constexpr auto candidates = std::to_array<std::string_view>(
      {"layer_norm", "rms_norm", "softmax", "gelu", "silu", "swiglu"});
  const tn_dtype dtype = graph.output(node).dtype();
  if (node.schema->name != "cast" || !is_16_bit_float(dtype)) {
    return {};
  }
  const Expr wide = graph.input(node, 0);
  const Node* composite = graph.producer(wide);
  if (composite == nullptr || wide.dtype() != TN_F32 || !is_used_once(graph, wide) ||
      std::ranges::count(candidates, composite->schema->name) == 0) {
    return {};
  }
  std::vector<Expr> inputs(composite->inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (const Expr input = graph.input(*composite, index)) {
      const Node* cast = graph.producer(input, "cast");
      if (cast == nullptr || graph.input(*cast, 0).dtype() != dtype) {
        return {};
      }
      inputs[index] = graph.input(*cast, 0);
    }
  }
  return graph.repeat(*composite, inputs);
}

// A whole batch can then share one packed weight.
Expr linear_from_batch(Rewriter& graph, const Node& node) {
  if (node.schema->name != "matmul") {
    return {};
  }
  const Expr x = graph.input(node, 0);
  const Expr weight = graph.input(node, 1);
  return x.rank() > 2 && weight.rank() == 2 ? apply("linear", {x, weight}) : Expr();
}

bool is_bare_product(Rewriter& graph, const Node& node) {
  if (node.schema->name == "linear") {
    const auto is_left_out = [](TensorId input) { return input == TN_NO_TENSOR; };
    return node.text("activation") == "none" &&
           std::all_of(node.inputs.begin() + 2, node.inputs.end(), is_left_out);
  }
  return node.schema->name == "matmul" && graph.input(node, 1).rank() == 2;
}

Expr linear_from_bias(Rewriter& graph, const Node& node) {
  if (node.schema->name != "add") {
    return {};
  }
  for (const auto& [value, term] : either_order(graph, node)) {
    const Node* product = graph.producer(value);
    if (product == nullptr || !is_used_once(graph, value) || !is_bare_product(graph, *product)) {
      continue;
    }
    if (const Expr bias = as_vector_along(term, value.shape(), value.rank() - 1)) {
      return apply("linear", {graph.input(*product, 0), graph.input(*product, 1), bias});
    }
  }
  return {};
}

// A composite goes by the label of a part that the precision lists name, and f32 wins.
int rank_in_lists(const Precision& precision, const std::string& name) {
  if (precision.kept.contains(name)) {
    return 2;
  }
  return precision.lowered.contains(name) ? 1 : 0;
}

Ir sweep(Ir ir, const Precision& precision, const std::vector<Rewriter::Rule>& rules) {
  const auto first_match = [&](Rewriter& graph, const Node& node) {
    const Expr result = graph.output(node);
    if (!is_float(result.dtype())) {
      return Expr();
    }
    for (const Rewriter::Rule& rule : rules) {
      const Expr found = rule(graph, node);
      if (found && is_aligned(found.shape(), result.shape())) {
        return reshaped(found, result.shape());
      }
    }
    return Expr();
  };
  return Rewriter::sweep(std::move(ir), first_match,
                         [&](const std::string& label) { return rank_in_lists(precision, label); });
}

}  // namespace

Ir recognize_composites(Ir ir, const Precision& precision) {
  CheckedTables tables;
  const auto rotary = [&](Rewriter& graph, const Node& node) {
    return recognize_rotary(graph, node, tables);
  };
  // An addition that the lists name may differ in precision from its product. If it does not, it
  // still becomes an epilogue.
  const auto with_bias = [&](Rewriter& graph, const Node& node) {
    const bool is_listed =
        rank_in_lists(precision, node.label) != 0 || rank_in_lists(precision, "add") != 0;
    return is_listed ? Expr() : linear_from_bias(graph, node);
  };
  ir = sweep(std::move(ir), precision,
             {recognize_norm, recognize_activation, recognize_softmax, rotary, recognize_attention,
              drop_casts_around});
  // Only now, so that attention has had the first choice of products.
  return sweep(std::move(ir), precision, {linear_from_batch, with_bias});
}

}  // namespace tenon::hal
