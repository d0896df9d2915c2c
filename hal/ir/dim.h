// A dimension, stride or offset: a number, or a polynomial over symbols that a launch gives.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tenon::hal {

struct Symbol {
  size_t index;      // among its graph's symbols
  std::string name;  // an identifier, unique in its graph
  int64_t minimum;
  int64_t maximum;
};

// Polynomials are kept in one canonical form, so == proves two dimensions equal for every launch.
// Quotients, minima and maxima that do not simplify become opaque factors. Overflow throws.
class Dim {
 public:
  Dim(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor)
  explicit Dim(const Symbol& symbol);

  bool is_static() const { return terms_ == nullptr; }
  // Throws if it is symbolic.
  int64_t value() const;

  // No launch gives a value outside these.
  int64_t lower_bound() const;
  int64_t upper_bound() const;

  int64_t evaluate(std::span<const int64_t> symbols) const;
  // Whether every launch gives a multiple of the positive `factor`.
  bool is_multiple_of(int64_t factor) const;
  // Whether it can be proved no greater than `other` in every launch.
  bool never_exceeds(const Dim& other) const;
  // The quotient, if the division can be proved to leave nothing.
  std::optional<Dim> divide_exactly(const Dim& divisor) const;
  std::string text() const;

  friend bool operator==(const Dim& left, const Dim& right);
  friend Dim operator+(const Dim& left, const Dim& right);
  friend Dim operator*(const Dim& left, const Dim& right);
  friend Dim operator-(const Dim& left, const Dim& right) { return left + right * Dim(-1); }
  // Rounds down. The divisor must always be positive.
  friend Dim operator/(const Dim& left, const Dim& right);
  friend Dim minimum(const Dim& left, const Dim& right);
  friend Dim maximum(const Dim& left, const Dim& right);

 private:
  struct Factor;
  struct Term;
  struct Interval;

  explicit Dim(std::vector<Term> terms);
  static Dim opaque(char operation, const Dim& left, const Dim& right, Interval bounds);
  std::vector<Term> all_terms() const;
  Interval bounds() const;

  int64_t constant_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;  // sorted; none is constant or zero
};

using Shape = std::vector<Dim>;

Dim element_count(std::span<const Dim> shape);
// Whether it has no elements in any launch.
bool is_empty(const Shape& shape);
bool is_static(const Shape& shape);
Shape evaluate(const Shape& shape, std::span<const int64_t> symbols);
Shape dense_strides(const Shape& shape);
std::string to_text(const Shape& shape);

inline Shape to_shape(std::span<const int64_t> numbers) {
  return {numbers.begin(), numbers.end()};
}

}  // namespace tenon::hal

template <>
struct fmt::formatter<tenon::hal::Dim> : fmt::formatter<fmt::string_view> {
  auto format(const tenon::hal::Dim& dim, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(dim.text(), context);
  }
};
