// matmul and linear, with f32 activations: c = activation(a times b + bias + addend).
//
// A unit of work is a block of rows times a strip of columns. With many rows, the depth is cut
// into blocks too, so that a block of a stays in the second-level cache while strips of b pass it,
// as f32. With few, b is streamed from memory once, as it lies.
#include <unistd.h>

#include <optional>
#include <utility>

#include "drivers/cpu/epilogue.h"
#include "drivers/cpu/operators.h"
#include "drivers/cpu/packing.h"
#include "drivers/cpu/processors.h"
#include "drivers/cpu/strided_loop.h"

namespace tenon::cpu {
namespace {

// Up to this many tiles of rows, converting a 16-bit b for each costs less than widening it once.
constexpr int64_t most_converting_tiles = 4;
// Enough to repay fetching a block of b, and a multiple of every tile.
constexpr int64_t usual_block_rows = 144;
// With a packed b, blocks are shared out in slices of up to this many rows, so that the threads end
// together.
constexpr int64_t most_slice_rows = 36;
// Each block of the depth costs a pass over c.
constexpr int64_t least_block_depth = 256;
constexpr int64_t most_block_depth = 1024;
constexpr int64_t panels_per_group = 8;
// With this many rows, packing a b that is no constant at each launch costs less than copying its
// blocks again and again. The packed copy is workspace, so its size is limited.
constexpr int64_t least_packing_rows = 2 * usual_block_rows;
constexpr uint64_t most_packing_size = uint64_t{64} << 20;

// One strip of a packed b, widened, or a group of panels of another b, at the least depth.
struct alignas(64) BBlock {
  static constexpr int64_t rows =
      std::max(2 * most_block_depth, (panels_per_group * least_block_depth));
  std::array<float, rows * most_panel_width> values;
  // What was widened last, since a strip's slices may come to a thread in several ranges.
  uint64_t launch = 0;
  const void* source = nullptr;
};

// The depth at which a block of a, a strip and the next one fill four fifths of the second-level
// cache.
int64_t cached_depth(const MatrixKernels& kernels) {
  static const int64_t cache_size = sysconf(_SC_LEVEL2_CACHE_SIZE);  // not positive if unknown
  const int64_t elements = usual_block_rows + 2 * kernels.tile_panels * kernels.panel_width;
  return std::clamp(cache_size * 4 / 5 / (elements * element_size(TN_F32)), least_block_depth,
                    most_block_depth);
}

using Loop = StridedLoop<4>;  // c, a, b, the addend

// Over the rows of c. Leading dimensions that share b merge with them where the strides allow.
Loop loop_over_rows(const NodeView& node) {
  const tn_tensor_type& addend =
      node.has_input(addend_input) ? node.input(addend_input) : node.output();
  auto dimensions = Loop::dimensions_of({&node.output(), &node.input(0), &node.input(1), &addend});
  dimensions.pop_back();
  const bool shares_b = node.name() == "linear" || node.input(1).layout >= TN_LAYOUT_PRIVATE;
  for (Loop::Dimension& dimension : dimensions) {
    if (shares_b || &dimension == &dimensions.back()) {
      dimension.strides[2] = 0;
    }
  }
  return Loop(dimensions);
}

class MatmulPlan final : public Plan {
 public:
  MatmulPlan(const NodeView& node, const Kernels& kernels)
      : kernels_(kernels),
        activation_(activation_of(node)),
        has_bias_(node.has_input(bias_input)),
        has_addend_(node.has_input(addend_input)),
        a_depth_stride_(node.input(0).strides[node.input(0).rank - 1]),
        b_(node.input(1)),
        b_dtype_(node.input(1).dtype),
        b_is_packed_(node.input(1).layout == packed_layout(kernels)),
        width_(kernels.matrix.panel_width),
        panels_(divide_up(b_.columns, width_)),
        batches_(loop_over_rows(node)) {
    require_f32(node);
    require_contiguous(node.output(), node.output().rank - 1, "the result");
    if (has_bias_) {
      require_contiguous(node.input(bias_input), 0, "bias");
    }
    if (has_addend_) {
      require_contiguous(node.input(addend_input), node.output().rank - 1, "addend");
    }
    if (batches_.inner().strides[2] == 0) {
      rows_ = batches_.inner();
      batches_ = batches_.outer();
    }
    if (!b_is_packed_ && rows_.size >= least_packing_rows && takes_packed(node, 1, kernels) &&
        packed_size(node.input(1), kernels) <= most_packing_size) {
      b_to_pack_ = node.input(1);
      b_is_packed_ = true;
    }
    choose_blocks();
    stream_ = choose_stream();
  }

  uint64_t workspace_size() const override {
    return b_to_pack_ ? packed_size(*b_to_pack_, kernels_) : 0;
  }

  void run(const Operands& operands, Team& team) const override {
    if (b_to_pack_) {
      pack(*b_to_pack_, operands.input(1), operands.workspace<std::byte>(), kernels_, team);
    }
    const int64_t units = batches_.count() * row_blocks_ * panels_;
    const int64_t panel_size = b_.rows * width_;
    if (stream_) {
      const int64_t cost = panel_size * std::max(element_size(b_dtype_), rows_.size / 2);
      team.for_ranges(units, cost, [&](int64_t first, int64_t last) {
        for_each_part(operands, first, last, panels_, [&](const Product& part) { stream(part); });
      });
    } else if (b_is_packed_) {
      run_packed(operands, team);
    } else {
      const int64_t cost = panel_size * block_rows_ / 2;
      for_ranges_with<BBlock>(team, units, cost, [&](BBlock& block, int64_t first, int64_t last) {
        block.source = nullptr;
        for_each_part(operands, first, last, panels_per_group,
                      [&](const Product& part) { multiply_strided(part, block.values.data()); });
      });
    }
  }

 private:
  struct Stream {
    ProductKernel kernel;
    int64_t b_stride;
    int64_t depth;  // of one call
  };

  // Some rows and columns of one product of the batch, over the whole depth.
  struct Part {
    Product product;
    int64_t addend;  // the offset of its own
  };

  // A b that is not packed is copied anew for each block of rows. Its blocks are shallower, which
  // leaves room for more rows, provided that the panels alone give the threads enough units.
  void choose_blocks() {
    const int64_t cached = cached_depth(kernels_.matrix);
    const int64_t depth = b_is_packed_ ? cached : least_block_depth;
    const int64_t rows = usual_block_rows * (panels_ >= 2 * panels_per_group ? cached / depth : 1);
    block_depth_ = even_block(b_.rows, depth, streamed_rows);
    block_rows_ = even_block(rows_.size, rows, kernels_.matrix.tile_rows);
    row_blocks_ = divide_up(rows_.size, block_rows_);
    slices_ = divide_up(std::min(block_rows_, rows_.size), most_slice_rows);
    // Without slices, the threads need the finer units of single panels.
    const bool has_enough_units = slices_ > 1 || panels_ >= 4 * panels_per_group;
    strip_width_ = width_ * (has_enough_units ? kernels_.matrix.tile_panels : 1);
  }

  std::optional<Stream> choose_stream() const {
    const MatrixKernels& matrix = kernels_.matrix;
    const int64_t most_tiles = b_is_packed_ && b_dtype_ != TN_F32 ? most_converting_tiles : 1;
    if (rows_.size > most_tiles * matrix.tile_rows) {
      return std::nullopt;
    }
    if (b_is_packed_) {
      return Stream{for_dtype(matrix.stream_panels, b_dtype_), width_, b_.rows};
    }
    if (b_.row_stride == 1 && a_depth_stride_ == 1) {
      return Stream{for_dtype(matrix.stream_columns, b_dtype_), b_.column_stride, b_.rows};
    }
    if (b_.column_stride == 1) {
      return Stream{for_dtype(matrix.stream_rows, b_dtype_), b_.row_stride, streamed_rows};
    }
    return std::nullopt;
  }

  const std::byte* b_of(const Operands& operands) const {
    return b_to_pack_ ? operands.workspace<std::byte>() : operands.input(1);
  }

  // Element (k, column) of b or of a part of it. `column` is the first of a panel.
  const std::byte* b_at(const void* b, int64_t k, int64_t column) const {
    const int64_t offset = b_is_packed_ ? column * b_.rows + k * width_
                                        : k * b_.row_stride + column * b_.column_stride;
    return static_cast<const std::byte*>(b) + offset * element_size(b_dtype_);
  }

  Part part_at(const Operands& operands, int64_t index, int64_t row, int64_t rows, int64_t column,
               int64_t columns) const {
    const Loop::Offsets batch = batches_.offsets(index);
    return {{.rows = std::min(rows, rows_.size - row),
             .columns = std::min(columns, b_.columns - column),
             .depth = b_.rows,
             .a = operands.input<float>(0) + batch[1] + row * rows_.strides[1],
             .a_row_stride = rows_.strides[1],
             .a_depth_stride = a_depth_stride_,
             .b = b_at(b_of(operands) + batch[2] * element_size(b_dtype_), 0, column),
             .c = operands.output<float>() + batch[0] + row * rows_.strides[0] + column,
             .c_stride = rows_.strides[0],
             .addend = has_bias_ ? operands.input<float>(bias_input) + column : nullptr},
            batch[3] + row * rows_.strides[3] + column};
  }

  // Calls `multiply` on the parts that some blocks of rows times single panels make up, and
  // finishes each.
  template <typename Multiply>
  void for_each_part(const Operands& operands, int64_t first, int64_t last, int64_t most_panels,
                     const Multiply& multiply) const {
    while (first < last) {
      const int64_t panel = first % panels_;
      const int64_t panels = std::min({most_panels, panels_ - panel, last - first});
      const int64_t block = first / panels_;
      const Part part = part_at(operands, block / row_blocks_, block % row_blocks_ * block_rows_,
                                block_rows_, panel * width_, panels * width_);
      multiply(part.product);
      finish(operands, part);
      first += panels;
    }
  }

  void finish(const Operands& operands, const Part& part) const {
    kernels_.window.finish(
        {.rows = part.product.rows,
         .columns = part.product.columns,
         .values = part.product.c,
         .stride = part.product.c_stride,
         .addend = has_addend_ ? operands.input<float>(addend_input) + part.addend : nullptr,
         .addend_stride = rows_.strides[3],
         .activation = activation_});
  }

  // The part's share from `k` and `column` on, of at most this size. Later depths add to c.
  Product block_of(const Product& part, int64_t k, int64_t depth, int64_t column,
                   int64_t columns) const {
    Product block = part;
    block.depth = std::min(depth, part.depth - k);
    block.columns = std::min(columns, part.columns - column);
    block.a += k * a_depth_stride_;
    block.b = b_at(part.b, k, column);
    block.c += column;
    if (k > 0) {
      block.addend = block.c;
      block.addend_stride = block.c_stride;
    } else if (has_bias_) {
      block.addend += column;
    }
    return block;
  }

  void stream(const Product& part) const {
    for (int64_t k = 0; k < part.depth; k += stream_->depth) {
      Product block = block_of(part, k, stream_->depth, 0, part.columns);
      block.b_stride = stream_->b_stride;
      block.spreads_reads = prefers_spread_reads();
      stream_->kernel(block);
    }
  }

  // The threads take one block of the depth at a time, so each fetches a block of a only once.
  void run_packed(const Operands& operands, Team& team) const {
    static std::atomic<uint64_t> launches{0};
    const uint64_t launch = ++launches;
    const int64_t strips = divide_up(b_.columns, strip_width_);
    const int64_t units = batches_.count() * row_blocks_ * strips * slices_;
    const int64_t cost = block_depth_ * strip_width_ * divide_up(block_rows_, 2 * slices_);
    for (int64_t k = 0; k < b_.rows; k += block_depth_) {
      for_ranges_with<BBlock>(team, units, cost, [&](BBlock& scratch, int64_t first, int64_t last) {
        if (std::exchange(scratch.launch, launch) != launch) {
          scratch.source = nullptr;
        }
        while (first < last) {
          const int64_t slices = std::min(slices_ - first % slices_, last - first);
          multiply_slices(operands, k, first, slices, scratch);
          first += slices;
        }
      });
    }
  }

  void multiply_slices(const Operands& operands, int64_t k, int64_t unit, int64_t slices,
                       BBlock& scratch) const {
    const int64_t strips = divide_up(b_.columns, strip_width_);
    const int64_t slice = unit % slices_;
    const int64_t column = unit / slices_ % strips * strip_width_;
    const int64_t row_block = unit / slices_ / strips;
    const int64_t first_row = row_block % row_blocks_ * block_rows_;
    const int64_t rows = std::min(block_rows_, rows_.size - first_row);
    const int64_t begin = rows * slice / slices_;
    const int64_t end = rows * (slice + slices) / slices_;
    if (begin == end) {
      return;
    }
    const Part part = part_at(operands, row_block / row_blocks_, first_row + begin, end - begin,
                              column, strip_width_);
    Product block = block_of(part.product, k, block_depth_, 0, strip_width_);
    block.b_stride = b_.rows * width_;

    // Each slice fetches its share of the next strip.
    const int64_t next = column + strip_width_ < b_.columns ? column + strip_width_ : 0;
    const int64_t bytes = block.depth * width_ * element_size(b_dtype_);
    block.upcoming = b_at(b_of(operands), k, next) + bytes * begin / rows;
    block.upcoming_bytes = bytes * (end - begin) / rows;
    block.upcoming_stride = block.b_stride * element_size(b_dtype_);

    if (b_dtype_ != TN_F32) {
      widen(block, scratch);
    }
    kernels_.matrix.panel(block);
    if (k + block.depth == b_.rows) {
      finish(operands, part);
    }
  }

  // Points the block at an f32 copy of its b.
  void widen(Product& block, BBlock& scratch) const {
    const int64_t size = block.depth * width_;
    if (std::exchange(scratch.source, block.b) != block.b) {
      for (int64_t column = 0; column < block.columns; column += width_) {
        for_dtype(kernels_.conversion.to_f32, b_dtype_)(
            b_at(block.b, 0, column), &scratch.values[column * block.depth], size);
      }
    }
    block.b = scratch.values.data();
    block.b_stride = size;
  }

  void multiply_strided(const Product& part, float* scratch) const {
    const PanelCopier copy{for_dtype(kernels_.conversion.block_to_f32, b_dtype_),
                           element_size(b_dtype_), sizeof(float), width_};
    Matrix group = b_;
    group.columns = part.columns;
    for (int64_t k = 0; k < part.depth; k += block_depth_) {
      group.rows = std::min(block_depth_, part.depth - k);
      copy(group, b_at(part.b, k, 0), reinterpret_cast<std::byte*>(scratch));
      for (int64_t column = 0; column < part.columns; column += strip_width_) {
        Product block = block_of(part, k, block_depth_, column, strip_width_);
        block.b = scratch + column * group.rows;
        block.b_stride = width_ * group.rows;
        kernels_.matrix.panel(block);
      }
    }
  }

  Kernels kernels_;
  Activation activation_;
  bool has_bias_;
  bool has_addend_;
  int64_t a_depth_stride_;
  Matrix b_;
  tn_dtype b_dtype_;
  bool b_is_packed_;  // by the time that it is multiplied
  std::optional<tn_tensor_type> b_to_pack_;
  int64_t width_;
  int64_t panels_;
  Loop batches_;
  Loop::Dimension rows_{1, {}};
  int64_t block_rows_;
  int64_t row_blocks_;
  int64_t block_depth_;
  int64_t slices_;  // of a block of rows
  int64_t strip_width_;
  std::optional<Stream> stream_;
};

}  // namespace

std::span<const Operator> matmul_operators() {
  static constexpr auto operators = std::to_array<Operator>({
      {{"matmul", "", 1, 2}, make_plan<MatmulPlan>},
      {{"linear", "activation slope", 1, 4}, make_plan<MatmulPlan>},
  });
  return operators;
}

}  // namespace tenon::cpu
