#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

// `axes` are sorted.
Shape reduced(Shape shape, const std::vector<int64_t>& axes, bool keep_dims) {
  for (size_t position = axes.size(); position-- > 0;) {
    if (keep_dims) {
      shape[axes[position]] = 1;
    } else {
      shape.erase(shape.begin() + axes[position]);
    }
  }
  return shape;
}

Shapes infer_reduce(Inference& node) {
  return {reduced(node.shape(0), node.axes(), node.node().flag("keep_dims"))};
}

Shapes infer_reduce_axis(Inference& node) {
  const int64_t axis = node.axis();
  node.require(node.shape(0)[axis] != 0, "the axis is empty");
  return {reduced(node.shape(0), {axis}, node.node().flag("keep_dims"))};
}

void expand_reduce_mean(Builder& builder) {
  const Expr x = builder.input(0).widened();
  Expr result = apply("reduce_sum", {x}, builder.node().named_attributes());
  Dim fixed_count = 1;
  for (const int64_t axis : builder.node().integers("axes")) {
    if (x.dim(axis).is_static()) {
      fixed_count = fixed_count * x.dim(axis);
    } else {
      result = result / builder.number(x.dim(axis), x.dtype());
    }
  }
  builder.output(result / builder.number(fixed_count, x.dtype()));
}

}  // namespace

void define_reductions(Definitions& definitions) {
  definitions.shape_rules["reduce"] = infer_reduce;
  definitions.shape_rules["reduce_axis"] = infer_reduce_axis;
  definitions.expansions["reduce_mean"] = expand_reduce_mean;
}

}  // namespace tenon::hal
