// The forward pass in plain f64 loops. It reads no config.json and no file, so each test states
// what the fields that it sets should mean.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tests/models/seeded_checkpoint.h"

namespace tenon::testing {

double silu(double x);
double relu(double x);
double gelu(double x);
double gelu_tanh(double x);

std::vector<double> rotary_frequencies(double base, int64_t head_size);

// What is left out takes the architecture's default.
struct Arithmetic {
  std::optional<double> epsilon;
  double (*activation)(double) = nullptr;
  std::vector<double> attention_scales;  // by layer
  std::vector<double> frequencies;
  double rotary_amplitude = 1;
  tn_dtype matrices = TN_F32;  // what they are rounded to
};

// The logits at every position.
std::vector<float> oracle_logits(const SeededCheckpoint& checkpoint,
                                 const std::vector<int64_t>& tokens, Arithmetic arithmetic = {});

}  // namespace tenon::testing
