// model.h with RAII and exceptions, and the tolerances that its tests share.
#pragma once

#include <tenon/model.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <tenon/tenon.hpp>
#include <vector>

#include "tests/models/seeded_checkpoint.h"
#include "tests/unit/common/errors.h"

namespace tenon::testing {

using Tokens = std::vector<int64_t>;
using Logits = std::vector<float>;

const Runtime& runtime();

// The device that TENON_DEVICE names, or else cpu.
Device open_device(const NamedValues& options = {});

class TestModel {
 public:
  explicit TestModel(const std::filesystem::path& folder, const NamedValues& options = {},
                     const Device& device = open_device());
  explicit TestModel(const SeededCheckpoint& checkpoint, const NamedValues& options = {},
                     const Device& device = open_device());

  [[nodiscard]] tn_model* get() const { return model_.get(); }
  [[nodiscard]] Value query(const char* name) const;

 private:
  void load(const std::filesystem::path& folder, const NamedValues& options, const Device& device);

  std::shared_ptr<tn_model> model_;
};

class TestSequence {
 public:
  explicit TestSequence(const TestModel& model, const NamedValues& options = {});

  [[nodiscard]] tn_sequence* get() const { return sequence_.get(); }
  [[nodiscard]] Value query(const char* name) const;

  Logits feed(const Tokens& tokens, uint64_t logit_rows = 1);
  Logits feed_all(const Tokens& tokens) { return feed(tokens, tokens.size()); }
  void rewind(uint64_t length) { check(tn_sequence_rewind(get(), length)); }

 private:
  std::shared_ptr<tn_sequence> sequence_;
  uint64_t vocabulary_;
};

// Ids within the default vocabulary.
Tokens seeded_tokens(size_t count, uint32_t seed = 1);

// The largest difference, as a share of the largest expected logit. Infinite if a value is NaN or
// the sizes differ.
double relative_error(const Logits& actual, const Logits& expected);

// For f32 arithmetic through two small layers: some dozens of roundings of 6e-8 each.
inline constexpr double f32_tolerance = 1e-5;
// Keys and values of both layers, each rounded to 11 bits.
inline constexpr double f16_cache_tolerance = 4 * 0x1p-11;

}  // namespace tenon::testing
