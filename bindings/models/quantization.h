// Rounds a checkpoint's matrices to 4 or 8 bits, in the form that quantized_linear takes.
#pragma once

#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/models/safetensors.h"

namespace tenon::models {

struct QuantizedMatrix {
  Constant weight;
  Constant scales;
  int64_t bytes;
};

// Joins `parts` along their outputs. They are [outputs, inputs] if `outputs_first`, and otherwise
// [inputs, outputs]. Nothing is read until a constant is mapped.
QuantizedMatrix quantized_matrix(std::vector<StoredTensor> parts, bool outputs_first, int64_t bits);

}  // namespace tenon::models
