// Convolutions and pooling. The matrix unit sums 16-bit floats in f32.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "drivers/ascend/operators.h"

namespace tenon::ascend {
namespace {

constexpr int64_t first_spatial_axis = 2;

// The attributes of a convolution or a pooling, with an entry for each spatial axis.
struct Windows {
  explicit Windows(const NodeView& node)
      : strides(list_of(node, "strides")),
        dilations(list_of(node, "dilations")),
        fronts(list_of(node, "pads_begin")),
        backs(list_of(node, "pads_end")),
        zeros(strides.size(), 0) {}

  Sizes strides;
  Sizes dilations;
  Sizes fronts;
  Sizes backs;
  Sizes zeros;
};

Value with_border(Recipe& recipe, const Value& x, const Sizes& fronts, const Sizes& backs,
                  double border = 0) {
  Sizes shape = x.shape;
  Sizes pads;
  for (size_t axis = fronts.size(); axis-- > 0;) {
    pads.insert(pads.end(), {fronts[axis], backs[axis]});
    shape[first_spatial_axis + axis] += fronts[axis] + backs[axis];
  }
  Value result = recipe.temporary(x.dtype, shape);
  recipe.add(aclnn::pad, x, pads, Number(border), result);
  return result;
}

// ---- Convolutions, whose padding aclnn wants the same on both sides ----

void convolution(Recipe& recipe, const NodeView& node) {
  const Windows windows(node);
  const bool is_even = windows.fronts == windows.backs;
  const Value given = Value::input(node, 0);
  const Value x = is_even ? given : with_border(recipe, given, windows.fronts, windows.backs);
  recipe.add(aclnn::convolution, x.as_image(), Value::input(node, 1).as_image(),
             Value::input(node, 2), windows.strides, is_even ? windows.fronts : windows.zeros,
             windows.dilations, false, windows.zeros, node.integer("groups"),
             Value::output(node).as_image(), aclnn::keep_dtype);
}

// With any padding, it computes the uncut result in f32, cuts or extends it, and adds the bias.
void convolution_transposed(Recipe& recipe, const NodeView& node) {
  const Windows windows(node);
  const Value output = Value::output(node);
  const Sizes extras = list_of(node, "output_padding");
  const auto spread = [&](const Value& bias, const Value& result) {
    const auto image = [&](size_t index) {
      return converted(recipe, Value::input(node, index), result.dtype).as_image();
    };
    recipe.add(aclnn::convolution, image(0), image(1), bias, windows.strides, windows.zeros,
               windows.dilations, true, windows.zeros, node.integer("groups"), result.as_image(),
               aclnn::keep_dtype);
  };
  if (windows.fronts == windows.zeros && windows.backs == extras && output.dtype == TN_F32) {
    spread(Value::input(node, 2), output);
    return;
  }
  Sizes uncut_shape = output.shape;
  Sizes fronts;
  Sizes backs;
  for (size_t axis = 0; axis < extras.size(); ++axis) {
    fronts.push_back(-windows.fronts[axis]);
    backs.push_back(extras[axis] - windows.backs[axis]);
    uncut_shape[first_spatial_axis + axis] -= fronts.back() + backs.back();
  }
  const Value uncut = recipe.temporary(TN_F32, uncut_shape);
  spread({}, uncut);
  Value result = with_border(recipe, uncut, fronts, backs);
  if (const Value bias = converted(recipe, Value::input(node, 2), TN_F32)) {
    Sizes by_channel(output.rank(), 1);
    by_channel[1] = bias.count();
    result = apply(recipe, aclnn::add, result, bias.reshaped(by_channel));
  }
  assign(recipe, output, result);
}

// ---- Pooling. What aclnn's own cannot do is a reduction over a view of the windows. ----

struct Pool : Windows {
  explicit Pool(const NodeView& node)
      : Windows(node),
        kernel(list_of(node, "kernel")),
        output(Value::output(node)),
        taps(kernel.size()) {
    std::iota(taps.begin(), taps.end(), output.rank());
  }

  // In two dimensions, undilated, and with no more padding than half a window.
  bool is_plain() const {
    const auto is_small = [&](size_t axis) {
      return 2 * std::max(fronts[axis], backs[axis]) <= kernel[axis];
    };
    return dilations == Sizes{1, 1} && is_small(0) && is_small(1);
  }

  // The padding behind `x` that the last window needs, once `front` is in front of it.
  Sizes reach_past(const Value& x, const Sizes& front) const {
    Sizes needed;
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      const int64_t last_start = (output.shape[first_spatial_axis + axis] - 1) * strides[axis];
      const int64_t end = last_start + (kernel[axis] - 1) * dilations[axis] + 1;
      needed.push_back(
          std::max<int64_t>(0, end - front[axis] - x.shape[first_spatial_axis + axis]));
    }
    return needed;
  }

  // x, with `front` and what else is needed of `border`, as [N, C, windows..., taps...].
  Value view(Recipe& recipe, const Value& x, const Sizes& front, double border) const {
    Value result = with_border(recipe, x, front, reach_past(x, front), border);
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      const size_t place = first_spatial_axis + axis;
      result.shape.push_back(kernel[axis]);
      result.strides.push_back(result.strides[place] * dilations[axis]);
      result.shape[place] = output.shape[place];
      result.strides[place] *= strides[axis];
    }
    return result;
  }

  Value sums(Recipe& recipe, const Value& windows) const {
    const Sizes shape(windows.shape.begin(), windows.shape.begin() + output.rank());
    Value result = recipe.temporary(TN_F32, shape);
    recipe.add(aclnn::sum, windows, taps, false, DataType::f32, result);
    return result;
  }

  Sizes kernel;
  Value output;
  Sizes taps;  // their axes in a view
};

// aclnnMaxPool has no bf16.
void max_pool(Recipe& recipe, const NodeView& node) {
  const Pool pool(node);
  const tn_dtype dtype = pool.output.dtype == TN_F16 ? TN_F16 : TN_F32;
  const Value x = converted(recipe, Value::input(node, 0), dtype);
  produce(recipe, pool.output, dtype, pool.output.shape, [&](const Value& result) {
    if (!pool.is_plain()) {
      recipe.add(aclnn::greatest, pool.view(recipe, x, pool.fronts, -HUGE_VAL), pool.taps, false,
                 result);
      return;
    }
    const Sizes pads{pool.fronts[0], pool.fronts[1], pool.backs[0], pool.backs[1]};
    recipe.add(aclnn::max_pool, x.as_image(), pool.kernel, pool.strides, int64_t{0}, pads,
               pool.dilations, int64_t{node.flag("ceil_mode")}, result.as_image());
  });
}

void average_pool(Recipe& recipe, const NodeView& node) {
  const Pool pool(node);
  const bool counts_padding = node.flag("count_padding");
  const Value x = converted(recipe, Value::input(node, 0), TN_F32);
  produce(recipe, pool.output, TN_F32, pool.output.shape, [&](const Value& result) {
    if (pool.is_plain() && pool.fronts == pool.backs) {
      recipe.add(aclnn::average_pool, x.as_image(), pool.kernel, pool.strides, pool.fronts,
                 node.flag("ceil_mode"), counts_padding, int64_t{0}, aclnn::keep_dtype,
                 result.as_image());
      return;
    }
    // The same sums over one channel of ones give the divisors.
    Sizes channel = x.shape;
    channel[0] = channel[1] = 1;
    const Value ones = recipe.temporary(TN_F32, channel);
    recipe.add(aclnn::fill, ones, Number(1.0));
    const Value counted =
        with_border(recipe, ones, pool.fronts, pool.backs, counts_padding ? 1 : 0);
    recipe.add(aclnn::div, pool.sums(recipe, pool.view(recipe, x, pool.fronts, 0)),
               pool.sums(recipe, pool.view(recipe, counted, pool.zeros, 0)), result);
  });
}

}  // namespace

std::vector<Row> window_rows() {
  return {
      {"convolution", "strides dilations pads_begin pads_end groups", 3, convolution},
      {"convolution_transposed", "strides dilations pads_begin pads_end output_padding groups", 3,
       convolution_transposed},
      {"max_pool", "kernel strides dilations pads_begin pads_end ceil_mode", 1, max_pool},
      {"average_pool", "kernel strides dilations pads_begin pads_end ceil_mode count_padding", 1,
       average_pool},
  };
}

}  // namespace tenon::ascend
