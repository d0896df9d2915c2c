// An XPU, and its streams.
#pragma once

#include "drivers/common/vendor_driver.h"
#include "drivers/kunlun/libraries.h"

namespace tenon::kunlun {

using driver::DeviceAddress;

class DeviceStream final : public driver::VendorStream {
 public:
  DeviceStream();
  // It does not own the stream.
  explicit DeviceStream(Stream imported) : stream_(imported) {}
  ~DeviceStream() override;

  // XBLAS's state for this stream, made on first use.
  Blas blas();

  void* handle() const override { return stream_; }
  void write(DeviceAddress target, const void* source, uint64_t size) override;
  void read(void* target, DeviceAddress source, uint64_t size) override;
  void copy(DeviceAddress target, DeviceAddress source, uint64_t size) override;
  void record(void* event) override;
  void wait(void* event) override;
  void synchronize() override;

 private:
  void transfer(void* target, const void* source, uint64_t size, Direction direction);

  Stream stream_;
  bool is_owned_ = false;
  Blas blas_ = nullptr;
};

class Device final : public driver::VendorDevice {
 public:
  explicit Device(int ordinal);

  std::string description() const;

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

 private:
  std::optional<uint64_t> attribute(DeviceAttribute name) const;

  int ordinal_;
  std::optional<uint64_t> model_;
  std::optional<uint64_t> main_memory_;
  std::optional<uint64_t> l3_memory_;
};

}  // namespace tenon::kunlun
