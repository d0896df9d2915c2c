// What config.json says about a model's arithmetic. Names and defaults are those of transformers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bindings/models/folder.h"
#include "bindings/models/rotary.h"

namespace tenon::models {

enum class Family : uint8_t { gpt2, llama };

struct Config {
  std::string architecture;
  Family family = Family::llama;

  int64_t vocabulary = 0;
  int64_t context = 0;
  int64_t layers = 0;
  int64_t hidden = 0;
  int64_t intermediate = 0;
  int64_t heads = 0;
  int64_t key_heads = 0;
  int64_t head_size = 0;

  double epsilon = 0;
  std::string activation;  // as the `linear` operator names it
  double attention_scale = 1;
  bool divide_scale_by_layer = false;
  Rotary rotary;  // the Llama family only

  bool tied = false;
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;

  std::vector<int64_t> end_tokens;
};

// A field that changes the arithmetic is either in the result, or refused by name.
Config read_config(const ConfigFiles& files);

}  // namespace tenon::models
