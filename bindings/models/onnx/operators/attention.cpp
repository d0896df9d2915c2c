#include "bindings/models/onnx/operators/attention.h"

#include <cmath>

#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

// The left factor [B, H, T, K] of each head, times the right one [B, G, K, N] of its group.
Tensor grouped_product(const Tensor& left, const Tensor& right) {
  const Dim rows = left.dim(1) / right.dim(1) * left.dim(2);
  const Tensor by_group = left.reshape({left.dim(0), right.dim(1), rows, left.dim(3)});
  return binary("matmul", by_group, right.cast(left.dtype()))
      .reshape(joined(dims_between(left, 0, 3), {right.dim(3)}));
}

Tensor requested_scores(const Node& node, const Attention& attention) {
  switch (node.integer("qk_matmul_output_mode", 0)) {
    case 0:
      return attention.scores();
    case 1:
      return attention.masked(attention.scores());
    case 2:
      return attention.masked(attention.capped(attention.scores()));
    case 3:
      return attention.weights();
    default:
      reject("qk_matmul_output_mode must be from 0 to 3");
  }
}

void set_mask(const Node& node, Attention& attention, const Tensor& given) {
  const bool is_bias = given.dtype() != TN_BOOL;
  // ONNX 1.21 caps the sum, which shows keys that a large negative number was meant to hide.
  // ONNX Runtime caps the scores alone.
  if (is_bias && node.real("softcap", 0) > 0) {
    refuse("softcap together with an attn_mask that is not bool");
  }
  // A mask that is too short is padded, but before opset 24 a single column serves every key.
  const Dim keys = attention.key.dim(token_axis);
  Tensor full = given;
  if (given.rank() > 0 && given.dim(-1) != keys && (node.opset() >= 24 || given.dim(-1) != 1)) {
    require(given.dim(-1) < keys, "attn_mask is longer than the keys");
    full = padded(given, -1, 0, keys - given.dim(-1), given.literal(is_bias ? -HUGE_VAL : 0));
  }
  (is_bias ? attention.bias : attention.mask) = full;
}

void lower_attention(Node& node) {
  enum Input : uint8_t { query, key, value, mask, past_key, past_value, lengths };
  const bool is_flat = node.input(query).rank() == 3;
  // Tenon's attention computes in f32 at least.
  const bool wants_f64 = node.dtype("softmax_precision", TN_F32) == TN_F64;
  const auto by_head = [&](Input index, const char* heads) {
    const Tensor x = node.input(index);
    return is_flat ? split_heads(x, node.integer(heads)) : swap_heads(x);
  };
  Attention attention(node);
  attention.query = by_head(query, "q_num_heads");
  attention.key = by_head(key, "kv_num_heads");
  attention.value = by_head(value, "kv_num_heads");
  const Tensors present =
      attention.join_past(node.optional_input(past_key), node.optional_input(past_value));
  if (wants_f64) {
    attention.query = attention.query.cast(TN_F64);
  }
  attention.lengths = node.optional_input(lengths);
  if (node.has_input(mask)) {
    set_mask(node, attention, node.input(mask));
  }
  if (node.flag("is_causal")) {
    attention.hide_future(node.has_input(past_key) ? node.input(past_key).dim(2) : 0);
  }

  const tn_dtype dtype = node.input(query).dtype();
  const Tensor result = attention.result().cast(dtype);
  node.output(is_flat ? merge_heads(result) : swap_heads(result));
  node.output(1, present[0]);
  node.output(2, present[1]);
  if (node.has_output(3)) {
    node.output(3, requested_scores(node, attention).cast(dtype));
  }
}

void lower_rotary_embedding(Node& node) {
  const Tensor given = node.input(0);
  const bool is_flat = given.rank() == 3;
  const Tensor x = is_flat ? split_heads(given, node.integer("num_heads")) : swap_heads(given);
  const auto angles = [&](size_t index) {
    return node.has_input(3) ? gather(node.input(index), node.input(3)) : node.input(index);
  };
  const Tensor cos = angles(1);
  const Tensor result =
      rotate(x, cos, angles(2), node.integer("rotary_embedding_dim", 0), node.flag("interleaved"));
  node.output(is_flat ? merge_heads(result) : swap_heads(result));
}

}  // namespace

Tensor split_heads(const Tensor& x, const Dim& heads) {
  require(x.rank() == 3, "an input needs rank 3");
  require(heads > 0 && x.dim(2) % heads == 0, "the heads must divide the hidden size");
  return x.reshape({x.dim(0), x.dim(1), heads, x.dim(2) / heads});
}

Tensor merge_heads(const Tensor& x) {
  return flattened(x, head_axis);
}

Tensor swap_heads(const Tensor& x) {
  require(x.rank() == 4, "an input needs rank 4");
  return x.transpose({0, 2, 1, 3});
}

Tensors Attention::join_past(const Tensor& past_key, const Tensor& past_value) {
  require(!past_key == !past_value, "past keys and past values go together");
  Tensors present{swap_heads(key), swap_heads(value)};
  if (past_key) {
    present = {concat({past_key, present[0]}, 2), concat({past_value, present[1]}, 2)};
    key = swap_heads(present[0]);
    value = swap_heads(present[1]);
  }
  return present;
}

void Attention::hide_future(const Dim& past) {
  const Dim queries = query.dim(token_axis);
  if (past.is(0)) {
    causal = "top_left";
  } else if (!lengths && past + queries == key.dim(token_axis)) {
    causal = "bottom_right";
  } else {
    const Tensor limit = node_.iota(queries).unsqueeze(1) + node_.from_dim(past);
    mask = optional_and(mask, binary("less_equal", node_.iota(key.dim(token_axis)), limit));
  }
}

void Attention::equate_sizes() const {
  const Dim batch = query.dim(batch_axis);
  require(equate(batch, key.dim(batch_axis)) && equate(batch, value.dim(batch_axis)) &&
              (!lengths || equate(batch, lengths.count())),
          "the inputs differ in their batches");
  require(equate(key.dim(token_axis), value.dim(token_axis)), "keys and values differ in length");
  require(equate(key.dim(feature_axis), query.dim(feature_axis)),
          "queries and keys differ in the size of a head");
  const Shape all{batch, query.dim(head_axis), query.dim(token_axis), key.dim(token_axis)};
  for (const Tensor& operand : {mask, bias}) {
    require(!operand || broadcast_shapes(operand.shape(), all) == all,
            "a mask or a bias does not broadcast to the scores");
  }
}

// A scale of 0 stands for the default, as some exporters write it.
double Attention::scale() const {
  const double given = node_.real("scale", 0);
  return given != 0 ? given : 1 / std::sqrt(query.dim(feature_axis).fixed());
}

Tensor Attention::result() const {
  equate_sizes();
  if (node_.real("softcap", 0) > 0) {
    return swap_heads(grouped_product(weights(), swap_heads(value))).cast(query.dtype());
  }
  const tn_dtype dtype = query.dtype();
  return apply("attention",
               {query, key.cast(dtype), value.cast(dtype), lengths ? flattened(lengths) : lengths,
                mask, bias ? bias.cast(dtype) : bias},
               {{"scale", scale()}, {"causal", causal}});
}

Tensor Attention::scores() const {
  return grouped_product(swap_heads(widened(query)), key.transpose({0, 2, 3, 1})) * scale();
}

Tensor Attention::capped(const Tensor& scores) const {
  const double cap = node_.real("softcap", 0);
  return cap > 0 ? unary("tanh", scores / cap) * cap : scores;
}

Tensor Attention::masked(const Tensor& scores) const {
  const Tensor keys = node_.iota(key.dim(token_axis));
  const Tensor length = lengths ? along(lengths.cast(TN_I64), scores, batch_axis)
                                : node_.from_dim(key.dim(token_axis));
  Tensor is_visible = optional_and(mask, lengths ? binary("less", keys, length) : Tensor());
  if (causal != "none") {
    Tensor limit = node_.iota(query.dim(token_axis)).unsqueeze(1);
    if (causal == "bottom_right") {
      limit = limit + length - node_.from_dim(query.dim(token_axis));
    }
    is_visible = optional_and(is_visible, binary("less_equal", keys, limit));
  }
  const Tensor sum = bias ? scores + bias.cast(scores.dtype()) : scores;
  return is_visible ? select(is_visible, sum, sum.literal(-HUGE_VAL)) : sum;
}

// A query that sees no key gets zeros, as from Tenon's attention.
Tensor Attention::weights() const {
  const Tensor logits = masked(capped(scores()));
  const Tensor sees_nothing = binary("equal", reduce("reduce_max", logits, {-1}), -HUGE_VAL);
  return select(sees_nothing, logits.literal(0), unary("softmax", logits));
}

Tensor rotate(const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t features,
              bool is_interleaved) {
  require(cos.rank() == 3 && cos.shape() == sin.shape(),
          "cos and sin must both give a row for each token");
  const Dim pairs = features > 0 ? features / 2 : cos.dim(2);
  require(pairs <= cos.dim(2), "cos and sin have too few angles");
  const Shape tokens = dims_between(x, 0, 2);
  require(broadcast_shapes(dims_between(cos, 0, 2), tokens) == tokens,
          "the positions do not fit the tokens");
  const auto angles = [&](const Tensor& table) {
    return table.slice(2, 0, pairs).cast(TN_F32).broadcast({table.dim(0), tokens[1], pairs});
  };
  return apply("rotary", {x, angles(cos), angles(sin)},
               {{"pairing", is_interleaved ? "adjacent" : "halves"}});
}

void define_attention(Lowerings& lowerings) {
  lowerings.push_back({"Attention", 23, lower_attention});
  lowerings.push_back({"RotaryEmbedding", 23, lower_rotary_embedding});
}

}  // namespace tenon::models::onnx
