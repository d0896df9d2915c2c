// The gradients of convolution and pooling.
#include <numeric>

#include "hal/operators/windows.h"

namespace tenon::hal {
namespace {

enum WindowInput : uint8_t { x_input, gradient_input };

Shapes infer_convolution_backward_weight(Inference& node) {
  const Shape kernel = read_kernel(node);
  const Shape& x = node.shape(x_input);
  const Shape& gradient = node.shape(gradient_input);
  node.require(gradient.size() == x.size(), "the ranks differ");
  const Shape result = windows_of(node, gradient[1], kernel, false);
  node.require(gradient == result,
               "gradient needs the shape of the convolution's result, " + to_text(result));
  const int64_t groups = node.node().integer("groups");
  node.require(groups >= 1 && x[1].is_multiple_of(groups) && gradient[1].is_multiple_of(groups),
               "groups must divide the channels of x and of gradient");
  Shape weight{gradient[1], x[1] / groups};
  weight.insert(weight.end(), kernel.begin(), kernel.end());
  return {weight};
}

Shapes infer_pool_backward(Inference& node) {
  const Shape kernel = read_kernel(node);
  const Shape& x = node.shape(x_input);
  const Shape result = windows_of(node, x[1], kernel, node.node().flag("ceil_mode"));
  node.require(node.shape(gradient_input) == result,
               "gradient needs the shape of the pooling's result, " + to_text(result));
  return {x};
}

Shape spatial_shape(const Shape& shape) {
  return {shape.begin() + first_spatial_axis, shape.end()};
}

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Expr swap_first_axes(Expr x) {
  std::vector<int64_t> permutation(x.rank());
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[0], permutation[1]);
  return x.transpose(to_shape(permutation));
}

// The front of each spatial axis, which is at least as long as `sizes` says.
Expr cropped(Builder& builder, Expr x, const Shape& sizes) {
  for (size_t index = 0; index < sizes.size(); ++index) {
    const auto axis = static_cast<int64_t>(first_spatial_axis + index);
    const Expr front = x.slice(axis, 0, sizes[index]);
    // A symbolic slice cannot always be proved to have the length that was asked for.
    x = front.dim(axis) == sizes[index]
            ? front
            : apply("gather", {x, builder.iota(sizes[index], TN_I32)}, {{"axis", Dim(axis)}});
  }
  return x;
}

// A convolution of x by gradient in which the batch and the channels change places, as do the
// strides and the dilations.
void expand_convolution_backward_weight(Builder& builder) {
  const Node& node = builder.node();
  const Expr x = builder.input(x_input);
  const Dim groups = node.dim("groups");
  const Dim channels = x.dim(1) / groups;
  const Shape image = spatial_shape(x.shape());
  const Expr images = x.reshape({x.dim(0), groups, channels, element_count(image)})
                          .transpose({2, 1, 0, 3})
                          .reshape(joined({channels, groups * x.dim(0)}, image));
  const Expr sums = apply("convolution", {images, swap_first_axes(builder.input(gradient_input))},
                          {{"strides", node.dims("dilations")},
                           {"dilations", node.dims("strides")},
                           {"pads_begin", node.dims("pads_begin")},
                           {"pads_end", node.dims("pads_end")},
                           {"groups", groups}});
  builder.output(swap_first_axes(cropped(builder, sums, node.dims("kernel"))));
}

// The windows along one spatial axis, as vectors with an element for each.
struct Taps {
  Expr start;  // where tap 0 falls, counted from the front of x
  Expr first;  // the first tap that counts
  Expr count;  // how many count
};

// Some chips have no 64-bit integers, and these are seldom needed.
tn_dtype position_type(Builder& builder) {
  const Shape image = spatial_shape(builder.input(x_input).shape());
  Dim padded = 1;
  for (size_t axis = 0; axis < image.size(); ++axis) {
    const auto entry = [&](std::string_view name) { return builder.node().dims(name)[axis]; };
    padded = padded * (image[axis] + entry("pads_begin") + entry("pads_end") + entry("strides") +
                       entry("dilations"));
  }
  return padded.upper_bound() < INT32_MAX ? TN_I32 : TN_I64;
}

Taps find_taps(Builder& builder, size_t axis, const Dim& windows, bool counts_padding) {
  const tn_dtype dtype = position_type(builder);
  const auto entry = [&](std::string_view name) { return builder.node().dims(name)[axis]; };
  const auto number = [&](const Dim& dim) { return builder.number(dim, dtype); };
  const Expr start =
      builder.iota(windows, dtype) * number(entry("strides")) - number(entry("pads_begin"));
  const auto taps_before = [&](Expr place) {
    const Expr taps = (place - start + number(entry("dilations") - 1)) / number(entry("dilations"));
    return apply("clamp", {taps, number(0), number(entry("kernel"))});
  };
  const Dim length = builder.input(x_input).shape()[first_spatial_axis + axis];
  const Expr first = counts_padding ? number(0).broadcast({windows}) : taps_before(number(0));
  const Expr end = taps_before(number(counts_padding ? length + entry("pads_end") : length));
  return {start, first, end - first};
}

// A vector as axis `axis` of a tensor of rank `rank`.
Expr along(Expr vector, size_t axis, size_t rank) {
  Shape shape(rank, 1);
  shape[axis] = vector.dim(0);
  return vector.reshape(shape);
}

// Gathers every window and searches it. A tap on padding repeats the nearest one inside x, which
// changes neither the greatest element nor which comes first.
void expand_max_pool_indices(Builder& builder) {
  const Expr x = builder.input(x_input);
  const Shape image = spatial_shape(x.shape());
  const Shape windows = spatial_shape(builder.next_output().shape);
  const Shape& kernel = builder.node().dims("kernel");
  const size_t rank = image.size();
  const tn_dtype dtype = position_type(builder);
  const Expr zero = builder.literal(dtype, 0);

  Expr positions = zero;                        // [windows..., kernel...]
  Expr has_taps = builder.literal(TN_BOOL, 1);  // [windows...]
  for (size_t axis = 0; axis < rank; ++axis) {
    const Taps taps = find_taps(builder, axis, windows[axis], false);
    const auto by_window = [&](Expr vector) { return along(vector, axis, 2 * rank); };
    const Expr tap =
        apply("clamp", {along(builder.iota(kernel[axis], dtype), rank + axis, 2 * rank),
                        by_window(taps.first), by_window(taps.first + taps.count + -1)});
    const Expr dilation = builder.number(builder.node().dims("dilations")[axis], dtype);
    positions =
        positions * builder.number(image[axis], dtype) + by_window(taps.start) + tap * dilation;
    has_taps =
        apply("bitwise_and", {has_taps, along(apply("less", {zero, taps.count}), axis, rank)});
  }
  const Dim places = element_count(windows);
  positions = apply("select", {has_taps.reshape({places, 1}),
                               positions.reshape({places, element_count(kernel)}), zero});

  const Expr planes = x.reshape({x.dim(0), x.dim(1), element_count(image)});
  const Expr patches = apply("gather", {planes, positions}, {{"axis", Dim(2)}});
  const Expr winners = apply("argmax", {patches}, {{"keep_dims", Dim(1)}});
  const Expr found =
      apply("gather_elements", {positions.broadcast(patches.shape()), winners}, {{"axis", Dim(3)}});
  builder.output(
      apply("select", {has_taps, found.reshape(builder.next_output().shape), zero.literal(-1)}));
}

void expand_max_pool_backward(Builder& builder) {
  const Expr x = builder.input(x_input);
  const Expr gradient = builder.input(gradient_input).widened();
  const auto planes = [](const Shape& shape) {
    return Shape{shape[0], shape[1], element_count(spatial_shape(shape))};
  };
  const Shape windows = planes(gradient.shape());
  const Expr found =
      apply("max_pool_indices", {x}, builder.node().named_attributes()).reshape(windows);
  const Expr zero = gradient.literal(0);
  // A window of padding alone adds zero to the first element.
  const Expr updates =
      apply("select", {apply("less", {found, found.literal(0)}), zero, gradient.reshape(windows)});
  const Expr sums = apply(
      "scatter_elements",
      {zero.broadcast(planes(x.shape())), apply("maximum", {found, found.literal(0)}), updates},
      {{"axis", Dim(2)}, {"reduction", std::string("add")}});
  builder.output(sums.reshape(x.shape()));
}

// Along one axis, each place of x sums the shares of the windows that cover it. It looks only at
// those that start within reach, so a large kernel with an equal stride costs no more than a copy.
Expr collect_shares(Builder& builder, Expr shares, size_t index) {
  const tn_dtype dtype = position_type(builder);
  const auto entry = [&](std::string_view name) { return builder.node().dims(name)[index]; };
  const auto number = [&](const Dim& dim) { return builder.number(dim, dtype); };
  const auto axis = static_cast<int64_t>(first_spatial_axis + index);
  const Dim length = builder.input(x_input).dim(axis);
  const Dim reach = (entry("kernel") - 1) * entry("dilations") + 1;
  const Dim candidates = minimum((reach - 1) / entry("strides") + 1, shares.dim(axis));

  const Expr stride = number(entry("strides"));
  const Expr places = builder.iota(length, dtype) + number(entry("pads_begin"));
  const Expr latest = apply("minimum", {places / stride, number(shares.dim(axis) - 1)});
  const Expr windows = latest - builder.iota(candidates, dtype).reshape({candidates, 1});
  const Expr offsets = places - windows * stride;
  const Expr is_tap =
      apply("equal", {apply("remainder", {offsets, number(entry("dilations"))}), number(0)});
  const Expr is_within = apply("bitwise_and", {apply("less", {number(-1), windows}),
                                               apply("less", {offsets, number(reach)})});
  Shape by_place{candidates, length};
  by_place.resize(shares.rank() - axis + 1, 1);
  const Expr covers = apply("bitwise_and", {is_tap, is_within}).reshape(by_place);

  const Expr gathered =
      apply("gather", {shares, apply("maximum", {windows, number(0)})}, {{"axis", Dim(axis)}});
  return apply("reduce_sum", {apply("select", {covers, gathered, gathered.literal(0)})},
               {{"axes", Shape{axis}}});
}

void expand_average_pool_backward(Builder& builder) {
  const Expr gradient = builder.input(gradient_input).widened();
  const Shape windows = spatial_shape(gradient.shape());
  Expr counts = builder.literal(position_type(builder), 1);
  for (size_t axis = 0; axis < windows.size(); ++axis) {
    const Taps taps = find_taps(builder, axis, windows[axis], builder.node().flag("count_padding"));
    counts = counts * along(taps.count, axis, windows.size());
  }
  Expr shares = gradient / apply("maximum", {counts, counts.literal(1)}).cast(gradient.dtype());
  for (size_t axis = windows.size(); axis-- > 0;) {
    shares = collect_shares(builder, shares, axis);
  }
  builder.output(shares);
}

}  // namespace

void define_window_gradients(Definitions& definitions) {
  definitions.shape_rules["convolution_backward_weight"] = infer_convolution_backward_weight;
  definitions.shape_rules["pool_backward"] = infer_pool_backward;
  definitions.expansions["convolution_backward_weight"] = expand_convolution_backward_weight;
  definitions.expansions["max_pool_indices"] = expand_max_pool_indices;
  definitions.expansions["max_pool_backward"] = expand_max_pool_backward;
  definitions.expansions["average_pool_backward"] = expand_average_pool_backward;
}

}  // namespace tenon::hal
