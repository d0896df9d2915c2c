#include "bindings/adapter/numbering.h"

#include <cstdlib>

namespace tenon::adapter {
namespace {

// Empty if it is not set. Never destroyed, since a device may be used while the process exits.
const std::string& preferred_name() {
  static const auto* const name = [] {
    const char* given = std::getenv("TENON_DEVICE");
    const std::string text = given == nullptr ? "" : given;
    return new std::string(text.ends_with(":0") ? text.substr(0, text.size() - 2) : text);
  }();
  return *name;
}

std::vector<std::string> list_devices(const Runtime& runtime) {
  std::vector<std::string> names;
  if (!preferred_name().empty()) {
    names.push_back(preferred_name());
  }
  const uint64_t count = runtime.count("device");
  for (uint64_t index = 0; index < count; ++index) {
    std::string name = runtime.query("device.name", index).text();
    if (name != preferred_name()) {
      names.push_back(std::move(name));
    }
  }
  return names;
}

}  // namespace

const std::vector<std::string>& device_names(const Runtime& runtime) {
  static const auto* const names = new std::vector(list_devices(runtime));
  return *names;
}

Device open_device(const Runtime& runtime, size_t index) {
  if (index == 0) {
    return Device(runtime, preferred_name());
  }
  const std::vector<std::string>& names = device_names(runtime);
  if (index < names.size()) {
    return Device(runtime, names[index]);
  }
  std::string listed;
  for (const std::string& name : names) {
    listed += listed.empty() ? name : ", " + name;
  }
  throw Error(TN_ERROR_NOT_FOUND, "there is no device tenon:" + std::to_string(index) + "; the " +
                                      std::to_string(names.size()) + " devices are " + listed);
}

}  // namespace tenon::adapter
