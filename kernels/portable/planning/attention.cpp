// rotary and attention.
#include "kernels/portable/planning/family.h"

namespace tenon::portable {
namespace {

// The axes of [B, T, H, D].
constexpr size_t batch = 0;
constexpr size_t token = 1;
constexpr size_t head = 2;
constexpr size_t feature = 3;

// [B, T, R] as [B, T, H, R].
tn_tensor_type for_every_head(const tn_tensor_type& angles) {
  return {.strides = {angles.strides[batch], angles.strides[token], 0, angles.strides[2]}};
}

View features_from(Place place, tn_tensor_type type, int64_t first) {
  type.shape[feature] -= first;
  return {place, type, first * type.strides[feature]};
}

void plan_rotary(Planning& planning, int /*code*/) {
  const int64_t pairs = planning.input(1).shape[2];
  const bool is_adjacent = planning.text("pairing") == "adjacent";
  const int64_t pair_distance = is_adjacent ? 1 : pairs;
  const auto first_of_pairs = [&](tn_tensor_type type) {
    type.shape[feature] = pairs;
    type.strides[feature] *= is_adjacent ? 2 : 1;
    return type;
  };
  const tn_tensor_type result = first_of_pairs(planning.output());
  const tn_tensor_type x = first_of_pairs(planning.input(0));
  const tn_tensor_type cosine = for_every_head(planning.input(1));
  const tn_tensor_type sine = for_every_head(planning.input(2));

  Space space = simplified(space_of({&result, &x, &cosine, &sine}));
  const tn_tiling tiling = tile_freely(space, SMALL_TILE_SIZE);
  planning.launch(
      "rotary", number_for(x.dtype), block_count(tiling),
      {Planning::output_place(), planning.input_place(0), planning.input_place(1),
       planning.input_place(2)},
      RotaryArguments{tiling, operand_of(space, 0, x.dtype), operand_of(space, 1, x.dtype),
                      operand_of(space, 2, TN_F32), operand_of(space, 3, TN_F32),
                      pair_distance * planning.output().strides[feature],
                      pair_distance * planning.input(0).strides[feature]});
  if (2 * pairs < planning.output().shape[feature]) {
    launch_copy(planning, features_from(Planning::output_place(), planning.output(), 2 * pairs),
                features_from(planning.input_place(0), planning.input(0), 2 * pairs));
  }
}

int64_t causal_named(std::string_view name) {
  if (name == "none") {
    return CAUSAL_NONE;
  }
  return name == "top_left" ? CAUSAL_TOP_LEFT : CAUSAL_BOTTOM_RIGHT;
}

// The tiling's dimensions are features, queries, the heads of a group, groups and sequences.
void plan_attention(Planning& planning, int /*code*/) {
  const tn_tensor_type& result = planning.output();
  const tn_tensor_type& key = planning.input(1);
  const tn_tensor_type& lengths = planning.input(3);
  const int64_t groups = key.shape[head];
  const int64_t sharing = result.shape[head] / groups;

  const auto by_query_head = [&](const tn_tensor_type& type) {
    const int64_t* strides = type.strides;
    return tn_operand{
        type.dtype,
        0,
        {strides[feature], strides[token], strides[head], sharing * strides[head], strides[batch]}};
  };
  const auto by_group = [](const tn_tensor_type& type) {
    const int64_t* strides = type.strides;
    return tn_operand{
        type.dtype, 0, {strides[feature], strides[token], 0, strides[head], strides[batch]}};
  };
  // [B, H, T, S] is [B, T, H, S] with two axes exchanged.
  const auto by_score = [&](tn_tensor_type type) {
    std::swap(type.strides[token], type.strides[head]);
    return by_query_head(type);
  };

  const tn_dtype number = number_for(result.dtype);
  const AttentionArguments arguments{
      .tiling = {5,
                 {result.shape[feature], result.shape[token], sharing, groups, result.shape[batch]},
                 ATTENTION_FEATURES,
                 ATTENTION_COLUMN_SIZE / size_of(number)},
      .result = by_query_head(result),
      .query = by_query_head(planning.input(0)),
      .key = by_group(key),
      .value = by_group(planning.input(2)),
      .lengths = {lengths.dtype, 0, {0, 0, 0, 0, lengths.strides[0]}},
      .mask = by_score(planning.input(4)),
      .bias = by_score(planning.input(5)),
      .scale = planning.real("scale"),
      .key_count = key.shape[token],
      .key_features = key.shape[feature],
      .causal = causal_named(planning.text("causal")),
      .hidden_row_is_nan = planning.text("hidden_row") == "nan" ? 1 : 0};
  if (lengths.dtype != 0) {
    planning.check_indices();
  }
  planning.launch("attention", number, block_count(arguments.tiling),
                  {Planning::output_place(), planning.input_place(0), planning.input_place(1),
                   planning.input_place(2), planning.input_place(3), planning.input_place(4),
                   planning.input_place(5)},
                  arguments);
}

}  // namespace

std::span<const Operator> attention_operators() {
  static constexpr Operator operators[] = {
      {"rotary", "pairing", 3, plan_rotary},
      {"attention", "scale causal hidden_row", 6, plan_attention},
  };
  return operators;
}

}  // namespace tenon::portable
