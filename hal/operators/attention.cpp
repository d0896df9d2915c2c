#include <cmath>

#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

// The inputs of attention. attention_backward has a gradient in place of the lengths.
enum Input : uint8_t { query, key, value, lengths, mask, bias, gradient = lengths };
// The axes of a query, a key or a value.
enum Axis : uint8_t { batch, tokens, heads, features };

Shapes infer_rotary(Inference& node) {
  const Shape& x = node.shape(0);
  const Shape& cos = node.shape(1);
  node.require(x.size() == 4 && cos.size() == 3, "x needs rank 4, and cos rank 3");
  node.require(cos == node.shape(2), "cos and sin differ");
  node.require(cos[tokens] == x[tokens], "cos and sin need a row for each token");
  node.require((cos[2] * 2).never_exceeds(x[features]), "there are more angles than pairs");
  node.broadcast_input(1, {x[batch], x[tokens], cos[2]});
  node.broadcast_input(2, {x[batch], x[tokens], cos[2]});
  return {x};
}

void expand_rotary(Builder& builder) {
  const Expr x = builder.input(0).widened();
  const Dim pairs = builder.input(1).dim(2);
  const Shape by_head{builder.input(1).dim(batch), x.dim(tokens), 1, pairs};
  const Expr cos = builder.input(1).cast(x.dtype()).reshape(by_head);
  const Expr sin = builder.input(2).cast(x.dtype()).reshape(by_head);

  const bool is_adjacent = builder.node().text("pairing") == "adjacent";
  const Expr first = is_adjacent ? x.slice(features, 0, pairs * 2, 2) : x.slice(features, 0, pairs);
  const Expr second =
      is_adjacent ? x.slice(features, 1, pairs * 2, 2) : x.slice(features, pairs, pairs * 2);

  // The two halves are stacked on a new axis, inside the pairs or outside them.
  const int64_t stacking = is_adjacent ? features + 1 : features;
  Shape half = first.shape();
  half.insert(half.begin() + stacking, 1);
  const Expr stacked = apply(
      "concat",
      {(first * cos - second * sin).reshape(half), (second * cos + first * sin).reshape(half)},
      {{"axis", Dim(stacking)}});
  Expr result = stacked.reshape({x.dim(batch), x.dim(tokens), x.dim(heads), pairs * 2});
  if (x.dim(features) != pairs * 2) {
    const Expr rest = x.slice(features, pairs * 2, x.dim(features));
    result = apply("concat", {result, rest}, {{"axis", Dim(features)}});
  }
  builder.output(result);
}

// Checks what attention and its gradient share, and gives the shape of the result.
Shape check_attention(Inference& node) {
  const Shape& q = node.shape(query);
  const Shape& k = node.shape(key);
  const Shape& v = node.shape(value);
  node.require(q.size() == 4 && k.size() == 4 && v.size() == 4, "query, key and value need rank 4");
  node.require(q[batch] == k[batch] && k[batch] == v[batch], "the batches differ");
  node.require(k[tokens] == v[tokens] && k[heads] == v[heads],
               "key and value differ in length or heads");
  node.require(q[features] == k[features], "query and key differ in features");
  node.require(q[heads].divide_exactly(k[heads]).has_value(),
               "the heads of key must divide those of query");
  for (const Input input : {mask, bias}) {
    if (node.has(input)) {
      node.broadcast_input(input, {q[batch], q[heads], q[tokens], k[tokens]});
    }
  }
  return {q[batch], q[tokens], q[heads], v[features]};
}

Shapes infer_attention(Inference& node) {
  const Shape result = check_attention(node);
  node.require(!node.has(lengths) || node.shape(lengths) == Shape{result[batch]},
               "lengths needs an element for each sequence");
  return {result};
}

Shapes infer_attention_backward(Inference& node) {
  const Shape result = check_attention(node);
  node.require(node.shape(gradient) == result,
               "gradient needs the shape of attention's result, " + to_text(result));
  return {node.shape(query), node.shape(key), node.shape(value)};
}

// Which keys each query sees, as conditions that broadcast to [B, H, T, S].
class Visibility {
 public:
  Visibility(Builder& builder, Expr given_lengths) {
    const Expr q = builder.input(query);
    const Dim capacity = builder.input(key).dim(tokens);
    // Some chips have no 64-bit integers, and these are seldom needed.
    const bool fits = (capacity + q.dim(tokens)).upper_bound() < INT32_MAX;
    const tn_dtype index_type = fits ? TN_I32 : TN_I64;
    const Expr keys = builder.iota(capacity, index_type);

    Expr length = builder.number(capacity, index_type);
    if (given_lengths) {
      // Gathering from 0 to S changes no length, and reports one that is out of range.
      length = apply("gather", {builder.iota(capacity + 1, index_type), given_lengths});
      length = length.reshape({q.dim(batch), 1, 1, 1});
      in_use_ = apply("less", {keys, length});
      restrict_to(in_use_);
    }
    if (const std::string& causal = builder.node().text("causal"); causal != "none") {
      Expr limit = builder.iota(q.dim(tokens), index_type).reshape({q.dim(tokens), 1});
      if (causal == "bottom_right") {
        limit = limit + length - builder.number(q.dim(tokens), index_type);
      }
      restrict_to(apply("less_equal", {keys, limit}));
    }
    restrict_to(builder.input(mask));
  }

  // Each is left out when it would hold everywhere.
  Expr visible() const { return visible_; }
  Expr in_use() const { return in_use_; }  // [B, 1, 1, S]

  void restrict_to(Expr condition) {
    if (condition) {
      visible_ = visible_ ? apply("bitwise_and", {visible_, condition}) : condition;
    }
  }

 private:
  Expr visible_;
  Expr in_use_;
};

// The queries of all the heads that share a key head form the rows of one product. This takes
// [B, T, H, F] or [B, S, G, F] to [B, G, rows, F].
Expr grouped(Expr x, const Dim& groups) {
  const Dim rows = x.dim(heads).divide_exactly(groups).value_or(0) * x.dim(tokens);
  return x.transpose({0, 2, 1, 3}).reshape({x.dim(batch), groups, rows, x.dim(features)});
}

// The reverse, for a result with the tokens and heads of `like`.
Expr ungrouped(Expr x, Expr like) {
  return x.reshape({like.dim(batch), like.dim(heads), like.dim(tokens), x.dim(-1)})
      .transpose({0, 2, 1, 3});
}

// Both are [B, H, T, S], or broadcast to it.
struct Weights {
  Expr values;   // NaN throughout a row that sees no key
  Expr visible;  // left out when it would hold everywhere
};

Weights weigh_keys(Builder& builder, Expr grouped_queries, Visibility visibility) {
  const Expr q = builder.input(query);
  const Expr k = builder.input(key);
  // A product of f32 and a 16-bit float needs no widened copy of the keys.
  Expr scores = apply("matmul", {grouped_queries, k.transpose({0, 2, 3, 1})})
                    .reshape({q.dim(batch), q.dim(heads), q.dim(tokens), k.dim(tokens)});
  scores = scores * builder.node().real("scale");
  if (const Expr given = builder.input(bias)) {
    scores = scores + given.widened();
    // A bias of minus infinity hides a key, unless the sum is NaN.
    visibility.restrict_to(
        apply("bitwise_or",
              {apply("not_equal", {given, given.literal(-HUGE_VAL)}), apply("is_nan", {scores})}));
  }
  const Expr visible = visibility.visible();
  if (visible) {
    scores = apply("select", {visible, scores, scores.literal(-HUGE_VAL)});
  }
  return {apply("softmax", {scores}), visible};
}

void expand_attention(Builder& builder) {
  const Expr q = builder.input(query).widened();
  Expr v = builder.input(value);
  const Dim sequences = q.dim(batch);
  const Dim keys = v.dim(tokens);
  const Expr rows = grouped(q, v.dim(heads));
  const Visibility visibility(builder, builder.input(lengths));
  auto [weights, visible] = weigh_keys(builder, rows, visibility);

  if (const Expr in_use = visibility.in_use()) {
    // A weight of zero would not hide a NaN in an unused slot.
    v = apply("select", {in_use.reshape({sequences, keys, 1, 1}), v, v.literal(0)});
  }
  const Expr grouped_weights = weights.reshape({sequences, rows.dim(1), rows.dim(2), keys});
  Expr result = apply("matmul", {grouped_weights, v.transpose({0, 2, 1, 3})})
                    .reshape({sequences, q.dim(heads), q.dim(tokens), v.dim(features)});

  if (visible || keys == 0) {
    visible = visible ? visible : builder.literal(TN_BOOL, 1);
    const Expr sees_any = visible.broadcast(weights.shape()).reduce("reduce_max", -1);
    const double hidden = builder.node().text("hidden_row") == "zero" ? 0 : NAN;
    result = apply("select", {sees_any, result, result.literal(hidden)});
  }
  builder.output(result.transpose({0, 2, 1, 3}));
}

void expand_attention_backward(Builder& builder) {
  const Dim groups = builder.input(key).dim(heads);
  const Expr q = grouped(builder.input(query).widened(), groups);
  const Expr k = builder.input(key).transpose({0, 2, 1, 3});
  const Expr v = builder.input(value).transpose({0, 2, 1, 3});
  const Expr result_gradient = grouped(builder.input(gradient).widened(), groups);
  const auto product = [](Expr a, Expr b) { return apply("matmul", {a, b}); };
  const auto transposed = [](Expr x) { return x.transpose({0, 1, 3, 2}); };

  auto [weights, visible] = weigh_keys(builder, q, Visibility(builder, {}));
  if (visible) {
    weights = apply("select", {visible, weights, weights.literal(0)});
  }
  weights = weights.reshape({q.dim(0), groups, q.dim(2), k.dim(2)});
  const Expr score_gradient =
      apply("softmax_backward", {weights, product(result_gradient, transposed(v))}) *
      builder.node().real("scale");
  builder.output(ungrouped(product(score_gradient, k), builder.input(query)));
  builder.output(product(transposed(score_gradient), q).transpose({0, 2, 1, 3}));
  builder.output(product(transposed(weights), result_gradient).transpose({0, 2, 1, 3}));
}

}  // namespace

void define_attention(Definitions& definitions) {
  definitions.shape_rules["rotary"] = infer_rotary;
  definitions.shape_rules["attention"] = infer_attention;
  definitions.shape_rules["attention_backward"] = infer_attention_backward;
  definitions.expansions["rotary"] = expand_rotary;
  definitions.expansions["attention"] = expand_attention;
  definitions.expansions["attention_backward"] = expand_attention_backward;
}

}  // namespace tenon::hal
