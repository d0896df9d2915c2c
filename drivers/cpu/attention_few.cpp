// Attention for few queries, as in decoding, where the time goes into reading the cache.
//
// A unit of work is a span of keys and the query heads that share them, so each key is read once
// and a long context keeps every thread busy. The spans' partial results are then merged in order.
#include <cmath>

#include "drivers/cpu/attention.h"

namespace tenon::cpu {
namespace {

constexpr int64_t span_keys = 256;
// Heads whose scores are held at once. A larger group reads its span again, from the caches.
constexpr int64_t block_heads = 8;

class FewQueriesPlan final : public Plan {
 public:
  explicit FewQueriesPlan(const Attention& attention)
      : attention_(attention),
        groups_(attention.heads / attention.group_size),
        partial_size_(attention.value_size + totals_size) {}

  uint64_t workspace_size() const override {
    const int64_t spans = divide_up(attention_.capacity, span_keys);
    return result_rows() * spans * partial_size_ * sizeof(float);
  }

  void run(const Operands& operands, Team& team) const override {
    const int64_t longest = attention_.check_lengths(operands);
    const int64_t spans = divide_up(longest, span_keys);
    if (spans > 0) {
      const int64_t units = attention_.sequences * groups_ * spans * attention_.queries;
      const int64_t cost = std::min(longest, span_keys) *
                           (attention_.key_size + attention_.value_size) *
                           (element_size(attention_.key.dtype()) + attention_.group_size);
      team.for_ranges(units, cost, [&](int64_t first, int64_t last) {
        for (int64_t unit = first; unit < last; ++unit) {
          run_unit(operands, unit, spans);
        }
      });
    }
    const int64_t merge_cost = (spans + 1) * partial_size_ * int64_t{sizeof(float)};
    team.for_ranges(result_rows(), merge_cost, [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        const int64_t token = row / attention_.heads;
        merge(operands,
              {token / attention_.queries, token % attention_.queries, row % attention_.heads});
      }
    });
  }

 private:
  // A partial result is the weighted sum of a span's values, then the maximum and sum of weights.
  static constexpr int64_t totals_size = 2;

  struct Query {
    int64_t sequence;
    int64_t t;
    int64_t head;
  };

  int64_t result_rows() const {
    return attention_.sequences * attention_.queries * attention_.heads;
  }

  float* partial(const Operands& operands, const Query& query, int64_t span) const {
    const int64_t token = query.sequence * attention_.queries + query.t;
    const int64_t row = span * result_rows() + token * attention_.heads + query.head;
    return operands.workspace<float>() + row * partial_size_;
  }

  void run_unit(const Operands& operands, int64_t unit, int64_t spans) const {
    const int64_t t = unit % attention_.queries;
    const int64_t span = unit / attention_.queries % spans;
    const int64_t group = unit / attention_.queries / spans % groups_;
    const int64_t sequence = unit / attention_.queries / spans / groups_;
    const int64_t keys =
        std::min(span_keys, attention_.visible_keys(operands, sequence, t) - span * span_keys);
    for (int64_t head = 0; keys > 0 && head < attention_.group_size; head += block_heads) {
      attend(operands, {sequence, t, group * attention_.group_size + head},
             std::min(block_heads, attention_.group_size - head), span, keys);
    }
  }

  // Writes the partial results of `heads` heads from the query's on.
  void attend(const Operands& operands, const Query& query, int64_t heads, int64_t span,
              int64_t keys) const {
    const MatrixKernels& matrix = attention_.kernels.matrix;
    const int64_t first_key = span * span_keys;
    const int64_t group = query.head / attention_.group_size;
    float* partials = partial(operands, query, span);
    alignas(64) std::array<float, block_heads * span_keys> scores;

    const ProductKernel score = for_dtype(matrix.stream_columns, attention_.key.dtype());
    score({.rows = heads,
           .columns = keys,
           .depth = attention_.key_size,
           .a = attention_.query.at<float>(operands, query.sequence, query.t, query.head),
           .a_row_stride = attention_.query.stride(2),
           .a_depth_stride = 1,
           .b = attention_.key.at(operands, query.sequence, first_key, group),
           .b_stride = attention_.key.stride(1),
           .c = scores.data(),
           .c_stride = span_keys});

    for (int64_t head = 0; head < heads; ++head) {
      float* row = &scores[head * span_keys];
      adjust(operands, {query.sequence, query.t, query.head + head}, first_key, keys, row);
      const SoftmaxTotals totals = attention_.kernels.row.weigh_scores(row, keys);
      partials[head * partial_size_ + attention_.value_size] = totals.maximum;
      partials[head * partial_size_ + attention_.value_size + 1] = totals.sum;
    }

    const ProductKernel add_values = for_dtype(matrix.stream_rows, attention_.value.dtype());
    add_values({.rows = heads,
                .columns = attention_.value_size,
                .depth = keys,
                .a = scores.data(),
                .a_row_stride = span_keys,
                .a_depth_stride = 1,
                .b = attention_.value.at(operands, query.sequence, first_key, group),
                .b_stride = attention_.value.stride(1),
                .c = partials,
                .c_stride = partial_size_});
  }

  // Applies the scale, the bias and the mask to one query's scores.
  void adjust(const Operands& operands, const Query& query, int64_t first_key, int64_t keys,
              float* scores) const {
    const Kernels& kernels = attention_.kernels;
    const auto apply = [&](const AttentionInput& input, BlockKernel copy, ZipKernel combine) {
      std::array<float, span_keys> adjustments;
      const std::byte* source = input.at(operands, query.sequence, query.head, query.t, first_key);
      copy({1, keys, source, 0, input.stride(3), adjustments.data(), 0});
      combine(scores, 1, adjustments.data(), 1, scores, keys);
    };
    kernels.elementwise.mul(scores, 1, &attention_.scale, 0, scores, keys);
    if (attention_.bias) {
      apply(attention_.bias, kernels.conversion.block_to_f32.f32, kernels.elementwise.add);
    }
    if (attention_.mask) {
      apply(attention_.mask, kernels.conversion.block_of_bools_to_f32, kernels.elementwise.hide);
    }
  }

  void merge(const Operands& operands, const Query& query) const {
    const int64_t size = attention_.value_size;
    const int64_t spans =
        divide_up(attention_.visible_keys(operands, query.sequence, query.t), span_keys);
    float maximum = std::numeric_limits<float>::lowest();
    for (int64_t span = 0; span < spans; ++span) {
      maximum = std::max(maximum, partial(operands, query, span)[size]);
    }
    const ElementwiseKernels& kernels = attention_.kernels.elementwise;
    float* result = attention_.result_at(operands, query.sequence, query.t, query.head);
    std::fill_n(result, size, 0.0F);
    float sum = 0;
    for (int64_t span = 0; span < spans; ++span) {
      float* weighted = partial(operands, query, span);
      const float decay = std::exp(weighted[size] - maximum);
      sum += decay * weighted[size + 1];
      kernels.mul(weighted, 1, &decay, 0, weighted, size);
      kernels.add(result, 1, weighted, 1, result, size);
    }
    const float normalizer = attention_.normalizer(sum);
    kernels.mul(result, 1, &normalizer, 0, result, size);
  }

  Attention attention_;
  int64_t groups_;
  int64_t partial_size_;
};

}  // namespace

PlanPointer plan_few_queries(const Attention& attention) {
  return std::make_unique<FewQueriesPlan>(attention);
}

}  // namespace tenon::cpu
