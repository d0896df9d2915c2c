// A node that falls back, or a run of them: the operands go to the host device, and the results
// come back.
#pragma once

#include "hal/compiler/operator.h"

namespace tenon::hal {

class HostNode {
 public:
  // `constants` has the constant behind each input, or null. The host keeps those itself.
  HostNode(Device& host, const std::vector<Symbol>& symbols, const Step& step,
           const std::vector<Constant*>& constants);

  // Views are left out.
  const std::vector<std::string_view>& operator_names() const { return operator_names_; }
  bool is_reproducible() const { return op_->is_reproducible(); }

  // Waits for the stream. There is a place for each of the step's operands.
  void run(Stream& stream, const std::vector<Place>& inputs, const std::vector<Place>& outputs,
           std::span<const int64_t> symbols) const;

 private:
  std::string name_;
  std::string label_;
  std::vector<std::string_view> operator_names_;
  std::vector<size_t> bound_inputs_;  // those of the step's that the host's operator takes
  Ref<Operator> op_;
};

}  // namespace tenon::hal
