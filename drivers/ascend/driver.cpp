// The Ascend driver's entry point.
#include <algorithm>

#include "drivers/ascend/device.h"
#include "drivers/ascend/operators.h"

namespace tenon::ascend {
namespace {

// A framework in the process may have started CANN already. It is left running for the same reason.
bool start_cann() {
  const Result result = runtime_api().init(nullptr);
  if (result != Result::already_initialized) {
    check(result, runtime_api().init.name);
  }
  return succeeds(result);
}

std::string_view chip_name() {
  const char* name = runtime_api().chip_name();
  if (name == nullptr) {
    driver::fail(TN_ERROR_DRIVER, "{} gives no name for the chip", runtime_api().chip_name.name);
  }
  return name;
}

// Ascend910B is one of the first 910s. Atlas A2 adds a digit to that, and A3 is Ascend910_93.
bool is_before_atlas_a2(std::string_view chip) {
  const auto starts_it = [&](std::string_view prefix) { return chip.starts_with(prefix); };
  constexpr std::string_view families[] = {"Ascend0", "Ascend310", "Ascend610", "Ascend910A",
                                           "Ascend910P"};
  return chip == "Ascend910" || chip == "Ascend910B" || std::ranges::any_of(families, starts_it);
}

// The operators' libraries are large, so they are loaded only once there is known to be a card.
int count_devices() {
  [[maybe_unused]] static const bool was_first = start_cann();
  const auto count = get<uint32_t>(runtime_api().device_count);
  if (count == 0) {
    return 0;
  }
  if (const std::string_view chip = chip_name(); is_before_atlas_a2(chip)) {
    unsupported(
        "the chip is {}, where aclnn rounds some f32 work to 16 bits without saying so; "
        "Atlas A2 or later is needed",
        chip);
  }
  descriptor_api();
  require_operator_library();
  return static_cast<int>(count);
}

std::string describe_device(int /*ordinal*/) {
  return std::string(chip_name());
}

std::unique_ptr<Recipe> start_recipe(driver::VendorDevice& /*device*/, const NodeView& /*node*/) {
  return std::make_unique<Recipe>();
}

std::vector<driver::PlanRow> list_operators() {
  return driver::plan_rows(start_recipe, {attention_rows, elementwise_rows, movement_rows,
                                          product_rows, reduction_rows, window_rows});
}

constexpr driver::Vendor huawei{
    .name = "ascend",
    .kind = TN_DEVICE_ACCELERATOR,
    .count_devices = count_devices,
    .describe = describe_device,
    .open = open_device,
    .operators = list_operators,
};

}  // namespace
}  // namespace tenon::ascend

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  return tenon::driver::enter_vendor_driver(tenon::ascend::huawei, host, out_driver);
}
