// The kinds of data that inputs are filled with. docs/conformance.md says what each provokes.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "bindings/schemas/schema.h"
#include "tests/conformance/data/random.h"
#include "tests/conformance/data/tensor.h"

namespace tenon::conformance {

// An empty pattern means "ordinary". Throws INVALID_DATA for an unknown one.
void fill(Tensor& tensor, std::string_view pattern, std::optional<schemas::Range> domain,
          Random& random);

// The number of special values that a dtype has.
size_t edge_count(tn_dtype dtype);

// Fills with the special values in turn, each `period` times over. Inputs whose periods are the
// products of the earlier inputs' counts meet in every combination.
void fill_with_edges(Tensor& tensor, size_t period);

}  // namespace tenon::conformance
