#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <tenon/tenon.hpp>

#include "bindings/models/config.h"
#include "bindings/models/weights.h"

namespace tenon::models {

struct ModelSettings {
  WeightFormat weights;
  NamedValues compile_options;
  Comm comm;  // of the ranks that divide the model, if any do
};

// What sequences share: the weights on a device, and the operators compiled over them.
class Model {
 public:
  Model(Runtime runtime, Device device, const std::string& folder, ModelSettings settings);

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Share& share() const { return share_; }
  [[nodiscard]] const Device& device() const { return device_; }

  // The decoder graph for a dtype of the cache, compiled when it is first asked for.
  Operator decoder(tn_dtype cache_dtype);

  // Writes the embedding of each token, rounded as the other weights are, or zeros if it is
  // another rank's. The ids must be valid.
  void embed(std::span<const int64_t> tokens, std::span<float> rows) const;

  Value property(std::string_view name);

 private:
  std::string host_nodes();

  Runtime runtime_;
  Device device_;
  NamedValues compile_options_;
  Comm comm_;
  Config config_;
  Share share_;
  Weights weights_;

  std::mutex mutex_;
  std::map<tn_dtype, Operator> decoders_;
};

}  // namespace tenon::models
