// Where kernels come from: the driver itself, the portable kernels, the driver's graph compiler, or
// a user's host functions.
#pragma once

#include <tenon/driver.h>

#include <memory>
#include <optional>
#include <string_view>

namespace tenon::hal {

// A kernel chosen for one node with fixed shapes. It keeps alive whatever it needs of its device.
class Plan {
 public:
  virtual ~Plan() = default;

  const tn_driver_plan_info& info() const { return info_; }

  // As tn_driver.launch, except that it throws, and `launch.plan` means nothing to it.
  virtual void launch(tn_driver_stream* stream, const tn_driver_launch& launch) const = 0;

  // The driver's own plan, if this is one: such launches can be batched.
  virtual std::optional<tn_driver_plan*> driver_plan() const { return std::nullopt; }

 protected:
  tn_driver_plan_info info_{sizeof(info_)};  // NOLINT(readability-identifier-naming)
};

struct Schema;

// Its functions are thread-safe.
class KernelSource {
 public:
  virtual ~KernelSource() = default;

  // What "node.placement" calls it: "native", "portable", "subgraph" or "host".
  virtual std::string_view placement() const = 0;

  // How many kernels it has had the device's compiler build.
  virtual int64_t built_count() const { return 0; }

  struct Declaration {
    std::string_view attributes;  // as in tn_driver_operator
    uint32_t input_count;
    uint32_t operator_index;  // comes back in the node
  };
  // What it knows of an operator, or nothing if it has no kernel for it.
  virtual std::optional<Declaration> find(const Schema& schema) const = 0;

  // Throws an Error with TN_ERROR_UNSUPPORTED to decline. The node is in canonical form.
  virtual std::shared_ptr<const Plan> create_plan(const Schema& schema,
                                                  const tn_driver_node& node) = 0;
};

}  // namespace tenon::hal
