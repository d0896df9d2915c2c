#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/models/model.h"

namespace tenon::models {

// The tokens seen so far, as a KV cache. Rows of the cache from the length on mean nothing, so
// rewinding, and undoing a failed call, only set the length.
class Sequence {
 public:
  // With no capacity, the cache grows as it is needed, up to the model's context.
  Sequence(std::shared_ptr<Model> model, tn_dtype cache_dtype, std::optional<int64_t> capacity);

  void feed(std::span<const int64_t> tokens, float* logits, uint64_t logit_rows);
  void rewind(uint64_t length);
  Value property(std::string_view name);

 private:
  void check_tokens(std::span<const int64_t> tokens) const;
  void reserve_cache(int64_t length);
  void reserve_logits(int64_t rows);
  // Submits tokens that start at `position`, and leaves the last `logit_rows` logits in logits_.
  void submit_chunk(std::span<const int64_t> tokens, int64_t position, int64_t logit_rows);

  [[nodiscard]] uint64_t head_bytes(int64_t tokens) const;
  [[nodiscard]] uint64_t logit_bytes(int64_t rows) const;

  std::shared_ptr<Model> model_;
  const Config& config_;
  tn_dtype cache_dtype_;
  int64_t limit_;
  Operator decoder_;
  Stream stream_;

  // Room for one chunk.
  std::vector<float> embeddings_;
  Memory device_embeddings_;

  // The graph's three integer inputs, one after another, so that a single copy delivers them.
  int64_t operand_stride_;
  std::vector<int32_t> operands_;
  Memory device_operands_;

  std::mutex mutex_;
  bool has_failed_ = false;  // the stream still holds a failure
  int64_t length_ = 0;
  int64_t capacity_ = 0;
  std::vector<Memory> caches_;
  int64_t logit_capacity_ = 0;
  Memory logits_;
};

}  // namespace tenon::models
