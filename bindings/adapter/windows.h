// The windows of convolutions and pools, and the gradients of convolutions, for x [N, C, ...].
#pragma once

#include <cstddef>
#include <cstdint>

#include "bindings/adapter/term.h"

namespace tenon::adapter {

// Each list has an entry for each spatial dimension.
struct Windows {
  Dims kernel;
  Dims strides;
  Dims dilations;
  Dims pads_begin;
  Dims pads_end;

  // From the start of the first of so many windows to the end of the last.
  [[nodiscard]] int64_t reach(size_t axis, int64_t count) const;
  // So that there is a window for each stride of x. An odd element of padding goes behind.
  void pad_to_keep_size(const Term& x);

  [[nodiscard]] NamedValues of_convolution(int64_t groups) const;
  [[nodiscard]] NamedValues of_pool(bool ceil_mode) const;
};

// The transposed convolution of x, to a result whose spatial dimensions are `sizes`. That is also
// the gradient of a convolution's input.
Term spread(const Term& x, const Term& weight, const Windows& windows, int64_t groups,
            const Dims& sizes);

// The gradient of a convolution's weight, given that of its result.
Term weight_gradient(const Term& x, const Term& gradient, const Windows& windows, int64_t groups);

}  // namespace tenon::adapter
