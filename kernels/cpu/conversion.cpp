// Changes of format and of order: casts, packing and transposition.
#include "kernels/cpu/formats.h"
#include "kernels/cpu/kernels.h"

namespace tenon::cpu::TENON_ISA {
namespace {

template <typename From, typename To>
void convert_row(const void* x, void* result, int64_t length) {
  const auto* source = static_cast<const typename From::Element*>(x);
  auto* target = static_cast<typename To::Element*>(result);
  for_each_vector(length, [&](int64_t first, int64_t count) {
    To::store(target + first, From::load(source + first, count), count);
  });
}

void i64_to_f32(const void* x, void* result, int64_t length) {
  const auto* source = static_cast<const int64_t*>(x);
  auto* target = static_cast<float*>(result);
  for (int64_t index = 0; index < length; ++index) {
    target[index] = static_cast<float>(source[index]);
  }
}

template <typename From, typename To>
class BlockCopier {
 public:
  static void copy(const BlockCopy& block) {
    const BlockCopier copier(block);
    if (block.source_column_stride == 1) {
      copier.copy_rows();
    } else if (block.source_row_stride == 1) {
      copier.copy_transposed();
    } else {
      copier.gather(0, block.rows, 0);
    }
  }

 private:
  explicit BlockCopier(const BlockCopy& block) : block_(block) {}

  const typename From::Element* source(int64_t row, int64_t column) const {
    return static_cast<const typename From::Element*>(block_.source) +
           row * block_.source_row_stride + column * block_.source_column_stride;
  }

  typename To::Element* target(int64_t row, int64_t column) const {
    return static_cast<typename To::Element*>(block_.target) + row * block_.target_row_stride +
           column;
  }

  void copy_rows() const {
    for (int64_t row = 0; row < block_.rows; ++row) {
      const auto* from = source(row, 0);
      auto* to = target(row, 0);
      for_each_vector(block_.columns, [&](int64_t first, int64_t count) {
        __builtin_prefetch(source(row + streamed_rows, first));
        To::store(to + first, From::load(from + first, count), count);
      });
    }
  }

  void copy_transposed() const {
    const int64_t whole_rows = block_.rows / lanes * lanes;
    const int64_t whole_columns = block_.columns / lanes * lanes;
    for (int64_t column = 0; column < whole_columns; column += lanes) {
      for (int64_t row = 0; row < whole_rows; row += lanes) {
        copy_square(row, column);
      }
    }
    gather(0, whole_rows, whole_columns);
    gather(whole_rows, block_.rows, 0);
  }

  void copy_square(int64_t row, int64_t column) const {
    Floats square[lanes];
    TENON_UNROLL
    for (int64_t index = 0; index < lanes; ++index) {
      square[index] = From::load(source(row, column + index));
    }
    transpose(square);
    TENON_UNROLL
    for (int64_t index = 0; index < lanes; ++index) {
      To::store(target(row + index, column), square[index]);
    }
  }

  // Copies some rows from `first_column` on, reading one element at a time.
  void gather(int64_t first_row, int64_t last_row, int64_t first_column) const {
    for (int64_t column = first_column; column < block_.columns; column += lanes) {
      const int64_t count = lesser(lanes, block_.columns - column);
      for (int64_t row = first_row; row < last_row; ++row) {
        typename From::Element elements[lanes] = {};
        for (int64_t lane = 0; lane < count; ++lane) {
          elements[lane] = *source(row, column + lane);
        }
        To::store(target(row, column), From::load(elements), count);
      }
    }
  }

  BlockCopy block_;
};

}  // namespace

extern constexpr ConversionKernels conversion_kernels{
    .block_to_f32 = {BlockCopier<F32, F32>::copy, BlockCopier<F16, F32>::copy,
                     BlockCopier<BF16, F32>::copy},
    .block_of_16_bits = BlockCopier<Raw16, Raw16>::copy,
    .block_of_bools_to_f32 = BlockCopier<Bool, F32>::copy,
    .to_f32 = {convert_row<F32, F32>, convert_row<F16, F32>, convert_row<BF16, F32>},
    .from_f32 = {convert_row<F32, F32>, convert_row<F32, F16>, convert_row<F32, BF16>},
    .i32_to_f32 = convert_row<I32, F32>,
    .i64_to_f32 = i64_to_f32,
};

}  // namespace tenon::cpu::TENON_ISA
