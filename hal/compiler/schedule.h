// A program with numbers for its symbols: plans and offsets, so that a launch only adds addresses.
#pragma once

#include <variant>

#include "hal/collectives/collective.h"
#include "hal/compiler/program.h"
#include "hal/device/stream.h"

namespace tenon::hal {

// A place relative to what a launch supplies: its bindings in order, and then its workspace.
struct Location {
  static constexpr size_t no_base = SIZE_MAX;

  size_t base = no_base;
  int64_t offset = 0;
  std::shared_ptr<Block> constant;  // in place of a base; with neither, it is nowhere
};

struct KernelCall {
  const Node* node;
  std::shared_ptr<const Plan> plan;
  std::vector<Location> operands;  // the inputs that the kernel declared, then the outputs
  size_t input_count;
  Location workspace;
  uint32_t fault_code;  // 0 if it reports no bad indices
};

// Kernels with nothing between them go to the stream together.
struct KernelBatch {
  std::vector<KernelCall> calls;
  bool may_fault = false;
};

struct ByteCopy {
  Location source;
  Location target;
  int64_t size;
};

struct HostCall {
  const Step* step;
  std::vector<Location> inputs;
  std::vector<Location> outputs;
};

struct CollectiveCall {
  const Node* node;
  Collective collective;
  Location source;
  Location target;
};

// For a kernel that does not check its own indices.
struct IndexCheck {
  const Node* node;
  Location location;
  tn_tensor_type type;
  int64_t lowest;
  int64_t highest;
  std::optional<int64_t> exception;  // allowed too
};

// In a profiled program: waits, and adds the time since the last one to a step's.
struct Lap {
  size_t step;
};

struct Schedule {
  std::shared_ptr<const Program> program;
  std::vector<int64_t> symbols;
  std::vector<std::variant<KernelBatch, ByteCopy, HostCall, CollectiveCall, IndexCheck, Lap>>
      actions;
  int64_t workspace_size = 0;
  bool is_reproducible = true;
};

// Throws TN_ERROR_UNSUPPORTED if these sizes need another program: one is empty, or is declined.
Schedule make_schedule(std::shared_ptr<const Program> program, size_t binding_count,
                       std::span<const int64_t> symbols);

// Submits the work. `bases` are the launch's bindings and then its workspace, and the caller holds
// the stream's launch lock.
void execute(const std::shared_ptr<const Schedule>& schedule, Stream& stream,
             std::vector<Place> bases);

// The short way, for kernels that need no workspace on an inline stream. They are done on return,
// so nothing has to be kept alive.
bool can_execute_at_once(const Schedule& schedule, const Stream& stream);
void execute_at_once(const Schedule& schedule, Stream& stream,
                     std::span<const tn_driver_binding> bases);

// What a temporary of that size takes in a workspace, so that the next is aligned too.
int64_t workspace_slot_size(const Device& device, int64_t size);

}  // namespace tenon::hal
