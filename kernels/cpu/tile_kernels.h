// The kernels that tile programs need beyond the other tables. The rules of kernels.h apply.
#pragma once

#include "kernels/cpu/kernels.h"

namespace tenon::cpu {

// A step is 1, or 0 to repeat one value.
struct Run {
  const float* values;
  int64_t step;
};

using TernaryKernel = void (*)(Run a, Run b, Run c, float* result, int64_t count);
// Its order of combination depends only on the count.
using ReductionKernel = double (*)(const float* x, int64_t count);

// All on f32, with 0 and 1 for a bool. The result may be an input.
struct TileKernels {
  MapKernel neg;
  MapKernel abs;
  MapKernel sign;
  MapKernel floor;
  MapKernel ceil;
  MapKernel round;
  MapKernel sqrt;
  MapKernel rsqrt;
  MapKernel expm1;
  MapKernel log;
  MapKernel log1p;
  MapKernel erf;
  MapKernel is_nan;
  MapKernel is_nonzero;
  PerFormat<MapKernel> round_to;  // the nearest value of the format
  MapKernel to_bool;              // whose result is bytes
  ZipKernel div;
  ZipKernel remainder;
  ZipKernel remainder_floor;
  ZipKernel pow;
  ZipKernel maximum;
  ZipKernel minimum;
  ZipKernel equal;
  ZipKernel not_equal;
  ZipKernel less;
  ZipKernel less_equal;
  ZipKernel greater;
  ZipKernel greater_equal;
  TernaryKernel select;
  TernaryKernel clamp;
  ReductionKernel sum;
  ReductionKernel mean;
  ReductionKernel greatest;
  ReductionKernel least;
};

}  // namespace tenon::cpu
