// A double of XRE 5 and XBLAS, on two XPUs of generation 3.
//
// A thread that has chosen no device is silently on device 0, and every call acts on the thread's
// device. xpu_memcpy does not wait for streams. Failures are negative, as FlagPerf saw them.
#include <algorithm>
#include <array>

#include "tests/unit/vendor_double/memory.h"
#include "tests/unit/vendor_double/plain_runtime.h"
#include "tests/unit/vendor_double/tensors.h"

namespace tenon::kunlun_double {
namespace {

namespace plain = vendor_double::plain;
using plain::Transfer;
using vendor_double::enter;
using vendor_double::enter_clean_up;
using vendor_double::HostTensor;
using vendor_double::Refusal;
using vendor_double::require;
using vendor_double::Sizes;
using vendor_double::use;
using Ref = const void*;

constexpr int out_of_memory = -705;
constexpr int unknown_failure = -999;
constexpr int blas_not_supported = 15;
// The largest asynchronous copy of pinned memory that is known to work.
constexpr uint64_t largest_pinned_copy = uint64_t{1} << 20;

constexpr int real_32 = 0;
constexpr int real_16 = 2;
constexpr int compute_32 = 68;
constexpr int compute_tf32 = 77;

int current_device() {
  return plain::chosen_device().value_or(0);
}

Transfer transfer_of(int kind) {
  return std::array{Transfer::to_host, Transfer::to_device, Transfer::within_device}.at(kind);
}

// Column-major matrices, [batch, rows, columns] once any transposition is done.
struct Matrices {
  Matrices(Ref address, tn_dtype dtype, const Sizes& shape, int leading, int64_t stride,
           bool is_transposed = false)
      : start(address),
        type(vendor_double::make_type(
            dtype, shape, is_transposed ? Sizes{stride, leading, 1} : Sizes{stride, 1, leading})) {
    require(leading >= shape[is_transposed ? 2 : 1], "a leading dimension must cover a column");
    require(reinterpret_cast<uintptr_t>(address) % reference::element_size(dtype) == 0,
            "an address must be aligned to its element");
  }

  HostTensor on(int device) const { return HostTensor::on_device(device, start, type); }

  Ref start;
  tn_tensor_type type;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

DOUBLE_EXPORT int xpu_device_count(int* count) {
  return enter(__func__, [&] { *count = plain::settings().device_count; });
}

DOUBLE_EXPORT int xpu_current_device(int* device) {
  return enter_clean_up(__func__, [&] { *device = current_device(); });
}

DOUBLE_EXPORT int xpu_set_device(int device) {
  return enter_clean_up(__func__, [&] { plain::choose_device(device); });
}

DOUBLE_EXPORT int xpu_device_get_attr(uint64_t* value, int attribute, int device) {
  return enter(__func__, [&] {
    require(device == current_device(), "attributes are those of the thread's device");
    const std::map<int, uint64_t> values{{4, plain::settings().generation == 2 ? 3 : 300},
                                         {5, plain::settings().memory_size},
                                         {6, 96 << 20}};
    *value = values.at(attribute);
  });
}

DOUBLE_EXPORT int xpu_malloc(void** start, uint64_t size, int kind) {
  return enter(__func__, [&] {
    require(kind == 0, "L3 memory is too small to allocate from");
    *start = plain::allocate(current_device(), size, out_of_memory);
  });
}

DOUBLE_EXPORT int xpu_free(void* start) {
  return enter_clean_up(__func__, [&] { vendor_double::free_device(current_device(), start); });
}

DOUBLE_EXPORT int xpu_host_alloc(void** start, uint64_t size, unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    *start = vendor_double::allocate_pinned(size);
  });
}

DOUBLE_EXPORT int xpu_host_free(void* start) {
  return enter_clean_up(__func__, [&] { vendor_double::free_pinned(start); });
}

DOUBLE_EXPORT int xpu_memcpy(void* target, Ref source, uint64_t size, int kind) {
  return enter(__func__, [&] {
    plain::transfer(current_device(), target, source, size, transfer_of(kind))();
  });
}

DOUBLE_EXPORT int xpu_memcpy_async(void* target, Ref source, uint64_t size, int kind, Ref stream) {
  return enter(__func__, [&] {
    if (size > largest_pinned_copy &&
        (vendor_double::is_pinned(target, size) || vendor_double::is_pinned(source, size))) {
      throw Refusal{unknown_failure};
    }
    use<plain::Stream>(stream, current_device())
        .queue->push(plain::transfer(current_device(), target, source, size, transfer_of(kind)));
  });
}

DOUBLE_EXPORT int xpu_stream_create(Ref* stream) {
  return enter(__func__,
               [&] { *stream = vendor_double::create<plain::Stream>("stream", current_device()); });
}

DOUBLE_EXPORT int xpu_stream_destroy(Ref stream) {
  return enter_clean_up(__func__, [&] {
    plain::destroy_stream(current_device(), stream);
    plain::require_no_leak_after<plain::Stream>();
  });
}

// With no stream it waits only for the default one, where nothing is ever queued.
DOUBLE_EXPORT int xpu_wait(Ref stream) {
  return stream == nullptr ? 0 : plain::synchronize_stream(__func__, current_device, stream);
}

DOUBLE_EXPORT int xpu_stream_wait_event(Ref stream, Ref event) {
  return enter(__func__, [&] { plain::enqueue_wait(current_device(), stream, event); });
}

DOUBLE_EXPORT int xpu_event_create(Ref* event) {
  return enter(__func__,
               [&] { *event = vendor_double::create<plain::Event>("event", current_device()); });
}

DOUBLE_EXPORT int xpu_event_destroy(Ref event) {
  return enter_clean_up(__func__, [&] {
    use<plain::Event>(event, current_device());
    vendor_double::destroy<plain::Event>(event);
  });
}

DOUBLE_EXPORT int xpu_event_record(Ref event, Ref stream) {
  return enter(__func__, [&] { plain::record(current_device(), event, stream); });
}

DOUBLE_EXPORT int xpu_event_wait(Ref event) {
  return plain::synchronize_event(__func__, current_device, event);
}

// ---- XBLAS ----

DOUBLE_EXPORT int cublasCreate_v2(Ref* handle) {
  return enter(__func__, [&] {
    *handle = vendor_double::create<plain::LibraryHandle>("XBLAS handle", current_device());
  });
}

DOUBLE_EXPORT int cublasDestroy_v2(Ref handle) {
  return enter_clean_up(__func__, [&] {
    use<plain::LibraryHandle>(handle, current_device());
    vendor_double::destroy<plain::LibraryHandle>(handle);
  });
}

// One function has the other prefix, so that both are tried.
DOUBLE_EXPORT int xblasSetStream_v2(Ref handle, Ref stream) {
  return enter(__func__, [&] { plain::set_stream(current_device(), handle, stream); });
}

DOUBLE_EXPORT int cublasGemmStridedBatchedEx(Ref handle, int transpose_a, int transpose_b, int m,
                                             int n, int k, const float* alpha, Ref a, int a_type,
                                             int a_leading, long long a_stride, Ref b, int b_type,
                                             int b_leading, long long b_stride, const float* beta,
                                             void* c, int c_type, int c_leading, long long c_stride,
                                             int batches, int compute_type, int /*algorithm*/) {
  return enter(__func__, [&] {
    if (a_type != b_type || a_type != c_type || (a_type != real_32 && a_type != real_16)) {
      throw Refusal{blas_not_supported};
    }
    require(compute_type == compute_32 || compute_type == compute_tf32, "sums must be kept in f32");
    require(*alpha == 1 && (*beta == 0 || *beta == 1), "the double does not scale");
    const tn_dtype dtype = a_type == real_32 ? TN_F32 : TN_F16;
    const Matrices left(a, dtype, {batches, m, k}, a_leading, a_stride, transpose_a != 0);
    const Matrices right(b, dtype, {batches, k, n}, b_leading, b_stride, transpose_b != 0);
    const Matrices result(c, dtype, {batches, m, n}, c_leading, c_stride);
    const int device = current_device();
    plain::enqueue_kernel(device, handle, [=, adds = *beta != 0] {
      const auto factor = [&](const Matrices& matrices) {
        return compute_type == compute_tf32 ? matrices.on(device).as_tf32() : matrices.on(device);
      };
      const HostTensor sums = HostTensor::scratch(TN_F32, Sizes{batches, m, n});
      vendor_double::compute("matmul", {factor(left), factor(right)}, {sums});
      if (adds) {
        vendor_double::compute("add", {sums, result.on(device)}, {sums});
      }
      result.on(device).assign(sums);
    });
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::kunlun_double
