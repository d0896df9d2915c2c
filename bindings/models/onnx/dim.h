// The size of a dimension, or any other integer that is known before a part of the model launches.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tenon::models::onnx {

class Sizes;

// A number, or a formula of the sizes that a run gives. A model is imported with one run's sizes as
// a guide, so every question about a Dim has an answer. Asking records a guard, and the compiled
// graph serves only the runs that would answer the same. Ask no more than the meaning needs.
//
// fixed(), == and equate() may start the import again, by an exception that is no std::exception.
// A lowering must let it pass, and must do the same thing each time that it gets the same answers.
class Dim {
 public:
  Dim(int64_t number = 0) : value_(number) {}  // NOLINT(google-explicit-constructor)

  // These record nothing: whether it is the same, or equals `other`, in every run.
  [[nodiscard]] bool is_static() const;
  [[nodiscard]] bool is(const Dim& other) const;

  // Whether it is no product or quotient of sizes.
  [[nodiscard]] bool is_linear() const;

  // The number. The sizes that it depends on stop being symbols, so each value compiles anew.
  [[nodiscard]] int64_t fixed() const;

  // Its value in the guiding run, for messages.
  [[nodiscard]] std::string text() const { return std::to_string(value_); }

 private:
  friend Sizes;

  int64_t value_;
  Sizes* sizes_ = nullptr;  // null for a number
  uint32_t part_ = 0;
  uint32_t term_ = 0;
};

// Overflow throws.
Dim operator+(const Dim& left, const Dim& right);
Dim operator-(const Dim& left, const Dim& right);
Dim operator*(const Dim& left, const Dim& right);
// These round down, and the divisor must be positive.
Dim operator/(const Dim& left, const Dim& right);
Dim operator%(const Dim& left, const Dim& right);

// Each records a guard. Two that are found equal become one formula, so Tenon sees that too.
bool operator==(const Dim& left, const Dim& right);
bool operator<=(const Dim& left, const Dim& right);
bool operator<(const Dim& left, const Dim& right);
bool operator>=(const Dim& left, const Dim& right);
bool operator>(const Dim& left, const Dim& right);
Dim minimum(const Dim& left, const Dim& right);
Dim maximum(const Dim& left, const Dim& right);

// As ==, for two that any valid run makes equal. It also works while the guide is only a guess.
[[nodiscard]] bool equate(const Dim& left, const Dim& right);

using Shape = std::vector<Dim>;

Dim product(std::span<const Dim> dims);
Shape to_shape(std::span<const int64_t> numbers);
std::vector<int64_t> fixed(std::span<const Dim> dims);
std::string to_text(std::span<const Dim> dims);

// As NumPy broadcasts. Throws if they do not.
Shape broadcast_shapes(const Shape& left, const Shape& right);

}  // namespace tenon::models::onnx
