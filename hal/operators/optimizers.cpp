// Optimiser steps and loss scaling.
#include <cmath>
#include <numeric>

#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

// The first `tensors` inputs have one shape, and the others rank 0.
Shape check_tensors_and_scalars(Inference& node, size_t tensors) {
  const std::vector<OperandSpec>& inputs = node.node().schema->inputs;
  for (size_t input = 0; input < node.input_count(); ++input) {
    if (input < tensors) {
      node.require(node.shape(input) == node.shape(0),
                   fmt::format("{} needs the shape of {}", inputs[input].name, inputs[0].name));
    } else if (node.has(input)) {
      node.require(node.shape(input).empty(), inputs[input].name + " must have rank 0");
    }
  }
  return node.shape(0);
}

Shapes infer_update_loss_scale(Inference& node) {
  const int64_t interval = node.node().integer("interval");
  node.require(interval >= 1 && interval <= INT32_MAX,
               fmt::format("interval is {}, and must be from 1 to {}", interval, INT32_MAX));
  return {check_tensors_and_scalars(node, 0)};
}

// The first `Count` inputs, in the dtype that the step is computed in.
template <size_t Count>
std::array<Expr, Count> read_numbers(Builder& builder) {
  std::array<Expr, Count> numbers{builder.input(0).widened()};
  for (size_t index = 1; index < Count; ++index) {
    numbers[index] = builder.input(index).cast(numbers[0].dtype());
  }
  return numbers;
}

// Result k is the next value of input k, and the last input says whether to skip the step.
void output_unless_skipped(Builder& builder, const std::vector<Expr>& results) {
  const Expr skip = builder.input(builder.input_ids().size() - 1);
  for (size_t index = 0; index < results.size(); ++index) {
    const Expr before = builder.input(index);
    const Expr after = results[index].cast(before.dtype());
    builder.output(skip ? apply("select", {skip, before, after}) : after);
  }
}

void expand_sgd_step(Builder& builder) {
  const auto [parameter, velocity, gradient, learning_rate, momentum, weight_decay] =
      read_numbers<6>(builder);
  const Expr decayed = gradient + weight_decay * parameter;
  Expr pushed = decayed;
  if (const double dampening = builder.node().real("dampening"); dampening != 0) {
    pushed = decayed * apply("select", {apply("equal", {momentum, momentum.literal(0)}),
                                        momentum.literal(1), momentum.literal(1 - dampening)});
  }
  const Expr next_velocity = momentum * velocity + pushed;
  const Expr direction =
      builder.node().flag("nesterov") ? decayed + momentum * next_velocity : next_velocity;
  output_unless_skipped(builder, {parameter - learning_rate * direction, next_velocity});
}

// 1 - (1 - rate)^step, which written so would cancel for a small rate.
Expr bias_correction(Expr rate, Expr step) {
  return apply("neg", {apply("expm1", {step * apply("log1p", {apply("neg", {rate})})})});
}

void expand_adamw_step(Builder& builder) {
  const auto [parameter, first_moment, second_moment, gradient, learning_rate, first_rate,
              second_rate, weight_decay, step] = read_numbers<9>(builder);
  const Expr one = parameter.literal(1);
  const Expr first = (one - first_rate) * first_moment + first_rate * gradient;
  const Expr second = (one - second_rate) * second_moment + second_rate * gradient * gradient;
  const Expr root = apply("sqrt", {second}) * apply("rsqrt", {bias_correction(second_rate, step)});
  const Expr step_size = learning_rate / bias_correction(first_rate, step);
  const Expr decayed = parameter * (one - learning_rate * weight_decay);
  const Expr change = step_size * (first / (root + builder.node().real("epsilon")));
  output_unless_skipped(builder, {decayed - change, first, second});
}

Expr is_finite(Expr x) {
  return apply("less", {apply("abs", {x}), x.literal(HUGE_VAL)});
}

void expand_unscale(Builder& builder) {
  const auto [gradient, inverse_scale] = read_numbers<2>(builder);
  std::vector<int64_t> axes(gradient.rank());
  std::iota(axes.begin(), axes.end(), 0);
  const Expr overflows = apply("bitwise_not", {is_finite(gradient)});
  const Expr any = apply("reduce_max", {overflows}, {{"axes", to_shape(axes)}});
  builder.output(gradient * inverse_scale);
  builder.output(apply("bitwise_or", {builder.input(2), any}));
}

void expand_update_loss_scale(Builder& builder) {
  const Node& node = builder.node();
  const Expr scale = builder.input(0);
  const Expr good_steps = builder.input(1) + 1;
  const Expr overflowed = builder.input(2);
  const Expr is_due = apply("equal", {good_steps, builder.number(node.dim("interval"), TN_I32)});
  const Expr grown = scale * node.real("growth");
  const Expr grows = apply("bitwise_and", {is_due, is_finite(grown)});
  builder.output(apply("select", {overflowed, scale * node.real("backoff"),
                                  apply("select", {grows, grown, scale})}));
  builder.output(apply(
      "select", {apply("bitwise_or", {overflowed, is_due}), good_steps.literal(0), good_steps}));
}

}  // namespace

void define_optimizers(Definitions& definitions) {
  definitions.shape_rules["sgd_step"] = [](Inference& node) {
    return Shapes{check_tensors_and_scalars(node, 3)};
  };
  definitions.shape_rules["adamw_step"] = [](Inference& node) {
    return Shapes{check_tensors_and_scalars(node, 4)};
  };
  definitions.shape_rules["unscale"] = [](Inference& node) {
    return Shapes{check_tensors_and_scalars(node, 1), Shape()};
  };
  definitions.shape_rules["update_loss_scale"] = infer_update_loss_scale;
  definitions.expansions["sgd_step"] = expand_sgd_step;
  definitions.expansions["adamw_step"] = expand_adamw_step;
  definitions.expansions["unscale"] = expand_unscale;
  definitions.expansions["update_loss_scale"] = expand_update_loss_scale;
}

}  // namespace tenon::hal
