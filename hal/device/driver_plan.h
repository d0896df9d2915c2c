// The plans that a driver makes itself, and its tables of the operators that it makes them for.
#pragma once

#include "hal/device/driver_device.h"
#include "hal/ir/schema.h"
#include "hal/plan.h"

namespace tenon::hal {

class DriverPlan final : public Plan {
 public:
  // Has the driver's function `create` serve the request. `owner` is kept as long as the plan.
  template <typename Create, typename Request>
  DriverPlan(std::shared_ptr<DriverDevice> device, Create create, const Request& request,
             std::shared_ptr<const void> owner = nullptr)
      : device_(std::move(device)), owner_(std::move(owner)) {
    device_->call(create, &request, &info_, &plan_);
  }
  DriverPlan(const DriverPlan&) = delete;
  DriverPlan& operator=(const DriverPlan&) = delete;
  ~DriverPlan() override { device_->dispose(device_->table().destroy_plan, plan_); }

  void launch(tn_driver_stream* stream, const tn_driver_launch& launch) const override {
    tn_driver_launch planned = launch;
    planned.plan = plan_;
    device_->call(device_->table().launch, stream, &planned);
  }

  std::optional<tn_driver_plan*> driver_plan() const override { return plan_; }

 private:
  std::shared_ptr<DriverDevice> device_;
  std::shared_ptr<const void> owner_;
  tn_driver_plan* plan_ = nullptr;
};

inline std::optional<KernelSource::Declaration> find_in_table(
    std::span<const tn_driver_operator> table, const Schema& schema) {
  for (uint32_t index = 0; index < table.size(); ++index) {
    const tn_driver_operator& entry = table[index];
    if (entry.name != nullptr && schema.name == entry.name && schema.version == entry.version) {
      const char* attributes = entry.attributes == nullptr ? "" : entry.attributes;
      return KernelSource::Declaration{attributes, entry.input_count, index};
    }
  }
  return std::nullopt;
}

}  // namespace tenon::hal
