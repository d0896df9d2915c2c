// The arithmetic of reductions.
#pragma once

#include <tenon/types.h>

#include <cstddef>
#include <span>

namespace tenon::mpi {

// Reduces `count` elements of each input, from the first input to the last, as TN_REDUCE_* says.
// `result` may be one of the inputs.
void combine(uint32_t reduction, tn_dtype dtype, std::span<const std::byte* const> inputs,
             size_t count, std::byte* result);

}  // namespace tenon::mpi
