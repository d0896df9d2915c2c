// Functions of one or two rows, element by element.
#include "kernels/cpu/functions.h"
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/loops.h"

namespace tenon::cpu::TENON_ISA {
namespace {

// The C library reduces an angle of any size exactly, and models take few sines.
template <float (*Function)(float)>
void map_scalars(const void* x, void* result, int64_t length) {
  for (int64_t index = 0; index < length; ++index) {
    static_cast<float*>(result)[index] = Function(static_cast<const float*>(x)[index]);
  }
}

float sine(float x) {
  return __builtin_sinf(x);
}

float cosine(float x) {
  return __builtin_cosf(x);
}

Floats relu(Floats x) {
  return at_least(x, Floats{});
}

Floats add(Floats a, Floats b) {
  return a + b;
}

Floats subtract(Floats a, Floats b) {
  return a - b;
}

Floats multiply(Floats a, Floats b) {
  return a * b;
}

Floats swiglu(Floats gate, Floats x) {
  return silu(gate) * x;
}

Floats hide(Floats score, Floats visible) {
  return visible == 0 ? splat(-infinity) : score;
}

}  // namespace

extern constexpr ElementwiseKernels elementwise_kernels{
    .relu = map<relu>,
    .sigmoid = map<sigmoid>,
    .silu = map<silu>,
    .gelu = map<gelu>,
    .gelu_tanh = map<gelu_tanh>,
    .tanh = map<tanh>,
    .exp = map<exp>,
    .sin = map_scalars<sine>,
    .cos = map_scalars<cosine>,
    .add = zip<add>,
    .sub = zip<subtract>,
    .mul = zip<multiply>,
    .swiglu = zip<swiglu>,
    .hide = zip<hide>,
};

}  // namespace tenon::cpu::TENON_ISA
