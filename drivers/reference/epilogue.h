// The activation that ends linear and fused_convolution.
#pragma once

#include <functional>

#include "drivers/common/node.h"
#include "drivers/reference/arithmetic.h"

namespace tenon::reference {

constexpr size_t addend_input = 3;

using Activation = std::function<double(double)>;

inline Activation find_activation(const driver::NodeView& node) {
  const double slope = node.real("slope");
  const std::initializer_list<std::pair<std::string_view, Activation>> activations = {
      {"none", [](double x) { return x; }},
      {"relu", [](double x) { return maximum(x, 0.0); }},
      {"gelu", gelu},
      {"gelu_tanh", gelu_tanh},
      {"silu", silu},
      {"sigmoid", sigmoid},
      {"tanh", [](double x) { return std::tanh(x); }},
      {"leaky_relu", [slope](double x) { return x < 0 ? x * slope : x; }},
      {"hard_swish", [](double x) { return x * minimum(maximum(x / 6 + 0.5, 0.0), 1.0); }},
      {"relu6", [](double x) { return minimum(maximum(x, 0.0), 6.0); }}};
  const std::string_view name = node.text("activation");
  for (const auto& [known, activation] : activations) {
    if (name == known) {
      return activation;
    }
  }
  driver::fail(TN_ERROR_DRIVER, "there is no reference for the activation {}", name);
}

}  // namespace tenon::reference
