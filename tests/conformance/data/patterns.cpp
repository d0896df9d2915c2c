#include "tests/conformance/data/patterns.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <string>

namespace tenon::conformance {
namespace {

using schemas::Range;

constexpr Range float_domain = {.low = -4, .high = 4};
constexpr Range integer_domain = {.low = -50, .high = 50};
// Its square is far past f32's precision, yet sums of thousands still resolve the spread.
constexpr double large_mean = 1000;
// Takes the default domain to 300, whose square overflows f16 and whose exponential overflows f32.
constexpr double large_factor = 75;
constexpr double peak = 200;

// No subnormal f32 is among these, since devices may flush them.
std::vector<uint64_t> float_edges(tn_dtype dtype) {
  const FloatFormat format = float_format(dtype);
  const double tiny = dtype == TN_F16 ? 0x1p-24 : 4 * format.least_normal();
  const std::vector<double> magnitudes = {
      0, tiny, format.greatest(), infinity,
      // Rounding to integers, and the limits of those.
      0.5, 1, 1.5, 2, 2.5, 3, 0.5 - (format.epsilon() / 4), 128.5, 300, 0x1p23 + 1, 0x1p31, 0x1p63,
      // Where exponentials saturate, and where they cancel.
      20, 88, 100, 1e-6,
      // Ties and near ties of f16 and bf16, and the end of f16.
      1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-8 + 0x1p-40, 1 + 0x1p-11 + 0x1p-40, 2049, 65519, 65520};
  Tensor element(dtype, {});
  std::vector<uint64_t> edges;
  for (const double magnitude : magnitudes) {
    for (const double value : {magnitude, -magnitude}) {
      element.set_real(0, value);
      edges.push_back(element.bits(0));
    }
  }
  // The NaNs that careless rounding turns into infinity and into zero.
  element.set_real(0, infinity);
  edges.push_back(element.bits(0) + 1);
  edges.push_back(~uint64_t{0} >> (65 - TN_DTYPE_BITS(dtype)));
  return edges;
}

std::vector<uint64_t> integer_edges(tn_dtype dtype) {
  const uint64_t width = TN_DTYPE_BITS(dtype);
  const uint64_t top = uint64_t{1} << (width - 1);
  const std::vector<uint64_t> magnitudes = {
      0, 1, 2, 3, 7, width - 1, width, top - 1, top, 2049, 65520,
      // Lost on the way through f32, i32 and f64.
      0x1000001, 0x100000001, 0x20000000000001,
      // Rounded wrongly by two steps: to bf16 through f32, and to f32 through f64.
      0x40400001, 0x1000001000000001};
  std::vector<uint64_t> edges;
  for (const uint64_t magnitude : magnitudes) {
    edges.push_back(magnitude);
    edges.push_back(0 - magnitude);
  }
  return edges;
}

std::vector<uint64_t> edges_of(tn_dtype dtype) {
  if (dtype == TN_BOOL) {
    return {0, 1};
  }
  return is_float(dtype) ? float_edges(dtype) : integer_edges(dtype);
}

// One tensor being filled. Each public function is a pattern.
class Filler {
 public:
  Filler(Tensor& tensor, std::optional<Range> domain, Random& random)
      : tensor_(tensor),
        count_(tensor.count()),
        row_(tensor.shape().empty() ? 1 : static_cast<size_t>(tensor.shape().back())),
        floats_(is_float(tensor.dtype())),
        domain_(domain.value_or(floats_ ? float_domain : integer_domain)),
        random_(random) {}

  void ordinary() { draw(domain_); }
  void negative() { draw({.low = domain_.low - 1, .high = -1}); }
  void shifted() { draw({.low = domain_.low + large_mean, .high = domain_.high + large_mean}); }
  void large() { draw({.low = domain_.low * large_factor, .high = domain_.high * large_factor}); }

  void ties() {
    for (size_t index = 0; index < count_; ++index) {
      set(index, static_cast<double>(random_.integer(-1, 1)));
    }
  }

  // Every magnitude that the dtype holds, and often those near 1.
  void wide() {
    if (!floats_) {
      wide_integers();
      return;
    }
    const int reach = float_format(tensor_.dtype()).max_exponent - 2;
    for (size_t index = 0; index < count_; ++index) {
      const int limit = random_.one_in(2) ? reach : 7;
      const auto exponent = static_cast<int>(random_.integer(-limit, limit));
      const double magnitude = std::ldexp(random_.real(1, 2), exponent);
      set(index, random_.one_in(2) ? magnitude : -magnitude);
    }
  }

  void extremes() {
    const std::vector<uint64_t> edges = edges_of(tensor_.dtype());
    for (size_t index = 0; index < count_; ++index) {
      tensor_.set_bits(index, edges[random_.bits() % edges.size()]);
    }
  }

  void nan() { sprinkle(std::numeric_limits<double>::quiet_NaN()); }
  void infinite() { sprinkle(infinity); }

  // Row r has one dominant element, at place r.
  void peaks() {
    ordinary();
    for (size_t start = 0; start < count_; start += row_) {
      set(start + ((start / row_) % row_), peak);
    }
  }

  // Rows hide everything, all but the last, all but the first, a leading part, and nothing.
  void hidden() {
    ordinary();
    for (size_t start = 0; start < count_; start += row_) {
      const size_t part = random_.bits() % row_;
      const std::vector<std::pair<size_t, size_t>> spans = {
          {0, row_}, {0, row_ - 1}, {1, row_}, {0, part}, {0, 0}};
      const auto [begin, end] = spans[(start / row_) % spans.size()];
      for (size_t place = begin; place < end; ++place) {
        set(start + place, floats_ ? -infinity : 0);
      }
    }
  }

 private:
  void set(size_t index, double value) {
    if (floats_) {
      tensor_.set_real(index, value);
    } else {
      const auto integer = static_cast<int64_t>(value);
      tensor_.set_integer(index, tensor_.dtype() == TN_BOOL ? integer & 1 : integer);
    }
  }

  void draw(Range range) {
    const auto low = static_cast<int64_t>(std::ceil(range.low));
    const auto high = static_cast<int64_t>(std::floor(range.high));
    for (size_t index = 0; index < count_; ++index) {
      if (floats_) {
        set(index, random_.real(range.low, range.high));
      } else if (low < high || range.low == range.high) {
        set(index, static_cast<double>(random_.integer(low, high)));
      } else {
        // A domain this narrow keeps products from vanishing. Odd integers do the same.
        set(index, static_cast<double>((2 * random_.integer(-4, 4)) + 1));
      }
    }
  }

  void wide_integers() {
    const int64_t width = tensor_.dtype() == TN_BOOL ? 1 : TN_DTYPE_BITS(tensor_.dtype());
    for (size_t index = 0; index < count_; ++index) {
      const int64_t kept = random_.one_in(2) ? width : random_.integer(1, width);
      const uint64_t bits = random_.bits() >> (64 - kept);
      tensor_.set_bits(index, width > 1 && random_.one_in(2) ? ~bits : bits);
    }
  }

  // Few enough that most results stay ordinary, and always at both ends.
  void sprinkle(double value) {
    ordinary();
    if (count_ == 0) {
      return;
    }
    set(0, value);
    set(count_ - 1, -value);
    for (int more = 0; more < 3; ++more) {
      set(random_.bits() % count_, more == 0 ? -value : value);
    }
  }

  Tensor& tensor_;
  size_t count_;
  size_t row_;
  bool floats_;
  Range domain_;
  Random& random_;
};

}  // namespace

void fill(Tensor& tensor, std::string_view pattern, std::optional<Range> domain, Random& random) {
  static const std::map<std::string_view, void (Filler::*)()> patterns = {
      {"", &Filler::ordinary},         {"ordinary", &Filler::ordinary},
      {"negative", &Filler::negative}, {"large_mean", &Filler::shifted},
      {"large", &Filler::large},       {"ties", &Filler::ties},
      {"wide", &Filler::wide},         {"extremes", &Filler::extremes},
      {"nan", &Filler::nan},           {"infinity", &Filler::infinite},
      {"peaks", &Filler::peaks},       {"hidden", &Filler::hidden},
  };
  const auto found = patterns.find(pattern);
  if (found == patterns.end()) {
    throw Error(TN_ERROR_INVALID_DATA, "there is no pattern '" + std::string(pattern) + "'");
  }
  Filler filler(tensor, domain, random);
  (filler.*found->second)();
}

size_t edge_count(tn_dtype dtype) {
  return edges_of(dtype).size();
}

void fill_with_edges(Tensor& tensor, size_t period) {
  const std::vector<uint64_t> edges = edges_of(tensor.dtype());
  const size_t count = tensor.count();
  for (size_t index = 0; index < count; ++index) {
    tensor.set_bits(index, edges[(index / period) % edges.size()]);
  }
}

}  // namespace tenon::conformance
