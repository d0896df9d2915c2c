// An open CUDA device. It works in the primary context, which it shares with the CUDA runtime API.
#pragma once

#include "drivers/common/kernel_cache.h"
#include "drivers/common/vendor_driver.h"
#include "drivers/cuda/compiler.h"
#include "drivers/cuda/libraries.h"
#include "drivers/cuda/streams.h"

namespace tenon::cuda {

using driver::address;

class PrimaryContext {
 public:
  explicit PrimaryContext(int device)
      : device_(device), context_(get<Context>(driver_api().retain_context, device)) {}
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;
  ~PrimaryContext() {
    attempt([&] { call(driver_api().release_context, device_); });
  }

  Context handle() const { return context_; }

 private:
  int device_;
  Context context_;
};

class Device final : public driver::VendorDevice {
 public:
  explicit Device(int device_ordinal);
  ~Device() override;

  int attribute(DeviceAttribute name) const {
    return get<int>(driver_api().attribute, name, handle);
  }

  uint64_t bind() const override;
  void restore(uint64_t previous) const override;
  std::optional<tn_value> query(std::string_view name) const override;
  const void* find_extension(std::string_view name) const override;

  DeviceAddress allocate(uint64_t size) override;
  void free(DeviceAddress start) override;
  void* allocate_pinned(uint64_t size) override;
  void free_pinned(void* start) override;
  bool holds(DeviceAddress byte) const override;

  std::unique_ptr<driver::VendorStream> create_stream() override;
  std::unique_ptr<driver::VendorStream> import_stream(void* stream) override;
  void* create_event(bool timing) override;
  void destroy_event(void* event) override;
  void synchronize_event(void* event) override;
  int64_t elapsed_ns(void* start, void* end) override;

  int ordinal;
  int handle;
  int architecture;  // 80 for compute capability 8.0
  int64_t total_memory;
  uint64_t largest_grid;
  Compiler compiler;
  PrimaryContext context;
  Owned<Blas> blas;
  driver::KernelCache cache;
};

inline Device& device_of(tn_driver_device* device) {
  return static_cast<Device&>(*reinterpret_cast<driver::VendorDevice*>(device));
}

}  // namespace tenon::cuda
