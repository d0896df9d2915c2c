#include "tests/benchmarks/loaded_model.h"

#include <cmath>
#include <stdexcept>

namespace tenon::benchmark {
namespace {

template <typename Handle>
int64_t integer_property(tn_status (*query)(Handle*, const char*, tn_value*), Handle* handle,
                         const char* name) {
  tn_value value{};
  check(query(handle, name, &value));
  return value.as.integer;
}

}  // namespace

LoadedModel::LoadedModel(const Runtime& runtime, const Device& device,
                         const std::filesystem::path& folder, const std::string& weights,
                         int64_t capacity) {
  const NamedValues model_options = {{"weights", weights}};
  tn_model* model = nullptr;
  check(tn_model_load(runtime.get(), device.get(), folder.c_str(), to_c(model_options).data(),
                      count_of(model_options), &model));
  model_.reset(model);

  const NamedValues sequence_options = {{"capacity", capacity}};
  tn_sequence* sequence = nullptr;
  check(tn_sequence_create(model, to_c(sequence_options).data(), count_of(sequence_options),
                           &sequence));
  sequence_.reset(sequence);
  logits_.resize(integer_property(tn_model_query, model, "vocabulary"));
}

int64_t LoadedModel::weight_bytes() const {
  return integer_property(tn_model_query, model_.get(), "weight_bytes");
}

int64_t LoadedModel::cache_bytes() const {
  return integer_property(tn_sequence_query, sequence_.get(), "cache_bytes");
}

void LoadedModel::feed(int64_t count) {
  constexpr int64_t prime_step = 7919;  // scatters the tokens over the vocabulary
  std::vector<int64_t> tokens(count);
  for (int64_t& token : tokens) {
    token = ++tokens_fed_ * prime_step % std::ssize(logits_);
  }
  check(tn_sequence_feed(sequence_.get(), tokens.data(), tokens.size(), logits_.data(), 1));
  if (!std::isfinite(logits_.back())) {
    throw std::runtime_error("the model's logits are not finite");
  }
}

void LoadedModel::rewind(int64_t length) {
  check(tn_sequence_rewind(sequence_.get(), length));
}

}  // namespace tenon::benchmark
