// The kernels that one device has built, or has been asked for.
#pragma once

#include <tenon/driver_kernels.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "hal/device/driver_device.h"

namespace tenon::hal {

// Thread-safe. A kernel lives as long as its library.
class KernelLibrary {
 public:
  // It is built when it is first needed, so a plan that only probes for support compiles nothing.
  class Kernel {
   private:
    friend class KernelLibrary;

    std::string name_;
    std::function<std::string()> text_;
    std::mutex build_mutex_;
    std::atomic<bool> is_ready_{false};
    tn_driver_kernel* handle_ = nullptr;
  };

  // Null if the driver lacks the extension.
  static std::shared_ptr<KernelLibrary> open(std::shared_ptr<DriverDevice> device);

  KernelLibrary(std::shared_ptr<DriverDevice> device, const tn_kernels_extension& extension,
                const tn_kernel_limits& limits);
  KernelLibrary(const KernelLibrary&) = delete;
  KernelLibrary& operator=(const KernelLibrary&) = delete;
  ~KernelLibrary();

  bool has_compiler() const { return extension_.build_kernel != nullptr; }
  int64_t built_count() const { return built_count_; }

  // A name ends in the kernel's number, as "matmul_f32" does. These throw TN_ERROR_UNSUPPORTED if
  // the device cannot have the kernel.
  Kernel& portable(const std::string& variant);
  Kernel& from_source(const std::string& name, std::function<std::string()> text);
  // For source in the dialect that computes in f32. Equal sources share a kernel.
  Kernel& generated(const std::string& source);

  // A failure throws with the compiler's log, and the next call tries again.
  tn_driver_kernel* build(Kernel& kernel);

  void launch(tn_driver_stream* stream, const tn_kernel_launch& launch) const;

 private:
  Kernel& entry(const std::string& name, std::function<std::string()> text, bool may_be_prebuilt);
  bool find_prebuilt(const std::string& variant, tn_driver_kernel** out_kernel) const;

  std::shared_ptr<DriverDevice> device_;
  tn_kernels_extension extension_;
  tn_kernel_limits limits_;
  std::atomic<int64_t> built_count_{0};

  std::mutex mutex_;
  std::map<std::string, Kernel> kernels_;
  std::map<std::string, size_t> generated_numbers_;  // by source
};

}  // namespace tenon::hal
