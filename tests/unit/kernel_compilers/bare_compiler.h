// A device with the kernel-compiler extension, driven with no runtime in between, so that a test
// can give it any text. TENON_TEST_MODULE is the path of its driver.
#pragma once

#include <tenon/driver_kernels.h>

#include <functional>
#include <string>
#include <vector>

namespace tenon::testing {

// What the driver said about this thread's last failure.
const std::string& driver_message();

// Throws with the driver's message, and releases what it made.
class BareCompiler {
 public:
  // Blocks have several threads, even on a CPU.
  BareCompiler();
  BareCompiler(const BareCompiler&) = delete;
  BareCompiler& operator=(const BareCompiler&) = delete;
  ~BareCompiler();

  int64_t property(const char* name) const;
  tn_kernel_limits limits() const;

  // In `body`, `out` and `in` are the first and the last buffer as 64-bit integers,
  // `arguments->values` are the arguments, and `scratch->values` has one for each thread.
  tn_driver_kernel* build(const std::string& body);
  tn_driver_kernel* build_text(const std::string& name, const std::string& text);
  tn_driver_buffer* upload(const std::vector<int64_t>& values);
  std::vector<int64_t> download(tn_driver_buffer* buffer, size_t count) const;
  tn_driver_stream* stream();
  void finish(tn_driver_stream* stream) const;

  struct Launch {
    tn_driver_kernel* kernel;
    tn_driver_binding out;
    tn_driver_binding in{};
    uint64_t block_count = 1;
    std::vector<int64_t> arguments{};  // the rest are zero
    tn_driver_stream* stream = nullptr;
    bool reports_faults = false;
    tn_driver_binding fault{};
    uint32_t fault_code = 0;
  };
  tn_status launch(const Launch& launch) const;

 private:
  const tn_driver* driver_;
  tn_driver_device* device_ = nullptr;
  const tn_kernels_extension* kernels_ = nullptr;
  const tn_streams_extension* streams_ = nullptr;
  std::vector<std::function<void()>> releases_;
};

}  // namespace tenon::testing
