// Steps of the optimisers. Each updates its first argument, the parameter, and its state.
#include "bindings/mindspore/rules/table.h"

namespace tenon::mindspore_plugin {
namespace {

Terms momentum_step(Call& call) {
  if (call.attribute_or("use_nesterov", false).integer() != 0) {
    decline("it has use_nesterov, which MindSpore's CPU ignores, unlike the nesterov of nn.SGD");
  }
  const Term before = call.wide(0);
  const Term velocity = call.wide(1) * call.number(4, before.dtype()) + call.wide(3);
  const Term parameter = before - velocity * call.number(2, before.dtype());
  call.update(0, parameter);
  call.update(1, velocity);
  return {parameter};
}

// Where the last argument is positive, the step is the first. With no momentum there is no state.
Terms sgd_step(Call& call) {
  const Term before = call.wide(0);
  const Term momentum = call.number(4, before.dtype());
  const Term has_momentum = momentum > 0;
  const Term is_first = call.wide(5) > 0;
  const double decay = call.attribute("weight_decay").real();
  const Term gradient = decay > 0 ? call.wide(1) + before * decay : call.wide(1);

  const Term dampened = gradient * (1 - call.attribute("dampening").real());
  const Term velocity = is_first.select(gradient, call.wide(3) * momentum + dampened);
  const Term ahead =
      call.attribute("nesterov").integer() != 0 ? gradient + velocity * momentum : velocity;
  const Term parameter =
      before - has_momentum.select(ahead, gradient) * call.number(2, before.dtype());
  call.update(0, parameter);
  call.update(3, has_momentum.select(velocity, call.wide(3)));
  call.update(5, (has_momentum & is_first).select(before.like(0), call.wide(5)));
  return {parameter};
}

// Moves one of Adam's moments towards a value, by 1 - beta.
Term moved_moment(Call& call, size_t index, size_t beta_index, const Term& value) {
  const Term before = call.wide(index);
  const Term moment = before + (value - before) * (1 - call.number(beta_index, before.dtype()));
  call.update(index, moment);
  return moment;
}

// As with MindSpore's own kernels, the results of Adam's steps are not written.

Terms adam_step(Call& call) {
  const Term gradient = call.wide(9);
  const auto number = [&](size_t index) { return call.number(index, gradient.dtype()); };
  Term first = moved_moment(call, 1, 6, gradient);
  const Term second = moved_moment(call, 2, 7, gradient * gradient);
  if (call.attribute_or("use_nesterov", false).integer() != 0) {
    first = first * number(6) + gradient * (1 - number(6));
  }
  const Term rate = number(5) * (1 - number(4)).apply("sqrt") / (1 - number(3));
  call.update(0, call.wide(0) - rate * first / (second.apply("sqrt") + number(8)));
  return {};
}

// It does not correct the moments' bias.
Terms adam_with_decay_step(Call& call) {
  const Term gradient = call.wide(8);
  const auto number = [&](size_t index) { return call.number(index, gradient.dtype()); };
  const Term first = moved_moment(call, 1, 4, gradient);
  const Term second = moved_moment(call, 2, 5, gradient * gradient);
  const Term parameter = call.wide(0);
  const Term change = first / (second.apply("sqrt") + number(6)) + parameter * number(7);
  call.update(0, parameter - change * number(3));
  return {};
}

constexpr size_t mint_rate_index = 6;

// Argument 5 counts the steps before this one.
Terms mint_adamw_step(Call& call) {
  const Term gradient = call.flag(12) ? -call.wide(4) : call.wide(4);
  const auto number = [&](size_t index) { return call.number(index, gradient.dtype()); };
  const auto bias = [&](size_t beta) { return 1 - number(beta).apply("pow", {number(5) + 1}); };
  const Term first = moved_moment(call, 1, 7, gradient);
  Term second = moved_moment(call, 2, 8, gradient * gradient);
  if (call.flag(11)) {
    second = second.apply("maximum", {call.wide(3)});
    call.update(3, second);
  }
  const Term parameter = call.wide(0);
  const Term change = first / bias(7) / ((second / bias(8)).apply("sqrt") + number(10));
  call.update(0, parameter - (change + parameter * number(9)) * number(mint_rate_index));
  return {};
}

}  // namespace

void add_optimizers(Rules& table) {
  table["ApplyMomentum"] = {momentum_step};
  table["SGD"] = {sgd_step};
  table["Adam"] = {adam_step};
  table["AdamWeightDecay"] = {adam_with_decay_step};
  table["AdamW"] = {mint_adamw_step, {mint_rate_index}};
}

}  // namespace tenon::mindspore_plugin
