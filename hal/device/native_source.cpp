#include "hal/device/kernel_sources.h"
#include "hal/ir/schema.h"

namespace tenon::hal {
namespace {

class NativePlan final : public Plan {
 public:
  NativePlan(std::shared_ptr<DriverDevice> device, const tn_driver_node& node)
      : device_(std::move(device)) {
    device_->call(device_->table().create_plan, &node, &info_, &plan_);
  }
  NativePlan(const NativePlan&) = delete;
  NativePlan& operator=(const NativePlan&) = delete;
  ~NativePlan() override { device_->dispose(device_->table().destroy_plan, plan_); }

  void launch(tn_driver_stream* stream, const tn_driver_launch& launch) const override {
    tn_driver_launch planned = launch;
    planned.plan = plan_;
    device_->call(device_->table().launch, stream, &planned);
  }

  std::optional<tn_driver_plan*> driver_plan() const override { return plan_; }

 private:
  std::shared_ptr<DriverDevice> device_;
  tn_driver_plan* plan_ = nullptr;
};

class NativeSource final : public KernelSource {
 public:
  explicit NativeSource(std::shared_ptr<DriverDevice> device) : device_(std::move(device)) {}

  std::string_view placement() const override { return "native"; }

  std::optional<Declaration> find(const Schema& schema) const override {
    const tn_driver& table = device_->table();
    for (uint32_t index = 0; index < table.operator_count; ++index) {
      const tn_driver_operator& entry = table.operators[index];
      if (entry.name != nullptr && schema.name == entry.name && schema.version == entry.version) {
        const char* attributes = entry.attributes == nullptr ? "" : entry.attributes;
        return Declaration{attributes, entry.input_count, index};
      }
    }
    return std::nullopt;
  }

  std::shared_ptr<const Plan> create_plan(const Schema& /*schema*/,
                                          const tn_driver_node& node) override {
    return std::make_shared<NativePlan>(device_, node);
  }

 private:
  std::shared_ptr<DriverDevice> device_;
};

}  // namespace

std::unique_ptr<KernelSource> make_native_source(std::shared_ptr<DriverDevice> device) {
  return std::make_unique<NativeSource>(std::move(device));
}

}  // namespace tenon::hal
