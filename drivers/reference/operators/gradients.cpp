// The gradients of the activations, of softmax and of the norms.
#include <numbers>

#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

double silu_derivative(double x) {
  return sigmoid(x) + x * sigmoid(x) * sigmoid(-x);
}

double gelu_derivative(double x) {
  const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
  return std::erfc(-x / std::numbers::sqrt2) / 2 + x * density;
}

double gelu_tanh_derivative(double x) {
  constexpr double cubic_coefficient = 0.044715;
  const double factor = std::sqrt(8 / std::numbers::pi);
  const double gate = factor * (x + cubic_coefficient * x * x * x);
  const double gate_derivative = factor * (1 + 3 * cubic_coefficient * x * x);
  return sigmoid(gate) + x * sigmoid(gate) * sigmoid(-gate) * gate_derivative;
}

// For a derivative that goes from 0 to 1, and whose formula fails far out as 0 times infinity.
void apply_derivative(const Call& call, double (*derivative)(double)) {
  constexpr double far_out = 1e6;
  map_binary(call, [&](double x, double gradient) {
    const double limit = x > 0 ? 1 : 0;
    return gradient * (std::abs(x) > far_out ? limit : derivative(x));
  });
}

void run_relu_backward(const Call& call) {
  map_binary(call, [](double x, double gradient) { return x <= 0 ? 0 : gradient; });
}

void run_gelu_backward(const Call& call) {
  const bool is_tanh = call.node.text("approximation") == "tanh";
  apply_derivative(call, is_tanh ? gelu_tanh_derivative : gelu_derivative);
}

void run_silu_backward(const Call& call) {
  apply_derivative(call, silu_derivative);
}

void run_sigmoid_backward(const Call& call) {
  map_binary(call, [](double y, double gradient) { return gradient * (y * (1 - y)); });
}

void run_tanh_backward(const Call& call) {
  map_binary(call, [](double y, double gradient) { return gradient * ((1 - y) * (1 + y)); });
}

// Passes each line of the first input and of gradient to `transform`, which turns the second into
// that of the first output.
template <typename Transform>
void map_gradient_lines(const Call& call, size_t axis, Transform transform) {
  for (const Index& start : call.result().indices().without(axis)) {
    std::vector<double> line = call.inputs[0].line(axis, start).load_all();
    std::vector<double> gradient = call.inputs[1].line(axis, start).load_all();
    transform(line, gradient);
    call.result().line(axis, start).store_all(gradient);
  }
}

void run_softmax_backward(const Call& call) {
  map_gradient_lines(call, call.axis(), [](std::span<const double> y, std::span<double> gradient) {
    const auto average = dot<double>(y, gradient);
    for (size_t i = 0; i < y.size(); ++i) {
      gradient[i] = y[i] * (gradient[i] - average);
    }
  });
}

void run_log_softmax_backward(const Call& call) {
  map_gradient_lines(call, call.axis(), [](std::span<const double> y, std::span<double> gradient) {
    const double total = sum_of(gradient);
    for (size_t i = 0; i < y.size(); ++i) {
      gradient[i] -= std::exp(y[i]) * total;
    }
  });
}

// Turns the gradient of normalized values into that of the values that they were made from.
void undo_normalization(std::span<const double> normalized, std::span<double> gradient,
                        double factor, bool is_centred) {
  const double alignment = mean_product(normalized, gradient);
  if (is_centred) {
    subtract_mean(gradient);
  }
  for (size_t i = 0; i < gradient.size(); ++i) {
    gradient[i] = (gradient[i] - normalized[i] * alignment) * factor;
  }
}

template <bool IsCentred>
void run_row_norm_backward(const Call& call) {
  const size_t axis = call.result().last_axis();
  const int64_t width = call.result().size(axis);
  const std::vector<double> weight =
      call.node.has_input(2) ? call.inputs[2].load_all() : std::vector<double>(width, 1);
  std::vector<double> weight_gradient(width, 0);
  std::vector<double> bias_gradient(width, 0);
  map_gradient_lines(call, axis, [&](std::span<double> x, std::span<double> gradient) {
    if (IsCentred) {
      subtract_mean(x);
    }
    const double deviation = std::sqrt(mean_product(x, x) + call.node.real("epsilon"));
    for (int64_t i = 0; i < width; ++i) {
      x[i] /= deviation;
      weight_gradient[i] += gradient[i] * x[i];
      bias_gradient[i] += gradient[i];
      gradient[i] *= weight[i];
    }
    undo_normalization(x, gradient, 1 / deviation, IsCentred);
  });
  call.outputs[1].store_all(weight_gradient);
  if (IsCentred) {
    call.outputs[2].store_all(bias_gradient);
  }
}

void run_batch_norm_backward(const Call& call) {
  for (int64_t channel = 0; channel < call.result().size(1); ++channel) {
    const double mean = call.inputs[2].load({channel});
    const double inverse_deviation = call.inputs[3].load({channel});
    const double weight = call.node.has_input(4) ? call.inputs[4].load({channel}) : 1;
    std::vector<double> normalized = call.inputs[0].select(1, channel).load_all();
    std::vector<double> gradient = call.inputs[1].select(1, channel).load_all();
    for (double& value : normalized) {
      value = (value - mean) * inverse_deviation;
    }
    call.outputs[1].store({channel}, dot<double>(normalized, gradient));
    call.outputs[2].store({channel}, sum_of(gradient));
    undo_normalization(normalized, gradient, inverse_deviation * weight, true);
    call.result().select(1, channel).store_all(gradient);
  }
}

}  // namespace

std::span<const Operator> gradient_operators() {
  static constexpr Operator operators[] = {
      {"relu_backward", Class::composite, 2, "", run_relu_backward},
      {"gelu_backward", Class::composite, 2, "approximation", run_gelu_backward},
      {"silu_backward", Class::composite, 2, "", run_silu_backward},
      {"sigmoid_backward", Class::composite, 2, "", run_sigmoid_backward},
      {"tanh_backward", Class::composite, 2, "", run_tanh_backward},
      {"softmax_backward", Class::composite, 2, "axis", run_softmax_backward},
      {"log_softmax_backward", Class::composite, 2, "axis", run_log_softmax_backward},
      {"layer_norm_backward", Class::composite, 3, "epsilon", run_row_norm_backward<true>},
      {"rms_norm_backward", Class::composite, 3, "epsilon", run_row_norm_backward<false>},
      {"batch_norm_backward", Class::composite, 5, "", run_batch_norm_backward},
  };
  return operators;
}

}  // namespace tenon::reference
