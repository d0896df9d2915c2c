// What narrower floats make of numbers and constants.
#pragma once

#include "hal/ir/constant.h"

namespace tenon::hal {

constexpr double greatest_f16 = 0x1.FFCp15;
constexpr double greatest_bf16 = 0x1.FEp127;

// The nearest number of the dtype.
double rounded_to(tn_dtype dtype, double value);

// The greatest magnitude among the finite elements of a float constant, or 0. It reads them all.
double greatest_magnitude(Constant& constant);

// Whether no element of a float constant has a fraction. It reads up to the first that has.
bool has_whole_numbers(Constant& constant);

}  // namespace tenon::hal
