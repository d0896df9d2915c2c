// Operators that slide a window: convolution and pooling.
#include <algorithm>

#include "hal/operators/epilogue.h"
#include "hal/operators/windows.h"

namespace tenon::hal {
namespace {

// One spatial axis of a node.
struct Slide {
  Dim length;
  Dim reach;  // from a window's first element to just past its last
  int64_t stride;
  int64_t before;
  int64_t after;
};

size_t spatial_rank(Inference& node) {
  const Shape& x = node.shape(0);
  node.require(x.size() >= 3 && x.size() <= 5, "x needs 1 to 3 spatial dimensions");
  node.require(std::count(x.begin() + first_spatial_axis, x.end(), Dim(0)) == 0,
               "a spatial dimension is empty");
  return x.size() - first_spatial_axis;
}

std::vector<int64_t> bounded_list(Inference& node, std::string_view name, size_t length,
                                  int64_t least, int64_t most) {
  std::vector<int64_t> entries = node.list(name, length, least);
  if (std::ranges::max(entries) > most) {
    unsupported("{} is {}, and the limit is {}", name, to_text(to_shape(entries)), most);
  }
  return entries;
}

std::vector<Slide> read_slides(Inference& node, const Shape& kernel) {
  const size_t rank = kernel.size();
  const std::vector<int64_t> strides = bounded_list(node, "strides", rank, 1, longest_stride);
  const std::vector<int64_t> dilations = bounded_list(node, "dilations", rank, 1, widest_gap);
  const std::vector<int64_t> before = bounded_list(node, "pads_begin", rank, 0, widest_gap);
  const std::vector<int64_t> after = bounded_list(node, "pads_end", rank, 0, widest_gap);
  std::vector<Slide> slides;
  for (size_t axis = 0; axis < rank; ++axis) {
    slides.push_back({node.shape(0)[first_spatial_axis + axis],
                      (kernel[axis] - 1) * dilations[axis] + 1, strides[axis], before[axis],
                      after[axis]});
  }
  return slides;
}

Dim window_count(Inference& node, const Slide& slide, bool ceil_mode) {
  const Dim slack = slide.length + slide.before + slide.after - slide.reach;
  const Dim room = ceil_mode ? slack + (slide.stride - 1) : slack;
  node.require(room.upper_bound() >= 0, "the window is larger than x with its padding");
  const Dim count = room / slide.stride + 1;
  if (!ceil_mode) {
    return count;
  }
  const Dim starting_inside = (slide.length + slide.before - 1) / slide.stride + 1;
  return maximum(minimum(count, starting_inside), slack / slide.stride + 1);
}

// Checks what both convolutions share, and gives the shape of the kernel.
Shape check_weight(Inference& node) {
  const Shape& weight = node.shape(1);
  node.require(weight.size() == first_spatial_axis + spatial_rank(node), "the ranks differ");
  node.require(!is_empty(weight), "the channels and the kernel must not be empty");
  const int64_t groups = node.node().integer("groups");
  node.require(groups >= 1 && weight[0].is_multiple_of(groups),
               "groups must divide the first dimension of weight");
  return {weight.begin() + first_spatial_axis, weight.end()};
}

void check_channels(Inference& node, const Dim& input_channels, const Dim& output_channels) {
  node.require(node.shape(0)[1] == input_channels, "the channels of x and weight differ");
  node.require(!node.has(2) || node.shape(2) == Shape{output_channels},
               "bias needs an element for each channel of the result");
}

Shapes infer_convolution(Inference& node) {
  const Shape kernel = check_weight(node);
  const Shape& weight = node.shape(1);
  check_channels(node, weight[1] * node.node().dim("groups"), weight[0]);
  return {windows_of(node, weight[0], kernel, false)};
}

Shapes infer_fused_convolution(Inference& node) {
  Shapes shapes = infer_convolution(node);
  check_epilogue(node, shapes[0]);
  return shapes;
}

void expand_fused_convolution(Builder& builder) {
  const NamedAttributes windows = attributes_without_epilogue(builder.node());
  std::vector<Expr> inputs{builder.input(0).widened(), builder.input(1).widened()};
  if (const Expr bias = builder.input(2)) {
    inputs.push_back(bias.widened());
  }
  expand_epilogue(builder, apply("convolution", inputs, windows));
}

Shapes infer_convolution_transposed(Inference& node) {
  const Shape kernel = check_weight(node);
  const Shape& weight = node.shape(1);
  Shape result{node.shape(0)[0], weight[1] * node.node().dim("groups")};
  check_channels(node, weight[0], result[1]);
  const std::vector<int64_t> extra = node.list("output_padding", kernel.size(), 0);
  for (const Slide& slide : read_slides(node, kernel)) {
    const Dim full = (slide.length - 1) * slide.stride + slide.reach;
    result.push_back(full - slide.before - slide.after + extra[result.size() - first_spatial_axis]);
    node.require(result.back().upper_bound() > 0, "the padding cuts away the whole result");
  }
  return {result};
}

Shapes infer_pool(Inference& node) {
  const Shape kernel = read_kernel(node);
  return {windows_of(node, node.shape(0)[1], kernel, node.node().flag("ceil_mode"))};
}

}  // namespace

Shape read_kernel(Inference& node) {
  return to_shape(node.list("kernel", spatial_rank(node), 1));
}

Shape windows_of(Inference& node, const Dim& channels, const Shape& kernel, bool ceil_mode) {
  Shape result{node.shape(0)[0], channels};
  for (const Slide& slide : read_slides(node, kernel)) {
    result.push_back(window_count(node, slide, ceil_mode));
  }
  return result;
}

void define_convolution(Definitions& definitions) {
  definitions.shape_rules["convolution"] = infer_convolution;
  definitions.shape_rules["convolution_transposed"] = infer_convolution_transposed;
  definitions.shape_rules["fused_convolution"] = infer_fused_convolution;
  definitions.shape_rules["pool"] = infer_pool;
  definitions.expansions["fused_convolution"] = expand_fused_convolution;
}

}  // namespace tenon::hal
