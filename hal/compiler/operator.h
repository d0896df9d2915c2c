// tn_operator: a compiled graph, and the schedules of the sizes that it was launched with lately.
#pragma once

#include <list>

#include "hal/compiler/options.h"
#include "hal/compiler/schedule.h"
#include "hal/passes/pipeline.h"

namespace tenon::hal {

// Without default values, since clearing a launch's array of these takes a tenth of a small launch.
struct Binding {
  Memory* memory;
  uint64_t offset;
  const void* scalar;
};

struct LaunchRequest {
  std::span<const Binding> inputs;
  std::span<const Binding> outputs;
  std::span<const int64_t> symbols;
  Binding workspace{};
};

// What the bindings of a launch must be, for some values of the symbols. Inputs come first.
struct Signature {
  std::vector<tn_tensor_type> types;
  std::vector<Extent> extents;
};

class Operator final : public DeviceObject {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::op;

  Operator(Device& device, Ir ir, CompileOptions options);

  const Ir& ir() const { return ir_; }
  bool is_reproducible() const { return is_reproducible_; }

  // Of the inputs, and then the outputs.
  std::vector<tn_tensor_type> binding_types(std::span<const int64_t> symbols) const;
  tn_tensor_type port_type(const Port& port, std::span<const int64_t> symbols) const;
  int64_t workspace_size(std::span<const int64_t> symbols);
  void launch(Stream& stream, const LaunchRequest& request);

  std::optional<Value> property(std::string_view name) override;
  std::optional<Value> item_property(std::string_view name, size_t index) override;

 private:
  // The operator for some values of the symbols and some pattern of misaligned bindings.
  struct Variant {
    std::vector<int64_t> symbols;
    std::vector<bool> is_misaligned;  // empty if none is
    Signature signature;
    Schedule schedule;
  };

  std::shared_ptr<const Program> compile(const Ir& ir, const std::vector<bool>& is_misaligned,
                                         Stages* stages) const;
  std::shared_ptr<const Program> latest_program();
  std::shared_ptr<const Variant> variant(std::span<const int64_t> symbols,
                                         const std::vector<bool>& is_misaligned);
  Schedule schedule_for(std::span<const int64_t> symbols,
                        const std::vector<bool>& is_misaligned) const;

  CompileOptions options_;
  Stages stages_;
  Ir ir_;             // as the passes before placement left it
  Ref<Device> host_;  // if fallback is allowed
  std::shared_ptr<const Program> program_;
  std::shared_ptr<const Variant> fixed_;  // without symbols, the usual one: it needs no lock
  std::atomic<bool> is_reproducible_{true};

  std::mutex mutex_;
  std::list<std::shared_ptr<const Variant>> variants_;  // the most recently used first
};

}  // namespace tenon::hal
