#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

enum QuantizedInput : uint8_t { rows_input, weight_input, scales_input, bias_input };

Shapes infer_quantized_linear(Inference& node) {
  const int64_t bits = node.node().integer("bits");
  node.require(bits == 4 || bits == 8, "bits must be 4 or 8");
  Shape result = node.shape(rows_input);
  const Shape& stored = node.shape(weight_input);
  node.require(!result.empty() && stored.size() == 3, "x needs rank 1 or more, and weight rank 3");
  node.require(stored[2].lower_bound() > 0, "the groups of weight are empty");
  const Dim group = stored[2] * (8 / bits);
  node.require((result.back() + group - 1) / group == stored[1],
               "weight needs just enough groups to cover the last axis of x");
  node.require(node.shape(scales_input) == Shape{stored[0], stored[1]},
               "scales needs an element for each group of weight");
  node.require(!node.has(bias_input) || node.shape(bias_input) == Shape{stored[0]},
               "bias needs an element for each row of weight");
  result.back() = stored[0];
  return {result};
}

Expr with_nan_for_infinity(Expr value) {
  return value + value * 0;
}

void expand_quantized_linear(Builder& builder) {
  const int64_t bits = builder.node().integer("bits");
  const Expr rows = with_nan_for_infinity(builder.input(rows_input).widened());
  const Shape stored = builder.input(weight_input).shape();
  const Dim group = stored[2] * (8 / bits);

  Expr levels = builder.input(weight_input).cast(rows.dtype());
  if (bits == 4) {
    const Expr bytes = levels.reshape({stored[0], stored[1], stored[2], 1});
    const Expr high = apply("floor", {bytes * (1.0 / 16)});
    levels = apply("concat", {bytes - high * 16, high}, {{"axis", Dim(3)}})
                 .reshape({stored[0], stored[1], group});
  }
  const Expr factors = with_nan_for_infinity(builder.input(scales_input).cast(rows.dtype()));
  const Expr matrix = ((levels + -(1 << (bits - 1))) * factors.reshape({stored[0], stored[1], 1}))
                          .reshape({stored[0], stored[1] * group})
                          .slice(1, 0, rows.dim(-1));
  const Expr addend = builder.input(bias_input) ? builder.input(bias_input).widened() : Expr();
  builder.output(apply("linear", {rows, matrix.transpose({1, 0}), addend}));
}

}  // namespace

void define_quantized(Definitions& definitions) {
  definitions.shape_rules["quantized_linear"] = infer_quantized_linear;
  definitions.expansions["quantized_linear"] = expand_quantized_linear;
}

}  // namespace tenon::hal
