// A language model with one sequence, for benchmarks.
#pragma once

#include <tenon/model.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

namespace tenon::benchmark {

class LoadedModel {
 public:
  // `weights` is as in tn_model_load. The cache is f32, with room for `capacity` tokens.
  LoadedModel(const Runtime& runtime, const Device& device, const std::filesystem::path& folder,
              const std::string& weights, int64_t capacity);

  int64_t weight_bytes() const;
  int64_t cache_bytes() const;

  // Appends this many arbitrary tokens and waits for the last one's logits, which must be finite.
  void feed(int64_t count);
  void rewind(int64_t length);

 private:
  std::unique_ptr<tn_model, decltype(&tn_model_release)> model_{nullptr, tn_model_release};
  std::unique_ptr<tn_sequence, decltype(&tn_sequence_release)> sequence_{nullptr,
                                                                         tn_sequence_release};
  std::vector<float> logits_;
  int64_t tokens_fed_ = 0;
};

}  // namespace tenon::benchmark
