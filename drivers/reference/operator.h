// What an operator of the reference driver is. Each file in operators/ holds one family of them.
#pragma once

#include <span>
#include <vector>

#include "drivers/common/node.h"
#include "drivers/reference/tensor.h"

namespace tenon::reference {

// One launch: the node, for its attributes, and its operands.
struct Call {
  driver::NodeView node;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;

  const Tensor& result() const { return outputs.front(); }
  size_t axis() const { return static_cast<size_t>(node.integer("axis")); }
};

enum class Class : uint8_t { core, composite };

struct Operator {
  const char* name;
  Class schema_class;
  uint32_t input_count;
  const char* attributes;
  void (*run)(const Call& call);
};

std::span<const Operator> activation_operators();
std::span<const Operator> attention_operators();
std::span<const Operator> binary_operators();
std::span<const Operator> convolution_operators();
std::span<const Operator> generation_operators();
std::span<const Operator> gradient_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> loss_operators();
std::span<const Operator> matmul_operators();
std::span<const Operator> movement_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> optimizer_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> unary_operators();
std::span<const Operator> window_gradient_operators();

inline constexpr std::array families = {
    activation_operators, attention_operators, binary_operators,          convolution_operators,
    generation_operators, gradient_operators,  indexing_operators,        loss_operators,
    matmul_operators,     movement_operators,  normalization_operators,   optimizer_operators,
    reduction_operators,  unary_operators,     window_gradient_operators,
};

// The loops of the elementwise operators of one and two inputs.
template <typename Number = double, typename Function>
void map_unary(const Call& call, Function function) {
  for (const Index& at : call.result().indices()) {
    call.result().store(at, function(call.inputs[0].load<Number>(at)));
  }
}

template <typename Number = double, typename Function>
void map_binary(const Call& call, Function function) {
  for (const Index& at : call.result().indices()) {
    const auto a = call.inputs[0].load<Number>(at);
    const auto b = call.inputs[1].load<Number>(at);
    call.result().store(at, function(a, b));
  }
}

// The operator that applies a function of doubles to each element.
template <double (*Function)(double)>
void run_real(const Call& call) {
  map_unary(call, Function);
}

}  // namespace tenon::reference
