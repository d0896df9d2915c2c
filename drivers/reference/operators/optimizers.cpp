// Optimiser steps and loss scaling.
#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

double scalar(const Call& call, size_t input) {
  return call.inputs[input].load({});
}

// If the input `skip` is true, gives each output the bits of the input of its number.
bool skips(const Call& call, size_t skip) {
  if (!call.node.has_input(skip) || !call.inputs[skip].load<bool>({})) {
    return false;
  }
  for (size_t index = 0; index < call.outputs.size(); ++index) {
    call.outputs[index].copy_all(call.inputs[index]);
  }
  return true;
}

void run_sgd_step(const Call& call) {
  if (skips(call, 6)) {
    return;
  }
  const double learning_rate = scalar(call, 3);
  const double momentum = scalar(call, 4);
  const double weight_decay = scalar(call, 5);
  const double dampening = momentum == 0 ? 0 : call.node.real("dampening");
  const bool nesterov = call.node.flag("nesterov");
  for (const Index& at : call.result().indices()) {
    const double parameter = call.inputs[0].load(at);
    const double gradient = call.inputs[2].load(at) + weight_decay * parameter;
    const double velocity = momentum * call.inputs[1].load(at) + (1 - dampening) * gradient;
    const double direction = nesterov ? gradient + momentum * velocity : velocity;
    call.outputs[0].store(at, parameter - learning_rate * direction);
    call.outputs[1].store(at, velocity);
  }
}

void run_adamw_step(const Call& call) {
  if (skips(call, 9)) {
    return;
  }
  const double learning_rate = scalar(call, 4);
  const double first_rate = scalar(call, 5);
  const double second_rate = scalar(call, 6);
  const double weight_decay = scalar(call, 7);
  const double step = scalar(call, 8);
  const double epsilon = call.node.real("epsilon");
  const double first_correction = -std::expm1(step * std::log1p(-first_rate));
  const double second_correction = -std::expm1(step * std::log1p(-second_rate));
  for (const Index& at : call.result().indices()) {
    const double parameter = call.inputs[0].load(at) * (1 - learning_rate * weight_decay);
    const double gradient = call.inputs[3].load(at);
    const double first = (1 - first_rate) * call.inputs[1].load(at) + first_rate * gradient;
    const double second =
        (1 - second_rate) * call.inputs[2].load(at) + second_rate * gradient * gradient;
    const double root = std::sqrt(second / second_correction) + epsilon;
    call.outputs[0].store(at, parameter - learning_rate * (first / first_correction) / root);
    call.outputs[1].store(at, first);
    call.outputs[2].store(at, second);
  }
}

void run_unscale(const Call& call) {
  const double inverse_scale = scalar(call, 1);
  bool overflowed = call.inputs[2].load<bool>({});
  for (const Index& at : call.result().indices()) {
    const double gradient = call.inputs[0].load(at);
    overflowed |= !std::isfinite(gradient);
    call.result().store(at, gradient * inverse_scale);
  }
  call.outputs[1].store({}, overflowed);
}

void run_update_loss_scale(const Call& call) {
  double scale = scalar(call, 0);
  int64_t good_steps = call.inputs[1].load<int64_t>({}) + 1;
  if (call.inputs[2].load<bool>({})) {
    scale *= call.node.real("backoff");
    good_steps = 0;
  } else if (good_steps == call.node.integer("interval")) {
    const double grown = scale * call.node.real("growth");
    scale = std::abs(grown) <= std::numeric_limits<float>::max() ? grown : scale;
    good_steps = 0;
  }
  call.outputs[0].store({}, scale);
  call.outputs[1].store({}, good_steps);
}

}  // namespace

std::span<const Operator> optimizer_operators() {
  static constexpr Operator operators[] = {
      {"sgd_step", Class::composite, 7, "dampening nesterov", run_sgd_step},
      {"adamw_step", Class::composite, 10, "epsilon", run_adamw_step},
      {"unscale", Class::composite, 3, "", run_unscale},
      {"update_loss_scale", Class::composite, 3, "growth backoff interval", run_update_loss_scale},
  };
  return operators;
}

}  // namespace tenon::reference
