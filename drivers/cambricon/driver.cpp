// The Cambricon driver's entry point.
#include "drivers/cambricon/operators.h"

namespace tenon::cambricon {
namespace {

// CNNL is large, so it is loaded only once there is known to be an MLU.
int count_devices() {
  const auto count = get<unsigned>(cnrt().device_count);
  if (count > 0) {
    load_enumerators();
  }
  return static_cast<int>(count);
}

std::string describe_device(int ordinal) {
  return fmt::format("Cambricon MLU, ISA {}",
                     get<int>(cnrt().device_attribute, DeviceAttribute::isa_version, ordinal));
}

std::unique_ptr<driver::VendorDevice> open_device(int ordinal) {
  return std::make_unique<Device>(ordinal);
}

std::unique_ptr<Recipe> start_recipe(driver::VendorDevice& device, const NodeView& node) {
  return std::make_unique<Recipe>(static_cast<Device&>(device), node);
}

std::vector<driver::PlanRow> list_operators() {
  return driver::plan_rows(start_recipe,
                           {movement_rows, elementwise_rows, reduction_rows, indexing_rows,
                            normalization_rows, product_rows, convolution_rows, pooling_rows});
}

constexpr driver::Vendor vendor{
    .name = "cambricon",
    .kind = TN_DEVICE_ACCELERATOR,
    .count_devices = count_devices,
    .describe = describe_device,
    .open = open_device,
    .operators = list_operators,
};

}  // namespace
}  // namespace tenon::cambricon

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  return tenon::driver::enter_vendor_driver(tenon::cambricon::vendor, host, out_driver);
}
