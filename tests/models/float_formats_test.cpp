#include "bindings/models/float_formats.h"

#include <doctest/doctest.h>

#include <cmath>
#include <initializer_list>

namespace tenon::models {
namespace {

// Counts the finite values that do not come back, and the midpoints that do not round to even.
int count_misroundings(float (*widen)(uint16_t), uint16_t (*narrow)(float), uint16_t largest) {
  int wrong = 0;
  for (uint16_t bits = 0; bits < largest; ++bits) {
    const float low = widen(bits);
    const float high = widen(bits + 1);
    const float middle = low + ((high - low) / 2);
    const bool right = narrow(low) == bits && narrow(-low) == (bits | 0x8000) &&
                       narrow(std::nextafter(middle, low)) == bits &&
                       narrow(middle) == bits + (bits % 2) &&
                       narrow(std::nextafter(middle, high)) == bits + 1;
    wrong += right ? 0 : 1;
  }
  return wrong;
}

TEST_CASE("f16 and bf16 round every value to the nearest, and ties to even") {
  CHECK(count_misroundings(from_f16, to_f16, 0x7BFF) == 0);
  CHECK(count_misroundings(from_bf16, to_bf16, 0x7F7F) == 0);
}

TEST_CASE("f16 and bf16 have their known values") {
  CHECK(from_f16(0x0001) == 0x1p-24F);
  CHECK(from_f16(0x0400) == 0x1p-14F);
  CHECK(from_f16(0xC100) == -2.5F);
  CHECK(from_f16(0x7BFF) == 65504);
  CHECK(from_f16(to_f16(65519)) == 65504);
  CHECK(from_f16(to_f16(65520)) == INFINITY);
  CHECK(from_f16(to_f16(-1e30F)) == -INFINITY);
  CHECK(from_bf16(0xC020) == -2.5F);
}

TEST_CASE("NaN stays NaN, whatever its payload") {
  for (const uint32_t bits : {0x7F800001U, 0x7FFFFFFFU, 0xFFC00000U}) {
    CHECK(std::isnan(from_f16(to_f16(std::bit_cast<float>(bits)))));
    CHECK(std::isnan(from_bf16(to_bf16(std::bit_cast<float>(bits)))));
  }
}

}  // namespace
}  // namespace tenon::models
