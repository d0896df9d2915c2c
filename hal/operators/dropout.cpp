#include <cmath>

#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

Shapes infer_dropout(Inference& node) {
  node.require(node.shape(1) == Shape{2}, "state must be [2]");
  const double probability = node.node().real("probability");
  node.require(probability >= 0 && probability <= 1,
               fmt::format("probability is {}, and must be from 0 to 1", probability));
  return {node.shape(0)};
}

void expand_dropout(Builder& builder) {
  const Expr x = builder.input(0).widened();
  const double probability = builder.node().real("probability");
  const Expr numbers = apply("random", {builder.input(1)}, {{"shape", x.shape()}});
  // The least of random's numbers that is kept. Unlike the probability, f32 holds it exactly.
  const double threshold = std::ceil(probability * 0x1p24) * 0x1p-24;
  const Expr mask = apply("greater_equal", {numbers, numbers.literal(threshold)});
  const double factor = probability < 1 ? 1 / (1 - probability) : 0;
  builder.output(apply("select", {mask, x * factor, x.literal(0)}));
  builder.output(mask);
}

}  // namespace

void define_dropout(Definitions& definitions) {
  definitions.shape_rules["dropout"] = infer_dropout;
  definitions.expansions["dropout"] = expand_dropout;
}

}  // namespace tenon::hal
