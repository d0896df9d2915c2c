#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

void run_relu(const Call& call) {
  with_exact_type(call.result().dtype(), [&]<typename Number>() {
    map_unary<Number>(call, [](Number x) { return maximum<Number>(x, 0); });
  });
}

void run_gelu(const Call& call) {
  map_unary(call, call.node.text("approximation") == "tanh" ? gelu_tanh : gelu);
}

void run_swiglu(const Call& call) {
  map_binary(call, [](double gate, double x) { return silu(gate) * x; });
}

void run_clamp(const Call& call) {
  with_exact_type(call.result().dtype(), [&]<typename Number>() {
    for (const Index& at : call.result().indices()) {
      const auto x = call.inputs[0].load<Number>(at);
      const auto low = call.inputs[1].load<Number>(at);
      const auto high = call.inputs[2].load<Number>(at);
      call.result().store(at, minimum(maximum(x, low), high));
    }
  });
}

}  // namespace

std::span<const Operator> activation_operators() {
  static constexpr Operator operators[] = {
      {"relu", Class::composite, 1, "", run_relu},
      {"sigmoid", Class::composite, 1, "", run_real<sigmoid>},
      {"silu", Class::composite, 1, "", run_real<silu>},
      {"gelu", Class::composite, 1, "approximation", run_gelu},
      {"swiglu", Class::composite, 2, "", run_swiglu},
      {"clamp", Class::composite, 3, "", run_clamp},
  };
  return operators;
}

}  // namespace tenon::reference
