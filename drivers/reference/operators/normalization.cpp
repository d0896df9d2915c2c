#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

// Passes each line of x along `axis` through `transform`, which changes it in place.
template <typename Transform>
void map_lines(const Call& call, size_t axis, Transform transform) {
  for (const Index& start : call.result().indices().without(axis)) {
    std::vector<double> line = call.inputs[0].line(axis, start).load_all();
    transform(line);
    call.result().line(axis, start).store_all(line);
  }
}

void run_softmax(const Call& call) {
  map_lines(call, call.axis(), softmax);
}

void run_log_softmax(const Call& call) {
  map_lines(call, call.axis(), log_softmax);
}

// Applies the optional weight, which is input `weight`, and the optional bias that follows it.
double scale_and_shift(const Call& call, size_t weight, int64_t channel, double value) {
  if (call.node.has_input(weight)) {
    value *= call.inputs[weight].load({channel});
  }
  if (call.node.has_input(weight + 1)) {
    value += call.inputs[weight + 1].load({channel});
  }
  return value;
}

void normalize_row(const Call& call, std::span<double> row) {
  const double root = std::sqrt(mean_product(row, row) + call.node.real("epsilon"));
  for (int64_t i = 0; i < std::ssize(row); ++i) {
    row[i] = scale_and_shift(call, 1, i, row[i] / root);
  }
}

void run_layer_norm(const Call& call) {
  map_lines(call, call.result().last_axis(), [&](std::span<double> row) {
    subtract_mean(row);
    normalize_row(call, row);
  });
}

void run_rms_norm(const Call& call) {
  map_lines(call, call.result().last_axis(),
            [&](std::span<double> row) { normalize_row(call, row); });
}

void run_batch_norm(const Call& call) {
  const double epsilon = call.node.real("epsilon");
  for (const Index& at : call.result().indices()) {
    const int64_t channel = at[1];
    const double centered = call.inputs[0].load(at) - call.inputs[1].load({channel});
    const double deviation = std::sqrt(call.inputs[2].load({channel}) + epsilon);
    call.result().store(at, scale_and_shift(call, 3, channel, centered / deviation));
  }
}

void run_batch_norm_training(const Call& call) {
  for (int64_t channel = 0; channel < call.result().size(1); ++channel) {
    std::vector<double> values = call.inputs[0].select(1, channel).load_all();
    const double mean = subtract_mean(values);
    const double variance = mean_product(values, values);
    const double deviation = std::sqrt(variance + call.node.real("epsilon"));
    for (double& value : values) {
      value = scale_and_shift(call, 1, channel, value / deviation);
    }
    call.result().select(1, channel).store_all(values);
    call.outputs[1].store({channel}, mean);
    call.outputs[2].store({channel}, variance);
  }
}

}  // namespace

std::span<const Operator> normalization_operators() {
  static constexpr Operator operators[] = {
      {"softmax", Class::composite, 1, "axis", run_softmax},
      {"log_softmax", Class::composite, 1, "axis", run_log_softmax},
      {"layer_norm", Class::composite, 3, "epsilon", run_layer_norm},
      {"rms_norm", Class::composite, 2, "epsilon", run_rms_norm},
      {"batch_norm", Class::composite, 5, "epsilon", run_batch_norm},
      {"batch_norm_training", Class::composite, 3, "epsilon", run_batch_norm_training},
  };
  return operators;
}

}  // namespace tenon::reference
