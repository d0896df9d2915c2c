// Convolutions and pools.
#include "kernels/portable/planning/family.h"

namespace tenon::portable {
namespace {

// A group with fewer outputs than this would leave a matrix product little to share.
constexpr int64_t fewest_outputs_for_products = 2;

// All that does not depend on the channels' grouping. `kernel` is the size of a window.
SlidingArguments geometry_of(const Planning& planning, const int64_t* kernel) {
  const tn_tensor_type& x = planning.input(0);
  const tn_tensor_type& result = planning.output();
  SlidingArguments arguments{.dtype = x.dtype,
                             .batch = x.shape[0],
                             .x_batch_stride = x.strides[0],
                             .x_channel_stride = x.strides[1],
                             .result_batch_stride = result.strides[0],
                             .result_channel_stride = result.strides[1]};
  for (SpatialDimension& dimension : arguments.dimensions) {
    dimension = {.input_size = 1, .output_size = 1, .kernel_size = 1, .step = 1, .dilation = 1};
  }
  const uint32_t spatial_rank = x.rank - 2;
  for (uint32_t axis = 0; axis < spatial_rank; ++axis) {
    arguments.dimensions[std::size(arguments.dimensions) - spatial_rank + axis] = {
        .input_size = x.shape[2 + axis],
        .output_size = result.shape[2 + axis],
        .kernel_size = kernel[axis],
        .step = planning.integers("strides")[axis],
        .dilation = planning.integers("dilations")[axis],
        .pad_begin = planning.integers("pads_begin")[axis],
        .pad_end = planning.integers("pads_end")[axis],
        .x_stride = x.strides[2 + axis],
        .weight_stride = planning.input(1).strides[2 + axis],
        .result_stride = result.strides[2 + axis],
        .addend_stride = planning.input(3).strides[2 + axis]};
  }
  return arguments;
}

void launch_sliding(Planning& planning, const SlidingArguments& arguments) {
  const tn_dtype number = number_for(planning.output().dtype);
  const int64_t results = element_count(space_of({&planning.output()}));
  const auto buffers = {Planning::output_place(), planning.input_place(0), planning.input_place(1),
                        planning.input_place(2), planning.input_place(3)};
  if (arguments.group_outputs < fewest_outputs_for_products) {
    planning.launch("pool", number, divide_up(results, WINDOW_RESULTS), buffers, arguments);
    return;
  }
  const int64_t pixels = results / planning.output().shape[1];
  const int64_t blocks =
      divide_up(pixels, CONVOLUTION_PIXELS) *
      divide_up(arguments.group_outputs, CONVOLUTION_COLUMN_SIZE / size_of(number)) *
      arguments.groups;
  planning.launch("convolution", number, blocks, buffers, arguments);
}

SlidingArguments convolution_of(const Planning& planning, int is_transposed) {
  const tn_tensor_type& weight = planning.input(1);
  const tn_tensor_type& bias = planning.input(2);
  SlidingArguments arguments = geometry_of(planning, weight.shape + 2);
  arguments.kind = WINDOW_CONVOLUTION;
  arguments.is_transposed = is_transposed;
  arguments.groups = planning.integer("groups");
  arguments.group_inputs = planning.input(0).shape[1] / arguments.groups;
  arguments.group_outputs = planning.output().shape[1] / arguments.groups;
  arguments.weight_group_stride = weight.shape[0] / arguments.groups * weight.strides[0];
  arguments.weight_input_stride = weight.strides[is_transposed != 0 ? 0 : 1];
  arguments.weight_output_stride = weight.strides[is_transposed != 0 ? 1 : 0];
  arguments.has_bias = bias.dtype != 0 ? 1 : 0;
  arguments.bias_stride = bias.strides[0];
  return arguments;
}

void plan_convolution(Planning& planning, int is_transposed) {
  launch_sliding(planning, convolution_of(planning, is_transposed));
}

void plan_fused_convolution(Planning& planning, int /*code*/) {
  const tn_tensor_type& addend = planning.input(3);
  SlidingArguments arguments = convolution_of(planning, 0);
  arguments.has_addend = addend.dtype != 0 ? 1 : 0;
  arguments.addend_batch_stride = addend.strides[0];
  arguments.addend_channel_stride = addend.strides[1];
  arguments.activation = activation_of(planning);
  launch_sliding(planning, arguments);
}

void plan_pool(Planning& planning, int kind) {
  SlidingArguments arguments = geometry_of(planning, planning.integers("kernel").data());
  const bool counts_padding = kind == WINDOW_AVERAGE && planning.integer("count_padding") != 0;
  arguments.kind = counts_padding ? WINDOW_PADDED_AVERAGE : kind;
  arguments.groups = planning.input(0).shape[1];
  arguments.group_inputs = 1;
  arguments.group_outputs = 1;
  launch_sliding(planning, arguments);
}

}  // namespace

std::span<const Operator> sliding_operators() {
  // output_padding and ceil_mode decide only the result's shape.
  static constexpr Operator operators[] = {
      {"convolution", "strides dilations pads_begin pads_end groups", 3, plan_convolution, 0},
      {"fused_convolution", "strides dilations pads_begin pads_end groups activation slope", 4,
       plan_fused_convolution},
      {"convolution_transposed", "strides dilations pads_begin pads_end output_padding groups", 3,
       plan_convolution, 1},
      {"max_pool", "kernel strides dilations pads_begin pads_end ceil_mode", 1, plan_pool,
       WINDOW_MAXIMUM},
      {"average_pool", "kernel strides dilations pads_begin pads_end ceil_mode count_padding", 1,
       plan_pool, WINDOW_AVERAGE},
  };
  return operators;
}

}  // namespace tenon::portable
