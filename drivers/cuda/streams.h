// A CUDA stream.
#pragma once

#include "drivers/common/vendor_driver.h"
#include "drivers/cuda/libraries.h"

namespace tenon::cuda {

using driver::DeviceAddress;

class DeviceStream final : public driver::VendorStream {
 public:
  DeviceStream();
  explicit DeviceStream(Stream borrowed) : stream_(borrowed), owned_(false) {}
  ~DeviceStream() override;

  void* handle() const override { return stream_; }
  void write(DeviceAddress target, const void* source, uint64_t size) override;
  void read(void* target, DeviceAddress source, uint64_t size) override;
  void copy(DeviceAddress target, DeviceAddress source, uint64_t size) override;
  void record(void* event) override;
  void wait(void* event) override;
  void synchronize() override;

 private:
  Stream stream_;
  bool owned_;
};

inline Stream handle_of(const driver::VendorStream& stream) {
  return static_cast<Stream>(stream.handle());
}

}  // namespace tenon::cuda
