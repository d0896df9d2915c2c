// Attention and rotary embedding. Both run in f32, since the 16-bit kernels round more than once.
// They decline the sizes that aclnn documents as its limits, and are then expanded.
#include <algorithm>
#include <cmath>

#include "drivers/ascend/operators.h"

namespace tenon::ascend {
namespace {

// Of a query, a key or a value.
enum HeadAxis : uint8_t { batch, tokens, heads, features };
enum AttentionInput : uint8_t { query, key, value, lengths, mask };

// 0, 1, 2 and so on, along the one axis of `shape` that is not 1.
Value counting(Recipe& recipe, const Sizes& shape) {
  const Value numbers = recipe.temporary(TN_I32, shape);
  recipe.add(aclnn::range, Number(int64_t{0}), Number(numbers.count()), Number(int64_t{1}),
             numbers.reshaped({numbers.count()}));
  return numbers;
}

// Which keys each query sees, as conditions that broadcast to [B, H, T, S]. Each is left out when
// it would hold everywhere.
struct Visibility {
  Visibility(Recipe& recipe, const NodeView& node) {
    const int64_t queries = node.input(query).shape[tokens];
    const int64_t capacity = node.input(key).shape[tokens];
    const auto restrict_to = [&](const Value& condition) {
      visible = visible ? apply(recipe, aclnn::bitwise_and, visible, condition) : condition;
    };
    const auto keys = [&] { return counting(recipe, {1, 1, 1, capacity}); };
    Value length = converted(recipe, Value::input(node, lengths), TN_I32);
    if (length) {
      length = length.reshaped({length.count(), 1, 1, 1});
      in_use = compare(recipe, aclnn::less, keys(), length);
      restrict_to(in_use);
    }
    if (const std::string_view causal = node.text("causal"); causal != "none") {
      Value limit = counting(recipe, {1, 1, queries, 1});
      if (causal == "bottom_right") {
        limit = apply(recipe, aclnn::sub, limit, constant(recipe, TN_I32, queries));
        limit =
            apply(recipe, aclnn::add, limit, length ? length : constant(recipe, TN_I32, capacity));
      }
      restrict_to(compare(recipe, aclnn::less_equal, keys(), limit));
    }
    if (const Value given = Value::input(node, mask)) {
      restrict_to(given.without_repeats());
    }
  }

  Value in_use;  // [B, 1, 1, S]
  Value visible;
};

// aclnn's mask is the opposite, and is for all heads and sequences, all heads, or each head.
Value hidden_keys(Recipe& recipe, const Value& visible, const Value& q, const Value& k) {
  if (!visible) {
    return {};
  }
  const int64_t mask_heads = visible.shape[1];
  const Sizes shape{mask_heads > 1 ? q.shape[batch] : visible.shape[0], mask_heads, q.shape[tokens],
                    k.shape[tokens]};
  Value hidden = recipe.temporary(TN_BOOL, shape);
  recipe.add(aclnn::bitwise_not, visible.broadcast(shape), hidden);
  return hidden;
}

void attention(Recipe& recipe, const NodeView& node) {
  constexpr int64_t most_heads = 256;
  constexpr int64_t most_features = 768;
  constexpr int64_t longest = 1000000;
  constexpr int64_t any_distance = INT32_MAX;
  constexpr int64_t statistic_width = 8;
  static char layout[] = "BSND";

  const Value q = widened_input(recipe, node, query);
  Value k = widened_input(recipe, node, key);
  Value v = widened_input(recipe, node, value);
  if (q.shape[heads] > most_heads || q.shape[features] > most_features ||
      v.shape[features] != q.shape[features] ||
      std::max({q.shape[batch], q.shape[tokens], k.shape[tokens]}) > longest) {
    unsupported("aclnnFlashAttentionScore does not take these sizes");
  }
  const auto [in_use, visible] = Visibility(recipe, node);
  if (in_use) {
    // A weight of zero would not hide a NaN in an unused slot.
    const Value slots = in_use.reshaped({k.shape[batch], k.shape[tokens], 1, 1});
    const Value zero = constant(recipe, TN_F32, 0.0);
    k = choose(recipe, slots, k, zero);
    v = choose(recipe, slots, v, zero);
  }
  const Sizes statistic{q.shape[batch], q.shape[heads], q.shape[tokens], statistic_width};
  const Value none;
  Value result = recipe.temporary(TN_F32, q.shape);
  recipe.add(aclnn::attention, q, k, v, none, none, none, hidden_keys(recipe, visible, q, k),
             nullptr, node.real("scale"), 1.0, any_distance, any_distance, q.shape[heads], +layout,
             int64_t{0}, int64_t{0}, recipe.temporary(TN_F32, statistic),
             recipe.temporary(TN_F32, statistic), none, result);
  if (visible) {
    // aclnn's result for a query that sees no key is unspecified.
    const Value sees_any =
        recipe.temporary(TN_BOOL, {visible.shape[0], visible.shape[1], visible.shape[2], 1});
    recipe.add(aclnn::greatest, visible, Sizes{3}, true, sees_any);
    const double otherwise = node.text("hidden_row") == "zero" ? 0 : NAN;
    result = choose(recipe, sees_any.swapped(1, 2), result, constant(recipe, TN_F32, otherwise));
  }
  assign(recipe, Value::output(node), result);
}

void rotary(Recipe& recipe, const NodeView& node) {
  constexpr int64_t features_limit = 896;
  constexpr int64_t rows_limit = 1000;

  const Value x = widened_input(recipe, node, 0);
  const bool is_adjacent = node.text("pairing") == "adjacent";
  const int64_t pairs = node.input(1).shape[2];
  const bool is_shared = node.input(1).strides[batch] == 0 && node.input(2).strides[batch] == 0;
  const int64_t angle_batch = is_shared ? 1 : x.shape[batch];
  if (x.shape[features] != 2 * pairs || x.shape[features] >= features_limit ||
      x.shape[batch] * x.shape[heads] >= rows_limit || (is_adjacent && angle_batch > 1)) {
    unsupported("aclnnRotaryPositionEmbedding does not take these sizes");
  }
  // aclnn wants an angle for each feature, so each is repeated along a new axis.
  const auto for_each_feature = [&](size_t index) {
    Value angles = Value::input(node, index);
    const int64_t new_axis = is_adjacent ? 3 : 2;
    angles.shape[batch] = angle_batch;
    angles.shape.insert(angles.shape.begin() + new_axis, 2);
    angles.strides.insert(angles.strides.begin() + new_axis, 0);
    const Value repeated = recipe.temporary(TN_F32, angles.shape);
    assign(recipe, repeated, angles);
    return repeated.reshaped({angle_batch, x.shape[tokens], 1, x.shape[features]});
  };
  const Value result = recipe.temporary(TN_F32, x.shape);
  recipe.add(aclnn::rotary, x, for_each_feature(1), for_each_feature(2), int64_t{is_adjacent},
             result);
  assign(recipe, Value::output(node), result);
}

}  // namespace

// No bias is declared, since aclnn does not say that minus infinity in it hides a key.
std::vector<Row> attention_rows() {
  return {
      {"attention", "scale causal hidden_row", 5, attention},
      {"rotary", "pairing", 3, rotary},
  };
}

}  // namespace tenon::ascend
