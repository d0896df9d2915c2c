#include "hal/compiler/report.h"

#include <set>

#include "hal/passes/graphviz.h"

namespace tenon::hal {

int64_t constant_bytes(const Program& program) {
  std::set<const Block*> counted;
  int64_t total = 0;
  for (const Storage& storage : program.storages) {
    if (storage.block != nullptr && counted.insert(storage.block.get()).second) {
      total += storage.packing.layout != 0 ? storage.packing.size : storage.constant->byte_count();
    }
  }
  // The driver holds those of its subgraphs.
  std::set<const Constant*> taken;
  for (const Step& step : program.steps) {
    if (step.node.body == nullptr || step.source == nullptr ||
        step.source->placement() != "subgraph") {
      continue;
    }
    for (const Tensor& tensor : step.node.body->tensors) {
      if (tensor.constant && taken.insert(tensor.constant.get()).second) {
        total += tensor.constant->byte_count();
      }
    }
  }
  return total;
}

std::optional<Value> step_property(const Program& program, std::string_view name, size_t index) {
  // Another thread may have launched other sizes since the caller asked for the count.
  if (index >= program.steps.size()) {
    invalid("the list step has {} items, so none at index {}", program.steps.size(), index);
  }
  const Step& step = program.steps[index];
  if (name == "step.operator") {
    return step.node.schema->name;
  }
  if (name == "step.label") {
    return step.node.label;
  }
  if (name == "step.placement") {
    if (step.source != nullptr) {
      return std::string(step.source->placement());
    }
    return step.host != nullptr ? "host" : "runtime";
  }
  if (name == "step.members") {
    return member_names(step.node);
  }
  if (name == "step.nanoseconds") {
    return program.nanoseconds.empty() ? 0 : program.nanoseconds[index].load();
  }
  return std::nullopt;
}

}  // namespace tenon::hal
