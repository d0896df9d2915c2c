// Convolution and its transpose, with f32 sums and without TF32.
#include <algorithm>

#include "drivers/cambricon/images.h"
#include "drivers/cambricon/operators.h"

namespace tenon::cambricon {
namespace {

Convolution describe_windows(Recipe& recipe, const NodeView& node) {
  const std::vector<int> begins = spatial(node, "pads_begin", 0);
  const std::vector<int> ends = spatial(node, "pads_end", 0);
  std::vector<int> pads;
  for (size_t axis = 0; axis < begins.size(); ++axis) {
    pads.insert(pads.end(), {begins[axis], ends[axis]});
  }
  const auto windows =
      recipe.make<Convolution>(cnnl().create_convolution, cnnl().destroy_convolution);
  call(cnnl().set_convolution, windows, static_cast<int>(begins.size()) + 2, pads.data(),
       spatial(node, "strides", 1).data(), spatial(node, "dilations", 1).data(),
       to_int(node.integer("groups")), data_type(TN_F32));
  call(cnnl().allow_tf32, windows, 0);
  return windows;
}

bool is_depthwise(const NodeView& node) {
  return node.input(0).rank < 5 && node.input(1).shape[1] == 1 && node.integer("groups") > 1;
}

// A depthwise filter has its output channels last too.
Operand filter(Recipe& recipe, const NodeView& node) {
  const Tensor& weight = recipe.input(1);
  if (!is_depthwise(node)) {
    return input_image(recipe, 1, weight.dtype);
  }
  const Tensor taps =
      prepared(recipe, weight.permute(weight.rank() == 3 ? Sizes{1, 2, 0} : Sizes{2, 3, 1, 0}));
  return recipe.describe(taps.reshape({taps.shape[0], taps.shape[1], 1, weight.shape[0]}),
                         "CNNL_LAYOUT_HWCN");
}

void write_convolution(Recipe& recipe, const NodeView& node) {
  const tn_dtype dtype = recipe.output().dtype;
  const Convolution windows = describe_windows(recipe, node);
  const Operand x = input_image(recipe, 0, dtype);
  const Operand weight = filter(recipe, node);
  const Tensor bias = prepared(recipe, recipe.input(2));
  produce(recipe, with_channels_last(recipe.output()), dtype, [&](const Tensor& result) {
    const Operand y = image(recipe, result);
    // torch_mlu's choice. The search for a faster one needs the operands.
    const ForwardAlgorithm algorithm = named("CNNL_CONVOLUTION_FWD_ALGO_DIRECT");
    const Scratch scratch =
        recipe.scratch(cnnl().convolve_size, x, weight, y, bias, windows, algorithm);
    recipe.run(cnnl().convolve, windows, algorithm, nullptr, x, weight, bias, scratch, nullptr, y);
  });
}

// It is the gradient of a convolution's input. That has no bias, so 16-bit floats are widened for
// the sum to be rounded once.
void write_transposed_convolution(Recipe& recipe, const NodeView& node) {
  if (!std::ranges::equal(node.integers("output_padding"), node.integers("strides"), std::less())) {
    unsupported("CNNL needs output_padding to be less than the stride");
  }
  const Convolution windows = describe_windows(recipe, node);
  const Operand x = input_image(recipe, 0, TN_F32);
  const Operand weight = input_image(recipe, 1, TN_F32);
  produce(recipe, with_channels_last(recipe.output()), TN_F32, [&](const Tensor& result) {
    const Operand y = image(recipe, result);
    BackwardAlgorithm algorithm{};
    recipe.ask(cnnl().choose_backward, weight, x, windows, y,
               named("CNNL_CONVOLUTION_BWD_DATA_FASTEST"), &algorithm);
    const Scratch scratch =
        recipe.scratch(cnnl().deconvolve_size, weight, x, windows, y, algorithm);
    recipe.run(cnnl().deconvolve, nullptr, weight, x, windows, algorithm, scratch, nullptr, y);
    if (node.has_input(2)) {
      const Tensor bias = prepared(recipe, recipe.input(2), TN_F32);
      const Tensor pixels = result.reshape({result.count() / bias.count(), bias.count()});
      arithmetic(recipe, "ADD", pixels, bias.reshape({1, bias.count()}), pixels);
    }
  });
}

}  // namespace

std::vector<Row> convolution_rows() {
  return {
      {"convolution", "strides dilations pads_begin pads_end groups", 3, write_convolution},
      {"convolution_transposed", "strides dilations pads_begin pads_end output_padding groups", 3,
       write_transposed_convolution},
  };
}

}  // namespace tenon::cambricon
