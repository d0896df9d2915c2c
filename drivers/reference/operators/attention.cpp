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
constexpr size_t gradient_input = 3;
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

// The weights of the first keys for the query at `start`, which is [batch, token, head]. There are
// none if it sees no key.
std::vector<double> weigh_keys(const Call& call, const Index& start, const Rows& keys) {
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
  if (!sees_a_key) {
    return {};
  }
  softmax(weights);
  return weights;
}

void add_multiple(std::span<double> sums, double factor, std::span<const double> row) {
  for (size_t feature = 0; feature < sums.size(); ++feature) {
    sums[feature] += factor * row[feature];
  }
}

std::vector<double> attend(const Call& call, const Index& start, const Rows& keys,
                           const Rows& values) {
  const std::vector<double> weights = weigh_keys(call, start, keys);
  const bool gives_nan = weights.empty() && call.node.text("hidden_row") == "nan";
  std::vector<double> sums(call.result().size(feature_axis), gives_nan ? not_a_number : 0);
  for (size_t key = 0; key < weights.size(); ++key) {
    add_multiple(sums, weights[key], values[key]);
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

// One key head of one sequence, and the gradients that its queries have sent it so far.
struct KeyHead {
  Rows keys;
  Rows values;
  Rows key_gradients;
  Rows value_gradients;
};

// Returns the gradient of the query at `start`.
std::vector<double> attend_backward(const Call& call, const Index& start, KeyHead& head) {
  const std::vector<double> query = call.inputs[0].line(feature_axis, start).load_all();
  const std::vector<double> gradient =
      call.inputs[gradient_input].line(feature_axis, start).load_all();
  const std::vector<double> weights = weigh_keys(call, start, head.keys);
  std::vector<double> weight_gradients(weights.size());
  for (size_t key = 0; key < weights.size(); ++key) {
    weight_gradients[key] = dot<double>(gradient, head.values[key]);
  }
  const auto average = dot<double>(weights, weight_gradients);
  const double scale = call.node.real("scale");
  std::vector<double> query_gradient(query.size(), 0);
  for (size_t key = 0; key < weights.size(); ++key) {
    const double product_gradient = scale * weights[key] * (weight_gradients[key] - average);
    add_multiple(query_gradient, product_gradient, head.keys[key]);
    add_multiple(head.key_gradients[key], product_gradient, query);
    add_multiple(head.value_gradients[key], weights[key], gradient);
  }
  return query_gradient;
}

void run_attention_backward(const Call& call) {
  const Tensor& key = call.inputs[1];
  const Tensor& value = call.inputs[2];
  const int64_t length = key.size(1);
  const int64_t heads_per_key = call.inputs[0].size(2) / key.size(2);
  for (const Index& place : key.indices().without(1).without(feature_axis)) {
    const int64_t batch = place[0];
    const int64_t key_head = place[2];
    KeyHead head{load_rows(key, batch, length, key_head), load_rows(value, batch, length, key_head),
                 Rows(length, std::vector<double>(key.size(feature_axis), 0)),
                 Rows(length, std::vector<double>(value.size(feature_axis), 0))};
    for (int64_t member = 0; member < heads_per_key; ++member) {
      for (int64_t token = 0; token < call.inputs[0].size(1); ++token) {
        const Index start = {batch, token, key_head * heads_per_key + member};
        call.outputs[0].line(feature_axis, start).store_all(attend_backward(call, start, head));
      }
    }
    for (int64_t position = 0; position < length; ++position) {
      const Index start = {batch, position, key_head};
      call.outputs[1].line(feature_axis, start).store_all(head.key_gradients[position]);
      call.outputs[2].line(feature_axis, start).store_all(head.value_gradients[position]);
    }
  }
}

}  // namespace

std::span<const Operator> attention_operators() {
  static constexpr Operator operators[] = {
      {"rotary", Class::composite, 3, "pairing", run_rotary},
      {"attention", Class::composite, 6, "scale causal hidden_row", run_attention},
      {"attention_backward", Class::composite, 6, "scale causal", run_attention_backward},
  };
  return operators;
}

}  // namespace tenon::reference
