// A graph lowered to steps over storage. Its sizes may still be symbolic.
#pragma once

#include "hal/compiler/placement.h"

namespace tenon::hal {

class HostNode;

struct Storage {
  enum class Kind : uint8_t { binding, constant, temporary };

  Kind kind;
  size_t binding = 0;  // counting the launch's inputs, then its outputs
  Dim size;            // of a temporary, in bytes

  Ref<Constant> constant;
  Packing packing;  // if it has a layout, the storage holds `packed_view` of the constant in it
  View packed_view;
  std::shared_ptr<Block> block;
};

// An input that is left out has a dtype of 0.
struct Operand : View {
  size_t storage = 0;

  bool is_same_as(const Operand& other) const {
    return storage == other.storage && View::is_same_as(other);
  }
};

// Runs on `source` or on `host`. With neither, it is its node's collective, or else it copies the
// bytes of one dense tensor to another.
struct Step {
  Node node;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  KernelSource* source = nullptr;
  std::shared_ptr<const HostNode> host;
  std::shared_ptr<const Plan> probe;

  OperandViews views() const {
    return {{inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}};
  }
};

struct Program {
  Ref<Device> device;
  std::vector<Storage> storages;
  std::vector<Step> steps;
  std::vector<NodeReport> reports;
  std::vector<std::shared_ptr<KernelSource>> own_sources;  // of its steps
  // The time that each step has taken, if the program is profiled; otherwise empty.
  mutable std::vector<std::atomic<int64_t>> nanoseconds;
};

// `host` is null unless fallback is allowed. A binding that `is_misaligned` marks is touched only
// by copies; the list may be empty. With `keeps_layouts`, temporaries lie in the order that their
// kernels prefer.
Program lower(PlacedGraph graph, Device& device, Device* host,
              const std::vector<bool>& is_misaligned, bool keeps_layouts);

// Gives each constant storage its block, sharing those that the device already holds.
void load_constants(Program& program);

}  // namespace tenon::hal
