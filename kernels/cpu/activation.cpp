#include "kernels/cpu/activation.h"

#include "kernels/cpu/functions.h"

namespace tenon::cpu::TENON_ISA {
namespace {

template <typename Function>
[[gnu::flatten]] void finish_with(const Epilogue epilogue, Function function) {
  for (int64_t row = 0; row < epilogue.rows; ++row) {
    float* values = epilogue.values + row * epilogue.stride;
    for_each_vector(epilogue.columns, [&](int64_t first, int64_t count) {
      Floats sums = load(values + first, count);
      if (epilogue.addend != nullptr) {
        sums += load(epilogue.addend + row * epilogue.addend_stride + first, count);
      }
      store(values + first, function(sums), count);
    });
  }
}

Floats hard_swish(Floats x) {
  return x * at_most(at_least(x * (1.0F / 6) + 0.5F, Floats{}), splat(1));
}

}  // namespace

void finish(const Epilogue& epilogue) {
  const Activation activation = epilogue.activation;
  switch (activation.kind) {
    case Activation::Kind::hard_swish:
      finish_with(epilogue, [](Floats x) { return hard_swish(x); });
      break;
    case Activation::Kind::sigmoid:
      finish_with(epilogue, [](Floats x) { return sigmoid(x); });
      break;
    case Activation::Kind::silu:
      finish_with(epilogue, [](Floats x) { return silu(x); });
      break;
    case Activation::Kind::tanh:
      finish_with(epilogue, [](Floats x) { return tanh(x); });
      break;
    case Activation::Kind::gelu:
      finish_with(epilogue, [](Floats x) { return gelu(x); });
      break;
    case Activation::Kind::gelu_tanh:
      finish_with(epilogue, [](Floats x) { return gelu_tanh(x); });
      break;
    default:
      if (activation.kind != Activation::Kind::none || epilogue.addend != nullptr) {
        finish_with(epilogue, [activation](Floats x) {
          Floats values[] = {x};
          activate_piecewise(values, activation);
          return values[0];
        });
      }
  }
}

}  // namespace tenon::cpu::TENON_ISA
