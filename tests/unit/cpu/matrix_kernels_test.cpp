// The conversion and matrix kernels of every build. The data make every sum exact.
#include <cstring>
#include <numeric>
#include <tuple>

#include "tests/unit/cpu/fenced.h"

namespace tenon::cpu::testing {
namespace {

struct Format {
  int mantissa_bits;
  int exponent_bias;

  uint16_t infinity_bits() const { return (2 * exponent_bias + 1) << mantissa_bits; }

  // Of positive bits. Those of infinity give the power of two after the greatest finite value.
  double value(uint16_t bits) const {
    const int exponent = bits >> mantissa_bits;
    const int fraction = bits & ((1 << mantissa_bits) - 1);
    return std::ldexp(exponent == 0 ? 2 * fraction : fraction + (1 << mantissa_bits),
                      exponent - exponent_bias - mantissa_bits);
  }
};

constexpr uint16_t sign = 0x8000;

void check_widening(MapKernel widen, const Format& format) {
  std::vector<uint16_t> every(1 << 16);
  std::iota(every.begin(), every.end(), 0);
  std::vector<float> wide(every.size());
  widen(every.data(), wide.data(), static_cast<int64_t>(every.size()));
  const auto is_wrong = [&](uint16_t bits) {
    const uint16_t size = bits & ~sign;
    if (size > format.infinity_bits()) {
      return !std::isnan(wide[bits]);
    }
    const double exact = size == format.infinity_bits() ? infinity : format.value(size);
    return wide[bits] != ((bits & sign) != 0 ? -exact : exact);
  };
  CHECK(std::ranges::count_if(every, is_wrong) == 0);
}

// Tries each value, and the floats at and around the midpoint to the next.
void check_narrowing(MapKernel narrow, const Format& format) {
  std::vector<float> wide = {infinity, -std::numeric_limits<float>::max()};
  std::vector<uint16_t> expected = {format.infinity_bits(),
                                    static_cast<uint16_t>(sign | format.infinity_bits())};
  for (uint16_t bits = 0; bits < format.infinity_bits(); ++bits) {
    const auto next = static_cast<uint16_t>(bits + 1);
    const auto middle = static_cast<float>((format.value(bits) + format.value(next)) / 2);
    wide.insert(wide.end(), {static_cast<float>(-format.value(bits)), std::nextafter(middle, 0.0F),
                             middle, std::nextafter(middle, infinity)});
    expected.insert(expected.end(),
                    {static_cast<uint16_t>(sign | bits), bits, bits % 2 == 0 ? bits : next, next});
  }
  std::vector<uint16_t> actual(wide.size());
  narrow(wide.data(), actual.data(), static_cast<int64_t>(wide.size()));
  CHECK((actual == expected));

  for (const uint32_t nan_bits : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
    const Fenced<float> nan(1, std::bit_cast<float>(nan_bits));
    const Fenced<uint16_t> result(1, 0);
    narrow(nan.data(), result.data(), 1);
    CHECK((result[0] & ~sign) > format.infinity_bits());
  }
}

TEST_CASE("every 16-bit float widens exactly, and narrowing rounds to nearest even") {
  constexpr Format f16{10, 15};
  constexpr Format bf16{7, 127};
  for_each_isa([&](const Kernels& kernels) {
    check_widening(kernels.conversion.to_f32.f16, f16);
    check_widening(kernels.conversion.to_f32.bf16, bf16);
    check_narrowing(kernels.conversion.from_f32.f16, f16);
    check_narrowing(kernels.conversion.from_f32.bf16, bf16);
  });
}

TEST_CASE("integers round once on the way to f32") {
  for_each_isa([](const Kernels& kernels) {
    const Fenced<int32_t> narrow({-7, (1 << 24) + 1, INT32_MAX});
    const Fenced<int64_t> wide({(int64_t{1} << 60) + (int64_t{1} << 36) + 1});
    const Fenced<float> result(3, not_a_number);
    kernels.conversion.i32_to_f32(narrow.data(), result.data(), 3);
    CHECK(result[0] == -7);
    CHECK(result[1] == 0x1p24F);
    CHECK(result[2] == 0x1p31F);
    kernels.conversion.i64_to_f32(wide.data(), result.data(), 1);
    CHECK(result[0] == 0x1p60F + 0x1p37F);
  });
}

template <typename From, typename To>
void check_block_copy(BlockKernel copy) {
  constexpr To untouched = 251;
  for (const auto& [rows, columns] : {std::pair{1, 1}, {5, 3}, {16, 32}, {35, 49}}) {
    for (const auto& [row_stride, column_stride] :
         {std::pair{columns + 1, 1}, {1, rows + 2}, {3, 3 * rows}, {0, 1}, {1, 0}}) {
      std::vector<From> values((rows - 1) * row_stride + (columns - 1) * column_stride + 1);
      std::generate(values.begin(), values.end(), [next = 0]() mutable { return next++ % 241; });
      const Fenced<From> source(values);
      const int64_t target_stride = columns + 1;
      const Fenced<To> target(rows * target_stride - 1, untouched);
      copy({rows, columns, source.data(), row_stride, column_stride, target.data(), target_stride});
      for (int64_t index = 0; index < rows * target_stride - 1; ++index) {
        const int64_t row = index / target_stride;
        const int64_t column = index % target_stride;
        REQUIRE(target[index] ==
                (column < columns ? source[row * row_stride + column * column_stride] : untouched));
      }
    }
  }
}

TEST_CASE("a block is copied from any strides") {
  for_each_isa([](const Kernels& kernels) {
    check_block_copy<float, float>(kernels.conversion.block_to_f32.f32);
    check_block_copy<uint16_t, uint16_t>(kernels.conversion.block_of_16_bits);
    check_block_copy<uint8_t, float>(kernels.conversion.block_of_bools_to_f32);
  });
}

enum class Order : uint8_t { panels, columns, rows };

struct ProductCase {
  ProductKernel kernel;
  MapKernel narrow;
  int64_t element_size;
  Order order;
  int64_t panel_width;
  bool spreads_reads = false;
};

void check_product(const ProductCase& test, int64_t rows, int64_t columns, int64_t depth) {
  CAPTURE(rows);
  CAPTURE(columns);
  CAPTURE(depth);
  const int64_t width = test.panel_width;
  const int64_t b_stride = (test.order == Order::columns ? depth : columns) + 1;
  const auto b_index = [&](int64_t k, int64_t column) {
    if (test.order == Order::panels) {
      return (column / width * depth + k) * width + column % width;
    }
    return test.order == Order::columns ? column * b_stride + k : k * b_stride + column;
  };
  const int64_t stored_columns =
      test.order == Order::panels ? (columns + width - 1) / width * width : columns;
  const int64_t b_count = b_index(depth - 1, stored_columns - 1) + 1;
  const std::vector<float> b_values = seeded(b_count, 2);
  const Fenced<uint8_t> b(b_count * test.element_size, 0);
  test.narrow(b_values.data(), b.data(), b_count);

  const bool transposes_a = test.order != Order::columns && rows % 2 == 1;
  const Fenced<float> a(seeded(rows * depth, 1));
  const Fenced<float> bias(seeded(columns, 3));
  const int64_t c_stride = columns + 1;
  const Fenced<float> c(rows * c_stride - 1, not_a_number);
  const Product product{.rows = rows,
                        .columns = columns,
                        .depth = depth,
                        .a = a.data(),
                        .a_row_stride = transposes_a ? 1 : depth,
                        .a_depth_stride = transposes_a ? rows : 1,
                        .b = b.data(),
                        .b_stride = b_stride,
                        .c = c.data(),
                        .c_stride = c_stride,
                        .addend = depth % 2 == 1 ? bias.data() : nullptr,
                        .spreads_reads = test.spreads_reads};
  test.kernel(product);

  int64_t wrong = 0;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      double exact = product.addend != nullptr ? bias[column] : 0;
      for (int64_t k = 0; k < depth; ++k) {
        exact += a[row * product.a_row_stride + k * product.a_depth_stride] *
                 b_values[b_index(k, column)];
      }
      wrong += c[row * c_stride + column] != exact;
    }
    wrong += row > 0 && !std::isnan(c[row * c_stride - 1]);
  }
  CHECK(wrong == 0);
}

TEST_CASE("the compute-bound product handles every edge of a tile") {
  for_each_isa([](const Kernels& kernels) {
    const int64_t width = kernels.matrix.panel_width;
    const ProductCase test{kernels.matrix.panel, kernels.conversion.from_f32.f32, 4, Order::panels,
                           width};
    for (int64_t rows = 1; rows <= 2 * kernels.matrix.tile_rows + 1; ++rows) {
      for (const int64_t columns : {int64_t{1}, width / 2, width - 1, width}) {
        for (const int64_t depth : {1, 6, 37}) {
          check_product(test, rows, columns, depth);
        }
      }
    }
  });
}

TEST_CASE("the bandwidth-bound products handle every order, format and tail") {
  for_each_isa([](const Kernels& kernels) {
    const MatrixKernels& matrix = kernels.matrix;
    const PerFormat<MapKernel>& narrow = kernels.conversion.from_f32;
    for (const auto& [order, stream, spreads] :
         {std::tuple{Order::panels, matrix.stream_panels, false},
          {Order::panels, matrix.stream_panels, true},
          {Order::columns, matrix.stream_columns, false},
          {Order::rows, matrix.stream_rows, false}}) {
      for (const ProductCase& test :
           {ProductCase{stream.f32, narrow.f32, 4, order, matrix.panel_width, spreads},
            ProductCase{stream.f16, narrow.f16, 2, order, matrix.panel_width, spreads},
            ProductCase{stream.bf16, narrow.bf16, 2, order, matrix.panel_width, spreads}}) {
        for (int64_t rows = 1; rows <= matrix.tile_rows + 1; ++rows) {
          for (const int64_t columns : {1, 6, 64, 83}) {
            for (const int64_t depth : {1, 16, 39, 70}) {
              check_product(test, rows, columns, depth);
            }
          }
        }
      }
    }
  });
}

}  // namespace
}  // namespace tenon::cpu::testing
