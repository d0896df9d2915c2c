// Inputs for a model of which only the declarations are known: guesses of sizes and of values.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bindings/cli/onnx/tensor.h"

namespace tenon::cli {

// Both ends are included.
struct Range {
  double low = 0;
  double high = 0;
};

struct DeclaredInput {
  std::string name;
  tn_dtype dtype = 0;
  std::optional<Dims> shape;           // negative where a size is not known yet
  std::vector<std::string> dim_names;  // one for each dimension; empty if it has no name
  std::optional<Range> range;          // the user's
};

using SizesByName = std::map<std::string, int64_t>;

// Fills in every size that is not known. Dimensions of one name get one size, which `sizes` gains
// if it lacks it. Each input must have a shape. Gives whether any size was a guess.
bool choose_sizes(std::vector<DeclaredInput>& inputs, SizesByName& sizes);

// The values depend on the seed and the input's name, and are the same on every machine. Says on
// stderr what they are. `sizes` tells where positions start.
HostTensor seeded_tensor(const DeclaredInput& input, const SizesByName& sizes, uint64_t seed);

}  // namespace tenon::cli
