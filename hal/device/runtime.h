// tn_runtime: the drivers that were found, and the operators that graphs may use.
#pragma once

#include "hal/base/object.h"
#include "hal/device/driver.h"
#include "hal/ir/registry.h"

namespace tenon::hal {

class Runtime final : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::runtime;

  struct Choice {
    std::shared_ptr<Driver> driver;
    DeviceInfo info;
  };

  explicit Runtime(Options options);

  // Resolves "driver" or "driver:index", loading only that driver. An empty name is the default.
  Choice choose_device(std::string_view name);

  Registry& registry() { return registry_; }

  std::optional<Value> property(std::string_view name) override;
  std::optional<Value> item_property(std::string_view name, size_t index) override;

 private:
  void add_named_driver(const std::filesystem::path& path);
  void add_manifest(const std::filesystem::path& path);
  std::vector<Choice> ranked_devices();
  Choice choose_default();

  std::vector<std::shared_ptr<Driver>> drivers_;
  Registry registry_;
};

// The properties that a device has both in the runtime's list and once it is open.
std::optional<Value> describe_device(const Driver& driver, const DeviceInfo& info,
                                     std::string_view field);

}  // namespace tenon::hal
