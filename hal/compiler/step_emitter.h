// Appends steps to a program, copying around whatever a kernel refuses.
#pragma once

#include <map>

#include "hal/compiler/layouts.h"

namespace tenon::hal {

class StepEmitter {
 public:
  StepEmitter(Program& program, const Ir& ir, Device* host, std::vector<bool> is_misaligned);

  Operand binding(size_t index, const View& view) const { return {view, index}; }
  Operand constant(Constant& constant, const View& view);
  // `view` has no gaps.
  Operand temporary(const View& view);

  void copy(const Operand& source, const Operand& target);
  // Gives the places of the results, which are new temporaries where the kernel refused the step's.
  // A step that follows an order tries that for its operands before the kernel's own.
  std::vector<Operand> run_kernel(Step step, const Order& followed);
  void run_on_host(Step step);
  void run_collective(Step step);

 private:
  bool is_aligned(const Operand& operand) const;
  bool is_constant(const Operand& operand) const;
  template <typename InputRule, typename OutputRule>
  bool move_operands(Step& step, const OperandViews& wanted, const InputRule& should_move_input,
                     const OutputRule& should_move_output);
  void fit_to_kernel(Step& step, const KernelRequest& request, const Order& followed);
  bool try_plan(Step& step, const KernelRequest& request);
  void pack_constants(Step& step, const KernelRequest& request);
  bool try_copy_kernel(Step& step, std::string& refusals);

  Program& program_;
  Device& device_;
  const Ir& ir_;
  Device* host_;
  std::vector<bool> is_misaligned_;
  std::vector<int64_t> symbols_;
  std::map<const Constant*, size_t> plain_constants_;
};

}  // namespace tenon::hal
