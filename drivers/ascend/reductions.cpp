// Reductions, scans, sorting and norms.
#include "drivers/ascend/operators.h"

namespace tenon::ascend {
namespace {

Sizes collapsed(Sizes shape, const Sizes& axes) {
  for (const int64_t axis : axes) {
    shape[axis] = 1;
  }
  return shape;
}

// ---- Reductions. aclnn always keeps the axes, which makes no difference to a dense result. ----

using Reduce = std::function<void(Recipe&, const Value& x, const Sizes& axes, const Value& result)>;

Row reduction(const char* name, Widening widening, const Reduce& reduce) {
  const auto write = [=](Recipe& recipe, const NodeView& node) {
    const Sizes axes = list_of(node, "axes");
    // To aclnn, no axes would mean all of them.
    if (axes.empty()) {
      assign(recipe, Value::output(node), Value::input(node, 0));
      return;
    }
    const Value x = widened_input(recipe, node, 0, widening);
    produce(recipe, Value::output(node), x.dtype, collapsed(x.shape, axes),
            [&](const Value& result) { reduce(recipe, x, axes, result); });
  };
  return {name, "axes keep_dims", 1, write};
}

Reduce total(aclnn::Total op) {
  return [=](Recipe& recipe, const Value& x, const Sizes& axes, const Value& result) {
    recipe.add(op, x, axes, true, data_type(result.dtype), result);
  };
}

Reduce extreme(aclnn::Extreme op) {
  return [=](Recipe& recipe, const Value& x, const Sizes& axes, const Value& result) {
    recipe.add(op, x, axes, true, result);
  };
}

void multiply_along(Recipe& recipe, Value x, const Sizes& axes, const Value& result) {
  for (const int64_t axis : axes) {
    const Value partial =
        axis == axes.back() ? result : recipe.temporary(x.dtype, collapsed(x.shape, {axis}));
    recipe.add(aclnn::product, x, axis, true, data_type(x.dtype), partial);
    x = partial;
  }
}

// aclnn finds the first of a tie, so the last is found from the back.
Row position(const char* name, aclnn::Position op) {
  const auto write = [=](Recipe& recipe, const NodeView& node) {
    const int64_t axis = node.integer("axis");
    const Value x = widened_input(recipe, node, 0, wide_integers);
    const Value result = Value::output(node).reshaped(collapsed(x.shape, {axis}));
    if (!node.flag("last")) {
      recipe.add(op, x, axis, true, result);
      return;
    }
    const Value turned = recipe.temporary(x.dtype, x.shape);
    const Value from_back = recipe.temporary(TN_I64, result.shape);
    recipe.add(aclnn::flip, x, Sizes{axis}, turned);
    recipe.add(op, turned, axis, true, from_back);
    recipe.add(aclnn::sub, constant(recipe, TN_I64, x.shape[axis] - 1), from_back,
               Number(int64_t{1}), result);
  };
  return {name, "axis keep_dims last", 1, write};
}

// ---- Results of the input's shape ----

using Transform =
    std::function<void(Recipe&, const NodeView&, const Value& x, const Value& result)>;

// The result is always a temporary, since the output may be the input, and aclnn allows that only
// of elementwise operators.
Row same_shape(const char* name, const char* attributes, uint32_t input_count,
               const Transform& compute) {
  const auto write = [=](Recipe& recipe, const NodeView& node) {
    const Value x = widened_input(recipe, node, 0);
    const Value result = recipe.temporary(x.dtype, x.shape);
    compute(recipe, node, x, result);
    assign(recipe, Value::output(node), result);
  };
  return {name, attributes, input_count, write};
}

void running_sum(Recipe& recipe, const NodeView& node, const Value& x, const Value& result) {
  recipe.add(aclnn::cumsum, x, node.integer("axis"), node.flag("exclusive"), node.flag("reverse"),
             result);
}

void running_product(Recipe& recipe, const NodeView& node, const Value& x, const Value& result) {
  const Number axis = static_cast<int32_t>(node.integer("axis"));
  recipe.add(aclnn::cumprod, x, axis, data_type(x.dtype), result);
}

void sort(Recipe& recipe, const NodeView& node, const Value& x, const Value& result) {
  recipe.add(aclnn::sort, x, true, node.integer("axis"), node.flag("descending"), result,
             Value::output(node, 1));
}

Transform softmax(aclnn::Softmax op) {
  return [=](Recipe& recipe, const NodeView& node, const Value& x, const Value& result) {
    recipe.add(op, x, node.integer("axis"), result);
  };
}

Value row_statistic(Recipe& recipe, const Value& x) {
  return recipe.temporary(TN_F32, collapsed(x.shape, {x.rank() - 1}));
}

void layer_norm(Recipe& recipe, const NodeView& node, const Value& x, const Value& result) {
  recipe.add(aclnn::layer_norm, x, Sizes{x.shape.back()}, widened_input(recipe, node, 1),
             widened_input(recipe, node, 2), node.real("epsilon"), result, row_statistic(recipe, x),
             row_statistic(recipe, x));
}

void rms_norm(Recipe& recipe, const NodeView& node, const Value& x, const Value& result) {
  if (!node.has_input(1)) {
    unsupported("aclnnRmsNorm needs a weight");
  }
  recipe.add(aclnn::rms_norm, x, widened_input(recipe, node, 1), node.real("epsilon"), result,
             row_statistic(recipe, x));
}

// Any rank is an image with one column.
void batch_norm(Recipe& recipe, const NodeView& node, const Value& x, const Value& result) {
  const int64_t channels = x.shape[1];
  const Sizes image{x.shape[0], channels, x.count() / x.shape[0] / channels, 1};
  const auto input = [&](size_t index) { return widened_input(recipe, node, index); };
  recipe.add(aclnn::batch_norm, x.reshaped(image).as_image(), input(3), input(4), input(1),
             input(2), false, 0.0, node.real("epsilon"), result.reshaped(image).as_image(),
             recipe.temporary(TN_F32, {channels}), recipe.temporary(TN_F32, {channels}));
}

}  // namespace

std::vector<Row> reduction_rows() {
  return {
      reduction("reduce_sum", wide, total(aclnn::sum)),
      reduction("reduce_mean", wide, total(aclnn::mean)),
      reduction("reduce_prod", wide, multiply_along),
      reduction("reduce_max", unchanged, extreme(aclnn::greatest)),
      reduction("reduce_min", unchanged, extreme(aclnn::least)),
      position("argmax", aclnn::argmax),
      position("argmin", aclnn::argmin),
      same_shape("cumsum", "axis exclusive reverse", 1, running_sum),
      same_shape("cumprod", "axis", 1, running_product),
      same_shape("sort", "axis descending", 1, sort),
      same_shape("softmax", "axis", 1, softmax(aclnn::softmax)),
      same_shape("log_softmax", "axis", 1, softmax(aclnn::log_softmax)),
      same_shape("layer_norm", "epsilon", 3, layer_norm),
      same_shape("rms_norm", "epsilon", 2, rms_norm),
      same_shape("batch_norm", "epsilon", 5, batch_norm),
  };
}

}  // namespace tenon::ascend
