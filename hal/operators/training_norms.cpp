// Batch norm by a batch's own statistics, and the gradients of the norms.
#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

constexpr int64_t channel_axis = 1;

// The inputs from `first_vector` on, and the outputs after the first, have an element for each
// position along `axis` of x. The other operands have its shape.
Shapes infer_along(Inference& node, size_t axis, size_t first_vector, std::string_view rule) {
  const Shape& x = node.shape(0);
  for (size_t input = 1; input < first_vector; ++input) {
    node.require(node.shape(input) == x, "gradient needs the shape of x");
  }
  for (size_t input = first_vector; input < node.input_count(); ++input) {
    node.require(!node.has(input) || node.shape(input) == Shape{x[axis]}, rule);
  }
  return {x, {x[axis]}};
}

Shapes infer_by_channel(Inference& node, size_t first_vector) {
  node.require(node.shape(0).size() >= 2, "x needs rank 2 or more");
  return infer_along(node, channel_axis, first_vector,
                     "the inputs of rank 1 must match the channels of x");
}

Shapes infer_row_norm_backward(Inference& node) {
  node.require(!node.shape(0).empty(), "x needs rank 1 or more");
  return infer_along(node, node.shape(0).size() - 1, 2, "weight must match the last axis of x");
}

// Leaves a vector.
Expr reduce_all_but(std::string_view operator_name, Expr x, int64_t kept) {
  Shape axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != kept) {
      axes.emplace_back(axis);
    }
  }
  return apply(operator_name, {x}, {{"axes", axes}});
}

// A vector [C], in the shape that broadcasts over x [N, C, ...].
Expr by_channel(Expr vector, Expr x) {
  Shape shape(x.rank() - 1, 1);
  shape[0] = x.dim(channel_axis);
  return vector.widened().reshape(shape);
}

void expand_batch_norm_training(Builder& builder) {
  const Expr x = builder.input(0).widened();
  const auto mean_of = [](Expr values) {
    return reduce_all_but("reduce_mean", values, channel_axis);
  };
  // The second pass removes what rounding left of a large mean.
  const Expr rough_mean = mean_of(x);
  const Expr rough = x - by_channel(rough_mean, x);
  const Expr residue = mean_of(rough);
  const Expr centred = rough - by_channel(residue, x);
  const Expr variance = mean_of(centred * centred);

  Expr factor = apply("rsqrt", {variance + builder.node().real("epsilon")});
  if (const Expr weight = builder.input(1)) {
    factor = factor * weight.widened();
  }
  const Expr scaled = centred * by_channel(factor, x);
  builder.output(builder.input(2) ? scaled + by_channel(builder.input(2), x) : scaled);
  // An infinite mean leaves a residue of NaN.
  builder.output(apply("select", {apply("is_nan", {residue}), rough_mean, rough_mean + residue}));
  builder.output(variance);
}

void expand_batch_norm_backward(Builder& builder) {
  const Expr x = builder.input(0).widened();
  const Expr gradient = builder.input(1).widened();
  const Expr inverse_deviation = builder.input(3).widened();
  const Expr normalized = (x - by_channel(builder.input(2), x)) * by_channel(inverse_deviation, x);
  const Expr weight_gradient = reduce_all_but("reduce_sum", gradient * normalized, channel_axis);
  const Expr bias_gradient = reduce_all_but("reduce_sum", gradient, channel_axis);

  Expr count = x.literal(1);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    count = axis == channel_axis ? count : count * builder.number(x.dim(axis), x.dtype());
  }
  const Expr weight = builder.input(4);
  const Expr factor = weight ? inverse_deviation * weight.widened() : inverse_deviation;
  const Expr projected = gradient - by_channel(bias_gradient / count, x) -
                         normalized * by_channel(weight_gradient / count, x);
  builder.output(projected * by_channel(factor, x));
  builder.output(weight_gradient);
  builder.output(bias_gradient);
}

void expand_row_norm_backward(Builder& builder, bool is_centred) {
  const auto mean_of = [](Expr rows) { return rows.reduce("reduce_mean", -1); };
  Expr x = builder.input(0).widened();
  if (is_centred) {
    // The second pass removes what rounding left of a large mean.
    x = x - mean_of(x);
    x = x - mean_of(x);
  }
  const Expr inverse_deviation = apply("rsqrt", {mean_of(x * x) + builder.node().real("epsilon")});
  const Expr normalized = x * inverse_deviation;
  const Expr gradient = builder.input(1).widened();
  const Expr weighted = builder.input(2) ? gradient * builder.input(2).widened() : gradient;
  const Expr projected = weighted - normalized * mean_of(weighted * normalized);

  builder.output((is_centred ? projected - mean_of(weighted) : projected) * inverse_deviation);
  builder.output(reduce_all_but("reduce_sum", gradient * normalized, x.rank() - 1));
  if (is_centred) {
    builder.output(reduce_all_but("reduce_sum", gradient, x.rank() - 1));
  }
}

}  // namespace

void define_training_norms(Definitions& definitions) {
  definitions.shape_rules["row_norm_backward"] = infer_row_norm_backward;
  definitions.shape_rules["batch_norm_training"] = [](Inference& node) {
    return infer_by_channel(node, 1);
  };
  definitions.shape_rules["batch_norm_backward"] = [](Inference& node) {
    return infer_by_channel(node, 2);
  };
  definitions.expansions["batch_norm_training"] = expand_batch_norm_training;
  definitions.expansions["batch_norm_backward"] = expand_batch_norm_backward;
  definitions.expansions["layer_norm_backward"] = [](Builder& builder) {
    expand_row_norm_backward(builder, true);
  };
  definitions.expansions["rms_norm_backward"] = [](Builder& builder) {
    expand_row_norm_backward(builder, false);
  };
}

}  // namespace tenon::hal
