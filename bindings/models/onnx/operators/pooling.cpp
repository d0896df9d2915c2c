// Pools, and the inverse of the greatest.
#include <algorithm>
#include <cmath>

#include "bindings/models/onnx/operators/operators.h"
#include "bindings/models/onnx/operators/window.h"

namespace tenon::models::onnx {
namespace {

// The SAME paddings set the size of the result by themselves.
bool rounds_up(const NodeInfo& node) {
  return node.flag("ceil_mode") && !read_auto_pad(node).starts_with("SAME");
}

// Rounding up gives one window even to an image that is a little too small for it, as deep layers
// often are. ONNX Runtime gives one without it too, and models rely on that. Tenon's pools need a
// window that fits, so it is cut down to what it covers.
Window pool_window(const NodeInfo& node, const Tensor& x) {
  Window window = read_window(node, x, node.integers("kernel_shape"));
  const Shape image = spatial_shape(x);
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const Dim room = image[axis] + window.before[axis] + window.after[axis];
    const Dim overhang = window.reach(axis) - room;
    if (overhang > 0 && overhang < window.strides[axis] && room > 0) {
      window.kernel[axis] = (room.fixed() - 1) / window.dilations[axis] + 1;
      window.strides[axis] = room.fixed();
    }
  }
  return window;
}

Tensor pool(std::string_view name, const Tensor& x, const Window& window, const Settings& more) {
  Settings settings = window.settings();
  settings.emplace_back("kernel", window.kernel);
  settings.insert(settings.end(), more.begin(), more.end());
  return apply(name, {x}, settings);
}

void lower_average_pool(Node& node) {
  node.output(average_pool(node, node.input(0)));
}

// Where the greatest element of each window is, in all of x flattened.
Tensor winning_positions(const Node& node, const Tensor& x, const Window& window,
                         const Shape& result) {
  const Shape image = spatial_shape(x);
  const Shape counts(result.begin() + first_spatial_axis, result.end());
  const Taps taps = window_taps(node, window, image, counts);
  const Tensor elements = gather(flattened(x, first_spatial_axis), taps.position, -1);
  const Tensor winner = unary("argmax", select(taps.is_inside, elements, x.literal(-HUGE_VAL)));
  const Tensor rows = node.iota(taps.position.dim(0)) * node.from_dim(taps.position.dim(1));
  Tensor position = gather(flattened(taps.position), rows + winner);

  const Dim area = product(image);
  if (node.flag("storage_order")) {
    Integers reversal = axes_between(0, std::ssize(image));
    std::reverse(reversal.begin(), reversal.end());
    const Tensor column_major = node.iota(area).reshape(Shape(image.rbegin(), image.rend()));
    position = gather(flattened(column_major.transpose(reversal)), position);
  }
  const Tensor plane = node.iota(x.dim(0) * x.dim(1)).reshape({x.dim(0), x.dim(1), 1});
  return (plane * node.from_dim(area) + position).reshape(result);
}

void lower_max_pool(Node& node) {
  const tn_dtype dtype = node.input(0).dtype();
  const Tensor x = is_float(dtype) ? node.input(0) : as_real(node.input(0));
  const Window window = pool_window(node, x);
  const Tensor result = pool("max_pool", x, window, {{"ceil_mode", rounds_up(node)}});
  node.output(result.cast(dtype));
  if (node.has_output(1)) {
    node.output(1, winning_positions(node, x, window, result.shape()));
  }
}

double read_power(const NodeInfo& node) {
  const int64_t power = node.integer("p", 2);
  require(power > 0, "p must be positive");
  return static_cast<double>(power);
}

void lower_lp_pool(Node& node) {
  const Tensor x = node.input(0);
  const double power = read_power(node);
  const Tensor powers = binary("pow", unary("abs", widened(x)), power);
  Window window = pool_window(node, x);
  if (rounds_up(node)) {
    // Padding takes the place of the overhang, so that every mean has the same divisor.
    const Shape counts = spatial_shape(pool("average_pool", powers, window, {{"ceil_mode", true}}));
    const Shape image = spatial_shape(x);
    for (size_t axis = 0; axis < window.rank(); ++axis) {
      const Dim end = (counts[axis] - 1) * window.strides[axis] + window.reach(axis);
      window.after[axis] = maximum(end - window.before[axis] - image[axis], 0).fixed();
    }
  }
  const Tensor means = pool("average_pool", powers, window, {{"count_padding", true}});
  const auto size = static_cast<double>(product(to_shape(window.kernel)).fixed());
  node.output(binary("pow", means * size, 1 / power).cast(x.dtype()));
}

Tensor reduce_image(std::string_view name, const Tensor& x) {
  return reduce(name, x, axes_between(first_spatial_axis, x.rank()));
}

void lower_global_average_pool(Node& node) {
  node.output(reduce_image("reduce_mean", node.input(0)));
}

void lower_global_max_pool(Node& node) {
  node.output(reduce_image("reduce_max", node.input(0)));
}

void lower_global_lp_pool(Node& node) {
  const Tensor x = node.input(0);
  const double power = read_power(node);
  const Tensor sums = reduce_image("reduce_sum", binary("pow", unary("abs", widened(x)), power));
  node.output(binary("pow", sums, 1 / power).cast(x.dtype()));
}

Shape unpooled_shape(const Node& node) {
  if (const Tensor given = node.optional_input(2)) {
    // The indices are places in the result, as MaxPool gave them. ONNX's tests of this form read
    // them as places in the default shape instead, so it has no one right answer.
    if (given.depends_on_data()) {
      refuse("an output_shape that depends on data");
    }
    return given.dims();
  }
  const Tensor x = node.input(0);
  const Window window = read_window(node, x, node.integers("kernel_shape"));
  Shape shape = x.shape();
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    Dim& size = shape[first_spatial_axis + axis];
    size = (size - 1) * window.strides[axis] + window.reach(axis);
    size = size - window.before[axis] - window.after[axis];
  }
  return shape;
}

void lower_max_unpool(Node& node) {
  const Tensor x = node.input(0);
  const Shape shape = unpooled_shape(node);
  const Tensor zeros = x.literal(0).broadcast({product(shape)});
  const Tensor indices = node.input(1).reshape({x.count()});
  node.output(apply("scatter", {zeros, indices, flattened(x)}).reshape(shape));
}

}  // namespace

Tensor average_pool(const NodeInfo& node, const Tensor& x) {
  return pool("average_pool", x, pool_window(node, x),
              {{"ceil_mode", rounds_up(node)}, {"count_padding", node.flag("count_include_pad")}});
}

void define_pooling(Lowerings& lowerings) {
  lowerings.push_back({"AveragePool", 7, lower_average_pool, read_auto_pad});
  lowerings.push_back({"GlobalAveragePool", 1, lower_global_average_pool});
  lowerings.push_back({"GlobalLpPool", 2, lower_global_lp_pool});
  lowerings.push_back({"GlobalMaxPool", 1, lower_global_max_pool});
  lowerings.push_back({"LpPool", 2, lower_lp_pool, read_auto_pad});
  lowerings.push_back({"MaxPool", 1, lower_max_pool, read_auto_pad});
  lowerings.push_back({"MaxUnpool", 9, lower_max_unpool});
}

}  // namespace tenon::models::onnx
