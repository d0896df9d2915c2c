// Convolutions: those of nn, with their settings in attributes, and those of mint.
#include "bindings/mindspore/rules/settings.h"
#include "bindings/mindspore/rules/table.h"

namespace tenon::mindspore_plugin {
namespace {

using adapter::Windows;

Dims beyond_channels(const Term& x) {
  return x.sizes(2, x.rank());
}

// `x` and `weight` are those of the forward convolution, and give only their shapes.
Windows windows_in_attributes(const Call& call, const Term& x, const Term& weight) {
  require_channels_first(call.attribute("format"));
  const bool is_flat = weight.rank() == 4;
  return windows_by_mode(call, x, call.attribute("pad_mode"), beyond_channels(weight),
                         call.attribute(is_flat ? "stride" : "strides").integers(),
                         call.attribute(is_flat ? "dilation" : "dilations").integers());
}

int64_t groups_of(const Call& call) {
  return call.attribute("group").integer();
}

Terms convolution(Call& call) {
  const Term x = call.tensor(0);
  const Term weight = call.tensor(1);
  const Windows windows = windows_in_attributes(call, x, weight);
  return {x.apply("convolution", {weight}, windows.of_convolution(groups_of(call)))};
}

// MindSpore's transposed convolutions are these too.
Rule input_gradient(size_t gradient_index, size_t weight_index) {
  return {[=](Call& call) -> Terms {
    const Term x = call.blank_result();
    const Term weight = call.tensor(weight_index);
    return {spread(call.tensor(gradient_index), weight, windows_in_attributes(call, x, weight),
                   groups_of(call), beyond_channels(x))};
  }};
}

Rule filter_gradient(size_t gradient_index, size_t x_index) {
  return {[=](Call& call) -> Terms {
    const Term x = call.tensor(x_index);
    const Windows windows = windows_in_attributes(call, x, call.blank_result());
    return {weight_gradient(x, call.tensor(gradient_index), windows, groups_of(call))};
  }};
}

// In mint, one sample needs no dimension for the batch.
Term batched(const Term& x, const Term& weight) {
  return x.rank() < weight.rank() ? x.unsqueeze(0) : x;
}

// The strides are an argument, and the padding the next.
Windows windows_in_arguments(const Call& call, const Term& weight, size_t strides_index,
                             size_t dilations_index) {
  return padded_windows(beyond_channels(weight), call.integers(strides_index),
                        call.integers(dilations_index), call.integers(strides_index + 1));
}

// The first three arguments are x, the weight and the bias.
Terms biased_convolution(Call& call, const Windows& windows, int64_t groups, bool is_transposed) {
  const Term weight = call.tensor(1);
  const Term x = batched(call.tensor(0), weight);
  const Term bias = call.tensor(2);
  if (!is_transposed) {
    return {x.apply("convolution", {weight, bias}, windows.of_convolution(groups))};
  }
  const Dims sizes = beyond_channels(batched(call.blank_result(), weight));
  const Term result = spread(x, weight, windows, groups, sizes);
  return {bias ? result + bias.along(result, 1) : result};
}

Terms mint_convolution(Call& call) {
  const Windows windows = windows_in_arguments(call, call.blank(1), 3, 5);
  return biased_convolution(call, windows, call.integer(6), false);
}

Terms mint_transposed_convolution(Call& call) {
  const Windows windows = windows_in_arguments(call, call.blank(1), 3, 7);
  return biased_convolution(call, windows, call.integer(6), true);
}

Terms mint_either_convolution(Call& call) {
  const Windows windows = windows_in_arguments(call, call.blank(1), 3, 5);
  return biased_convolution(call, windows, call.integer(8), call.flag(6));
}

Terms mint_convolution_gradients(Call& call) {
  const Term weight = call.tensor(2);
  const Term gradient = batched(call.tensor(0), weight);
  const Term x = batched(call.tensor(1), weight);
  const Windows windows = windows_in_arguments(call, weight, 4, 6);
  const bool is_transposed = call.flag(7);
  const int64_t groups = call.integer(9);
  const Dims is_wanted = call.integers(10);

  Terms gradients(3);
  if (is_wanted.at(0) != 0) {
    gradients[0] = is_transposed
                       ? gradient.apply("convolution", {weight}, windows.of_convolution(groups))
                       : spread(gradient, weight, windows, groups, beyond_channels(x));
  }
  if (is_wanted.at(1) != 0) {
    gradients[1] = is_transposed ? weight_gradient(gradient, x, windows, groups)
                                 : weight_gradient(x, gradient, windows, groups);
  }
  if (is_wanted.at(2) != 0) {
    gradients[2] = gradient.reduce("sum", around_channels(gradient));
  }
  return gradients;
}

}  // namespace

void add_convolutions(Rules& table) {
  table["Conv2D"] = {convolution};
  table["Conv3D"] = {convolution};
  table["Conv2DBackpropInput"] = input_gradient(0, 1);
  table["Conv3DBackpropInput"] = input_gradient(1, 0);
  table["Conv3DTranspose"] = input_gradient(0, 1);
  table["Conv2DBackpropFilter"] = filter_gradient(0, 1);
  table["Conv3DBackpropFilter"] = filter_gradient(1, 0);

  // Conv2DPadding and its like, for padding="same", must not be here. In PyNative mode MindSpore
  // has no gradient for them, and would give zeros.
  table["Conv1DExt"] = {mint_convolution};
  table["Conv2DExt"] = {mint_convolution};
  table["Conv3DExt"] = {mint_convolution};
  table["ConvTranspose2D"] = {mint_transposed_convolution};
  table["Convolution"] = {mint_either_convolution};
  table["ConvolutionGrad"] = {mint_convolution_gradients};
}

}  // namespace tenon::mindspore_plugin
