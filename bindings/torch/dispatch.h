// Eager mode. Every operator that computes comes here: the first call with a signature is
// translated to a program, and later ones only launch it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bindings/torch/call.h"

namespace tenon::pytorch {

struct Translation {
  std::shared_ptr<const Program> program;  // null if the device cannot run the call
  std::string refusal;                     // why not
  // For each result in the schema: the slots of its tensors, with -1 for an undefined one, or the
  // value of an integer.
  std::vector<std::vector<int64_t>> results;
};

// The half of the binding that is written in Python. Any thread may call it.
class Translator {
 public:
  virtual ~Translator() = default;

  // As Call takes it.
  virtual std::vector<bool> operand_arguments(const c10::OperatorHandle& op) = 0;
  virtual Translation translate(const Call& call) = 0;
  // Before each call that the host runs. It warns, or throws to forbid that.
  virtual void report_fallback(const c10::OperatorHandle& op, const std::string& refusal) = 0;
};

void use_translator(std::unique_ptr<Translator> translator);

// Brings an operator here whole, where PyTorch would compose it from others.
void claim(const std::string& name);

// Replaces the arguments with the results. Gives false, having reported it, if the host has to.
bool run_on_device(const c10::OperatorHandle& op, torch::jit::Stack& stack);

}  // namespace tenon::pytorch
