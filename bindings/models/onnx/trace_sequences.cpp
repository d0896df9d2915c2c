// How a Trace keeps sequences. It holds their items by number, so that an item lives only as long
// as some handle stands for it or for one of its sequences.
#include "bindings/models/onnx/trace.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {

void Trace::Record::require_tensor() const {
  if (is_sequence()) {
    fail(TN_ERROR_INVALID_ARGUMENT, "a sequence is given where a tensor is needed");
  }
}

Tensor Trace::sequence(const Tensors& items) {
  std::erase_if(sequences_, [&](const auto& entry) { return records_[entry.first].handles == 0; });
  const Tensor made = add({});
  std::vector<uint32_t>& numbers = sequences_[made.index()];
  for (const Tensor& item : items) {
    numbers.push_back(item.index());
  }
  return made;
}

Tensors Trace::items(const Tensor& sequence) {
  if (!sequence.is_sequence()) {
    fail(TN_ERROR_INVALID_ARGUMENT, "a tensor is given where a sequence is needed");
  }
  Tensors found;
  for (const uint32_t number : sequences_.at(sequence.index())) {
    found.emplace_back(*this, number);
  }
  return found;
}

Tensors Trace::held_items() {
  Tensors held;
  for (const auto& [index, numbers] : sequences_) {
    if (records_[index].handles != 0) {
      for (const uint32_t number : numbers) {
        held.emplace_back(*this, number);
      }
    }
  }
  return held;
}

}  // namespace tenon::models::onnx
