#include "hal/device/driver.h"

#include <dlfcn.h>

#include <cstddef>
#include <map>
#include <utility>

#include "common/missing_library.h"
#include "hal/base/fork.h"
#include "hal/base/growable.h"
#include "hal/base/log.h"

namespace tenon::hal {
namespace {

// Stops the listing of a driver that never says that there are no more.
constexpr uint32_t most_devices = 1024;

tn_status record_failure(tn_status status, int64_t vendor_code, const char* message) noexcept {
  const char* text = message == nullptr ? status_name(status) : message;
  set_last_message(text);
  if (vendor_code != 0) {
    try {
      set_last_message(fmt::format("{} (vendor code {})", last_message(), vendor_code));
    } catch (const std::bad_alloc&) {
      return status;  // the text stands without its code
    }
  }
  return status;
}

constexpr tn_driver_host host{sizeof(host), TN_ABI_MAJOR, TN_ABI_MINOR, record_failure, write_log};

// Modules are never unloaded, so neither is what is known about them.
std::atomic<uint32_t>& start_generation(void* module) {
  static std::mutex mutex;
  static auto* const generations = new std::map<void*, std::atomic<uint32_t>>();
  const std::lock_guard lock(mutex);
  return (*generations)[module];
}

void require_functions(const tn_driver& table) {
  const std::initializer_list<std::pair<const char*, bool>> required{
      {"name", table.name != nullptr},
      {"enumerate", table.enumerate != nullptr},
      {"open", table.open != nullptr},
      {"close", table.close != nullptr},
      {"query", table.query != nullptr},
      {"allocate", table.allocate != nullptr},
      {"free", table.free != nullptr},
      {"write", table.write != nullptr},
      {"read", table.read != nullptr},
      {"copy", table.copy != nullptr},
      {"create_plan", table.create_plan != nullptr},
      {"destroy_plan", table.destroy_plan != nullptr},
      {"launch", table.launch != nullptr},
      {"operators", table.operators != nullptr || table.operator_count == 0},
  };
  for (const auto& [name, is_present] : required) {
    if (!is_present) {
      fail(TN_ERROR_INVALID_DATA, "its tn_driver lacks {}", name);
    }
  }
}

tn_driver read_table(void* module) {
  auto* entry =
      reinterpret_cast<decltype(&tenon_driver_entry)>(dlsym(module, "tenon_driver_entry"));
  if (entry == nullptr) {
    fail(TN_ERROR_INVALID_DATA, "it is no driver: it does not export tenon_driver_entry");
  }
  const tn_driver* given = nullptr;
  call_foreign([&] { return entry(&host, &given); });
  if (given == nullptr) {
    fail(TN_ERROR_INVALID_DATA, "its tenon_driver_entry gave no table");
  }
  if (given->abi_major != TN_ABI_MAJOR) {
    unsupported("it was built for ABI major {}, and this Tenon has {}", given->abi_major,
                TN_ABI_MAJOR);
  }
  const tn_driver table = known_prefix(*given);
  require_functions(table);
  return table;
}

}  // namespace

const tn_driver_host& driver_host() {
  return host;
}

void* open_module(const std::filesystem::path& path, std::string_view package) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    fail(TN_ERROR_NOT_FOUND, "there is no such file");
  }
  // Unloading is unsafe once a module's libraries have started threads.
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (module != nullptr) {
    return module;
  }
  const std::string reason = dlerror();
  if (const std::string file = missing_library::named_by(reason); !file.empty()) {
    fail(TN_ERROR_NOT_FOUND, "it cannot be loaded: {}; install {}", reason,
         package.empty() ? missing_library::package_of(file) : std::string(package));
  }
  fail(TN_ERROR_INVALID_DATA, "it cannot be loaded: {}", reason);
}

const char* DeviceInfo::kind_name() const {
  if (kind == TN_DEVICE_CPU) {
    return "cpu";
  }
  return kind == TN_DEVICE_GPU ? "gpu" : "accelerator";
}

Driver::Driver(Manifest manifest, const Error& failure)
    : manifest_(std::move(manifest)),
      is_readable_(false),
      enumerated_(true),
      skip_reason_(failure) {}

const tn_driver& Driver::load() {
  const std::lock_guard lock(mutex_);
  if (table_) {
    return *table_;
  }
  try {
    void* module = open_module(manifest_.module);
    started_ = &start_generation(module);
    const tn_driver table = read_table(module);
    if (manifest_.name.empty()) {
      manifest_.name = table.name;
    } else if (manifest_.name != table.name) {
      fail(TN_ERROR_INVALID_DATA, "it calls itself {}, and its manifest says {}", table.name,
           manifest_.name);
    }
    return table_.emplace(table);
  } catch (const Error& error) {
    throw error.within(fmt::format("the module {}", manifest_.module.string()));
  }
}

void Driver::enumerate() {
  const tn_driver& table = load();
  // Listing is a start only for some drivers; the others can be listed in any child.
  if (manifest_.fork_safety == ForkSafety::until_loaded) {
    refuse_if_orphaned();
  }
  note_start(ForkSafety::until_loaded);
  for (uint32_t index = 0; index < most_devices; ++index) {
    tn_driver_device_info info{sizeof(info)};
    try {
      call_foreign([&] { return table.enumerate(index, &info); });
    } catch (const Error& error) {
      if (index == 0 || error.is_host_shortage()) {
        throw;
      }
      if (error.status() != TN_ERROR_NOT_FOUND) {
        log(TN_LOG_WARNING, "{}: listing stops at device {}: {}", table.name, index, error.what());
      }
      break;
    }
    devices_.push_back({
        .index = index,
        .kind = info.kind,
        .is_automatic = manifest_.is_automatic() && info.named_only == 0,
        .name = index == 0 ? manifest_.name : fmt::format("{}:{}", manifest_.name, index),
        .description = {info.description, strnlen(info.description, sizeof(info.description))},
    });
  }
}

const std::vector<DeviceInfo>& Driver::devices() {
  // A parent's thread that was still listing took the lock with it.
  if (is_listing_) {
    refuse_if_orphaned();
  }
  const std::lock_guard lock(mutex_);
  if (enumerated_) {
    return devices_;
  }
  is_listing_ = true;
  try {
    enumerate();
  } catch (...) {
    const Error error = current_error();
    // A shortage may pass, so it must not hide the driver for good.
    if (error.is_host_shortage()) {
      devices_.clear();
      is_listing_ = false;
      throw;
    }
    skip_reason_ = error;
  }
  enumerated_ = true;
  is_listing_ = false;
  if (skip_reason_) {
    log(TN_LOG_INFO, "the driver {} is skipped: {}", manifest_.name, skip_reason_->what());
  }
  return devices_;
}

const std::optional<Error>& Driver::skip_reason() {
  devices();
  return skip_reason_;
}

void Driver::note_start(ForkSafety threshold) {
  if (manifest_.fork_safety >= threshold) {
    uint32_t never = 0;
    started_.load()->compare_exchange_strong(never, process_generation());
  }
}

void Driver::note_opening() {
  refuse_if_orphaned();
  note_start(ForkSafety::until_opened);
}

void Driver::refuse_if_orphaned() const {
  if (is_orphaned()) {
    fail(TN_ERROR_FORKED,
         "the driver {} started before this process was forked and cannot be used in it; fork "
         "earlier, or start the child with exec",
         manifest_.name);
  }
}

}  // namespace tenon::hal
