#pragma once

#include <string>
#include <tenon/cpp/tensor_type.hpp>

#include "bindings/models/safetensors.h"

namespace tenon::models {

// A folder's tensors, each of which must be accounted for: one that is left over would have changed
// the result. Names are given without the prefix of the model's body, which files may leave off.
class Checkpoint {
 public:
  Checkpoint(std::string folder, const std::string& optional_prefix);

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] bool has(const std::string& name) const { return left_.contains(name); }

  // Fails unless the tensor is there, with this shape and a float dtype.
  StoredTensor take(const std::string& name, const Dims& shape);

  // For what a checkpoint may hold and transformers never reads.
  void discard(const std::string& name) { left_.erase(name); }

  void check_nothing_is_left() const;

 private:
  std::string folder_;
  StoredTensors left_;
};

}  // namespace tenon::models
