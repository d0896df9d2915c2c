// What the two attention kernels share: the node, and one launch's view of it.
#pragma once

#include <array>
#include <limits>

#include "drivers/cpu/plan.h"

namespace tenon::cpu {

constexpr float hidden_score = -std::numeric_limits<float>::infinity();

// An input of rank 4. The last axis of query, key and value is contiguous.
class AttentionInput {
 public:
  AttentionInput(const NodeView& node, size_t index)
      : index_(index), type_(node.has_input(index) ? node.input(index) : tn_tensor_type{}) {}

  explicit operator bool() const { return type_.dtype != 0; }
  tn_dtype dtype() const { return type_.dtype; }
  int64_t stride(size_t axis) const { return type_.strides[axis]; }

  template <typename Element = std::byte>
  const Element* at(const Operands& operands, int64_t i, int64_t j, int64_t k,
                    int64_t l = 0) const {
    const int64_t offset = i * stride(0) + j * stride(1) + k * stride(2) + l * stride(3);
    return reinterpret_cast<const Element*>(operands.input(index_) +
                                            offset * element_size(dtype()));
  }

 private:
  size_t index_;
  tn_tensor_type type_;
};

struct Attention {
  enum class Causal : uint8_t { none, top_left, bottom_right };

  Attention(const NodeView& node, const Kernels& kernels);

  // Throws for a length that is out of range. Gives the greatest.
  int64_t check_lengths(const Operands& operands) const;
  // How many of a sequence's first keys query `t` may see, before the mask and the bias.
  int64_t visible_keys(const Operands& operands, int64_t sequence, int64_t t) const;

  float* result_at(const Operands& operands, int64_t sequence, int64_t t, int64_t head) const {
    return operands.output<float>() + sequence * result.strides[0] + t * result.strides[1] +
           head * result.strides[2];
  }

  // What turns a query's weighted sum of values into its result.
  float normalizer(float sum_of_weights) const {
    return sum_of_weights == 0 ? hidden_row : 1 / sum_of_weights;
  }

  Kernels kernels;
  AttentionInput query;  // [B, T, H, D]
  AttentionInput key;    // [B, S, G, D]
  AttentionInput value;  // [B, S, G, E]
  AttentionInput lengths;
  AttentionInput mask;  // [B, H, T, S]
  AttentionInput bias;  // [B, H, T, S]
  tn_tensor_type result;
  int64_t sequences;
  int64_t queries;
  int64_t heads;
  int64_t capacity;
  int64_t group_size;  // query heads for each key head
  int64_t key_size;
  int64_t value_size;
  float scale;
  Causal causal;
  float hidden_row;

 private:
  int64_t length(const Operands& operands, int64_t sequence) const;
};

// The largest head that the kernel for many queries has room for.
constexpr int64_t most_head_size = 512;

// Compute-bound: a prompt.
PlanPointer plan_many_queries(const Attention& attention);
// Bandwidth-bound: decoding.
PlanPointer plan_few_queries(const Attention& attention);

}  // namespace tenon::cpu
