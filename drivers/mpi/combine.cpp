#include "drivers/mpi/combine.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "drivers/common/dtypes.h"
#include "drivers/common/errors.h"
#include "kernels/primitives/targets/host_language.h"

// For its conversions of 16-bit floats.
#define TN_NUMBER_F32
#include "kernels/primitives/numbers.h"

namespace tenon::mpi {
namespace {

// The running results of this many elements stay in the first-level cache.
constexpr size_t block_length = 512;

// A format is how an element is stored, and the wider type in which elements are combined.
template <typename StoredType, typename WideType>
struct Plain {
  using Stored = StoredType;
  using Wide = WideType;
  static Wide widen(Stored value) { return value; }
  static Stored narrow(Wide value) { return static_cast<Stored>(value); }
};

template <float (*to_float)(tn_u32), tn_u32 (*from_float)(float)>
struct Half {
  using Stored = uint16_t;
  using Wide = float;
  static Wide widen(Stored value) { return to_float(value); }
  static Stored narrow(Wide value) { return static_cast<Stored>(from_float(value)); }
};

// Signed integers wrap by way of unsigned ones.
template <typename Wide>
using Wrapping = std::conditional_t<std::is_integral_v<Wide>, uint64_t, Wide>;

template <typename Wide>
bool is_nan(Wide value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

struct Operands {
  std::span<const std::byte* const> inputs;
  size_t count;
  std::byte* result;
};

// There are at least two inputs. Two take one pass over memory, and more go through `totals`.
template <typename Format, typename Join, typename Finish>
void fold(const Operands& operands, Join join, Finish finish) {
  using Stored = Format::Stored;
  const size_t last = operands.inputs.size() - 1;
  std::array<typename Format::Wide, block_length> totals;
  for (size_t start = 0; start < operands.count; start += block_length) {
    const size_t length = std::min(block_length, operands.count - start);
    const auto block_of = [&](size_t input) {
      return reinterpret_cast<const Stored*>(operands.inputs[input]) + start;
    };
    const auto join_last = [&](auto total_at) {
      const Stored* elements = block_of(last);
      Stored* results = reinterpret_cast<Stored*>(operands.result) + start;
#pragma omp simd
      for (size_t index = 0; index < length; ++index) {
        results[index] =
            Format::narrow(finish(join(total_at(index), Format::widen(elements[index]))));
      }
    };
    const Stored* first = block_of(0);
    if (last == 1) {
      join_last([&](size_t index) { return Format::widen(first[index]); });
      continue;
    }
    std::transform(first, first + length, totals.begin(), Format::widen);
    for (size_t input = 1; input < last; ++input) {
      const Stored* elements = block_of(input);
      for (size_t index = 0; index < length; ++index) {
        totals[index] = join(totals[index], Format::widen(elements[index]));
      }
    }
    join_last([&](size_t index) { return totals[index]; });
  }
}

template <typename Format>
void combine_as(uint32_t reduction, const Operands& operands) {
  using Wide = Format::Wide;
  const auto add = [](Wide left, Wide right) {
    return static_cast<Wide>(static_cast<Wrapping<Wide>>(left) + right);
  };
  const auto multiply = [](Wide left, Wide right) {
    return static_cast<Wide>(static_cast<Wrapping<Wide>>(left) * right);
  };
  const auto least = [](Wide left, Wide right) {
    return left < right || is_nan(left) ? left : right;
  };
  const auto greatest = [](Wide left, Wide right) {
    return left > right || is_nan(left) ? left : right;
  };
  const auto keep = [](Wide total) { return total; };
  const auto divide = [ranks = static_cast<Wide>(operands.inputs.size())](Wide total) {
    return total / ranks;
  };
  switch (reduction) {
    case TN_REDUCE_SUM:
      return fold<Format>(operands, add, keep);
    case TN_REDUCE_MEAN:
      return fold<Format>(operands, add, divide);
    case TN_REDUCE_PRODUCT:
      return fold<Format>(operands, multiply, keep);
    case TN_REDUCE_MINIMUM:
      return fold<Format>(operands, least, keep);
    case TN_REDUCE_MAXIMUM:
      return fold<Format>(operands, greatest, keep);
    default:
      driver::unsupported("the reduction {} is unknown", reduction);
  }
}

}  // namespace

void combine(uint32_t reduction, tn_dtype dtype, std::span<const std::byte* const> inputs,
             size_t count, std::byte* result) {
  if (inputs.size() == 1) {
    std::memmove(result, inputs.front(), count * driver::element_size(dtype));
    return;
  }
  static constexpr std::pair<tn_dtype, void (*)(uint32_t, const Operands&)> formats[] = {
      {TN_F32, combine_as<Plain<float, float>>},
      {TN_F64, combine_as<Plain<double, double>>},
      {TN_F16, combine_as<Half<tn_f16_to_f32, tn_f32_to_f16>>},
      {TN_BF16, combine_as<Half<tn_bf16_to_f32, tn_f32_to_bf16>>},
      {TN_I8, combine_as<Plain<int8_t, int64_t>>},
      {TN_I16, combine_as<Plain<int16_t, int64_t>>},
      {TN_I32, combine_as<Plain<int32_t, int64_t>>},
      {TN_I64, combine_as<Plain<int64_t, int64_t>>},
      {TN_U8, combine_as<Plain<uint8_t, uint64_t>>},
      {TN_U16, combine_as<Plain<uint16_t, uint64_t>>},
      {TN_U32, combine_as<Plain<uint32_t, uint64_t>>},
      {TN_U64, combine_as<Plain<uint64_t, uint64_t>>},
      {TN_BOOL, combine_as<Plain<uint8_t, uint64_t>>},
  };
  for (const auto& [known, run] : formats) {
    if (known == dtype) {
      run(reduction, {inputs, count, result});
      return;
    }
  }
  driver::unsupported("the dtype {:#x} cannot be reduced", dtype);
}

}  // namespace tenon::mpi
