// What linear and fused_convolution do after their sums: activation(sums + addend).
#pragma once

#include "hal/operators/families.h"

namespace tenon::hal {

// Both operators have it after x, weight and bias.
constexpr size_t addend_input = 3;

inline void check_epilogue(Inference& node, const Shape& result) {
  node.require(!node.has(addend_input) || node.shape(addend_input) == result,
               "addend needs the shape of the result");
  const Node& given = node.node();
  // A registered operator may borrow a shape rule and have no slope.
  const std::optional<size_t> slope = given.schema->find_attribute("slope");
  node.require(!slope || given.text("activation") == "leaky_relu" ||
                   is_default(given.schema->attributes[*slope], given.attributes[*slope], 0),
               "only leaky_relu takes a slope");
}

// Those of the product alone.
inline NamedAttributes attributes_without_epilogue(const Node& node) {
  NamedAttributes attributes = node.named_attributes();
  std::erase_if(attributes, [](const auto& attribute) {
    return attribute.first == "activation" || attribute.first == "slope";
  });
  return attributes;
}

inline Expr activated(Expr x, const Node& node) {
  const std::string& activation = node.text("activation");
  const auto clamped = [](Expr value, double high) {
    return apply("clamp", {value, value.literal(0), value.literal(high)});
  };
  if (activation == "gelu_tanh") {
    return apply("gelu", {x}, {{"approximation", std::string("tanh")}});
  }
  if (activation == "leaky_relu") {
    return apply("select", {apply("less", {x, x.literal(0)}), x * node.real("slope"), x});
  }
  if (activation == "hard_swish") {
    return x * clamped(x * (1.0 / 6) + 0.5, 1);
  }
  if (activation == "relu6") {
    return clamped(x, 6);
  }
  return activation == "none" ? x : apply(activation, {x});
}

// `sums` are widened, and have the result's shape.
inline void expand_epilogue(Builder& builder, Expr sums) {
  if (const Expr addend = builder.input(addend_input)) {
    sums = sums + addend.widened();
  }
  builder.output(activated(sums, builder.node()));
}

}  // namespace tenon::hal
