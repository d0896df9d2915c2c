// Convolutions, with their gradients. A weight has its channels first in every format.
#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

adapter::Windows windows_of(const Term& x, const Term& weight, const Ints& strides,
                            const Ints& paddings, const std::string& algorithm,
                            const Ints& dilations) {
  return make_windows(x, weight.sizes(2, weight.rank()), dims_of(strides), dims_of(paddings),
                      algorithm, dims_of(dilations));
}

void convolve(const Term& given, const Term& weight, const Ints& strides, const Ints& paddings,
              const std::string& algorithm, int groups, const Ints& dilations,
              const std::string& name, Result& out) {
  const Format format(name);
  const Term x = format.enter(given);
  const adapter::Windows windows = windows_of(x, weight, strides, paddings, algorithm, dilations);
  out = format.leave(x.apply("convolution", {weight}, windows.of_convolution(groups)));
}

void convolve_gradient(const Term& given, const Term& weight, const Term& dout, const Ints& strides,
                       const Ints& paddings, const std::string& algorithm, int groups,
                       const Ints& dilations, const std::string& name, Result& dx,
                       Result& dweight) {
  const Format format(name);
  const Term x = format.enter(given);
  const Term gradient = format.enter(dout);
  const adapter::Windows windows = windows_of(x, weight, strides, paddings, algorithm, dilations);
  dx = format.leave(adapter::spread(gradient, weight, windows, groups, x.sizes(2, x.rank())));
  dweight = adapter::weight_gradient(x, gradient, windows, groups);
}

// Alone among them, conv2d has its dilations before its groups.

void conv2d(const Term& x, const Term& weight, const Ints& strides, const Ints& paddings,
            const std::string& algorithm, const Ints& dilations, int groups,
            const std::string& format, Result& out) {
  convolve(x, weight, strides, paddings, algorithm, groups, dilations, format, out);
}

void conv2d_gradient(const Term& x, const Term& weight, const Term& dout, const Ints& strides,
                     const Ints& paddings, const std::string& algorithm, const Ints& dilations,
                     int groups, const std::string& format, Result& dx, Result& dweight) {
  convolve_gradient(x, weight, dout, strides, paddings, algorithm, groups, dilations, format, dx,
                    dweight);
}

// Paddle has worked the output's padding, or its given size, into the shape that it declares.
template <typename Size>
void transposed(const Term& given, const Term& weight, const Ints& strides, const Ints& paddings,
                const Ints& /*output_padding*/, const Size& /*output_size*/,
                const std::string& algorithm, int groups, const Ints& dilations,
                const std::string& name, Result& out) {
  const Format format(name);
  const Term x = format.enter(given);
  const Term like_out = format.enter(x.like(0).broadcast(out.shape()));
  const adapter::Windows windows = windows_of(x, weight, strides, paddings, algorithm, dilations);
  out = format.leave(adapter::spread(x, weight, windows, groups, like_out.sizes(2, x.rank())));
}

template <typename Size>
void transposed_gradient(const Term& given, const Term& weight, const Term& dout,
                         const Ints& strides, const Ints& paddings, const Ints& /*output_padding*/,
                         const Size& /*output_size*/, const std::string& algorithm, int groups,
                         const Ints& dilations, const std::string& name, Result& dx,
                         Result& dweight) {
  const Format format(name);
  const Term x = format.enter(given);
  const Term gradient = format.enter(dout);
  const adapter::Windows windows = windows_of(x, weight, strides, paddings, algorithm, dilations);
  // The output's padding can make room for more windows than x has elements.
  Term of_x = gradient.apply("convolution", {weight}, windows.of_convolution(groups));
  Dims surplus;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    surplus.push_back(of_x.size(axis) - x.size(axis));
    of_x = of_x.slice(axis, 0, x.size(axis));
  }
  dx = format.leave(of_x);
  const Term padded_x = x.apply("pad", {}, {{"pads_begin", Dims(x.rank())}, {"pads_end", surplus}});
  dweight = adapter::weight_gradient(gradient, padded_x, windows, groups);
}

}  // namespace

void add_convolution() {
  add<conv2d>({"conv2d"});
  add<conv2d_gradient>({"conv2d_grad"});
  add<convolve>({"depthwise_conv2d", "conv3d"});
  add<convolve_gradient>({"depthwise_conv2d_grad", "conv3d_grad"});
  add<transposed<Integers>>({"conv2d_transpose", "depthwise_conv2d_transpose"});
  add<transposed_gradient<Integers>>({"conv2d_transpose_grad", "depthwise_conv2d_transpose_grad"});
  add<transposed<Ints>>({"conv3d_transpose"});
  add<transposed_gradient<Ints>>({"conv3d_transpose_grad"});
}

}  // namespace tenon::paddlepaddle
