#include "bindings/models/sequence.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "bindings/models/decoder_graph.h"
#include "bindings/models/report.h"

namespace tenon::models {
namespace {

// Most conversations fit, so most sequences never grow. Growing copies the cache and plans again.
constexpr int64_t first_capacity = 2048;

// The graph's integer inputs, in its order.
enum Operand : uint8_t { positions, logit_tokens, total_length, operand_count };

int64_t checked_limit(const Config& config, std::optional<int64_t> capacity) {
  const int64_t limit = capacity.value_or(config.context);
  if (limit < 1 || limit > config.context) {
    fail(TN_ERROR_INVALID_ARGUMENT, "capacity is {}, but must be from 1 to the model's context, {}",
         limit, config.context);
  }
  return limit;
}

int64_t operand_stride(const Device& device) {
  return std::max(most_chunk_tokens,
                  device.query("alignment").integer() / int64_t{sizeof(int32_t)});
}

}  // namespace

Sequence::Sequence(std::shared_ptr<Model> model, tn_dtype cache_dtype,
                   std::optional<int64_t> capacity)
    : model_(std::move(model)),
      config_(model_->config()),
      cache_dtype_(cache_dtype),
      limit_(checked_limit(config_, capacity)),
      decoder_(model_->decoder(cache_dtype)),
      stream_(model_->device()),
      embeddings_(std::min(most_chunk_tokens, limit_) * config_.hidden),
      device_embeddings_(model_->device(), embeddings_.size() * sizeof(float)),
      operand_stride_(operand_stride(model_->device())),
      operands_(operand_count * operand_stride_),
      device_operands_(model_->device(), operands_.size() * sizeof(int32_t)) {
  reserve_cache(capacity.value_or(std::min(first_capacity, limit_)));
  reserve_logits(1);
}

void Sequence::feed(std::span<const int64_t> tokens, float* logits, uint64_t logit_rows) {
  const std::scoped_lock lock(mutex_);
  check_tokens(tokens);
  if (logit_rows > tokens.size()) {
    fail(TN_ERROR_INVALID_ARGUMENT,
         "{} rows of logits were asked for, but there are only {} tokens", logit_rows,
         tokens.size());
  }
  const int64_t count = std::ssize(tokens);
  const int64_t first_logit = count - static_cast<int64_t>(logit_rows);
  try {
    if (has_failed_) {
      stream_.clear_error();
      has_failed_ = false;
    }
    reserve_cache(length_ + count);
    reserve_logits(std::min(count - first_logit, most_chunk_logits));
    for (int64_t begin = 0; begin < count;) {
      const int64_t logits_begin = std::max(begin, first_logit);
      const int64_t end =
          std::min({count, begin + most_chunk_tokens, logits_begin + most_chunk_logits});
      const int64_t rows = std::max<int64_t>(end - logits_begin, 0);
      submit_chunk(tokens.subspan(begin, end - begin), length_ + begin, rows);
      if (rows > 0) {
        stream_.read(logits_, 0, logits + ((logits_begin - first_logit) * config_.vocabulary),
                     logit_bytes(rows));
      }
      begin = end;
    }
    if (logit_rows == 0) {
      stream_.synchronize();
    }
  } catch (...) {
    // If this fails too, the next call tries again.
    has_failed_ = tn_stream_clear_error(stream_.get()) != TN_OK;
    throw;
  }
  length_ += count;
}

void Sequence::check_tokens(std::span<const int64_t> tokens) const {
  if (tokens.empty()) {
    fail(TN_ERROR_INVALID_ARGUMENT, "there are no tokens to feed");
  }
  if (std::cmp_greater(tokens.size(), limit_ - length_)) {
    fail(TN_ERROR_INVALID_ARGUMENT, "{} new tokens after {} do not fit in the {} of {}",
         tokens.size(), length_,
         limit_ == config_.context ? "model's context" : "sequence's capacity", limit_);
  }
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (tokens[index] < 0 || tokens[index] >= config_.vocabulary) {
      fail(TN_ERROR_OUT_OF_RANGE,
           "token id {} at index {} is out of range: the vocabulary has ids from 0 to {}",
           tokens[index], index, config_.vocabulary - 1);
    }
  }
}

void Sequence::reserve_cache(int64_t length) {
  if (length <= capacity_) {
    return;
  }
  const int64_t capacity = std::min(std::max(length, 2 * capacity_), limit_);
  const Device& device = model_->device();
  std::vector<Memory> caches;
  try {
    for (int64_t index = 0; index < 2 * config_.layers; ++index) {
      caches.emplace_back(device, model_->share().key_heads.size() * head_bytes(capacity));
    }
  } catch (const Error& error) {
    fail(error.status(), "cannot allocate a KV cache for {} tokens: {}", capacity, error.what());
  }

  for (size_t index = 0; index < caches_.size(); ++index) {
    for (int64_t head = 0; head < model_->share().key_heads.size(); ++head) {
      stream_.copy(caches[index], head * head_bytes(capacity), caches_[index],
                   head * head_bytes(capacity_), head_bytes(length_));
    }
  }
  stream_.synchronize();
  const bool replaces = !caches_.empty();
  caches_ = std::move(caches);
  capacity_ = capacity;
  if (replaces) {
    device.trim();  // or the pool would keep every size that the cache has outgrown
  }
}

void Sequence::reserve_logits(int64_t rows) {
  if (rows > logit_capacity_) {
    logits_ = Memory(model_->device(), logit_bytes(rows));
    logit_capacity_ = rows;
  }
}

void Sequence::submit_chunk(std::span<const int64_t> tokens, int64_t position, int64_t logit_rows) {
  const int64_t count = std::ssize(tokens);
  const std::span<float> rows = std::span(embeddings_).first(count * config_.hidden);
  model_->embed(tokens, rows);
  stream_.write(device_embeddings_, rows);

  const auto start_of = [this](Operand operand) {
    return operands_.begin() + (operand * operand_stride_);
  };
  std::iota(start_of(positions), start_of(positions) + count, static_cast<int32_t>(position));
  std::iota(start_of(logit_tokens), start_of(logit_tokens) + logit_rows,
            static_cast<int32_t>(count - logit_rows));
  *start_of(total_length) = static_cast<int32_t>(position + count);
  stream_.write(device_operands_, operands_);

  std::vector<Binding> inputs;
  inputs.reserve(1 + operand_count + caches_.size());
  inputs.emplace_back(device_embeddings_);
  for (int64_t operand = 0; operand < operand_count; ++operand) {
    inputs.emplace_back(device_operands_, operand * operand_stride_ * sizeof(int32_t));
  }
  inputs.insert(inputs.end(), caches_.begin(), caches_.end());
  decoder_.launch(stream_, inputs, {logits_}, {count, logit_rows, capacity_});
}

void Sequence::rewind(uint64_t length) {
  const std::scoped_lock lock(mutex_);
  if (std::cmp_greater(length, length_)) {
    fail(TN_ERROR_INVALID_ARGUMENT, "cannot rewind to {} tokens: the sequence has only {}", length,
         length_);
  }
  length_ = static_cast<int64_t>(length);
}

Value Sequence::property(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  if (name == "length") {
    return length_;
  }
  if (name == "limit") {
    return limit_;
  }
  if (name == "capacity") {
    return capacity_;
  }
  if (name == "cache") {
    return dtype_name(cache_dtype_);
  }
  if (name == "cache_bytes") {
    return caches_.size() * model_->share().key_heads.size() * head_bytes(capacity_);
  }
  fail(TN_ERROR_NOT_FOUND, "a sequence has no property '{}'", name);
}

uint64_t Sequence::head_bytes(int64_t tokens) const {
  return tokens * config_.head_size * dtype_size(cache_dtype_);
}

uint64_t Sequence::logit_bytes(int64_t rows) const {
  return rows * config_.vocabulary * sizeof(float);
}

}  // namespace tenon::models
