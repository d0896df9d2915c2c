// The conformance kit checks the quantised products, but only in the order of reads that this
// processor prefers.
#include <cstring>

#include "kernels/cpu/quantized.h"
#include "tests/unit/cpu/fenced.h"

namespace tenon::cpu::testing {
namespace {

void check_orders_agree(const Kernels& kernels, int64_t bits, int64_t columns) {
  CAPTURE(bits);
  CAPTURE(columns);
  constexpr int64_t groups = 3;
  constexpr int64_t depth = groups * quantized_group;
  const QuantizedFormat& format =
      bits == 4 ? kernels.quantized.four_bits : kernels.quantized.eight_bits;
  const int64_t width = kernels.matrix.panel_width;
  const int64_t padded_columns = (columns + width - 1) / width * width;

  const Fenced<uint8_t> x(groups * format.group_size, 0);
  format.round(seeded(depth, 1).data(), depth, x.data());
  const int64_t words = padded_columns * depth * bits / 32;
  const Fenced<uint32_t> weights(words, 0);
  std::memcpy(weights.data(), seeded(words, 2).data(), words * sizeof(uint32_t));
  const int64_t scale_count = padded_columns * groups;
  const Fenced<uint16_t> scales(scale_count, 0);
  kernels.conversion.from_f32.f16(seeded(scale_count, 3).data(), scales.data(), scale_count);
  const Fenced<float> bias(seeded(columns, 4));

  const auto multiply = [&](bool spreads_reads) {
    const Fenced<float> c(columns, not_a_number);
    format.multiply({.rows = 1,
                     .columns = columns,
                     .groups = groups,
                     .x = x.data(),
                     .weights = weights.data(),
                     .scales = scales.data(),
                     .bias = bias.data(),
                     .c = c.data(),
                     .c_stride = columns,
                     .spreads_reads = spreads_reads});
    return std::vector<float>(c.data(), c.data() + columns);
  };
  CHECK((multiply(true) == multiply(false)));
}

TEST_CASE("a quantised row is the same whether or not its reads are spread") {
  for_each_isa([](const Kernels& kernels) {
    const int64_t width = kernels.matrix.panel_width;
    for (int64_t panels = 1; panels <= 11; ++panels) {
      for (const int64_t bits : {4, 8}) {
        check_orders_agree(kernels, bits, panels * width);
        check_orders_agree(kernels, bits, panels * width - 3);
      }
    }
  });
}

}  // namespace
}  // namespace tenon::cpu::testing
