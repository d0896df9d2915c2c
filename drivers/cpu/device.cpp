#include "drivers/cpu/device.h"

#include <fstream>
#include <string>
#include <string_view>

#include "drivers/common/errors.h"
#include "drivers/common/values.h"
#include "drivers/cpu/processors.h"
#include "kernels/cpu/isa.h"

namespace tenon::cpu {
namespace {

using driver::fail;
using Options = std::span<const tn_named_value>;

constexpr int64_t most_threads = 1024;

// Fastest first, separated by spaces.
const std::string& runnable_isas() {
  static const auto* const names = [] {
    auto* text = new std::string;  // never destroyed, so that a static destructor may ask
    for (const Kernels& kernels : runnable_kernels()) {
      *text += text->empty() ? "" : " ";
      *text += kernels.isa;
    }
    return text;
  }();
  return *names;
}

// Null if it is not given. Refuses any option that the driver does not have.
const tn_named_value* find_option(Options options, std::string_view name) {
  const tn_named_value* found = nullptr;
  for (const tn_named_value& option : options) {
    const std::string_view given = option.name;
    if (given != "isa" && given != "threads") {
      fail(TN_ERROR_INVALID_ARGUMENT, "unknown option {}: cpu has isa and threads", given);
    }
    if (given == name) {
      found = &option;
    }
  }
  return found;
}

Kernels choose_kernels(Options options) {
  const tn_named_value* isa = find_option(options, "isa");
  if (isa != nullptr && isa->value.kind != TN_VALUE_TEXT) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the option isa must be text, one of: {}", runnable_isas());
  }
  for (const Kernels& kernels : runnable_kernels()) {
    if (isa == nullptr || std::string_view(isa->value.as.text) == kernels.isa) {
      return kernels;
    }
  }
  fail(TN_ERROR_UNSUPPORTED, "this processor cannot run the isa {}; it runs: {}",
       isa->value.as.text, runnable_isas());
}

int64_t choose_threads(Options options) {
  const tn_named_value* threads = find_option(options, "threads");
  return threads == nullptr ? usable_processors()
                            : driver::integer_option(*threads, 1, most_threads);
}

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) {
      return line.substr(colon + 2);
    }
  }
  return "Host processor";
}

}  // namespace

tn_status enumerate(uint32_t index, tn_driver_device_info* out_info) {
  return driver::guarded([&] {
    if (index > 0) {
      fail(TN_ERROR_NOT_FOUND, "there is one cpu device");
    }
    out_info->kind = TN_DEVICE_CPU;
    processor_name().copy(out_info->description, sizeof(out_info->description) - 1);
  });
}

tn_status query(tn_driver_device* device, const char* name, tn_value* out_value) {
  return driver::guarded([&] {
    const std::string_view property = name;
    if (property == "threads") {
      *out_value = driver::integer_value(device->team.threads());
    } else if (property == "isa") {
      *out_value = driver::text_value(device->kernels.isa);
    } else if (property == "isas") {
      *out_value = driver::text_value(runnable_isas().c_str());
    } else {
      fail(TN_ERROR_NOT_FOUND, "cpu has no property {}", property);
    }
  });
}

}  // namespace tenon::cpu

tn_driver_device::tn_driver_device(std::span<const tn_named_value> options)
    : kernels(tenon::cpu::choose_kernels(options)), team(tenon::cpu::choose_threads(options)) {}
