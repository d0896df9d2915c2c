#include "bindings/paddle/kernels/formulas.h"

#include <algorithm>

#include "bindings/adapter/products.h"

namespace tenon::paddlepaddle {

Dims dims_of(const Ints& values) {
  return {values.begin(), values.end()};
}

Dims joined(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dims without_surplus(const Dims& shape, const Dims& target) {
  return {shape.begin() + std::max<int64_t>(std::ssize(shape) - std::ssize(target), 0),
          shape.end()};
}

Term in_a_line(const Term& x) {
  return x.reshape({x.count()});
}

Term lifted(const Term& x, tn_dtype dtype) {
  return x.to(dtype == TN_BOOL ? TN_I32 : adapter::widened(dtype));
}

Term as_real(const Term& x) {
  return adapter::is_float(x.dtype()) ? x : x.to(TN_F32);
}

Term one_hot(const Term& integers, const Term& like, int64_t axis) {
  return integers.equals(like.builder().iota(like.size(axis), integers.dtype()).along(like, axis));
}

Term constant_of(Builder& builder, const std::vector<Fixed>& values, const Dims& shape,
                 tn_dtype dtype) {
  if (dtype == TN_I64) {
    Dims integers;
    std::ranges::transform(values, std::back_inserter(integers), &Fixed::integer);
    return builder.integers(integers, shape);
  }
  std::vector<double> reals;
  std::ranges::transform(values, std::back_inserter(reals), &Fixed::real);
  return builder.reals(reals, shape, dtype);
}

Term add_at(int64_t size, int64_t axis, const Term& indices, const Term& gradient) {
  Dims shape = gradient.shape();
  shape[gradient.axis(axis)] = size;
  return gradient.like(0).broadcast(shape).apply(
      "scatter", {indices, gradient},
      {{"axis", axis}, {"reduction", "add"}, {"negative_indices", true}});
}

Format::Format(const std::string& name)
    : has_channels_last_(name.size() > 2 && name.back() == 'C') {}

Term Format::enter(const Term& x) const {
  return has_channels_last_ ? x.move_axis(-1, 1) : x;
}

Term Format::leave(const Term& x) const {
  return has_channels_last_ ? x.move_axis(1, -1) : x;
}

adapter::Windows make_windows(const Term& x, const Dims& kernel, const Dims& strides,
                              const Dims& paddings, const std::string& algorithm,
                              const Dims& dilations) {
  const size_t count = kernel.size();
  require(strides.size() == count && dilations.size() == count,
          "there must be a stride and a dilation for each spatial dimension");
  adapter::Windows windows{kernel, strides, dilations, Dims(count), Dims(count)};
  if (algorithm == "SAME") {
    // Paddle ignores dilations here.
    windows.dilations.assign(count, 1);
    windows.pad_to_keep_size(x);
  } else if (algorithm != "VALID") {
    require(paddings.size() == count || paddings.size() == 2 * count,
            "there must be one padding for each spatial dimension, or two");
    const size_t entries = paddings.size() / count;
    for (size_t axis = 0; axis < count; ++axis) {
      windows.pads_begin[axis] = paddings[entries * axis];
      windows.pads_end[axis] = paddings[entries * axis + entries - 1];
    }
  }
  return windows;
}

Term mix_along(const Term& x, int64_t axis, const Term& matrix) {
  return adapter::Product{x.move_axis(axis, -1), matrix}.result().move_axis(-1, axis);
}

}  // namespace tenon::paddlepaddle
