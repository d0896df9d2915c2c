// Pooling: by CNNL's own function where its result is known, and otherwise by a reduction over
// copies of the windows.
#include <algorithm>
#include <bit>
#include <cmath>

#include "drivers/cambricon/images.h"
#include "drivers/cambricon/operators.h"

namespace tenon::cambricon {
namespace {

// No source says what a window of padding alone gives, and three dimensions do not propagate NaN.
bool has_plain_windows(const NodeView& node) {
  const std::vector<int> kernel = spatial(node, "kernel", 1);
  return spatial(node, "dilations", 1) == std::vector{1, 1} &&
         std::ranges::equal(spatial(node, "pads_begin", 0), kernel, std::less()) &&
         std::ranges::equal(spatial(node, "pads_end", 0), kernel, std::less());
}

void pool(Recipe& recipe, const NodeView& node, Enumerator mode, tn_dtype dtype) {
  const std::vector<int> kernel = spatial(node, "kernel", 1);
  const std::vector<int> strides = spatial(node, "strides", 1);
  const std::vector<int> begins = spatial(node, "pads_begin", 0);
  const std::vector<int> ends = spatial(node, "pads_end", 0);
  const auto windows = recipe.make<Pooling>(cnnl().create_pooling, cnnl().destroy_pooling);
  call(cnnl().set_pooling, windows, mode, named("CNNL_PROPAGATE_NAN"), kernel[0], kernel[1],
       begins[0], ends[0], begins[1], ends[1], strides[0], strides[1], 1, 1,
       node.flag("ceil_mode"));

  const Sizes& shape = recipe.output().shape;
  size_t table_size = 0;
  recipe.ask(cnnl().pool_table_size, mode, to_int(shape.back()),
             shape.size() == 3 ? 1 : to_int(shape[2]), &table_size);
  if (table_size != 0) {
    unsupported("this version of CNNL needs a table from the host for this pooling");
  }
  const Operand x = input_image(recipe, 0, dtype);
  produce(recipe, with_channels_last(recipe.output()), dtype, [&](const Tensor& result) {
    const Operand y = image(recipe, result);
    recipe.run(cnnl().pool, windows, nullptr, x, nullptr, nullptr, y,
               recipe.scratch(cnnl().pool_size, windows, x, y));
  });
}

Tensor filled(Recipe& recipe, float value, const Sizes& shape) {
  Tensor bits =
      integer_constant(recipe, std::bit_cast<int32_t>(value), static_cast<int>(shape.size()));
  bits.dtype = TN_F32;
  return bits.broadcast(shape);
}

// Reduces the windows of `source` [N, C, ...], which lies at `starts` on a canvas of `background`.
Tensor reduce_windows(Recipe& recipe, const NodeView& node, std::string_view kind,
                      const Tensor& source, std::span<const int64_t> starts, float background) {
  const std::span kernel = node.integers("kernel");
  const std::span strides = node.integers("strides");
  const std::span dilations = node.integers("dilations");
  Sizes result_shape = recipe.output().shape;
  std::copy_n(source.shape.begin(), 2, result_shape.begin());
  Sizes canvas_shape = source.shape;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const int64_t last_tap =
        ((result_shape[axis + 2] - 1) * strides[axis]) + ((kernel[axis] - 1) * dilations[axis]);
    canvas_shape[axis + 2] = std::max(last_tap + 1, starts[axis] + source.shape[axis + 2]);
  }
  const Tensor canvas = prepared(recipe, filled(recipe, background, canvas_shape));

  Tensor inside = canvas;
  Tensor windows{TN_F32, result_shape, canvas.strides, canvas.place};
  for (int axis = 0; axis < std::ssize(kernel); ++axis) {
    inside = inside.slice(axis + 2, starts[axis], source.shape[axis + 2]);
    windows.strides[axis + 2] *= strides[axis];
    windows.shape.push_back(kernel[axis]);
    windows.strides.push_back(canvas.strides[axis + 2] * dilations[axis]);
  }
  convert(recipe, source, inside);
  Tensor result = recipe.temporary(TN_F32, result_shape);
  const Sizes rows{result.count(), windows.count() / result.count()};
  reduce(recipe, kind, prepared(recipe, windows).reshape(rows), {1}, result.reshape({rows[0], 1}));
  return result;
}

void write_max_pool(Recipe& recipe, const NodeView& node) {
  if (has_plain_windows(node)) {
    pool(recipe, node, named("CNNL_POOLING_MAX"), recipe.output().dtype);
    return;
  }
  const Tensor maxima =
      reduce_windows(recipe, node, "MAX", recipe.input(0), node.integers("pads_begin"), -INFINITY);
  convert(recipe, maxima, recipe.output());
}

void write_average_pool(Recipe& recipe, const NodeView& node) {
  const bool counts_padding = node.flag("count_padding");
  if (has_plain_windows(node)) {
    pool(recipe, node,
         named(counts_padding ? "CNNL_POOLING_AVERAGE_COUNT_INCLUDE_PADDING"
                              : "CNNL_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING"),
         TN_F32);
    return;
  }
  const std::span begins = node.integers("pads_begin");
  Sizes counted{1, 1};
  Sizes starts;
  for (size_t axis = 0; axis < begins.size(); ++axis) {
    const int64_t padding = counts_padding ? begins[axis] + node.integers("pads_end")[axis] : 0;
    counted.push_back(recipe.input(0).shape[axis + 2] + padding);
    starts.push_back(counts_padding ? 0 : begins[axis]);
  }
  const Tensor sums = reduce_windows(recipe, node, "ADD", recipe.input(0), begins, 0);
  const Tensor counts = reduce_windows(recipe, node, "ADD", filled(recipe, 1, counted), starts, 0);
  produce(recipe, recipe.output(), TN_F32,
          [&](const Tensor& y) { divide(recipe, "TRUE", sums, counts, y); });
}

}  // namespace

std::vector<Row> pooling_rows() {
  return {
      {"max_pool", "kernel strides dilations pads_begin pads_end ceil_mode", 1, write_max_pool},
      {"average_pool", "kernel strides dilations pads_begin pads_end ceil_mode count_padding", 1,
       write_average_pool},
  };
}

}  // namespace tenon::cambricon
