#pragma once

#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/models/safetensors.h"

namespace tenon::models {

// A constant that holds `parts` joined along their first dimension, in `dtype`. Its bytes are
// resident only while the runtime has it mapped, and are the file's own where those will do.
Constant stored_constant(std::vector<StoredTensor> parts, tn_dtype dtype);

// Whether two tensors have the same dtype and bytes. It leaves neither resident.
bool same_contents(const StoredTensor& left, const StoredTensor& right);

}  // namespace tenon::models
