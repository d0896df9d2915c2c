// Faults of attention and rotary embedding.
#include <algorithm>
#include <cmath>

#include "drivers/reference/arithmetic.h"
#include "tests/faulty_driver/fault.h"

namespace tenon::faulty {
namespace {

constexpr size_t query_input = 0;
constexpr size_t key_input = 1;
constexpr size_t value_input = 2;
constexpr size_t lengths_input = 3;
constexpr size_t mask_input = 4;
constexpr size_t bias_input = 5;

constexpr size_t head_axis = 2;
constexpr size_t feature_axis = 3;
constexpr int64_t key_block = 64;

int64_t keys_in_use(const Invocation& call, int64_t batch) {
  return call.node().has_input(lengths_input) ? call.input(lengths_input).load<int64_t>({batch})
                                              : call.input(key_input).size(1);
}

// The key or the value at `position` for the query at `row`, which is [batch, token, head].
std::vector<double> cached(const Invocation& call, size_t input, const Index& row,
                           int64_t position) {
  const int64_t group = call.result().size(head_axis) / call.input(input).size(head_axis);
  return call.input(input).line(feature_axis, {row[0], position, row[2] / group}).load_all();
}

// Runs the reference, then writes NaN over each row that the faulty kernel would have spoiled.
void spoil_rows(Invocation& call, bool (*spoils)(const Invocation& call, const Index& row)) {
  call.run();
  const Tensor result = call.result();
  const std::vector<double> spoiled(result.size(feature_axis), reference::not_a_number);
  for (const Index& row : result.indices().without(feature_axis)) {
    if (spoils(call, row)) {
      result.line(feature_axis, row).store_all(spoiled);
    }
  }
}

void f16_score_overflows_before_scaling(Invocation& invocation) {
  spoil_rows(invocation, [](const Invocation& call, const Index& row) {
    const std::vector<double> query = call.input(query_input).line(feature_axis, row).load_all();
    for (int64_t key = 0; call.dtype() == TN_F16 && key < keys_in_use(call, row[0]); ++key) {
      const double score = reference::dot<double>(query, cached(call, key_input, row, key));
      if (std::isfinite(score) && round_to(TN_F16, score) == reference::infinity) {
        return true;
      }
    }
    return false;
  });
}

// Slots past the length get a weight of zero, and are multiplied by it.
void unused_cache_slots_leak(Invocation& invocation) {
  spoil_rows(invocation, [](const Invocation& call, const Index& row) {
    for (int64_t key = keys_in_use(call, row[0]); key < call.input(key_input).size(1); ++key) {
      if (!std::isfinite(cached(call, value_input, row, key).front())) {
        return true;
      }
    }
    return false;
  });
}

// The running maximum is still minus infinity after that block, and is subtracted from itself.
void first_block_all_masked_gives_nan(Invocation& invocation) {
  spoil_rows(invocation, [](const Invocation& call, const Index& row) {
    const auto visible = [&](int64_t key) {
      const Index at{row[0], row[2], row[1], key};
      return (!call.node().has_input(mask_input) || call.input(mask_input).load<bool>(at)) &&
             (!call.node().has_input(bias_input) ||
              call.input(bias_input).load(at) != -reference::infinity);
    };
    for (int64_t key = 0; key < keys_in_use(call, row[0]); ++key) {
      if (visible(key)) {
        return key >= key_block;
      }
    }
    return false;
  });
}

void fully_masked_row_gives_nan(Invocation& call) {
  call.attribute("hidden_row").as.text = "nan";
  call.run();
}

void causal_mask_anchored_top_left(Invocation& call) {
  if (call.node().text("causal") == "bottom_right") {
    call.attribute("causal").as.text = "top_left";
  }
  call.run();
}

// Query head h uses key head h % G, not h / (H / G).
void grouped_heads_interleaved(Invocation& call) {
  for (const size_t input : {key_input, value_input}) {
    const Tensor shared = call.input(input);
    tn_tensor_type type = call.inputs[input].type;
    type.shape[head_axis] = call.result().size(head_axis);
    call.inputs[input] = call.scratch(type);
    for (int64_t head = 0; head < type.shape[head_axis]; ++head) {
      call.input(input)
          .select(head_axis, head)
          .copy_all(shared.select(head_axis, head % shared.size(head_axis)));
    }
  }
  call.run();
}

void angles_held_in_the_type_of_x(Invocation& call) {
  for (const size_t table : {1, 2}) {
    call.map_input(table, [&](double value) { return round_to(call.dtype(), value); });
  }
  call.run();
}

void rotary_always_pairs_halves(Invocation& call) {
  call.attribute("pairing").as.text = "halves";
  call.run();
}

}  // namespace

std::span<const Fault> attention_faults() {
  static constexpr Fault faults[] = {
      {"f16_score_overflows_before_scaling", "attention", f16_score_overflows_before_scaling},
      {"unused_cache_slots_leak", "attention", unused_cache_slots_leak},
      {"first_block_all_masked_gives_nan", "attention", first_block_all_masked_gives_nan},
      {"fully_masked_row_gives_nan", "attention", fully_masked_row_gives_nan},
      {"causal_mask_anchored_top_left", "attention", causal_mask_anchored_top_left},
      {"grouped_heads_interleaved", "attention", grouped_heads_interleaved},
      {"angles_held_in_the_type_of_x", "rotary", angles_held_in_the_type_of_x},
      {"rotary_always_pairs_halves", "rotary", rotary_always_pairs_halves},
  };
  return faults;
}

}  // namespace tenon::faulty
