#include "tests/conformance/case.h"

#include <algorithm>

namespace tenon::conformance {

const Runtime& Session::runtime() {
  if (!runtime_) {
    runtime_ =
        target_.driver.empty() ? Runtime::create() : Runtime::create({{"driver", target_.driver}});
  }
  return runtime_;
}

const Device& Session::device() {
  if (!device_) {
    device_ = open_device();
  }
  return device_;
}

Device Session::open_device(const NamedValues& more_options) {
  NamedValues options = more_options;
  for (const NamedValue& option : target_.options) {
    if (std::ranges::find(more_options, option.name, &NamedValue::name) == more_options.end()) {
      options.push_back(option);
    }
  }
  if (target_.driver.empty()) {
    return Device(runtime(), target_.device, options);
  }
  const std::string driver = runtime().query("driver.name", 0).text();
  if (!target_.device.empty() && target_.device.substr(0, target_.device.find(':')) != driver) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "'" + target_.device + "' is no device of " +
                                               target_.driver + ", whose name is '" + driver + "'");
  }
  return Device(runtime(), target_.device.empty() ? driver : target_.device, options);
}

const Runtime& Session::oracle_runtime() {
  if (!oracle_runtime_) {
    oracle_runtime_ = Runtime::create();
  }
  return oracle_runtime_;
}

const Device& Session::oracle() {
  if (!oracle_) {
    oracle_ = Device(oracle_runtime(), "reference", {{"kernels", "native"}});
  }
  return oracle_;
}

Operator compile_or_decline(const Graph& graph, const Device& device, bool with_passes,
                            bool with_fallback) {
  try {
    return graph.compile(device,
                         {{"skip_passes", with_passes ? "" : "all"}, {"fallback", with_fallback}});
  } catch (const Error& error) {
    if (error.status() == TN_ERROR_UNSUPPORTED) {
      throw Unsupported(error.what());
    }
    throw;
  }
}

std::vector<Case> all_cases(const Runtime& runtime) {
  std::vector<Case> cases = runtime_cases();
  std::ranges::move(operator_cases(runtime), std::back_inserter(cases));
  std::ranges::move(model_cases(), std::back_inserter(cases));
  std::ranges::move(collective_cases(), std::back_inserter(cases));
  return cases;
}

}  // namespace tenon::conformance
