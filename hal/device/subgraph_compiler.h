// A driver's graph compiler. As a source of kernels, it runs a node as a subgraph of its own.
#pragma once

#include <tenon/driver_subgraphs.h>

#include "hal/device/driver_device.h"
#include "hal/plan.h"

namespace tenon::hal {

class Constant;

// The contents of a tn_subgraph.
struct SubgraphRequest {
  struct Tensor {
    tn_tensor_type type;
    Constant* constant = nullptr;
    uint64_t constant_offset = 0;
  };
  struct Member {
    const tn_driver_node* node;
    std::vector<uint32_t> inputs;
    std::vector<uint32_t> outputs;
    uint32_t fault_code = 0;
  };

  const char* label;
  std::vector<Tensor> tensors;
  std::vector<Member> members;
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
};

class SubgraphCompiler final : public KernelSource {
 public:
  // Null if the driver lacks the extension.
  static std::unique_ptr<SubgraphCompiler> open(std::shared_ptr<DriverDevice> device);
  SubgraphCompiler(std::shared_ptr<DriverDevice> device, const tn_subgraphs_extension& extension)
      : device_(std::move(device)), extension_(extension) {}

  std::string_view placement() const override { return "subgraph"; }
  std::optional<Declaration> find(const Schema& schema) const override;
  std::shared_ptr<const Plan> create_plan(const Schema& schema,
                                          const tn_driver_node& node) override;

  const DriverDevice& device() const { return *device_; }

  // Both throw TN_ERROR_UNSUPPORTED if the driver declines. `owner` is kept as long as the plan.
  tn_subgraph_terms offer(const tn_driver_node& node) const;
  std::shared_ptr<const Plan> compile(const SubgraphRequest& request,
                                      std::shared_ptr<const void> owner) const;

 private:
  std::shared_ptr<DriverDevice> device_;
  tn_subgraphs_extension extension_;
};

}  // namespace tenon::hal
