#pragma once

#include <span>
#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/models/safetensors.h"

namespace tenon::models {

// A constant that holds `parts` joined along their first dimension, in `dtype`. Its bytes are
// resident only while the runtime has it mapped, and are the file's own where those will do.
Constant stored_constant(std::vector<StoredTensor> parts, tn_dtype dtype);

// Reads elements from `first` on, rounded to `precision`. It leaves none of the file resident.
void read_floats(const StoredTensor& tensor, int64_t first, tn_dtype precision,
                 std::span<float> values);

// Fails, as making an f16 constant of it would, if a value is past the range of f16.
void check_fits_f16(const StoredTensor& tensor);

// Whether two tensors have the same dtype and bytes. It leaves neither resident.
bool same_contents(const StoredTensor& left, const StoredTensor& right);

}  // namespace tenon::models
