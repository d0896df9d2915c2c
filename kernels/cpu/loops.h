// Makes a kernel from a function of vectors.
#pragma once

#include "kernels/cpu/vector.h"

namespace tenon::cpu::TENON_ISA {

template <Floats (*Function)(Floats)>
[[gnu::flatten]] void map(const void* x, void* result, int64_t length) {
  const auto* source = static_cast<const float*>(x);
  auto* target = static_cast<float*>(result);
  for_each_vector(length, [&](int64_t first, int64_t count) {
    store(target + first, Function(load(source + first, count)), count);
  });
}

template <Floats (*Function)(Floats, Floats)>
[[gnu::flatten]] void zip(const float* a, int64_t a_step, const float* b, int64_t b_step,
                          float* result, int64_t length) {
  const Floats a_repeated = splat(*a);
  const Floats b_repeated = splat(*b);
  for_each_vector(length, [&](int64_t first, int64_t count) {
    const Floats left = a_step == 0 ? a_repeated : load(a + first, count);
    const Floats right = b_step == 0 ? b_repeated : load(b + first, count);
    store(result + first, Function(left, right), count);
  });
}

}  // namespace tenon::cpu::TENON_ISA
