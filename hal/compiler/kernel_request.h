// Asks a source of kernels for a plan: the one place where a node takes the form that drivers see.
#pragma once

#include "hal/device/device.h"
#include "hal/ir/ir.h"

namespace tenon::hal {

class NodeDescription;

// An input that is left out has a dtype of 0.
struct OperandViews {
  std::vector<View> inputs;
  std::vector<View> outputs;
};

// A driver's private form of a constant.
struct Packing {
  uint64_t layout = 0;
  int64_t size = 0;
};

class KernelRequest {
 public:
  // Throws TN_ERROR_UNSUPPORTED if the source has not declared all that the node uses.
  KernelRequest(Device& device, KernelSource& source, const Node& node);

  // How many inputs the kernel takes, which may be fewer or more than the schema has.
  size_t input_count() const { return declaration_.input_count; }

  // Throws TN_ERROR_UNSUPPORTED if the source declines.
  std::shared_ptr<const Plan> plan(const OperandViews& operands,
                                   std::span<const int64_t> symbols) const;

  // What the driver would like for each input that `is_constant` marks.
  std::vector<Packing> choose_packing(const OperandViews& operands,
                                      const std::vector<bool>& is_constant,
                                      std::span<const int64_t> symbols) const;

  // The same operands without gaps or repeats, each in the order that the driver would like.
  OperandViews compact(const OperandViews& operands, std::span<const int64_t> symbols) const;

 private:
  NodeDescription describe(const OperandViews& operands, std::span<const int64_t> symbols) const;
  bool is_native() const { return source_.placement() == "native"; }

  Device& device_;
  KernelSource& source_;
  const Node& node_;
  KernelSource::Declaration declaration_;
  std::vector<size_t> attribute_indices_;  // into the node's, in the order declared
};

// Row-major, with the inputs in the shapes that they are broadcast to.
OperandViews dense_operands(const Ir& ir, const Node& node);

// Support is judged once, with each symbol at its maximum. A launch whose own sizes are then
// declined has its graph compiled again for them.
std::vector<int64_t> largest_symbols(const Ir& ir);
// Whether every operand has elements there, as it must before a driver may be asked.
bool has_elements(const OperandViews& operands, std::span<const int64_t> symbols);

}  // namespace tenon::hal
