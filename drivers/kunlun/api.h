// What the driver uses of Kunlunxin's libraries. docs/kunlun.md says where each source is.
#pragma once

#include <cstdint>

#include "drivers/common/shared_library.h"

namespace tenon::kunlun {

using driver::OptionalSymbol;
using driver::SharedLibrary;
using driver::Symbol;

// ---- XRE, the runtime. From xpu/runtime.h and xpu/defs.h 4.33.0, unless another is named. ----

// An int in the headers. A failure may have either sign.
enum class Result : int { success = 0 };

enum class DeviceAttribute : int {
  model = 4,
  main_memory = 5,
  l3_memory = 6,
};

// Values of the attribute `model`.
constexpr uint64_t first_model_of_generation_2 = 2;
constexpr uint64_t first_model_of_generation_3 = 300;
constexpr uint64_t last_model_of_generation_3 = 599;

enum class MemoryKind : int { main = 0 };

enum class Direction : int {
  device_to_host = 0,
  host_to_device = 1,
  device_to_device = 2,
};

using Stream = void*;
using Event = void*;

struct RuntimeApi {
  SharedLibrary library;

  Symbol<"xpu_device_count", Result(int*)> device_count{library};
  Symbol<"xpu_current_device", Result(int*)> current_device{library};
  Symbol<"xpu_set_device", Result(int)> set_device{library};
  Symbol<"xpu_device_get_attr", Result(uint64_t*, DeviceAttribute, int)> device_attribute{library};

  Symbol<"xpu_malloc", Result(void**, uint64_t, MemoryKind)> allocate{library};
  Symbol<"xpu_free", Result(void*)> free{library};
  OptionalSymbol<"xpu_host_alloc", Result(void**, uint64_t, unsigned)> allocate_host{library};
  OptionalSymbol<"xpu_host_free", Result(void*)> free_host{library};
  Symbol<"xpu_memcpy", Result(void*, const void*, uint64_t, Direction)> copy{library};
  // New in XRE 5. From InfiniCore's infinirt_kunlun.cc and FlagPerf's benchmarks of the P800.
  OptionalSymbol<"xpu_memcpy_async", Result(void*, const void*, uint64_t, Direction, Stream)>
      enqueue_copy{library};

  Symbol<"xpu_stream_create", Result(Stream*)> create_stream{library};
  Symbol<"xpu_stream_destroy", Result(Stream)> destroy_stream{library};
  Symbol<"xpu_wait", Result(Stream)> synchronize_stream{library};
  Symbol<"xpu_stream_wait_event", Result(Stream, Event)> stream_wait{library};

  Symbol<"xpu_event_create", Result(Event*)> create_event{library};
  Symbol<"xpu_event_destroy", Result(Event)> destroy_event{library};
  Symbol<"xpu_event_record", Result(Event, Stream)> record_event{library};
  Symbol<"xpu_event_wait", Result(Event)> synchronize_event{library};
};

// ---- XBLAS, whose header is a cublas_v2.h. These are cuBLAS's declarations and values, for the
// calls that InfiniCore's gemm_kunlun.cc makes. ----

enum class BlasResult : int {
  success = 0,
  allocation_failed = 3,
};

enum class Transpose : int { no = 0, yes = 1 };
enum class DataType : int { f32 = 0, f16 = 2 };
enum class ComputeType : int { f32 = 68 };
enum class Algorithm : int { automatic = -1 };

using Blas = struct BlasObject*;
using BlasStream = struct BlasStreamObject*;

// A function that a client of cublas_v2.h calls as "cublas" followed by `Stem`. No source says how
// the header's macros then spell it, and XBLAS's messages use both prefixes, so each way is tried.
template <driver::SymbolName Stem, typename... Parameters>
class BlasSymbol {
 public:
  using Signature = BlasResult(Parameters...);

  explicit BlasSymbol(const SharedLibrary& library) {
    for (const char* prefix : {"xblas", "cublas"}) {
      for (const char* version : {"_v2", ""}) {
        if (function_ == nullptr) {
          name = std::string(prefix) + Stem.text + version;
          function_ = library.try_find(name.c_str());
        }
      }
    }
    if (function_ == nullptr) {
      library.find(name.c_str());
    }
  }

  BlasResult operator()(Parameters... arguments) const {
    return reinterpret_cast<Signature*>(function_)(arguments...);
  }

  std::string name;

 private:
  void* function_ = nullptr;
};

struct BlasApi {
  SharedLibrary library;

  BlasSymbol<"Create", Blas*> create{library};
  BlasSymbol<"Destroy", Blas> destroy{library};
  BlasSymbol<"SetStream", Blas, BlasStream> set_stream{library};
  // (m, n, k, alpha, a, b, beta, c, batch count), where each matrix is an address, a dtype, the
  // distance between columns and that between matrices.
  BlasSymbol<"GemmStridedBatchedEx", Blas, Transpose, Transpose, int, int, int, const void*,
             const void*, DataType, int, long long, const void*, DataType, int, long long,
             const void*, void*, DataType, int, long long, int, ComputeType, Algorithm>
      multiply{library};
};

}  // namespace tenon::kunlun
