// One call of an operator, taken apart into what decides its program and what is passed to that.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <optional>
#include <vector>

#include "bindings/torch/program.h"

namespace tenon::pytorch {

// Calls with equal signatures share a program.
using Signature = c10::SmallVector<int64_t, 48>;

class Call {
 public:
  // `takes_operand` says, by argument, whether a number there is given to the program at launch
  // instead of being compiled into it. Throws if the tensors are on several devices.
  Call(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
       const std::vector<bool>& takes_operand);

  const c10::OperatorHandle& op;
  c10::ArrayRef<c10::IValue> arguments;
  c10::DeviceIndex device = -1;
  at::Generator generator;  // may be undefined
  Signature signature;
  bool is_cacheable = true;  // false if an argument is of a kind that no signature holds
  // Every tensor, in order, and the numbers that are operands. A view that repeats an earlier one
  // of a call that writes shares its slot.
  Slots slots;
  // For each tensor, and each number at an argument that takes operands, its slot or -1.
  c10::SmallVector<int64_t, 8> slot_numbers;

 private:
  void add(const c10::IValue& value);
  void add_number(const c10::IValue& number);
  void add_tensor(const at::Tensor& tensor);
  void add_slot(const c10::IValue& value);
  void place_on(c10::Device found);
  [[nodiscard]] const c10::Argument& argument() const;

  size_t position_ = 0;  // of the argument being added
  bool is_operand_ = false;
  bool writes_;
  std::optional<c10::Device> first_device_;
};

// Puts the indices of aten::index and its kin on the device, and turns masks into positions.
void prepare_indices(const c10::OperatorHandle& op, torch::jit::Stack& stack);

}  // namespace tenon::pytorch
