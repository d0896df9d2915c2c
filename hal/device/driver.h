// One driver: its manifest, and its module once something needs it.
#pragma once

#include <tenon/driver.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "hal/base/error.h"
#include "hal/base/fork.h"
#include "hal/device/manifest.h"

namespace tenon::hal {

// What every module is given.
const tn_driver_host& driver_host();
// Loads a module, for good. Throws if it cannot. If the module lacks a library, the error says to
// install `package`, or else the one that the library's name suggests.
void* open_module(const std::filesystem::path& path, std::string_view package = {});

struct DeviceInfo {
  uint32_t index;
  uint32_t kind;
  bool is_automatic;
  std::string name;
  std::string description;

  const char* kind_name() const;
};

class Driver {
 public:
  explicit Driver(Manifest manifest) : manifest_(std::move(manifest)) {}
  // A driver that is listed only to say why it cannot be used.
  Driver(Manifest manifest, const Error& failure);

  const Manifest& manifest() const { return manifest_; }
  // False if it was refused on its manifest alone.
  bool is_readable() const { return is_readable_; }

  // Loads the module and checks its table, and throws if it is no driver for this ABI.
  const tn_driver& load();

  // Loads and enumerates on first use. A driver that fails has no devices, and a skip reason.
  const std::vector<DeviceInfo>& devices();
  const std::optional<Error>& skip_reason();

  void note_opening();
  // Whether this process is a child that inherited the driver in a state it cannot use.
  bool is_orphaned() const {
    const std::atomic<uint32_t>* started = started_;
    const uint32_t generation = started == nullptr ? 0 : started->load(std::memory_order_relaxed);
    return generation != 0 && generation != process_generation();
  }
  void refuse_if_orphaned() const;

 private:
  void enumerate();
  void note_start(ForkSafety threshold);

  Manifest manifest_;
  bool is_readable_ = true;
  std::recursive_mutex mutex_;
  std::optional<tn_driver> table_;
  bool enumerated_ = false;
  std::atomic<bool> is_listing_{false};
  std::vector<DeviceInfo> devices_;
  std::optional<Error> skip_reason_;
  // The process generation in which the module stopped being fork-safe, or 0. Runtimes share it.
  std::atomic<std::atomic<uint32_t>*> started_{nullptr};
};

}  // namespace tenon::hal
