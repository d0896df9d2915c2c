// The attention operators that ONNX Runtime's optimisers and model builders write.
#include "bindings/models/onnx/operators/attention.h"
#include "bindings/models/onnx/operators/operators.h"
#include "bindings/models/onnx/operators/quantization.h"

namespace tenon::models::onnx {
namespace {

// Which keys a padding mask shows, as [B, 1, 1 or T, S]. It has a flag for each key, or else each
// sequence's end and then, maybe, each one's start.
Tensor shown_keys(const Node& node, const Tensor& mask, const Attention& attention) {
  if (mask.rank() == 2 || mask.rank() == 3) {
    const Tensor rows = mask.rank() == 2 ? mask.unsqueeze(1) : mask;
    return binary("greater", rows.unsqueeze(1), 0);
  }
  const Dim batch = attention.query.dim(batch_axis);
  const bool has_starts = mask.rank() == 1 && !equate(mask.dim(0), batch);
  if (mask.rank() != 1 || (has_starts && !equate(mask.dim(0), batch * 2))) {
    refuse("a mask of the shape " + to_text(mask.shape()));
  }
  const Tensor keys = node.iota(attention.key.dim(token_axis), mask.dtype());
  const auto bound = [&](const Dim& first) {
    return mask.slice(0, first, first + batch).reshape({batch, 1, 1, 1});
  };
  return optional_and(binary("less", keys, bound(0)),
                      has_starts ? binary("greater_equal", keys, bound(batch)) : Tensor());
}

// Padding only lowers a score, so a query that has nothing else still sees it.
void set_masks(const Node& node, Attention& attention, const Tensor& padding, const Tensor& bias,
               const Dim& past) {
  attention.bias = bias;
  if (padding) {
    const Tensor penalty = attention.query.literal(node.real("mask_filter_value", -10000));
    attention.bias = optional_sum(
        bias, select(shown_keys(node, padding, attention), penalty.literal(0), penalty));
  }
  if (node.flag("unidirectional")) {
    attention.hide_future(past);
  }
}

void check_attention(const NodeInfo& node) {
  refuse_flags(node, {"do_rotary", "past_present_share_buffer"});
}

// `packed` has queries, keys and values side by side, and `both` has past keys and values stacked.
void attend_packed(Node& node, const Tensor& packed, const Tensor& padding, const Tensor& both,
                   const Tensor& bias) {
  const Dim width = packed.dim(-1);
  const Shape sizes = node.has("qkv_hidden_sizes") ? to_shape(node.integers("qkv_hidden_sizes"))
                                                   : Shape(3, width / 3);
  require(sizes.size() == 3 && sizes[0] + sizes[1] + sizes[2] == width,
          "the weights must hold queries, keys and values");
  const int64_t heads = node.integer("num_heads");
  Attention attention(node);
  attention.query = split_heads(packed.slice(-1, 0, sizes[0]), heads);
  attention.key = split_heads(packed.slice(-1, sizes[0], width - sizes[2]), heads);
  attention.value = split_heads(packed.slice(-1, width - sizes[2], width), heads);

  const Tensors present =
      both ? attention.join_past(pick(both, 0, 0), pick(both, 0, 1)) : attention.join_past({}, {});
  set_masks(node, attention, padding, bias, both ? both.dim(-2) : 0);
  node.output(merge_heads(attention.result()));
  if (node.has_output(1)) {
    node.output(1, concat({present[0].unsqueeze(0), present[1].unsqueeze(0)}, 0));
  }
}

void lower_contrib_attention(Node& node) {
  enum Input : uint8_t { input, weights, bias, mask, past, attention_bias };
  const Tensor packed = linear(node.input(input), node.input(weights), node.optional_input(bias));
  attend_packed(node, packed, node.optional_input(mask), node.optional_input(past),
                node.optional_input(attention_bias));
}

void lower_quantized_attention(Node& node) {
  enum Input : uint8_t { x, weights, bias, x_scale, weight_scale, mask, x_zero, weight_zero, past };
  const Tensor rows = centred(node, x, x_zero, -1, TN_F32);
  const Tensor sums = matrix_product(rows, centred(node, weights, weight_zero, -1, TN_F32));
  const Tensor scale = node.input(x_scale) * node.input(weight_scale);
  const Tensor real = (sums * scale.cast(TN_F32)).cast(scale.dtype());
  attend_packed(node, real + node.input(bias), node.optional_input(mask), node.optional_input(past),
                {});
}

void check_multi_head_attention(const NodeInfo& node) {
  refuse_inputs(node, {{8, "past_sequence_length"}, {9, "cache_indirection"}});
  refuse_outputs(node, {{3, "qk"}});
}

void lower_multi_head_attention(Node& node) {
  enum Input : uint8_t { query, key, value, bias, mask, attention_bias, past_key, past_value };
  const int64_t heads = node.integer("num_heads");
  // Tensors that are packed together are [B, T, H, count, D].
  constexpr int64_t packing_axis = 3;
  Attention attention(node);
  bool is_projected = true;
  if (!node.has_input(key)) {
    require(node.input(query).rank() == 5, "without key, query must be packed and have rank 5");
    attention.query = pick(node.input(query), packing_axis, 0);
    attention.key = pick(node.input(query), packing_axis, 1);
    attention.value = pick(node.input(query), packing_axis, 2);
  } else {
    attention.query = split_heads(node.input(query), heads);
    const Tensor keys = node.input(key);
    if (keys.rank() == 5) {
      attention.key = pick(keys, packing_axis, 0);
      attention.value = pick(keys, packing_axis, 1);
    } else {
      // Those of rank 4 come from a cache, and have their bias already.
      is_projected = keys.rank() == 3;
      attention.key = is_projected ? split_heads(keys, heads) : swap_heads(keys);
      attention.value =
          is_projected ? split_heads(node.input(value), heads) : swap_heads(node.input(value));
    }
  }

  if (node.has_input(bias)) {
    Dim start = 0;
    const auto add_bias = [&](Tensor& x) {
      const Shape row = dims_between(x, head_axis, x.rank());
      x = x + node.input(bias).slice(0, start, start + product(row)).reshape(row);
      start = start + product(row);
    };
    add_bias(attention.query);
    if (is_projected) {
      add_bias(attention.key);
      add_bias(attention.value);
    }
  }
  const Tensor past = node.optional_input(past_key);
  const Tensors present = attention.join_past(past, node.optional_input(past_value));
  set_masks(node, attention, node.optional_input(mask), node.optional_input(attention_bias),
            past ? past.dim(2) : 0);
  node.output(merge_heads(attention.result()));
  node.output(1, present[0]);
  node.output(2, present[1]);
}

// Each token's position [B or 1, T], from a table of them or from the first one's alone.
Tensor token_positions(const Node& node, const Tensor& given, const Dim& tokens) {
  if (given.rank() == 2 && !given.count().is(1)) {
    return given;
  }
  return given.reshape({1, 1}) + node.iota(tokens, given.dtype());
}

void check_group_query_attention(const NodeInfo& node) {
  refuse_inputs(node, {{11, "head_sink"},
                       {12, "k_scale"},
                       {13, "v_scale"},
                       {14, "q_norm_weight"},
                       {15, "k_norm_weight"},
                       {16, "query_seqlens"}});
  refuse_outputs(node, {{3, "output_qk"}});
  refuse_flags(node, {"smooth_softmax", "sliding_window_cache", "kv_cache_bit_width"});
  node.choice("k_quant_type", {"NONE"});
  node.choice("v_quant_type", {"NONE"});
}

// A cache [B, G, capacity, D] with the past, and the new rows [B, T, G, D] at `places` [B, T].
Tensor updated_cache(const Tensor& past, const Tensor& rows, const Tensor& places,
                     const Dim& capacity) {
  const Tensor update = swap_heads(rows);
  Shape shape = update.shape();
  shape[2] = capacity;
  const Tensor cache =
      past ? padded(past, 2, 0, capacity - past.dim(2), past.literal(0)) : rows.literal(0);
  const Tensor index = places.unsqueeze(1).unsqueeze(-1).broadcast(update.shape());
  return apply("scatter_elements", {cache.broadcast(shape), index, update}, {{"axis", 2}});
}

void lower_group_query_attention(Node& node) {
  enum Input : uint8_t {
    query,
    key,
    value,
    past_key,
    past_value,
    last_keys,
    total_length,
    cos,
    sin,
    position_ids,
    attention_bias
  };
  const Dim heads = node.integer("num_heads");
  const Dim groups = node.integer("kv_num_heads");
  Attention attention(node);
  if (node.has_input(key)) {
    attention.query = split_heads(node.input(query), heads);
    attention.key = split_heads(node.input(key), groups);
    attention.value = split_heads(node.input(value), groups);
  } else {
    const Tensor packed = split_heads(node.input(query), heads + groups * 2);
    attention.query = packed.slice(head_axis, 0, heads);
    attention.key = packed.slice(head_axis, heads, heads + groups);
    attention.value = packed.slice(head_axis, heads + groups, heads + groups * 2);
  }

  // A sequence that is shorter than the new tokens is a first prompt, padded behind.
  const Dim tokens = attention.query.dim(token_axis);
  const Tensor lengths = flattened(node.input(last_keys)).cast(TN_I64) + 1;
  const Tensor ends = binary("maximum", lengths, node.from_dim(tokens));
  const Tensor places = (ends - node.from_dim(tokens)).unsqueeze(1) + node.iota(tokens);
  if (node.flag("do_rotary")) {
    const Tensor positions = node.has_input(position_ids)
                                 ? token_positions(node, node.input(position_ids), tokens)
                                 : places;
    const Tensor cosines = gather(node.input(cos), positions);
    const Tensor sines = gather(node.input(sin), positions);
    attention.query = rotate(attention.query, cosines, sines, 0, node.flag("rotary_interleaved"));
    attention.key = rotate(attention.key, cosines, sines, 0, node.flag("rotary_interleaved"));
  }

  // The past may be a buffer with room for the new tokens.
  const Tensor past = node.optional_input(past_key);
  const Dim total = node.input(total_length).measure();
  const Dim capacity = past ? maximum(total, past.dim(2)) : total;
  const Tensor keys = updated_cache(past, attention.key, places, capacity);
  const Tensor values =
      updated_cache(node.optional_input(past_value), attention.value, places, capacity);
  attention.key = swap_heads(keys.slice(2, 0, total));
  attention.value = swap_heads(values.slice(2, 0, total));
  attention.bias = node.optional_input(attention_bias);
  const bool is_causal = node.flag("causal", true);
  attention.lengths = is_causal ? ends : lengths;
  attention.causal = is_causal ? "bottom_right" : "none";
  if (const int64_t window = node.integer("local_window_size", -1); window >= 0) {
    const Tensor distance = places.unsqueeze(1).unsqueeze(-1) - node.iota(total);
    attention.mask = binary("less", distance, node.from_dim(window));
  }
  node.output(merge_heads(attention.result()));
  node.output(1, keys);
  node.output(2, values);
}

void check_rotary_embedding(const NodeInfo& node) {
  refuse_flags(node, {"is_packed_batching"});
  if (node.real("scale", 1) != 1) {
    refuse("a scale other than 1");
  }
}

void lower_contrib_rotary(Node& node) {
  const Tensor given = node.input(0);
  const Tensor cos = node.input(2);
  const bool is_flat = given.rank() == 3;
  const int64_t heads = node.integer("num_heads", 0);
  const Tensor x = is_flat ? split_heads(given, heads > 0 ? heads : given.dim(2) / (cos.dim(1) * 2))
                           : swap_heads(given);
  const Tensor positions = token_positions(node, node.input(1), x.dim(token_axis));
  const Tensor cosines = gather(cos, positions);
  const Tensor result = rotate(x, cosines, gather(node.input(3), positions),
                               node.integer("rotary_embedding_dim", 0), node.flag("interleaved"));
  node.output(is_flat ? merge_heads(result) : swap_heads(result));
}

}  // namespace

void define_contrib_attention(Lowerings& lowerings) {
  lowerings.push_back({"Attention", 1, lower_contrib_attention, check_attention, contrib_domain});
  lowerings.push_back({"GroupQueryAttention", 1, lower_group_query_attention,
                       check_group_query_attention, contrib_domain});
  lowerings.push_back({"MultiHeadAttention", 1, lower_multi_head_attention,
                       check_multi_head_attention, contrib_domain});
  lowerings.push_back(
      {"QAttention", 1, lower_quantized_attention, check_attention, contrib_domain});
  lowerings.push_back(
      {"RotaryEmbedding", 1, lower_contrib_rotary, check_rotary_embedding, contrib_domain});
}

}  // namespace tenon::models::onnx
