// A decoder's weights as constants, in one arrangement for every architecture.
#pragma once

#include <cstdint>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/models/config.h"
#include "bindings/models/safetensors.h"
#include "bindings/models/share.h"

namespace tenon::models {

// How the matrices are held.
struct WeightFormat {
  // Throws for a name that is no format's.
  static WeightFormat named(std::string_view name);

  std::string_view name = "f32";
  tn_dtype dtype = TN_F32;  // of those that are not quantised
  int64_t bits = 0;         // of a quantised projection's weights, or 0
};

// A constant that the architecture lacks is null. Vectors are always f32.
struct Norm {
  Constant weight;
  Constant bias;
};

struct Projection {
  Constant weight;
  Constant bias;
  bool outputs_first = true;  // the weight is [outputs, inputs]
  // With scales, the weight is as quantized_linear takes it.
  Constant scales;
  int64_t bits = 0;
};

struct Layer {
  Norm attention_norm;
  Projection qkv;  // queries, keys and values, side by side
  Projection output;
  Norm mlp_norm;
  Projection up;  // in the Llama family, the gate and then the values that it scales
  Projection down;
};

struct Weights {
  WeightFormat format;
  // It stays in the file, where the host reads the rows that are fed. As a constant it would be
  // copied whole for a device with its own memory, and from a file whose data is not aligned.
  StoredTensor token_table;
  Constant position_table;
  std::vector<Layer> layers;
  Norm final_norm;
  Projection head;

  int64_t parameters = 0;
  int64_t bytes = 0;
};

// Checks every tensor against the config, and keeps the share's part of it. A constant's data is
// not read until it is first used.
Weights read_weights(const std::string& folder, const Config& config, const Share& share,
                     WeightFormat format);

}  // namespace tenon::models
