#include <algorithm>
#include <cmath>

#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

constexpr size_t feature_axis = 3;

void run_rotary(const Call& call) {
  const Tensor& cosines = call.inputs[1];
  const Tensor& sines = call.inputs[2];
  const int64_t pairs = cosines.size(2);
  const bool adjacent = call.node.text("pairing") == "adjacent";
  for (const Index& start : call.result().indices().without(feature_axis)) {
    std::vector<double> head = call.inputs[0].line(feature_axis, start).load_all();
    for (int64_t pair = 0; pair < pairs; ++pair) {
      const int64_t first = adjacent ? 2 * pair : pair;
      const int64_t second = adjacent ? 2 * pair + 1 : pairs + pair;
      const double cosine = cosines.load({start[0], start[1], pair});
      const double sine = sines.load({start[0], start[1], pair});
      const double u = head[first];
      const double v = head[second];
      head[first] = u * cosine - v * sine;
      head[second] = v * cosine + u * sine;
    }
    call.result().line(feature_axis, start).store_all(head);
  }
}

constexpr size_t lengths_input = 3;
constexpr size_t mask_input = 4;
constexpr size_t bias_input = 5;

using Rows = std::vector<std::vector<double>>;

int64_t keys_in_use(const Call& call, int64_t batch) {
  const int64_t capacity = call.inputs[1].size(1);
  if (!call.node.has_input(lengths_input)) {
    return capacity;
  }
  const auto length = call.inputs[lengths_input].load<int64_t>({batch});
  if (length < 0 || length > capacity) {
    driver::fail(TN_ERROR_OUT_OF_RANGE, "the length {} is out of range for {} keys", length,
                 capacity);
  }
  return length;
}

// The keys, or the values, that one key head has in use.
Rows load_rows(const Tensor& tensor, int64_t batch, int64_t length, int64_t key_head) {
  Rows rows;
  for (int64_t position = 0; position < length; ++position) {
    rows.push_back(tensor.line(feature_axis, {batch, position, key_head}).load_all());
  }
  return rows;
}

// One past the last key that the causal rule lets `token` see.
int64_t causal_end(const Call& call, int64_t token, int64_t length) {
  const std::string_view causal = call.node.text("causal");
  if (causal == "top_left") {
    return minimum(token + 1, length);
  }
  if (causal == "bottom_right") {
    return token + 1 + length - call.inputs[0].size(1);
  }
  return length;
}

// The result for the query at `start`, which is [batch, token, head].
std::vector<double> attend(const Call& call, const Index& start, const Rows& keys,
                           const Rows& values) {
  const std::vector<double> query = call.inputs[0].line(feature_axis, start).load_all();
  const double scale = call.node.real("scale");
  const int64_t end = causal_end(call, start[1], std::ssize(keys));

  bool sees_a_key = false;
  std::vector<double> weights;
  for (int64_t key = 0; key < end; ++key) {
    const Index at = {start[0], start[2], start[1], key};
    const bool masked = call.node.has_input(mask_input) && !call.inputs[mask_input].load<bool>(at);
    const double bias = call.node.has_input(bias_input) ? call.inputs[bias_input].load(at) : 0;
    const double score = masked ? -infinity : scale * dot<double>(query, keys[key]) + bias;
    sees_a_key |= !masked && (bias != -infinity || std::isnan(score));
    weights.push_back(score);
  }
  std::vector<double> sums(call.result().size(feature_axis));
  if (!sees_a_key) {
    std::ranges::fill(sums, call.node.text("hidden_row") == "nan" ? not_a_number : 0);
    return sums;
  }

  softmax(weights);
  for (size_t key = 0; key < weights.size(); ++key) {
    for (size_t feature = 0; feature < sums.size(); ++feature) {
      sums[feature] += weights[key] * values[key][feature];
    }
  }
  return sums;
}

void run_attention(const Call& call) {
  const Tensor& result = call.result();
  const int64_t heads_per_key = result.size(2) / call.inputs[1].size(2);
  for (int64_t batch = 0; batch < result.size(0); ++batch) {
    const int64_t length = keys_in_use(call, batch);
    for (int64_t head = 0; head < result.size(2); ++head) {
      const Rows keys = load_rows(call.inputs[1], batch, length, head / heads_per_key);
      const Rows values = load_rows(call.inputs[2], batch, length, head / heads_per_key);
      for (int64_t token = 0; token < result.size(1); ++token) {
        const Index start = {batch, token, head};
        result.line(feature_axis, start).store_all(attend(call, start, keys, values));
      }
    }
  }
}

}  // namespace

std::span<const Operator> attention_operators() {
  static constexpr Operator operators[] = {
      {"rotary", Class::composite, 3, "pairing", run_rotary},
      {"attention", Class::composite, 6, "scale causal hidden_row", run_attention},
  };
  return operators;
}

}  // namespace tenon::reference
