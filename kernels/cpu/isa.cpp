#include "kernels/cpu/isa.h"

#include "kernels/cpu/tile_kernels.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

// Declares the tables that the build for one instruction set defines, and gathers them.
#define TENON_DECLARE_KERNELS(isa)                                                        \
  namespace isa {                                                                         \
  extern const MatrixKernels matrix_kernels;                                              \
  extern const ConversionKernels conversion_kernels;                                      \
  extern const ElementwiseKernels elementwise_kernels;                                    \
  extern const RowKernels row_kernels;                                                    \
  extern const TileKernels tile_kernels;                                                  \
  extern const WindowKernels window_kernels;                                              \
  extern const TrainingKernels training_kernels;                                          \
  extern const QuantizedKernels quantized_kernels;                                        \
  constexpr Kernels kernels{                                                              \
      #isa,         matrix_kernels, conversion_kernels, elementwise_kernels, row_kernels, \
      tile_kernels, window_kernels, training_kernels,   quantized_kernels};               \
  }

namespace tenon::cpu {

#if defined(__x86_64__)

TENON_DECLARE_KERNELS(avx512)
TENON_DECLARE_KERNELS(avx2)
TENON_DECLARE_KERNELS(baseline)

// The same as avx512, but for its integer dot products.
namespace avx512_vnni {
extern const QuantizedKernels quantized_kernels;
constexpr Kernels kernels{"avx512_vnni",
                          avx512::matrix_kernels,
                          avx512::conversion_kernels,
                          avx512::elementwise_kernels,
                          avx512::row_kernels,
                          avx512::tile_kernels,
                          avx512::window_kernels,
                          avx512::training_kernels,
                          quantized_kernels};
}  // namespace avx512_vnni

namespace {

// Not every compiler's __builtin_cpu_supports knows this one.
bool has_f16c() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}

bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c();
}

bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

}  // namespace

std::vector<Kernels> runnable_kernels() {
  std::vector<Kernels> builds;
  if (has_avx512() && __builtin_cpu_supports("avx512vnni")) {
    builds.push_back(avx512_vnni::kernels);
  }
  if (has_avx512()) {
    builds.push_back(avx512::kernels);
  }
  if (has_avx2()) {
    builds.push_back(avx2::kernels);
  }
  builds.push_back(baseline::kernels);
  return builds;
}

#elif defined(__aarch64__)

TENON_DECLARE_KERNELS(neon)

std::vector<Kernels> runnable_kernels() {
  return {neon::kernels};
}

#else

TENON_DECLARE_KERNELS(baseline)

std::vector<Kernels> runnable_kernels() {
  return {baseline::kernels};
}

#endif

}  // namespace tenon::cpu
