// Small formulas that several families of rules share.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "bindings/adapter/formulas.h"
#include "bindings/adapter/windows.h"
#include "bindings/paddle/trace.h"

namespace tenon::paddlepaddle {

using adapter::around_channels;
using adapter::clamped;
using adapter::inverse_deviation;
using adapter::soft_ramp;
using adapter::times;
using adapter::zero_unless;

// Paddle passes some lists of integers in 32 bits.
using Ints = std::vector<int>;

constexpr double infinity = std::numeric_limits<double>::infinity();

Dims dims_of(const Ints& values);
Dims joined(Dims front, const Dims& back);
// The shape of values to be assigned, which may have more leading ones than their target has axes.
Dims without_surplus(const Dims& shape, const Dims& target);

Term in_a_line(const Term& x);
// As arithmetic for a result of that dtype needs it: a 16-bit float as f32, and a bool as i32.
Term lifted(const Term& x, tn_dtype dtype);
// A float as it is, and anything else as f32.
Term as_real(const Term& x);
// Whether the integers are their own position along that axis of `like`, which they broadcast to.
Term one_hot(const Term& integers, const Term& like, int64_t axis);

Term constant_of(Builder& builder, const std::vector<Fixed>& values, const Dims& shape,
                 tn_dtype dtype);
// The gradient of a gather by a vector of indices, from an axis of that size.
Term add_at(int64_t size, int64_t axis, const Term& indices, const Term& gradient);

// Moves the channels of a tensor in one of Paddle's formats, such as NHWC, to axis 1 and back.
class Format {
 public:
  explicit Format(const std::string& name);

  [[nodiscard]] bool has_channels_last() const { return has_channels_last_; }
  [[nodiscard]] Term enter(const Term& x) const;
  [[nodiscard]] Term leave(const Term& x) const;

 private:
  bool has_channels_last_;
};

// Over x [N, C, ...]. The paddings have one entry for each spatial dimension, or two.
adapter::Windows make_windows(const Term& x, const Dims& kernel, const Dims& strides,
                              const Dims& paddings, const std::string& algorithm,
                              const Dims& dilations);

// x with each line along an axis multiplied by a matrix [that size, the new size].
Term mix_along(const Term& x, int64_t axis, const Term& matrix);

}  // namespace tenon::paddlepaddle
