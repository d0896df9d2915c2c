// The Kunlunxin driver's entry point.
#include "drivers/kunlun/plans.h"

namespace tenon::kunlun {
namespace {

int count_devices() {
  return get<int>(xre().device_count);
}

std::string describe_device(int ordinal) {
  return Device(ordinal).description();
}

std::unique_ptr<driver::VendorDevice> open_device(int ordinal) {
  return std::make_unique<Device>(ordinal);
}

constexpr driver::Vendor vendor{
    .name = "kunlun",
    .kind = TN_DEVICE_ACCELERATOR,
    .count_devices = count_devices,
    .describe = describe_device,
    .open = open_device,
    .operators = plan_rows,
};

}  // namespace
}  // namespace tenon::kunlun

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  return tenon::driver::enter_vendor_driver(tenon::kunlun::vendor, host, out_driver);
}
