// A device as its driver opened it. Whatever the driver made on it shares ownership of it.
#pragma once

#include <memory>

#include "hal/base/growable.h"
#include "hal/base/value.h"
#include "hal/device/driver.h"
#include "hal/device/event_supply.h"

namespace tenon::hal {

class DriverDevice {
 public:
  DriverDevice(std::shared_ptr<Driver> driver, DeviceInfo info, const Options& options);

  const tn_driver& table() const { return *table_; }
  tn_driver_device* handle() const { return handle_.get(); }
  const DeviceInfo& info() const { return info_; }
  const Driver& driver() const { return *driver_; }

  // Calls one of the driver's functions, passing the device first. Throws its failure.
  template <typename Function, typename... Args>
  void call(Function function, Args... args) const {
    try {
      call_foreign([&] { return function(handle(), args...); });
    } catch (const Error& error) {
      throw attribute(error);
    }
  }

  // For the functions that return an answer and cannot fail, except by throwing.
  template <typename Function, typename... Args>
  auto ask(Function function, Args... args) const {
    try {
      return function(handle(), args...);
    } catch (...) {
      throw attribute(escaped_error());
    }
  }

  // For the functions that destroy something, which have nobody to report to but the log.
  template <typename Function, typename... Args>
  void dispose(Function function, Args... args) const noexcept {
    try {
      function(handle(), args...);
    } catch (...) {
      log_escape();
    }
  }

  // A copy of an extension's table, or nothing if the driver lacks it. Throws if the table lacks
  // one of the `required` functions.
  template <typename Table, typename... Members>
  std::optional<Table> find_extension(const char* name, Members... required) const {
    const auto* found = static_cast<const Table*>(find_extension_table(name));
    if (found == nullptr) {
      return std::nullopt;
    }
    const Table table = known_prefix(*found);
    if (((table.size == 0) || ... || (table.*required == nullptr))) {
      refuse_incomplete(name);
    }
    return table;
  }
  [[noreturn]] void refuse_incomplete(const char* extension) const;

  std::optional<Value> query(const std::string& name) const;
  bool supports(tn_dtype dtype) const;

  // Throws if the device is lost or belongs to a parent process.
  void ensure_usable() const {
    if (driver_->is_orphaned() || is_lost_) {
      refuse_use();
    }
  }
  void declare_lost(const Error& cause) const noexcept;

  struct Limits {
    std::vector<int64_t> dtypes;
    int64_t alignment = 1;
    int64_t tail_padding = 0;
    int64_t copy_alignment = 1;
  };
  const Limits& limits() const { return limits_; }

  // Copies of the tables; one that the driver lacks is all null.
  struct Extensions {
    tn_streams_extension streams;
    tn_timestamps_extension timestamps;
    tn_batch_extension batch;
    tn_host_memory_extension host_memory;
    tn_pinned_memory_extension pinned_memory;
    tn_native_handles_extension native_handles;
    tn_packing_extension packing;
    tn_operand_order_extension operand_order;
  };
  const Extensions& extensions() const { return extensions_; }

  EventSupply& events() const { return events_; }

  // Stands for the driver in the memory that it page-locks; null if it locks none.
  const void* pinner() const {
    return reinterpret_cast<const void*>(extensions_.pinned_memory.allocate_pinned);
  }

  bool has_streams() const { return extensions_.streams.size != 0; }
  bool is_host_addressable() const { return extensions_.host_memory.size != 0; }

 private:
  [[noreturn]] void refuse_use() const;
  Error attribute(const Error& error) const;
  const void* find_extension_table(const char* name) const;
  int64_t query_size(const char* name, int64_t fallback) const;
  void read_limits();
  void read_extensions();
  static void log_escape() noexcept;

  struct Closer {
    const tn_driver* table;
    void operator()(tn_driver_device* device) const noexcept;
  };

  std::shared_ptr<Driver> driver_;
  DeviceInfo info_;
  const tn_driver* table_;
  // A driver may use a null handle, which a unique_ptr would never close.
  std::shared_ptr<tn_driver_device> handle_;
  Limits limits_;
  Extensions extensions_{};
  mutable EventSupply events_;

  mutable std::atomic<bool> is_lost_{false};
  mutable std::mutex loss_mutex_;
  mutable std::optional<Error> loss_;
};

}  // namespace tenon::hal
