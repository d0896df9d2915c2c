#include "bindings/models/onnx/dim.h"

#include "bindings/models/onnx/sizes.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {

bool Dim::is_static() const {
  return sizes_ == nullptr || Sizes::formula(*this).is_number();
}

bool Dim::is(const Dim& other) const {
  return Sizes::formula(*this) == Sizes::formula(other);
}

bool Dim::is_linear() const {
  return Sizes::is_linear(*this);
}

int64_t Dim::fixed() const {
  Sizes::fix({this, 1});
  return value_;
}

Dim operator+(const Dim& left, const Dim& right) {
  return Sizes::combine(Operation::add, left, right);
}

Dim operator-(const Dim& left, const Dim& right) {
  return Sizes::combine(Operation::subtract, left, right);
}

Dim operator*(const Dim& left, const Dim& right) {
  return Sizes::combine(Operation::multiply, left, right);
}

Dim operator/(const Dim& left, const Dim& right) {
  return Sizes::combine(Operation::divide, left, right);
}

Dim operator%(const Dim& left, const Dim& right) {
  return left - left / right * right;
}

bool operator==(const Dim& left, const Dim& right) {
  return Sizes::equal(left, right, false);
}

bool operator<=(const Dim& left, const Dim& right) {
  return Sizes::less(left, right, true);
}

bool operator<(const Dim& left, const Dim& right) {
  return Sizes::less(left, right, false);
}

bool operator>=(const Dim& left, const Dim& right) {
  return right <= left;
}

bool operator>(const Dim& left, const Dim& right) {
  return right < left;
}

Dim minimum(const Dim& left, const Dim& right) {
  return left <= right ? left : right;
}

Dim maximum(const Dim& left, const Dim& right) {
  return left >= right ? left : right;
}

bool equate(const Dim& left, const Dim& right) {
  return Sizes::equal(left, right, true);
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) {
    result = result * dim;
  }
  return result;
}

Shape to_shape(std::span<const int64_t> numbers) {
  return {numbers.begin(), numbers.end()};
}

std::vector<int64_t> fixed(std::span<const Dim> dims) {
  Sizes::fix(dims);
  std::vector<int64_t> numbers;
  numbers.reserve(dims.size());
  for (const Dim& dim : dims) {
    numbers.push_back(dim.fixed());
  }
  return numbers;
}

std::string to_text(std::span<const Dim> dims) {
  std::string text;
  for (const Dim& dim : dims) {
    text += (text.empty() ? "" : ", ") + dim.text();
  }
  return "[" + text + "]";
}

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  const bool is_left_longer = left.size() >= right.size();
  const Shape& shorter = is_left_longer ? right : left;
  Shape result = is_left_longer ? left : right;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    Dim& dim = result[result.size() - shorter.size() + axis];
    const Dim& other = shorter[axis];
    // Asking whether a symbol is 1 comes last, or a length of 1 would always compile again.
    if (other.is(1) || (!dim.is(1) && (equate(dim, other) || other == 1))) {
      continue;
    }
    if (dim != 1) {
      fail(TN_ERROR_INVALID_ARGUMENT, "the shapes {} and {} do not broadcast", to_text(left),
           to_text(right));
    }
    dim = other;
  }
  return result;
}

}  // namespace tenon::models::onnx
