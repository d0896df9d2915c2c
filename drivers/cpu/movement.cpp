// Operators that move elements of any dtype without looking at them: copy, gather and scatter.
#include <cstring>

#include "drivers/cpu/operators.h"
#include "drivers/cpu/strided_loop.h"

namespace tenon::cpu {
namespace {

// Copies a run. Steps count elements.
using RunCopier = void (*)(std::byte* target, int64_t target_step, const std::byte* source,
                           int64_t source_step, int64_t length);

template <int64_t Size>
void copy_run(std::byte* target, int64_t target_step, const std::byte* source, int64_t source_step,
              int64_t length) {
  if (target_step == 1 && source_step == 1) {
    std::memcpy(target, source, length * Size);
    return;
  }
  for (int64_t index = 0; index < length; ++index) {
    std::memcpy(target + index * target_step * Size, source + index * source_step * Size, Size);
  }
}

RunCopier run_copier(tn_dtype dtype) {
  switch (TN_DTYPE_BITS(dtype)) {
    case 8:
      return copy_run<1>;
    case 16:
      return copy_run<2>;
    case 32:
      return copy_run<4>;
    case 64:
      return copy_run<8>;
    default:
      driver::unsupported("the tuned kernel cannot move elements of {} bits", TN_DTYPE_BITS(dtype));
  }
}

using CopyLoop = StridedLoop<2>;  // the result, x

class CopyPlan final : public Plan {
 public:
  CopyPlan(CopyLoop loop, tn_dtype dtype)
      : loop_(std::move(loop)), copy_(run_copier(dtype)), size_(element_size(dtype)) {}

  void run(const Operands& operands, Team& team) const override {
    const CopyLoop::Offsets& steps = loop_.inner().strides;
    team.for_ranges(loop_.count(), 2 * size_, [&](int64_t first, int64_t last) {
      loop_.for_each_run(first, last, [&](const CopyLoop::Offsets& at, int64_t length) {
        copy_(operands.output() + at[0] * size_, steps[0], operands.input(0) + at[1] * size_,
              steps[1], length);
      });
    });
  }

 private:
  CopyLoop loop_;
  RunCopier copy_;
  int64_t size_;
};

// A copy of matrices whose rows are contiguous in the result, and whose columns are in x.
class TransposePlan final : public Plan {
 public:
  // Rows in a unit of work: enough to use the whole of each cache line that is read.
  static constexpr int64_t band = 32;
  // With fewer columns, such as the colours of a picture, each is copied on its own, in a longer
  // band that still fits the first-level cache.
  static constexpr int64_t least_square_side = 16;
  static constexpr int64_t narrow_band = 256;

  TransposePlan(CopyLoop::Dimension rows, CopyLoop::Dimension columns, CopyLoop matrices,
                BlockKernel kernel, tn_dtype dtype)
      : columns_(columns),
        rows_(rows),
        matrices_(std::move(matrices)),
        kernel_(kernel),
        copy_(run_copier(dtype)),
        size_(element_size(dtype)),
        is_narrow_(columns.size < least_square_side) {}

  void run(const Operands& operands, Team& team) const override {
    const int64_t height = is_narrow_ ? narrow_band : band;
    const int64_t bands = divide_up(rows_.size, height);
    const int64_t cost = 2 * height * columns_.size * size_;
    team.for_ranges(matrices_.count() * bands, cost, [&](int64_t first, int64_t last) {
      for (int64_t unit = first; unit < last; ++unit) {
        const CopyLoop::Offsets at = matrices_.offsets(unit / bands);
        const int64_t row = unit % bands * height;
        copy_band(operands.output() + (at[0] + row * rows_.strides[0]) * size_,
                  operands.input(0) + (at[1] + row) * size_, std::min(height, rows_.size - row));
      }
    });
  }

 private:
  void copy_band(std::byte* target, const std::byte* source, int64_t rows) const {
    if (is_narrow_) {
      for (int64_t column = 0; column < columns_.size; ++column) {
        copy_(target + column * size_, rows_.strides[0],
              source + column * columns_.strides[1] * size_, 1, rows);
      }
      return;
    }
    kernel_({.rows = rows,
             .columns = columns_.size,
             .source = source,
             .source_row_stride = 1,
             .source_column_stride = columns_.strides[1],
             .target = target,
             .target_row_stride = rows_.strides[0]});
  }

  CopyLoop::Dimension columns_;
  CopyLoop::Dimension rows_;
  CopyLoop matrices_;
  BlockKernel kernel_;
  RunCopier copy_;
  int64_t size_;
  bool is_narrow_;
};

PlanPointer plan_copy(const NodeView& node, const Kernels& kernels) {
  const tn_dtype dtype = node.output().dtype;
  auto loop = CopyLoop::in_memory_order(CopyLoop::dimensions_of({&node.output(), &node.input(0)}));
  const CopyLoop::Dimension columns = loop.inner();
  std::vector<CopyLoop::Dimension> others = loop.outer_dimensions();
  const auto found = std::ranges::find_if(others, [](const CopyLoop::Dimension& dimension) {
    return dimension.strides[1] == 1 && dimension.size >= TransposePlan::least_square_side;
  });
  const int64_t size = element_size(dtype);
  if (columns.strides[0] != 1 || columns.strides[1] == 1 || found == others.end() ||
      (size != 2 && size != 4)) {
    return std::make_unique<CopyPlan>(std::move(loop), dtype);
  }
  const CopyLoop::Dimension rows = *found;
  others.erase(found);
  const ConversionKernels& conversion = kernels.conversion;
  return std::make_unique<TransposePlan>(
      rows, columns, CopyLoop(others),
      size == 4 ? conversion.block_to_f32.f32 : conversion.block_of_16_bits, dtype);
}

// Pairs each element of `slices`, which gather writes and scatter reads, with its place in `data`.
class SliceIndexer {
 public:
  SliceIndexer(const NodeView& node, const tn_tensor_type& slices, const tn_tensor_type& data)
      : axis_(static_cast<uint32_t>(node.integer("axis"))),
        axis_size_(data.shape[axis_]),
        axis_stride_(data.strides[axis_]),
        allows_negative_(node.flag("negative_indices")),
        index_dtype_(node.input(1).dtype),
        indices_(StridedLoop<1>::dimensions_of({&node.input(1)})),
        loop_(loop_over(slices, data, node.input(1), node.name() == "gather")) {}

  int64_t count() const { return loop_.count(); }

  void check(const std::byte* indices) const {
    const int64_t lowest = allows_negative_ ? -axis_size_ : 0;
    indices_.for_each(0, indices_.count(), [&](const StridedLoop<1>::Offsets& at) {
      const int64_t index = read_index(indices, index_dtype_, at[0]);
      if (index < lowest || index >= axis_size_) {
        driver::fail(TN_ERROR_OUT_OF_RANGE, "index {} is out of range for axis {}, of size {}",
                     index, axis_, axis_size_);
      }
    });
  }

  // Calls body(slices_offset, slices_step, data_offset, data_step, length) on checked indices.
  template <typename Body>
  void for_each_run(const std::byte* indices, int64_t first, int64_t last, const Body& body) const {
    const Loop::Offsets& steps = loop_.inner().strides;
    const auto visit = [&](const Loop::Offsets& at, int64_t length = 1) {
      const int64_t index = read_index(indices, index_dtype_, at[2]);
      const int64_t slice = index < 0 ? index + axis_size_ : index;
      body(at[0], steps[0], at[1] + slice * axis_stride_, steps[1], length);
    };
    if (steps[2] == 0) {
      loop_.for_each_run(first, last, visit);
    } else {
      loop_.for_each(first, last, visit);
    }
  }

 private:
  using Loop = StridedLoop<3>;  // slices, data apart from the axis, indices

  Loop loop_over(const tn_tensor_type& slices, const tn_tensor_type& data,
                 const tn_tensor_type& indices, bool is_gather) const {
    std::vector<Loop::Dimension> dimensions;
    for (uint32_t axis = 0; axis < slices.rank; ++axis) {
      Loop::Dimension dimension{slices.shape[axis], {slices.strides[axis], 0, 0}};
      if (axis < axis_) {
        dimension.strides[1] = data.strides[axis];
      } else if (axis < axis_ + indices.rank) {
        dimension.strides[2] = indices.strides[axis - axis_];
      } else {
        dimension.strides[1] = data.strides[axis + 1 - indices.rank];
      }
      dimensions.push_back(dimension);
    }
    // A scatter must meet repeated indices in their own order.
    return is_gather ? Loop::in_memory_order(dimensions) : Loop(dimensions);
  }

  uint32_t axis_;
  int64_t axis_size_;
  int64_t axis_stride_;
  bool allows_negative_;
  tn_dtype index_dtype_;
  StridedLoop<1> indices_;
  Loop loop_;
};

class GatherPlan final : public Plan {
 public:
  explicit GatherPlan(const NodeView& node)
      : indexer_(node, node.output(), node.input(0)),
        copy_(run_copier(node.output().dtype)),
        size_(element_size(node.output().dtype)) {}

  void run(const Operands& operands, Team& team) const override {
    const auto copy = [&](int64_t target, int64_t target_step, int64_t source, int64_t source_step,
                          int64_t length) {
      copy_(operands.output() + target * size_, target_step, operands.input(0) + source * size_,
            source_step, length);
    };
    indexer_.check(operands.input(1));
    team.for_ranges(indexer_.count(), 2 * size_, [&](int64_t first, int64_t last) {
      indexer_.for_each_run(operands.input(1), first, last, copy);
    });
  }

 private:
  SliceIndexer indexer_;
  RunCopier copy_;
  int64_t size_;
};

class ScatterPlan final : public Plan {
 public:
  explicit ScatterPlan(const NodeView& node)
      : indexer_(node, node.input(2), node.output()),
        copy_(run_copier(node.output().dtype)),
        size_(element_size(node.output().dtype)) {}

  // On one thread, since the last of repeated indices must win.
  void run(const Operands& operands, Team& /*team*/) const override {
    const auto copy = [&](int64_t source, int64_t source_step, int64_t target, int64_t target_step,
                          int64_t length) {
      copy_(operands.output() + target * size_, target_step, operands.input(2) + source * size_,
            source_step, length);
    };
    indexer_.check(operands.input(1));
    indexer_.for_each_run(operands.input(1), 0, indexer_.count(), copy);
  }

 private:
  SliceIndexer indexer_;
  RunCopier copy_;
  int64_t size_;
};

PlanPointer plan_gather(const NodeView& node, const Kernels& /*kernels*/) {
  return std::make_unique<GatherPlan>(node);
}

PlanPointer plan_scatter(const NodeView& node, const Kernels& /*kernels*/) {
  if (node.text("reduction") != "replace") {
    driver::unsupported("the tuned kernel only replaces");
  }
  return std::make_unique<ScatterPlan>(node);
}

}  // namespace

std::span<const Operator> movement_operators() {
  static constexpr auto operators = std::to_array<Operator>({
      {{"copy", "", 1, 1}, plan_copy},
      {{"gather", "axis negative_indices", 1, 2}, plan_gather},
      {{"scatter", "axis negative_indices reduction", 1, 3}, plan_scatter},
  });
  return operators;
}

}  // namespace tenon::cpu
