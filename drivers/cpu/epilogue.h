// What linear and fused_convolution do after their sums.
#pragma once

#include "drivers/cpu/plan.h"
#include "kernels/cpu/window_kernels.h"

namespace tenon::cpu {

constexpr size_t bias_input = 2;
constexpr size_t addend_input = 3;

// None for an operator without an epilogue.
inline Activation activation_of(const NodeView& node) {
  using Kind = Activation::Kind;
  if (node.name() != "linear" && node.name() != "fused_convolution") {
    return {};
  }
  const std::initializer_list<std::pair<std::string_view, Kind>> kinds = {
      {"none", Kind::none},
      {"relu", Kind::relu},
      {"relu6", Kind::relu6},
      {"leaky_relu", Kind::leaky_relu},
      {"hard_swish", Kind::hard_swish},
      {"sigmoid", Kind::sigmoid},
      {"silu", Kind::silu},
      {"tanh", Kind::tanh},
      {"gelu", Kind::gelu},
      {"gelu_tanh", Kind::gelu_tanh}};
  const std::string_view name = node.text("activation");
  for (const auto& [known, kind] : kinds) {
    if (name == known) {
      return {kind, static_cast<float>(node.real("slope"))};
    }
  }
  driver::unsupported("the tuned kernel has no activation {}", name);
}

}  // namespace tenon::cpu
