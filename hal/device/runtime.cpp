#include "hal/device/runtime.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "hal/base/environment.h"
#include "hal/base/log.h"
#include "hal/base/trace.h"

namespace tenon::hal {
namespace {

namespace fs = std::filesystem;

uint32_t parse_index(std::string_view device_name, std::string_view digits) {
  uint32_t index = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), index);
  if (error != std::errc() || end != digits.end()) {
    invalid("the device name \"{}\" is not \"driver\" or \"driver:index\"", device_name);
  }
  return index;
}

// Greater is better.
std::tuple<bool, bool, int64_t> rank(const Runtime::Choice& choice) {
  return {choice.info.is_automatic, choice.info.kind != TN_DEVICE_CPU,
          choice.driver->manifest().priority};
}

std::optional<Value> describe_driver(Driver& driver, std::string_view field) {
  if (field == "name") {
    return driver.manifest().name;
  }
  if (field == "manifest") {
    return driver.manifest().path.string();
  }
  if (field == "status") {
    return driver.manifest().status;
  }
  if (field == "skipped") {
    const std::optional<Error>& reason = driver.skip_reason();
    return std::string(reason ? reason->what() : "");
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> describe_device(const Driver& driver, const DeviceInfo& info,
                                     std::string_view field) {
  if (field == "name") {
    return info.name;
  }
  if (field == "driver") {
    return driver.manifest().name;
  }
  if (field == "description") {
    return info.description;
  }
  if (field == "kind") {
    return std::string(info.kind_name());
  }
  if (field == "automatic") {
    return int64_t{info.is_automatic};
  }
  return std::nullopt;
}

Runtime::Runtime(Options options) : Object(object_kind) {
  const std::optional<std::string> named = options.take_text("driver");
  const std::string folders = options.take_text("driver_path").value_or("");
  options.refuse_remaining();
  start_trace();

  if (named) {
    add_named_driver(*named);
  }
  for (const fs::path& path : find_manifests({environment("TENON_DRIVER_PATH"), folders})) {
    add_manifest(path);
  }
}

void Runtime::add_named_driver(const fs::path& path) {
  if (path.empty()) {
    invalid("the option driver is empty");
  }
  const fs::path absolute = fs::absolute(path);
  const bool is_manifest = is_manifest_name(absolute);
  auto driver = std::make_shared<Driver>(is_manifest ? read_manifest(absolute)
                                                     : Manifest{.module = absolute});
  driver->load();
  drivers_.push_back(std::move(driver));
}

void Runtime::add_manifest(const fs::path& path) {
  const auto is_same_file = [&](const std::shared_ptr<Driver>& driver) {
    std::error_code error;
    return fs::equivalent(driver->manifest().path, path, error);
  };
  if (std::ranges::any_of(drivers_, is_same_file)) {
    return;
  }
  Manifest manifest{.path = path, .name = path.stem().string()};
  try {
    manifest = read_manifest(path);
    for (const std::shared_ptr<Driver>& earlier : drivers_) {
      if (earlier->is_readable() && earlier->manifest().name == manifest.name) {
        invalid("{} is hidden by a driver of the same name, {}", path.string(),
                earlier->manifest().module.string());
      }
    }
    drivers_.push_back(std::make_shared<Driver>(manifest));
  } catch (const Error& error) {
    log(TN_LOG_INFO, "a driver is skipped: {}", error.what());
    drivers_.push_back(std::make_shared<Driver>(manifest, error));
  }
}

std::vector<Runtime::Choice> Runtime::ranked_devices() {
  std::vector<Choice> choices;
  for (const std::shared_ptr<Driver>& driver : drivers_) {
    for (const DeviceInfo& info : driver->devices()) {
      const Choice choice{driver, info};
      choices.insert(std::ranges::upper_bound(choices, rank(choice), std::greater(), rank), choice);
    }
  }
  return choices;
}

Runtime::Choice Runtime::choose_default() {
  if (const std::string named = environment("TENON_DEVICE"); !named.empty()) {
    try {
      return choose_device(named);
    } catch (const Error& error) {
      throw error.within("TENON_DEVICE");
    }
  }
  // Only the drivers that could be chosen are started.
  std::optional<Choice> best;
  std::string reasons;
  for (const std::shared_ptr<Driver>& driver : drivers_) {
    if (!driver->manifest().is_automatic()) {
      continue;
    }
    for (const DeviceInfo& info : driver->devices()) {
      const Choice choice{driver, info};
      if (info.is_automatic && (!best || rank(choice) > rank(*best))) {
        best = choice;
      }
    }
    if (const std::optional<Error>& reason = driver->skip_reason()) {
      reasons += fmt::format("; {} was skipped: {}", driver->manifest().name, reason->what());
    }
  }
  if (!best) {
    fail(TN_ERROR_NOT_FOUND, "no verified driver has a device{}", reasons);
  }
  return *best;
}

Runtime::Choice Runtime::choose_device(std::string_view name) {
  if (name.empty()) {
    return choose_default();
  }
  const size_t colon = name.find(':');
  const std::string_view driver_name = name.substr(0, colon);
  const uint32_t index =
      colon == std::string_view::npos ? 0 : parse_index(name, name.substr(colon + 1));

  std::shared_ptr<Driver> driver;
  std::vector<std::string_view> names;
  for (const std::shared_ptr<Driver>& candidate : drivers_) {
    names.push_back(candidate->manifest().name);
    if (names.back() == driver_name && (driver == nullptr || candidate->is_readable())) {
      driver = candidate;
    }
  }
  if (driver == nullptr) {
    fail(TN_ERROR_NOT_FOUND, "there is no driver named \"{}\"; the drivers are: {}", driver_name,
         fmt::join(names, ", "));
  }
  if (const std::optional<Error>& reason = driver->skip_reason()) {
    const bool is_forked = reason->status() == TN_ERROR_FORKED;
    fail(is_forked ? TN_ERROR_FORKED : TN_ERROR_NOT_FOUND, "the driver {} was skipped: {}",
         driver_name, reason->what());
  }
  if (index >= driver->devices().size()) {
    fail(TN_ERROR_NOT_FOUND, "there is no device {}: that driver has {}", name,
         driver->devices().size());
  }
  return {driver, driver->devices()[index]};
}

std::optional<Value> Runtime::property(std::string_view name) {
  if (name == "version") {
    return std::string(TENON_VERSION);
  }
  if (name == "abi_minor") {
    return int64_t{TN_ABI_MINOR};
  }
  if (name == "device.count") {
    return std::ssize(ranked_devices());
  }
  if (name == "driver.count") {
    return std::ssize(drivers_);
  }
  if (name == "schema.count") {
    return std::ssize(registry_.list());
  }
  return std::nullopt;
}

std::optional<Value> Runtime::item_property(std::string_view name, size_t index) {
  const std::string_view field = name.substr(name.find('.') + 1);
  if (name.starts_with("device.")) {
    const Choice choice = ranked_devices()[index];
    return describe_device(*choice.driver, choice.info, field);
  }
  if (name.starts_with("driver.")) {
    return describe_driver(*drivers_[index], field);
  }
  const Schema& schema = *registry_.list()[index];
  if (field == "name") {
    return schema.name;
  }
  return field == "text" ? std::optional<Value>(schema.text()) : std::nullopt;
}

}  // namespace tenon::hal
