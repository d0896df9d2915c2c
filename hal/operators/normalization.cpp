#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

// Every input after the first has one element for each position along `axis` of the first.
Shapes infer_norm(Inference& node, size_t axis, std::string_view rule) {
  for (size_t input = 1; input < node.input_count(); ++input) {
    node.require(!node.has(input) || node.shape(input) == Shape{node.shape(0)[axis]}, rule);
  }
  return {node.shape(0)};
}

Shapes infer_row_norm(Inference& node) {
  node.require(!node.shape(0).empty(), "x needs rank 1 or more");
  return infer_norm(node, node.shape(0).size() - 1,
                    "the other inputs must match the last axis of x");
}

Shapes infer_channel_norm(Inference& node) {
  node.require(node.shape(0).size() >= 2, "x needs rank 2 or more");
  return infer_norm(node, 1, "the other inputs must match the channels of x");
}

Expr shifted_by_maximum(Builder& builder) {
  const Expr x = builder.input(0).widened();
  return x - x.reduce("reduce_max", builder.node().integer("axis"));
}

void expand_softmax(Builder& builder) {
  const Expr powers = apply("exp", {shifted_by_maximum(builder)});
  builder.output(powers / powers.reduce("reduce_sum", builder.node().integer("axis")));
}

void expand_log_softmax(Builder& builder) {
  const Expr x = shifted_by_maximum(builder);
  const Expr total = apply("exp", {x}).reduce("reduce_sum", builder.node().integer("axis"));
  builder.output(x - apply("log", {total}));
}

Expr normalized(Builder& builder, Expr centred, Expr variance, Expr weight, Expr bias) {
  Expr result = centred / apply("sqrt", {variance + builder.node().real("epsilon")});
  if (weight) {
    result = result * weight.widened();
  }
  return bias ? result + bias.widened() : result;
}

void expand_layer_norm(Builder& builder) {
  const Expr x = builder.input(0).widened();
  // The second pass removes what rounding left of a large mean.
  const Expr rough = x - x.reduce("reduce_mean", -1);
  const Expr centred = rough - rough.reduce("reduce_mean", -1);
  const Expr variance = (centred * centred).reduce("reduce_mean", -1);
  builder.output(normalized(builder, centred, variance, builder.input(1), builder.input(2)));
}

void expand_rms_norm(Builder& builder) {
  const Expr x = builder.input(0).widened();
  builder.output(normalized(builder, x, (x * x).reduce("reduce_mean", -1), builder.input(1), {}));
}

void expand_batch_norm(Builder& builder) {
  const Expr x = builder.input(0).widened();
  Shape shape(x.rank() - 1, 1);
  shape[0] = x.dim(1);
  const auto by_channel = [&](size_t index) {
    const Expr input = builder.input(index);
    return input ? input.widened().reshape(shape) : input;
  };
  builder.output(
      normalized(builder, x - by_channel(1), by_channel(2), by_channel(3), by_channel(4)));
}

}  // namespace

void define_normalization(Definitions& definitions) {
  definitions.shape_rules["row_norm"] = infer_row_norm;
  definitions.shape_rules["channel_norm"] = infer_channel_norm;
  definitions.expansions["softmax"] = expand_softmax;
  definitions.expansions["log_softmax"] = expand_log_softmax;
  definitions.expansions["layer_norm"] = expand_layer_norm;
  definitions.expansions["rms_norm"] = expand_rms_norm;
  definitions.expansions["batch_norm"] = expand_batch_norm;
}

}  // namespace tenon::hal
