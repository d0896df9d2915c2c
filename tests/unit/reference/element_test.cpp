#include "drivers/reference/element.h"

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <initializer_list>
#include <limits>

namespace tenon::reference {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr uint16_t sign_bit = 0x8000;

double decode(tn_dtype dtype, uint16_t bits) {
  return load_real(dtype, reinterpret_cast<const std::byte*>(&bits));
}

template <typename Stored, typename Number>
Stored stored(tn_dtype dtype, Number value) {
  Stored bits{};
  store_element(dtype, reinterpret_cast<std::byte*>(&bits), value);
  return bits;
}

bool same(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
}

TEST_CASE("every 16-bit float has the value that the compiler gives it") {
  int wrong = 0;
  for (uint32_t pattern = 0; pattern <= UINT16_MAX; ++pattern) {
    const auto bits = static_cast<uint16_t>(pattern);
    wrong += !same(decode(TN_F16, bits), static_cast<double>(std::bit_cast<_Float16>(bits)));
    wrong += !same(decode(TN_BF16, bits), std::bit_cast<float>(pattern << 16));
  }
  CHECK(wrong == 0);
}

TEST_CASE("a double rounds once to the nearest 16-bit float, and ties to even") {
  for (const tn_dtype dtype : {TN_F16, TN_BF16}) {
    int wrong = 0;
    const auto expect = [&](double value, int bits) {
      wrong += stored<uint16_t>(dtype, value) != bits;
      wrong += stored<uint16_t>(dtype, -value) != (bits | sign_bit);
    };
    uint16_t bits = 0;
    for (; std::isfinite(decode(dtype, bits)); ++bits) {
      const double value = decode(dtype, bits);
      const double next = decode(dtype, bits + 1);
      // Overflow is decided as if the last step were followed by another like it.
      const double step = std::isinf(next) ? value - decode(dtype, bits - 1) : next - value;
      const double tie = value + step / 2;
      expect(value, bits);
      expect(std::nextafter(tie, 0.0), bits);
      expect(tie, bits + bits % 2);
      expect(std::nextafter(tie, infinity), bits + 1);
    }
    expect(std::numeric_limits<double>::denorm_min(), 0);
    expect(std::numeric_limits<double>::max(), bits);
    expect(infinity, bits);
    CHECK(wrong == 0);
    CHECK(std::isnan(decode(dtype, stored<uint16_t>(dtype, std::nan("")))));
  }
}

TEST_CASE("an integer too long for a double still rounds once") {
  constexpr int64_t base = int64_t{1} << 62;
  CHECK(stored<float>(TN_F32, base + (base >> 24)) == 0x1p62F);
  CHECK(stored<float>(TN_F32, base + (base >> 24) + 1) == 0x1.000002p62F);
  CHECK(stored<float>(TN_F32, -base - (base >> 24) - 1) == -0x1.000002p62F);
  CHECK(decode(TN_BF16, stored<uint16_t>(TN_BF16, base + (base >> 8) + 1)) == 0x1.02p62);
  CHECK(stored<double>(TN_F64, base + 1) == 0x1p62);
  CHECK(stored<float>(TN_F32, INT64_MIN) == -0x1p63F);
  CHECK(stored<float>(TN_F32, UINT64_MAX) == 0x1p64F);
}

TEST_CASE("a float becomes an integer by truncating and saturating") {
  CHECK(stored<int8_t>(TN_I8, -1.9) == -1);
  CHECK(stored<int8_t>(TN_I8, 127.9) == 127);
  CHECK(stored<int8_t>(TN_I8, 128.0) == 127);
  CHECK(stored<int8_t>(TN_I8, -129.0) == -128);
  CHECK(stored<uint8_t>(TN_U8, -1.0) == 0);
  CHECK(stored<int32_t>(TN_I32, std::nan("")) == 0);
  CHECK(stored<int64_t>(TN_I64, 0x1p63) == INT64_MAX);
  CHECK(stored<int64_t>(TN_I64, -infinity) == INT64_MIN);
  CHECK(stored<uint64_t>(TN_U64, 0x1p63) == uint64_t{1} << 63);
  CHECK(stored<uint64_t>(TN_U64, 0x1p64) == UINT64_MAX);
}

TEST_CASE("anything but zero is true") {
  CHECK(stored<uint8_t>(TN_BOOL, 0.25) == 1);
  CHECK(stored<uint8_t>(TN_BOOL, std::nan("")) == 1);
  CHECK(stored<uint8_t>(TN_BOOL, int64_t{256}) == 1);
  CHECK(stored<uint8_t>(TN_BOOL, -0.0) == 0);
}

}  // namespace
}  // namespace tenon::reference
