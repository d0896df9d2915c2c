// Hugging Face folders with seeded weights, of any shape, for tests and benchmarks:
//
//   const TemporaryFolder folder;
//   SeededCheckpoint({.architecture = "llama", .layers = 4}).write(folder.path());
#pragma once

#include <tenon/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/unit/common/files.h"

namespace tenon::testing {

// The defaults are tiny, and no two sizes within a layer agree, so that one cannot stand in for
// another.
struct ModelShape {
  std::string architecture = "llama";  // or "gpt2" or "qwen2"
  int64_t vocabulary = 67;
  int64_t hidden = 24;
  int64_t intermediate = 40;
  int64_t layers = 2;
  int64_t heads = 4;
  int64_t key_heads = 2;  // not for GPT-2
  int64_t head_size = 0;  // not for GPT-2; 0 means hidden / heads
  int64_t context = 48;
  bool tied = true;
  bool biases = false;  // Llama's attention_bias and mlp_bias
  tn_dtype dtype = TN_F32;
  uint64_t seed = 1;
};

// The shapes of openai-community/gpt2 and HuggingFaceTB/SmolLM2-135M.
ModelShape gpt2_shape();
ModelShape smollm2_shape();

// Values are uniform within `spread` of `centre`, and are made only when they are asked for.
struct SeededTensor {
  std::vector<int64_t> shape;
  tn_dtype dtype = TN_F32;
  uint64_t seed = 0;
  float centre = 0;
  float spread = 1;

  [[nodiscard]] uint64_t count() const;
  // Element `index`, already rounded to the dtype.
  [[nodiscard]] float at(uint64_t index) const;
};

struct FileLayout {
  int shards = 1;        // more than one also writes an index
  int misalignment = 0;  // bytes by which the data misses a multiple of 8
};

// Change the members before writing to get an unusual or a broken folder.
struct SeededCheckpoint {
  explicit SeededCheckpoint(ModelShape model_shape);

  // Holds a few megabytes at a time, however large the model is.
  void write(const std::filesystem::path& folder, const FileLayout& layout = {}) const;

  ModelShape shape;
  std::map<std::string, std::string> config;  // each field's value, as JSON
  std::map<std::string, SeededTensor> tensors;
};

float round_to(tn_dtype dtype, float value);

// The start of a safetensors file: the length of `json`, then `json`.
std::string safetensors_header(std::string_view json);

}  // namespace tenon::testing
