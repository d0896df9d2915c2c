#include "bindings/models/checkpoint.h"

#include <fmt/format.h>

#include <utility>

#include "bindings/models/folder.h"
#include "bindings/models/report.h"

namespace tenon::models {

Checkpoint::Checkpoint(std::string folder, const std::string& optional_prefix)
    : folder_(std::move(folder)) {
  for (const auto& [name, tensor] : read_tensors(folder_)) {
    // Heads that training adds beside the language model's do not feed its logits.
    if (name.starts_with("v_head.") || name.starts_with("multiple_choice_head.")) {
      report(TN_LOG_INFO, "{}: tensor {} is of another head, and is not used", folder_, name);
      continue;
    }
    const std::string key =
        name.starts_with(optional_prefix) ? name.substr(optional_prefix.size()) : name;
    if (!left_.emplace(key, tensor).second) {
      fail(TN_ERROR_INVALID_DATA, "{}: tensor {} is stored twice, with and without the prefix {}",
           folder_, key, optional_prefix);
    }
  }
}

StoredTensor Checkpoint::take(const std::string& name, const Dims& shape) {
  const auto found = left_.find(name);
  if (found == left_.end()) {
    fail(TN_ERROR_INVALID_DATA, "{}: the weights lack tensor {}, which config.json calls for",
         folder_, name);
  }
  StoredTensor tensor = std::move(found->second);
  left_.erase(found);
  if (tensor.dtype == 0) {
    fail(TN_ERROR_UNSUPPORTED, "{}: tensor {} is {}, but only F32, F16 and BF16 are supported",
         folder_, tensor.name, tensor.dtype_name);
  }
  if (tensor.shape != shape) {
    fail(TN_ERROR_INVALID_DATA, "{}: tensor {} is [{}], but config.json makes it [{}]", folder_,
         tensor.name, fmt::join(tensor.shape, ", "), fmt::join(shape, ", "));
  }
  return tensor;
}

void Checkpoint::check_nothing_is_left() const {
  if (!left_.empty()) {
    fail(TN_ERROR_INVALID_DATA,
         "{}: the model that config.json describes has no place for tensor {}{}; leaving it out "
         "could change the result",
         folder_, left_.begin()->second.name,
         left_.size() > 1 ? fmt::format(" and {} more", left_.size() - 1) : "");
  }
}

}  // namespace tenon::models
