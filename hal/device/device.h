// tn_device: an open device with its pools, its sources of kernels and its plans.
#pragma once

#include <set>
#include <unordered_map>

#include "hal/base/object.h"
#include "hal/device/address_map.h"
#include "hal/device/pool.h"
#include "hal/device/runtime.h"
#include "hal/plan.h"

namespace tenon::hal {

class Stream;

class Device final : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::device;

  // An empty name opens the default device.
  static Ref<Device> open(Runtime& runtime, std::string_view name, Options options);

  Device(Runtime& runtime, const Runtime::Choice& choice, Options options);

  uint64_t id() const { return id_; }
  const std::string& name() const { return driver_->info().name; }
  Runtime& runtime() const { return *runtime_; }
  const std::shared_ptr<DriverDevice>& driver() const { return driver_; }
  const DriverDevice::Limits& limits() const { return driver_->limits(); }
  void ensure_usable() const { driver_->ensure_usable(); }

  Pool& pool() const { return *pool_; }
  Pool& pinned_pool() const { return *pinned_pool_; }
  AddressMap& addresses() { return addresses_; }

  // Frees the pools' unused blocks, and the scratch memory of the streams that are listed here.
  void trim();
  void add_stream(Stream& stream);
  void remove_stream(Stream& stream);

  // Runs `attempt`, and once more after trimming if it finds the device out of memory.
  template <typename Attempt>
  auto with_memory_reclaimed(Attempt attempt) {
    try {
      return attempt();
    } catch (const Error& error) {
      if (error.status() != TN_ERROR_OUT_OF_MEMORY) {
        throw;
      }
    }
    trim();
    return attempt();
  }

  // In the order in which to try them.
  const std::vector<std::unique_ptr<KernelSource>>& kernel_sources() const { return sources_; }

  // Equal nodes share a plan for as long as anything holds it.
  std::shared_ptr<const Plan> plan(KernelSource& source, const Schema& schema,
                                   const tn_driver_node& node);

  // The device of that name that runs this one's fallbacks. It is opened once.
  Ref<Device> fallback_device(const std::string& name);

  bool is_orphaned() const override { return driver_->driver().is_orphaned(); }
  std::optional<Value> property(std::string_view name) override;

 private:
  uint64_t id_ = unique_id();
  Ref<Runtime> runtime_;
  std::shared_ptr<DriverDevice> driver_;
  std::shared_ptr<Pool> pool_;
  std::shared_ptr<Pool> pinned_pool_;
  AddressMap addresses_;
  std::vector<std::unique_ptr<KernelSource>> sources_;

  std::mutex streams_mutex_;
  std::set<Stream*> streams_;

  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const Plan>> plans_;
  size_t plans_after_sweep_ = 0;
  std::atomic<int64_t> plans_created_{0};
  std::map<std::string, Ref<Device>> fallback_devices_;
};

// A handle that belongs to one device.
class DeviceObject : public Object {
 public:
  Device& device() const { return *device_; }
  bool is_orphaned() const override { return device_->is_orphaned(); }

 protected:
  DeviceObject(ObjectKind kind, Device& device) : Object(kind), device_(device) {}

 private:
  Ref<Device> device_;
};

}  // namespace tenon::hal
