// What the driver uses of libcuda, NVRTC and cuBLASLt. It is declared here so that building needs
// no toolkit; where there is one, declarations_check.cpp compares all of it with NVIDIA's headers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "drivers/common/shared_library.h"

namespace tenon::cuda {

using driver::SharedLibrary;
using driver::Symbol;

// ---- libcuda ----

// Any other value is a failure.
enum class Result : int {
  success = 0,
  out_of_memory = 2,
  ecc_uncorrectable = 214,
  illegal_address = 700,
  launch_timeout = 702,
  context_is_destroyed = 709,
  assertion = 710,
  hardware_stack_error = 714,
  illegal_instruction = 715,
  misaligned_address = 716,
  invalid_address_space = 717,
  invalid_pc = 718,
  launch_failed = 719,
};

enum class DeviceAttribute : int {
  max_grid_dim_x = 5,
  max_shared_memory_per_block = 8,
  compute_capability_major = 75,
  compute_capability_minor = 76,
};

enum class PointerAttribute : int { device_ordinal = 9 };

constexpr unsigned stream_non_blocking = 1;
constexpr unsigned event_blocking_sync = 1;
constexpr unsigned event_disable_timing = 2;
constexpr unsigned host_alloc_portable = 1;

using Address = unsigned long long;
using Context = struct ContextObject*;
using Stream = struct StreamObject*;
using Event = struct EventObject*;
using Module = struct ModuleObject*;
using Function = struct FunctionObject*;

struct DriverApi {
  SharedLibrary library{"TENON_CUDA_LIBRARY", {"libcuda.so.1"}, "NVIDIA's driver"};

  Symbol<"cuInit", Result(unsigned flags)> init{library};
  Symbol<"cuDriverGetVersion", Result(int*)> get_version{library};
  Symbol<"cuGetErrorName", Result(Result, const char**)> error_name{library};
  Symbol<"cuGetErrorString", Result(Result, const char**)> error_text{library};

  Symbol<"cuDeviceGetCount", Result(int*)> device_count{library};
  Symbol<"cuDeviceGet", Result(int* device, int ordinal)> get_device{library};
  Symbol<"cuDeviceGetName", Result(char*, int size, int device)> device_name{library};
  Symbol<"cuDeviceTotalMem_v2", Result(size_t*, int device)> total_memory{library};
  Symbol<"cuDeviceGetAttribute", Result(int*, DeviceAttribute, int device)> attribute{library};

  Symbol<"cuDevicePrimaryCtxRetain", Result(Context*, int device)> retain_context{library};
  Symbol<"cuDevicePrimaryCtxRelease_v2", Result(int device)> release_context{library};
  Symbol<"cuCtxPushCurrent_v2", Result(Context)> push_context{library};
  Symbol<"cuCtxPopCurrent_v2", Result(Context*)> pop_context{library};

  Symbol<"cuMemAlloc_v2", Result(Address*, size_t)> allocate{library};
  Symbol<"cuMemFree_v2", Result(Address)> free{library};
  Symbol<"cuMemHostAlloc", Result(void**, size_t, unsigned flags)> allocate_host{library};
  Symbol<"cuMemFreeHost", Result(void*)> free_host{library};
  Symbol<"cuPointerGetAttribute", Result(void*, PointerAttribute, Address)> pointer_attribute{
      library};
  Symbol<"cuMemcpyHtoDAsync_v2", Result(Address, const void*, size_t, Stream)> write{library};
  Symbol<"cuMemcpyDtoHAsync_v2", Result(void*, Address, size_t, Stream)> read{library};
  Symbol<"cuMemcpyDtoDAsync_v2", Result(Address, Address, size_t, Stream)> copy{library};

  Symbol<"cuStreamCreate", Result(Stream*, unsigned flags)> create_stream{library};
  Symbol<"cuStreamDestroy_v2", Result(Stream)> destroy_stream{library};
  Symbol<"cuStreamGetCtx", Result(Stream, Context*)> stream_context{library};
  Symbol<"cuStreamSynchronize", Result(Stream)> synchronize_stream{library};
  Symbol<"cuStreamWaitEvent", Result(Stream, Event, unsigned flags)> wait_event{library};

  Symbol<"cuEventCreate", Result(Event*, unsigned flags)> create_event{library};
  Symbol<"cuEventDestroy_v2", Result(Event)> destroy_event{library};
  Symbol<"cuEventRecord", Result(Event, Stream)> record_event{library};
  Symbol<"cuEventSynchronize", Result(Event)> synchronize_event{library};
  // The first version, since the second needs CUDA 12.8.
  Symbol<"cuEventElapsedTime", Result(float* milliseconds, Event, Event)> elapsed{library};

  Symbol<"cuModuleLoadData", Result(Module*, const void* image)> load_module{library};
  Symbol<"cuModuleUnload", Result(Module)> unload_module{library};
  Symbol<"cuModuleGetFunction", Result(Function*, Module, const char*)> get_function{library};
  Symbol<"cuLaunchKernel", Result(Function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                  unsigned block_x, unsigned block_y, unsigned block_z,
                                  unsigned shared_bytes, Stream, void** arguments, void** extra)>
      launch{library};
};

// ---- NVRTC ----

enum class CompilerResult : int { success = 0, out_of_memory = 1 };

using Program = struct ProgramObject*;

struct CompilerApi {
  SharedLibrary library;

  Symbol<"nvrtcVersion", CompilerResult(int* major, int* minor)> get_version{library};
  Symbol<"nvrtcGetErrorString", const char*(CompilerResult)> error_name{library};
  Symbol<"nvrtcGetNumSupportedArchs", CompilerResult(int*)> architecture_count{library};
  Symbol<"nvrtcGetSupportedArchs", CompilerResult(int*)> architectures{library};
  Symbol<"nvrtcCreateProgram",
         CompilerResult(Program*, const char* source, const char* name, int header_count,
                        const char* const* headers, const char* const* header_names)>
      create_program{library};
  Symbol<"nvrtcDestroyProgram", CompilerResult(Program*)> destroy_program{library};
  Symbol<"nvrtcCompileProgram", CompilerResult(Program, int, const char* const*)> compile{library};
  Symbol<"nvrtcGetProgramLogSize", CompilerResult(Program, size_t*)> log_size{library};
  Symbol<"nvrtcGetProgramLog", CompilerResult(Program, char*)> log{library};
  Symbol<"nvrtcGetCUBINSize", CompilerResult(Program, size_t*)> cubin_size{library};
  Symbol<"nvrtcGetCUBIN", CompilerResult(Program, char*)> cubin{library};
  Symbol<"nvrtcGetPTXSize", CompilerResult(Program, size_t*)> ptx_size{library};
  Symbol<"nvrtcGetPTX", CompilerResult(Program, char*)> ptx{library};
};

// ---- cuBLASLt ----

enum class BlasResult : int { success = 0, allocation_failed = 3, not_supported = 15 };
enum class DataType : int { f32 = 0, f64 = 1, f16 = 2, bf16 = 14 };
enum class ComputeType : int { f32 = 68, f32_pedantic = 69, f64_pedantic = 71 };
enum class Transpose : int32_t { no = 0, yes = 1 };
enum class Epilogue : uint32_t { none = 1, bias = 4 };
enum class LayoutAttribute : int { batch_count = 5, batch_stride = 6 };
enum class MatmulAttribute : int { transpose_a = 3, transpose_b = 4, epilogue = 7, bias = 8 };

enum class PreferenceAttribute : int {
  max_workspace_bytes = 1,
  reduction_schemes = 3,
  alignment_a = 5,
  alignment_b = 6,
  alignment_c = 7,
  alignment_d = 8,
};

constexpr uint32_t reduce_in_compute_type = 2;

using Blas = struct BlasObject*;
using Layout = struct LayoutObject*;
using Matmul = struct MatmulObject*;
using Preference = struct PreferenceObject*;

struct Algorithm {
  uint64_t data[8];
};

struct Heuristic {
  Algorithm algorithm;
  size_t workspace_size;
  BlasResult state;
  float wave_count;
  int reserved[4];
};

struct BlasApi {
  SharedLibrary library;

  Symbol<"cublasLtGetStatusName", const char*(BlasResult)> error_name{library};
  Symbol<"cublasLtCreate", BlasResult(Blas*)> create{library};
  Symbol<"cublasLtDestroy", BlasResult(Blas)> destroy{library};

  Symbol<"cublasLtMatrixLayoutCreate",
         BlasResult(Layout*, DataType, uint64_t rows, uint64_t columns, int64_t leading)>
      create_layout{library};
  Symbol<"cublasLtMatrixLayoutDestroy", BlasResult(Layout)> destroy_layout{library};
  Symbol<"cublasLtMatrixLayoutSetAttribute",
         BlasResult(Layout, LayoutAttribute, const void*, size_t)>
      set_layout{library};

  Symbol<"cublasLtMatmulDescCreate", BlasResult(Matmul*, ComputeType, DataType scale)>
      create_matmul{library};
  Symbol<"cublasLtMatmulDescDestroy", BlasResult(Matmul)> destroy_matmul{library};
  Symbol<"cublasLtMatmulDescSetAttribute", BlasResult(Matmul, MatmulAttribute, const void*, size_t)>
      set_matmul{library};

  Symbol<"cublasLtMatmulPreferenceCreate", BlasResult(Preference*)> create_preference{library};
  Symbol<"cublasLtMatmulPreferenceDestroy", BlasResult(Preference)> destroy_preference{library};
  Symbol<"cublasLtMatmulPreferenceSetAttribute",
         BlasResult(Preference, PreferenceAttribute, const void*, size_t)>
      set_preference{library};

  Symbol<"cublasLtMatmulAlgoGetHeuristic",
         BlasResult(Blas, Matmul, Layout a, Layout b, Layout c, Layout d, Preference, int wanted,
                    Heuristic*, int* found)>
      heuristic{library};
  Symbol<"cublasLtMatmul",
         BlasResult(Blas, Matmul, const void* alpha, const void* a, Layout, const void* b, Layout,
                    const void* beta, const void* c, Layout, void* d, Layout, const Algorithm*,
                    void* workspace, size_t, Stream)>
      matmul{library};
};

}  // namespace tenon::cuda
