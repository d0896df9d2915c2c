#include "drivers/cpu/attention.h"

#include "drivers/cpu/operators.h"

namespace tenon::cpu {
namespace {

// With fewer, most lanes of a panel of queries would be idle.
constexpr int64_t least_panel_queries = 8;

Attention::Causal causal_corner(std::string_view name) {
  if (name == "none") {
    return Attention::Causal::none;
  }
  return name == "top_left" ? Attention::Causal::top_left : Attention::Causal::bottom_right;
}

PlanPointer plan_attention(const NodeView& node, const Kernels& kernels) {
  require_f32(node);
  require_contiguous(node.input(0), 3, "query");
  require_contiguous(node.input(1), 3, "key");
  require_contiguous(node.input(2), 3, "value");
  require_contiguous(node.output(), 3, "the result");
  const Attention attention(node, kernels);
  if (attention.queries < least_panel_queries) {
    return plan_few_queries(attention);
  }
  if (std::max(attention.key_size, attention.value_size) > most_head_size) {
    driver::unsupported("the tuned kernel takes heads of at most {} features", most_head_size);
  }
  return plan_many_queries(attention);
}

}  // namespace

Attention::Attention(const NodeView& node, const Kernels& kernels)
    : kernels(kernels),
      query(node, 0),
      key(node, 1),
      value(node, 2),
      lengths(node, 3),
      mask(node, 4),
      bias(node, 5),
      result(node.output()),
      sequences(result.shape[0]),
      queries(result.shape[1]),
      heads(result.shape[2]),
      capacity(node.input(1).shape[1]),
      group_size(heads / node.input(1).shape[2]),
      key_size(node.input(1).shape[3]),
      value_size(result.shape[3]),
      scale(static_cast<float>(node.real("scale"))),
      causal(causal_corner(node.text("causal"))),
      hidden_row(node.text("hidden_row") == "nan" ? std::numeric_limits<float>::quiet_NaN() : 0) {}

int64_t Attention::length(const Operands& operands, int64_t sequence) const {
  return lengths ? read_index(lengths.at(operands, sequence, 0, 0), lengths.dtype(), 0) : capacity;
}

int64_t Attention::check_lengths(const Operands& operands) const {
  int64_t longest = 0;
  for (int64_t sequence = 0; sequence < sequences; ++sequence) {
    const int64_t used = length(operands, sequence);
    if (used < 0 || used > capacity) {
      driver::fail(TN_ERROR_OUT_OF_RANGE, "length {} of sequence {} is out of range for {} keys",
                   used, sequence, capacity);
    }
    longest = std::max(longest, used);
  }
  return longest;
}

int64_t Attention::visible_keys(const Operands& operands, int64_t sequence, int64_t t) const {
  const int64_t used = length(operands, sequence);
  if (causal == Causal::none) {
    return used;
  }
  const int64_t last_seen = causal == Causal::top_left ? t : t + used - queries;
  return std::clamp<int64_t>(last_seen + 1, 0, used);
}

std::span<const Operator> attention_operators() {
  static constexpr auto operators = std::to_array<Operator>({
      {{"attention", "scale causal hidden_row", 1, 6}, plan_attention},
  });
  return operators;
}

}  // namespace tenon::cpu
