// An open CUDA device. It works in the primary context, which it shares with the CUDA runtime API.
#pragma once

#include <utility>

#include "drivers/common/kernel_cache.h"
#include "drivers/cuda/compiler.h"
#include "drivers/cuda/libraries.h"

namespace tenon::cuda {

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

// Makes a context current on this thread, and afterwards restores whichever the application had.
class ContextScope {
 public:
  explicit ContextScope(const PrimaryContext& context) {
    call(driver_api().push_context, context.handle());
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    attempt([] { get<Context>(driver_api().pop_context); });
  }
};

}  // namespace tenon::cuda

struct tn_driver_buffer {
  tenon::cuda::Address address;
  bool owned;
};

struct tn_driver_stream {
  tenon::cuda::Stream handle;
  bool owned;
};

struct tn_driver_device {
  explicit tn_driver_device(int device_ordinal);
  tn_driver_device(const tn_driver_device&) = delete;
  tn_driver_device& operator=(const tn_driver_device&) = delete;
  ~tn_driver_device();

  int attribute(tenon::cuda::DeviceAttribute name) const {
    return tenon::cuda::get<int>(tenon::cuda::driver_api().attribute, name, handle);
  }

  // Runs `body` in the device's context, and reports what it throws.
  template <typename Body>
  tn_status run(Body&& body) const {
    return tenon::driver::guarded([&] {
      const tenon::cuda::ContextScope scope(context);
      std::forward<Body>(body)();
    });
  }

  // As `run`, for clean-up.
  void clean_up(const std::function<void()>& body) const;

  // As `run`, giving `enqueue` the stream's handle. With no stream, it uses its own and waits.
  template <typename Enqueue>
  tn_status submit(tn_driver_stream* stream, Enqueue&& enqueue) const {
    return run([&] {
      std::forward<Enqueue>(enqueue)(stream == nullptr ? own_stream.get() : stream->handle);
      if (stream == nullptr) {
        tenon::cuda::call(tenon::cuda::driver_api().synchronize_stream, own_stream.get());
      }
    });
  }

  int ordinal;
  int handle;
  int architecture;  // 80 for compute capability 8.0
  uint64_t total_memory;
  uint64_t largest_grid;
  tenon::cuda::Compiler compiler;
  tenon::cuda::PrimaryContext context;
  tenon::cuda::Owned<tenon::cuda::Stream> own_stream;
  tenon::cuda::Owned<tenon::cuda::Blas> blas;
  tenon::driver::KernelCache cache;
};

namespace tenon::cuda {

inline Address address(tn_driver_binding binding) {
  return binding.buffer == nullptr ? 0 : binding.buffer->address + binding.offset;
}

tn_status enumerate(uint32_t index, tn_driver_device_info* out_info);
tn_status open(uint32_t index, const tn_named_value* options, uint32_t option_count,
               tn_driver_device** out_device);
tn_status query(tn_driver_device* device, const char* name, tn_value* out_value);

}  // namespace tenon::cuda
