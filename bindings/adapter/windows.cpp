#include "bindings/adapter/windows.h"

#include <algorithm>

namespace tenon::adapter {
namespace {

NamedValues placement_of(const Windows& windows) {
  return {{"strides", windows.strides},
          {"dilations", windows.dilations},
          {"pads_begin", windows.pads_begin},
          {"pads_end", windows.pads_end}};
}

}  // namespace

int64_t Windows::reach(size_t axis, int64_t count) const {
  return (count - 1) * strides.at(axis) + (kernel.at(axis) - 1) * dilations.at(axis) + 1;
}

void Windows::pad_to_keep_size(const Term& x) {
  pads_begin.clear();
  pads_end.clear();
  for (int64_t axis = 0; axis < std::ssize(kernel); ++axis) {
    const int64_t size = x.size(2 + axis);
    const int64_t stride = std::max<int64_t>(strides.at(axis), 1);
    const int64_t count = (size + stride - 1) / stride;
    const int64_t total = std::max<int64_t>(reach(axis, count) - size, 0);
    pads_begin.push_back(total / 2);
    pads_end.push_back(total - total / 2);
  }
}

NamedValues Windows::of_convolution(int64_t groups) const {
  NamedValues attributes = placement_of(*this);
  attributes.push_back({"groups", groups});
  return attributes;
}

NamedValues Windows::of_pool(bool ceil_mode) const {
  NamedValues attributes = placement_of(*this);
  attributes.push_back({"kernel", kernel});
  attributes.push_back({"ceil_mode", ceil_mode});
  return attributes;
}

Term spread(const Term& x, const Term& weight, const Windows& windows, int64_t groups,
            const Dims& sizes) {
  Dims unreached;
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    const int64_t padded = sizes[axis] + windows.pads_begin.at(axis) + windows.pads_end.at(axis);
    unreached.push_back(padded - windows.reach(axis, x.size(2 + axis)));
  }
  NamedValues attributes = windows.of_convolution(groups);
  attributes.push_back({"output_padding", unreached});
  return x.apply("convolution_transposed", {weight}, attributes);
}

Term weight_gradient(const Term& x, const Term& gradient, const Windows& windows, int64_t groups) {
  NamedValues attributes = windows.of_convolution(groups);
  attributes.push_back({"kernel", windows.kernel});
  return x.apply("convolution_backward_weight", {gradient}, attributes);
}

}  // namespace tenon::adapter
