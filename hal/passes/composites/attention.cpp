// Attention: a product, adjustments to its scores, a softmax and another product.
#include <algorithm>
#include <cmath>

#include "hal/passes/composites/heads.h"
#include "hal/passes/composites/rules.h"
#include "hal/passes/magnitudes.h"

namespace tenon::hal {
namespace {

// A scale, a few masks and biases, and reshapes between them.
constexpr int most_steps = 10;
// Past this, kernels stop keeping a head's sums at hand, and two tuned products are faster.
constexpr int64_t most_head_features = 512;
// Adding a score to a fill this low gives the fill itself, so it can be a bias.
constexpr double absorbing_fill = -1e30;
// Beside any real score, a fill this low gets no weight. f16 has only its lowest number.
constexpr double negligible_fill = -1e8;

// One thing done to the scores.
struct Adjustment {
  enum class Kind : uint8_t { scale, bias, fill };

  Kind kind;
  Shape scores;
  Expr operand;   // the bias, or where the scores are kept
  double number;  // the scale, or what the other scores become
};

struct Scores {
  const Node* product;
  std::vector<Adjustment> adjustments;  // in the order that they apply
};

// Nothing if another node needs the scores too, since they would be computed twice.
std::optional<Scores> scores_of(Rewriter& graph, Expr value, int depth) {
  const Node* node = graph.producer(value);
  if (node == nullptr || !is_used_once(graph, value) || depth == most_steps) {
    return std::nullopt;
  }
  const std::string& name = node->schema->name;
  if (name == "matmul") {
    return Scores{node};
  }
  std::optional<Scores> scores;
  const auto follows = [&](Expr earlier) {
    scores = has_same_count(earlier, value) ? scores_of(graph, earlier, depth + 1) : std::nullopt;
    return scores.has_value();
  };
  const auto record = [&](Adjustment::Kind kind, Expr operand, double number) {
    scores->adjustments.push_back({kind, value.shape(), operand, number});
    return scores;
  };

  if (name == "reshape") {
    return scores_of(graph, graph.input(*node, 0), depth + 1);
  }
  if (name == "mul" || name == "div") {
    const auto [earlier, scale] = as_scaled(graph, value);
    if (earlier.id() != value.id() && scale > 0 && follows(earlier)) {
      return record(Adjustment::Kind::scale, {}, scale);
    }
  } else if (name == "add") {
    for (const auto& [earlier, bias] : either_order(graph, *node)) {
      if (follows(earlier)) {
        return uniform_number(graph, bias) == 0 ? scores : record(Adjustment::Kind::bias, bias, 0);
      }
    }
  } else if (name == "sub" && follows(graph.input(*node, 0))) {
    return record(Adjustment::Kind::bias, apply("neg", {graph.input(*node, 1)}), 0);
  } else if (name == "select") {
    const Expr condition = graph.input(*node, 0);
    for (const size_t side : {1, 2}) {
      const std::optional<double> fill = uniform_number(graph, graph.input(*node, 3 - side));
      if (fill && follows(graph.input(*node, side))) {
        const Expr kept = side == 1 ? condition : apply("bitwise_not", {condition});
        return record(Adjustment::Kind::fill, kept, *fill);
      }
    }
  }
  return std::nullopt;
}

// Through reshapes, if nothing else uses them or the result.
Expr private_source(Rewriter& graph, Expr value) {
  for (int step = 0; step < most_steps && is_used_once(graph, value); ++step) {
    const Node* reshape = graph.producer(value, "reshape");
    if (reshape == nullptr) {
      return value;
    }
    value = graph.input(*reshape, 0);
  }
  return {};
}

struct Weights {
  const Node* softmax;
  bool is_guarded;  // by select(is_nan(weights), 0, weights)
};

std::optional<Weights> weights_of(Rewriter& graph, Expr value) {
  value = private_source(graph, value);
  const Node* select = graph.producer(value, "select");
  if (select != nullptr) {
    const Expr condition = graph.input(*select, 0);
    const Expr weights = graph.input(*select, 2);
    const Node* is_nan = graph.producer(condition, "is_nan");
    if (is_nan == nullptr || is_nan->inputs[0] != weights.id() || !is_used_once(graph, condition) ||
        graph.use_count(weights) != 2 || !has_same_count(weights, value) ||
        uniform_number(graph, graph.input(*select, 1)) != 0) {
      return std::nullopt;
    }
    const Node* reshape = graph.producer(weights, "reshape");
    value = reshape != nullptr ? private_source(graph, graph.input(*reshape, 0)) : weights;
  }
  const Node* softmax = graph.producer(value, "softmax");
  if (softmax == nullptr || softmax->integer("axis") != value.rank() - 1) {
    return std::nullopt;
  }
  return Weights{softmax, select != nullptr};
}

// Where the graph has merged the heads into the batch, it may still show how they divide.
Heads choose_heads(const Shape& product, const Stack& query, const Scores& scores) {
  std::vector<Shape> candidates{product};
  if (query.repeats == 1) {
    candidates.push_back(query.matrices.shape());
  }
  for (const Adjustment& adjustment : scores.adjustments) {
    candidates.push_back(adjustment.scores);
  }
  for (const Shape& candidate : candidates) {
    if (candidate.size() >= 4) {
      return {candidate[0], element_count(std::span(candidate).subspan(1, candidate.size() - 3))};
    }
  }
  return {1, element_count(leading_dims(product))};
}

// The adjustments, in the terms of the attention operator.
struct Masking {
  double scale = 1;
  Expr mask;
  Expr bias;
  // Whether what the mask hides had a finite score, so a query that sees no key weighs all alike.
  bool is_soft = false;

  void hide_unless(Expr kept) { mask = mask ? apply("bitwise_and", {mask, kept}) : kept; }
};

// The number that every fill ends as, if there are only fills and scales, and the fills agree.
std::optional<double> sole_fill(const std::vector<Adjustment>& adjustments) {
  std::optional<double> fill;
  for (const Adjustment& adjustment : adjustments) {
    if (adjustment.kind == Adjustment::Kind::scale) {
      fill = fill ? std::optional(*fill * adjustment.number) : std::nullopt;
    } else if (adjustment.kind == Adjustment::Kind::bias || (fill && fill != adjustment.number)) {
      return std::nullopt;
    } else {
      fill = adjustment.number;
    }
  }
  return fill;
}

// `like` has the dtype of the scores. Nothing if a fill is high enough to compete with them.
std::optional<Masking> masking_of(const Scores& scores, const Heads& heads, Expr like) {
  const std::optional<double> fill = sole_fill(scores.adjustments);
  const double highest_fill = like.dtype() == TN_F16 ? -greatest_f16 : negligible_fill;
  // A scale may take a finite fill to minus infinity, which leaves a hidden row NaN.
  const bool is_finite = fill && std::isfinite(rounded_to(like.dtype(), *fill));
  Masking masking{.is_soft = is_finite && *fill <= highest_fill};
  Expr& bias = masking.bias;
  for (const auto& [kind, shape, given, number] : scores.adjustments) {
    if (kind == Adjustment::Kind::scale) {
      masking.scale *= number;
      bias = bias ? bias * number : bias;
      continue;
    }
    const Expr operand = heads.arrange(given, shape);
    if (kind == Adjustment::Kind::bias) {
      bias = bias ? bias + operand : operand;
    } else if (masking.is_soft || number == -HUGE_VAL) {
      masking.hide_unless(operand);
    } else if (number <= absorbing_fill) {
      bias = apply("select", {operand, bias ? bias : like.literal(0), like.literal(number)});
      if (masking.mask) {
        // The fill also replaces the minus infinity of an earlier mask.
        masking.mask = apply("bitwise_or", {masking.mask, apply("bitwise_not", {operand})});
      }
    } else {
      return std::nullopt;
    }
  }
  return masking;
}

// Between [B, H, T, D] and [B, T, H, D].
Expr swap_heads_and_tokens(Expr value) {
  return value.transpose({0, 2, 1, 3});
}

// A guard turns a row of NaN weights to zeros, whether the row was hidden or its scores were NaN.
// That row's result is then zeros times the values, which keeps a NaN among them. Any other NaN in
// the result comes from values that are not finite, for which that product is NaN as well.
Expr with_guard(Expr result, Expr value) {
  const Dim groups = value.dim(1);
  const Expr zeros = result.literal(0).broadcast({1, value.dim(2)});
  const Expr unweighted =
      apply("matmul", {zeros, value}).reshape({value.dim(0), 1, groups, 1, value.dim(3)});
  const Dim group_size = result.dim(2).divide_exactly(groups).value();
  const Expr grouped =
      result.reshape({result.dim(0), result.dim(1), groups, group_size, result.dim(3)});
  return apply("select", {apply("is_nan", {grouped}), unweighted, grouped}).reshape(result.shape());
}

// Whether both products and all that lies between them see the same matrices of scores.
bool has_one_layout(Rewriter& graph, const Scores& scores, const Node& softmax,
                    const Node& mixing) {
  const Expr product = graph.output(*scores.product);
  const Shape shape = product.shape();
  const auto lines_up = [&](const Adjustment& adjustment) {
    return has_same_matrices(adjustment.scores, shape);
  };
  return !is_empty(shape) && std::ranges::all_of(scores.adjustments, lines_up) &&
         graph.output(softmax).dim(-1) == shape.back() &&
         has_same_matrices(mixing.operand_shapes[0], shape) &&
         element_count(mixing.operand_shapes[0]) == element_count(shape);
}

bool suits_attention(Expr key, Expr value) {
  const auto is_layer_weight = [](Expr operand) {
    return is_constant(operand) && operand.rank() == 2;
  };
  return key.dtype() == value.dtype() && !is_layer_weight(key) && !is_layer_weight(value) &&
         maximum(key.dim(-2), value.dim(-1)).lower_bound() <= most_head_features;
}

}  // namespace

Expr recognize_attention(Rewriter& graph, const Node& node) {
  const std::optional<Weights> weights =
      node.schema->name == "matmul" ? weights_of(graph, graph.input(node, 0)) : std::nullopt;
  const std::optional<Scores> scores =
      weights ? scores_of(graph, graph.input(*weights->softmax, 0), 0) : std::nullopt;
  if (!scores || !has_one_layout(graph, *scores, *weights->softmax, node) ||
      !suits_attention(graph.input(*scores->product, 1), graph.input(node, 1))) {
    return {};
  }
  // With no keys the graph gives zeros, where a hidden row gives NaN.
  const Expr product = graph.output(*scores->product);
  const Dim key_count = product.dim(-1);
  const bool has_keys = key_count.lower_bound() > 0 || product.dim(-2).never_exceeds(key_count);

  const WithNumber scaled_query = as_scaled_view(graph, graph.input(*scores->product, 0));
  const WithNumber scaled_key = as_scaled_view(graph, graph.input(*scores->product, 1));
  const Stack queries = stack_of(graph, scaled_query.value, scores->product->operand_shapes[0]);
  const Stack keys = stack_of(graph, scaled_key.value, scores->product->operand_shapes[1]);
  const Stack values = stack_of(graph, graph.input(node, 1), node.operand_shapes[1]);
  const Heads heads = choose_heads(product.shape(), queries, *scores);
  const std::optional<Masking> masking = masking_of(*scores, heads, product);
  const double scale = masking ? masking->scale * scaled_query.number * scaled_key.number : 0;
  if (scale <= 0 || !std::isnormal(static_cast<float>(scale))) {
    return {};
  }
  const bool can_hide = masking->bias || (masking->mask && !masking->is_soft);
  if (can_hide && !has_keys && !weights->is_guarded) {
    return {};
  }

  const bool is_grouped = keys.repeats == values.repeats && keys.repeats.is_static() &&
                          heads.count.divide_exactly(keys.repeats);
  const Dim group_size = is_grouped ? keys.repeats : 1;
  Expr query = swap_heads_and_tokens(heads.arrange(graph, queries, 1));
  const Expr key = heads.arrange(graph, keys, group_size).transpose({0, 3, 1, 2});
  const Expr value = heads.arrange(graph, values, group_size);
  Expr mask = masking->mask;
  if (masking->is_soft) {
    // A query of zero that sees every key weighs them all alike.
    const Expr is_blind = apply("bitwise_not", {mask.reduce("reduce_max", -1)});
    mask = apply("bitwise_or", {mask, is_blind});
    query = apply("select", {swap_heads_and_tokens(is_blind), query.literal(0), query});
  }
  const std::string hidden_row = can_hide || has_keys ? "nan" : "zero";
  Expr result =
      apply("attention", {query, key, swap_heads_and_tokens(value), {}, mask, masking->bias},
            {{"scale", scale}, {"hidden_row", hidden_row}});
  if (weights->is_guarded) {
    result = with_guard(result, value);
  }
  return reshaped(swap_heads_and_tokens(result), graph.output(node).shape());
}

}  // namespace tenon::hal
