#include "hal/device/driver_plan.h"
#include "hal/device/kernel_sources.h"

namespace tenon::hal {
namespace {

class NativeSource final : public KernelSource {
 public:
  explicit NativeSource(std::shared_ptr<DriverDevice> device) : device_(std::move(device)) {}

  std::string_view placement() const override { return "native"; }

  std::optional<Declaration> find(const Schema& schema) const override {
    const tn_driver& table = device_->table();
    return find_in_table({table.operators, table.operator_count}, schema);
  }

  std::shared_ptr<const Plan> create_plan(const Schema& /*schema*/,
                                          const tn_driver_node& node) override {
    return std::make_shared<DriverPlan>(device_, device_->table().create_plan, node);
  }

 private:
  std::shared_ptr<DriverDevice> device_;
};

}  // namespace

std::unique_ptr<KernelSource> make_native_source(std::shared_ptr<DriverDevice> device) {
  return std::make_unique<NativeSource>(std::move(device));
}

}  // namespace tenon::hal
