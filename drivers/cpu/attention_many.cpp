// Attention for many queries, a block of keys at a time with a running softmax.
//
// A unit of work is one head and a panel of queries, one to a column. Scores and results are kept
// so transposed, which lets keys and values be multiplied as they lie in the cache, and lets the
// softmax run down the columns with nothing to combine across lanes.
#include "drivers/cpu/attention.h"

namespace tenon::cpu {
namespace {

// With heads of a usual size, the panels and a block of keys then fit the first-level cache.
constexpr int64_t block_keys = 64;

struct alignas(64) Blocks {
  template <int64_t Rows>
  using Panel = std::array<float, Rows * most_panel_width>;

  Panel<1> maxima;
  Panel<1> sums;
  Panel<block_keys> scores;
  Panel<block_keys> adjustments;  // of the bias or the mask
  Panel<most_head_size> queries;
  Panel<most_head_size> weighted;
  std::array<float, block_keys * most_head_size> widened;  // keys or values
};

class Unit {
 public:
  Unit(const Attention& attention, const Operands& operands, Blocks& blocks, int64_t sequence,
       int64_t head, int64_t first_query)
      : attention_(attention),
        kernels_(attention.kernels),
        operands_(operands),
        blocks_(blocks),
        width_(kernels_.matrix.panel_width),
        sequence_(sequence),
        head_(head),
        first_query_(first_query),
        queries_(std::min(width_, attention.queries - first_query)) {}

  void run() {
    start();
    const int64_t end = visible_keys(queries_ - 1);
    for (int64_t first_key = 0; first_key < end; first_key += block_keys) {
      const int64_t keys = std::min(block_keys, end - first_key);
      score(first_key, keys);
      apply_bias_and_mask(first_key, keys);
      hide_future(first_key, keys);
      kernels_.row.weigh_panel(blocks_.scores.data(), keys,
                               {blocks_.maxima.data(), blocks_.sums.data(), blocks_.weighted.data(),
                                attention_.value_size});
      add_values(first_key, keys);
    }
    finish();
  }

 private:
  struct Rows {
    const float* data;
    int64_t stride;
  };

  int64_t visible_keys(int64_t column) const {
    return attention_.visible_keys(operands_, sequence_, first_query_ + column);
  }

  // Fills a panel from a tensor with these strides between its rows and between its queries.
  void copy_to_panel(BlockKernel copy, const void* source, int64_t rows, int64_t row_stride,
                     int64_t query_stride, float* panel) const {
    if (queries_ < width_) {
      std::fill_n(panel, rows * width_, 0.0F);
    }
    copy({rows, queries_, source, row_stride, query_stride, panel, width_});
  }

  void start() {
    const AttentionInput& query = attention_.query;
    float* queries = blocks_.queries.data();
    copy_to_panel(kernels_.conversion.block_to_f32.f32,
                  query.at(operands_, sequence_, first_query_, head_), attention_.key_size, 1,
                  query.stride(1), queries);
    kernels_.elementwise.mul(queries, 1, &attention_.scale, 0, queries,
                             attention_.key_size * width_);
    blocks_.maxima.fill(hidden_score);
    blocks_.sums.fill(0);
    std::fill_n(blocks_.weighted.data(), attention_.value_size * width_, 0.0F);
  }

  // A block of keys or of values, as f32.
  Rows read(const AttentionInput& input, int64_t first_key, int64_t keys, int64_t size) {
    const std::byte* rows =
        input.at(operands_, sequence_, first_key, head_ / attention_.group_size);
    if (input.dtype() == TN_F32) {
      return {reinterpret_cast<const float*>(rows), input.stride(1)};
    }
    const BlockKernel widen = for_dtype(kernels_.conversion.block_to_f32, input.dtype());
    widen({keys, size, rows, input.stride(1), 1, blocks_.widened.data(), size});
    return {blocks_.widened.data(), size};
  }

  void score(int64_t first_key, int64_t keys) {
    const Rows key_rows = read(attention_.key, first_key, keys, attention_.key_size);
    kernels_.matrix.panel({.rows = keys,
                           .columns = width_,
                           .depth = attention_.key_size,
                           .a = key_rows.data,
                           .a_row_stride = key_rows.stride,
                           .a_depth_stride = 1,
                           .b = blocks_.queries.data(),
                           .c = blocks_.scores.data(),
                           .c_stride = width_});
  }

  void apply_bias_and_mask(int64_t first_key, int64_t keys) {
    const auto apply = [&](const AttentionInput& input, BlockKernel copy, ZipKernel combine) {
      float* scores = blocks_.scores.data();
      copy_to_panel(copy, input.at(operands_, sequence_, head_, first_query_, first_key), keys,
                    input.stride(3), input.stride(2), blocks_.adjustments.data());
      combine(scores, 1, blocks_.adjustments.data(), 1, scores, keys * width_);
    };
    if (attention_.bias) {
      apply(attention_.bias, kernels_.conversion.block_to_f32.f32, kernels_.elementwise.add);
    }
    if (attention_.mask) {
      apply(attention_.mask, kernels_.conversion.block_of_bools_to_f32, kernels_.elementwise.hide);
    }
  }

  // Later queries see no fewer keys, so those that a key is hidden from are the first of its row.
  void hide_future(int64_t first_key, int64_t keys) {
    int64_t blind = 0;
    for (int64_t key = std::max(first_key, visible_keys(0)); key < first_key + keys; ++key) {
      while (visible_keys(blind) <= key) {
        ++blind;
      }
      std::fill_n(&blocks_.scores[(key - first_key) * width_], blind, hidden_score);
    }
  }

  void add_values(int64_t first_key, int64_t keys) {
    const Rows value_rows = read(attention_.value, first_key, keys, attention_.value_size);
    kernels_.matrix.panel({.rows = attention_.value_size,
                           .columns = width_,
                           .depth = keys,
                           .a = value_rows.data,
                           .a_row_stride = 1,
                           .a_depth_stride = value_rows.stride,
                           .b = blocks_.scores.data(),
                           .c = blocks_.weighted.data(),
                           .c_stride = width_,
                           .addend = blocks_.weighted.data(),
                           .addend_stride = width_});
  }

  void finish() {
    for (float& sum : blocks_.sums) {
      sum = attention_.normalizer(sum);
    }
    for (int64_t feature = 0; feature < attention_.value_size; ++feature) {
      float* row = &blocks_.weighted[feature * width_];
      kernels_.elementwise.mul(row, 1, blocks_.sums.data(), 1, row, width_);
    }
    kernels_.conversion.block_to_f32.f32(
        {.rows = queries_,
         .columns = attention_.value_size,
         .source = blocks_.weighted.data(),
         .source_row_stride = 1,
         .source_column_stride = width_,
         .target = attention_.result_at(operands_, sequence_, first_query_, head_),
         .target_row_stride = attention_.result.strides[1]});
  }

  const Attention& attention_;
  const Kernels& kernels_;
  const Operands& operands_;
  Blocks& blocks_;
  int64_t width_;
  int64_t sequence_;
  int64_t head_;
  int64_t first_query_;
  int64_t queries_;
};

class ManyQueriesPlan final : public Plan {
 public:
  explicit ManyQueriesPlan(const Attention& attention) : attention_(attention) {}

  void run(const Operands& operands, Team& team) const override {
    const int64_t longest = attention_.check_lengths(operands);
    const int64_t width = attention_.kernels.matrix.panel_width;
    const int64_t panels = divide_up(attention_.queries, width);
    const int64_t units = attention_.sequences * attention_.heads * panels;
    const int64_t cost = (longest + 1) * width * (attention_.key_size + attention_.value_size) / 2;
    for_ranges_with<Blocks>(team, units, cost, [&](Blocks& blocks, int64_t first, int64_t last) {
      for (int64_t unit = first; unit < last; ++unit) {
        // Under a causal limit the first queries are the cheapest, and so the best to end on.
        const int64_t panel = panels - 1 - unit % panels;
        const int64_t head = unit / panels % attention_.heads;
        const int64_t sequence = unit / panels / attention_.heads;
        Unit(attention_, operands, blocks, sequence, head, panel * width).run();
      }
    });
  }

 private:
  Attention attention_;
};

}  // namespace

PlanPointer plan_many_queries(const Attention& attention) {
  return std::make_unique<ManyQueriesPlan>(attention);
}

}  // namespace tenon::cpu
