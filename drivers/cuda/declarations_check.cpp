// Compares api.h with NVIDIA's headers. It is built only where a toolkit is found, and has no code.
#include <cublasLt.h>
#include <cuda.h>
#include <nvrtc.h>
#if __has_include(<nccl.h>)
#include <nccl.h>
#endif

#include "drivers/common/declarations_check.h"
#include "drivers/cuda/api.h"
#include "drivers/cuda/nccl_api.h"

namespace tenon::cuda {

SAME_TYPE(Result, CUresult);
SAME_TYPE(DeviceAttribute, CUdevice_attribute);
SAME_TYPE(PointerAttribute, CUpointer_attribute);
SAME_TYPE(Context, CUcontext);
SAME_TYPE(Stream, CUstream);
SAME_TYPE(Event, CUevent);
SAME_TYPE(Module, CUmodule);
SAME_TYPE(Function, CUfunction);
SAME_TYPE(CompilerResult, nvrtcResult);
SAME_TYPE(Program, nvrtcProgram);
SAME_TYPE(BlasResult, cublasStatus_t);
SAME_TYPE(DataType, cudaDataType_t);
SAME_TYPE(ComputeType, cublasComputeType_t);
SAME_TYPE(Transpose, cublasOperation_t);
SAME_TYPE(Epilogue, cublasLtEpilogue_t);
SAME_TYPE(LayoutAttribute, cublasLtMatrixLayoutAttribute_t);
SAME_TYPE(MatmulAttribute, cublasLtMatmulDescAttributes_t);
SAME_TYPE(PreferenceAttribute, cublasLtMatmulPreferenceAttributes_t);
SAME_TYPE(Blas, cublasLtHandle_t);
SAME_TYPE(Layout, cublasLtMatrixLayout_t);
SAME_TYPE(Matmul, cublasLtMatmulDesc_t);
SAME_TYPE(Preference, cublasLtMatmulPreference_t);
SAME_TYPE(Algorithm, cublasLtMatmulAlgo_t);
SAME_TYPE(Heuristic, cublasLtMatmulHeuristicResult_t);

static_assert(offsetof(Heuristic, algorithm) == offsetof(cublasLtMatmulHeuristicResult_t, algo));
static_assert(offsetof(Heuristic, workspace_size) ==
              offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize));
static_assert(offsetof(Heuristic, state) == offsetof(cublasLtMatmulHeuristicResult_t, state));

SAME_VALUE(Result::success, CUDA_SUCCESS);
SAME_VALUE(Result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
SAME_VALUE(Result::ecc_uncorrectable, CUDA_ERROR_ECC_UNCORRECTABLE);
SAME_VALUE(Result::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS);
SAME_VALUE(Result::launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT);
SAME_VALUE(Result::context_is_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED);
SAME_VALUE(Result::assertion, CUDA_ERROR_ASSERT);
SAME_VALUE(Result::hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR);
SAME_VALUE(Result::illegal_instruction, CUDA_ERROR_ILLEGAL_INSTRUCTION);
SAME_VALUE(Result::misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS);
SAME_VALUE(Result::invalid_address_space, CUDA_ERROR_INVALID_ADDRESS_SPACE);
SAME_VALUE(Result::invalid_pc, CUDA_ERROR_INVALID_PC);
SAME_VALUE(Result::launch_failed, CUDA_ERROR_LAUNCH_FAILED);
SAME_VALUE(DeviceAttribute::max_grid_dim_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
SAME_VALUE(DeviceAttribute::max_shared_memory_per_block,
           CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
SAME_VALUE(DeviceAttribute::compute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_VALUE(DeviceAttribute::compute_capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME_VALUE(PointerAttribute::device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
SAME_VALUE(CompilerResult::success, NVRTC_SUCCESS);
SAME_VALUE(CompilerResult::out_of_memory, NVRTC_ERROR_OUT_OF_MEMORY);
SAME_VALUE(BlasResult::success, CUBLAS_STATUS_SUCCESS);
SAME_VALUE(BlasResult::allocation_failed, CUBLAS_STATUS_ALLOC_FAILED);
SAME_VALUE(BlasResult::not_supported, CUBLAS_STATUS_NOT_SUPPORTED);
SAME_VALUE(DataType::f32, CUDA_R_32F);
SAME_VALUE(DataType::f64, CUDA_R_64F);
SAME_VALUE(DataType::f16, CUDA_R_16F);
SAME_VALUE(DataType::bf16, CUDA_R_16BF);
SAME_VALUE(ComputeType::f32, CUBLAS_COMPUTE_32F);
SAME_VALUE(ComputeType::f32_pedantic, CUBLAS_COMPUTE_32F_PEDANTIC);
SAME_VALUE(ComputeType::f64_pedantic, CUBLAS_COMPUTE_64F_PEDANTIC);
SAME_VALUE(Transpose::no, CUBLAS_OP_N);
SAME_VALUE(Transpose::yes, CUBLAS_OP_T);
SAME_VALUE(Epilogue::none, CUBLASLT_EPILOGUE_DEFAULT);
SAME_VALUE(Epilogue::bias, CUBLASLT_EPILOGUE_BIAS);
SAME_VALUE(LayoutAttribute::batch_count, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
SAME_VALUE(LayoutAttribute::batch_stride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
SAME_VALUE(MatmulAttribute::transpose_a, CUBLASLT_MATMUL_DESC_TRANSA);
SAME_VALUE(MatmulAttribute::transpose_b, CUBLASLT_MATMUL_DESC_TRANSB);
SAME_VALUE(MatmulAttribute::epilogue, CUBLASLT_MATMUL_DESC_EPILOGUE);
SAME_VALUE(MatmulAttribute::bias, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
SAME_VALUE(PreferenceAttribute::max_workspace_bytes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
SAME_VALUE(PreferenceAttribute::reduction_schemes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK);
SAME_VALUE(PreferenceAttribute::alignment_a, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES);
SAME_VALUE(PreferenceAttribute::alignment_b, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES);
SAME_VALUE(PreferenceAttribute::alignment_c, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES);
SAME_VALUE(PreferenceAttribute::alignment_d, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES);
SAME_VALUE(stream_non_blocking, CU_STREAM_NON_BLOCKING);
SAME_VALUE(event_blocking_sync, CU_EVENT_BLOCKING_SYNC);
SAME_VALUE(event_disable_timing, CU_EVENT_DISABLE_TIMING);
SAME_VALUE(host_alloc_portable, CU_MEMHOSTALLOC_PORTABLE);
SAME_VALUE(reduce_in_compute_type, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);

SAME_FUNCTION(DriverApi::init, cuInit);
SAME_FUNCTION(DriverApi::get_version, cuDriverGetVersion);
SAME_FUNCTION(DriverApi::error_name, cuGetErrorName);
SAME_FUNCTION(DriverApi::error_text, cuGetErrorString);
SAME_FUNCTION(DriverApi::device_count, cuDeviceGetCount);
SAME_FUNCTION(DriverApi::get_device, cuDeviceGet);
SAME_FUNCTION(DriverApi::device_name, cuDeviceGetName);
SAME_FUNCTION(DriverApi::total_memory, cuDeviceTotalMem);
SAME_FUNCTION(DriverApi::attribute, cuDeviceGetAttribute);
SAME_FUNCTION(DriverApi::retain_context, cuDevicePrimaryCtxRetain);
SAME_FUNCTION(DriverApi::release_context, cuDevicePrimaryCtxRelease);
SAME_FUNCTION(DriverApi::push_context, cuCtxPushCurrent);
SAME_FUNCTION(DriverApi::pop_context, cuCtxPopCurrent);
SAME_FUNCTION(DriverApi::allocate, cuMemAlloc);
SAME_FUNCTION(DriverApi::free, cuMemFree);
SAME_FUNCTION(DriverApi::allocate_host, cuMemHostAlloc);
SAME_FUNCTION(DriverApi::free_host, cuMemFreeHost);
SAME_FUNCTION(DriverApi::pointer_attribute, cuPointerGetAttribute);
SAME_FUNCTION(DriverApi::write, cuMemcpyHtoDAsync);
SAME_FUNCTION(DriverApi::read, cuMemcpyDtoHAsync);
SAME_FUNCTION(DriverApi::copy, cuMemcpyDtoDAsync);
SAME_FUNCTION(DriverApi::create_stream, cuStreamCreate);
SAME_FUNCTION(DriverApi::destroy_stream, cuStreamDestroy);
SAME_FUNCTION(DriverApi::stream_context, cuStreamGetCtx);
SAME_FUNCTION(DriverApi::synchronize_stream, cuStreamSynchronize);
SAME_FUNCTION(DriverApi::wait_event, cuStreamWaitEvent);
SAME_FUNCTION(DriverApi::create_event, cuEventCreate);
SAME_FUNCTION(DriverApi::destroy_event, cuEventDestroy);
SAME_FUNCTION(DriverApi::record_event, cuEventRecord);
SAME_FUNCTION(DriverApi::synchronize_event, cuEventSynchronize);
// Newer headers declare only its second version, which has the same signature.
static_assert(std::is_same_v<driver::Theirs<decltype(DriverApi::elapsed)::Signature>::Type,
                             decltype(cuEventElapsedTime)>);
SAME_FUNCTION(DriverApi::load_module, cuModuleLoadData);
SAME_FUNCTION(DriverApi::unload_module, cuModuleUnload);
SAME_FUNCTION(DriverApi::get_function, cuModuleGetFunction);
SAME_FUNCTION(DriverApi::launch, cuLaunchKernel);

SAME_FUNCTION(CompilerApi::get_version, nvrtcVersion);
SAME_FUNCTION(CompilerApi::error_name, nvrtcGetErrorString);
SAME_FUNCTION(CompilerApi::architecture_count, nvrtcGetNumSupportedArchs);
SAME_FUNCTION(CompilerApi::architectures, nvrtcGetSupportedArchs);
SAME_FUNCTION(CompilerApi::create_program, nvrtcCreateProgram);
SAME_FUNCTION(CompilerApi::destroy_program, nvrtcDestroyProgram);
SAME_FUNCTION(CompilerApi::compile, nvrtcCompileProgram);
SAME_FUNCTION(CompilerApi::log_size, nvrtcGetProgramLogSize);
SAME_FUNCTION(CompilerApi::log, nvrtcGetProgramLog);
SAME_FUNCTION(CompilerApi::cubin_size, nvrtcGetCUBINSize);
SAME_FUNCTION(CompilerApi::cubin, nvrtcGetCUBIN);
SAME_FUNCTION(CompilerApi::ptx_size, nvrtcGetPTXSize);
SAME_FUNCTION(CompilerApi::ptx, nvrtcGetPTX);

SAME_FUNCTION(BlasApi::error_name, cublasLtGetStatusName);
SAME_FUNCTION(BlasApi::create, cublasLtCreate);
SAME_FUNCTION(BlasApi::destroy, cublasLtDestroy);
SAME_FUNCTION(BlasApi::create_layout, cublasLtMatrixLayoutCreate);
SAME_FUNCTION(BlasApi::destroy_layout, cublasLtMatrixLayoutDestroy);
SAME_FUNCTION(BlasApi::set_layout, cublasLtMatrixLayoutSetAttribute);
SAME_FUNCTION(BlasApi::create_matmul, cublasLtMatmulDescCreate);
SAME_FUNCTION(BlasApi::destroy_matmul, cublasLtMatmulDescDestroy);
SAME_FUNCTION(BlasApi::set_matmul, cublasLtMatmulDescSetAttribute);
SAME_FUNCTION(BlasApi::create_preference, cublasLtMatmulPreferenceCreate);
SAME_FUNCTION(BlasApi::destroy_preference, cublasLtMatmulPreferenceDestroy);
SAME_FUNCTION(BlasApi::set_preference, cublasLtMatmulPreferenceSetAttribute);
SAME_FUNCTION(BlasApi::heuristic, cublasLtMatmulAlgoGetHeuristic);
SAME_FUNCTION(BlasApi::matmul, cublasLtMatmul);

#ifdef NCCL_MAJOR
SAME_TYPE(NcclResult, ncclResult_t);
SAME_TYPE(NcclType, ncclDataType_t);
SAME_TYPE(NcclReduction, ncclRedOp_t);
SAME_TYPE(NcclComm, ncclComm_t);
SAME_TYPE(NcclId, ncclUniqueId);

// Ours is the start of theirs, which grows.
SAME_OPAQUE_TYPE(NcclConfig, ncclConfig_t);
constexpr ncclConfig_t their_config = NCCL_CONFIG_INITIALIZER;
static_assert(NcclConfig().magic == their_config.magic);
static_assert(NcclConfig().version == NCCL_VERSION(2, 14, 0));
static_assert(offsetof(NcclConfig, magic) == offsetof(ncclConfig_t, magic));
static_assert(offsetof(NcclConfig, version) == offsetof(ncclConfig_t, version));
static_assert(offsetof(NcclConfig, blocking) == offsetof(ncclConfig_t, blocking));

SAME_VALUE(NcclResult::success, ncclSuccess);
SAME_VALUE(NcclResult::invalid_usage, ncclInvalidUsage);
SAME_VALUE(NcclResult::in_progress, ncclInProgress);
SAME_VALUE(NcclType::i8, ncclInt8);
SAME_VALUE(NcclType::u8, ncclUint8);
SAME_VALUE(NcclType::i32, ncclInt32);
SAME_VALUE(NcclType::u32, ncclUint32);
SAME_VALUE(NcclType::i64, ncclInt64);
SAME_VALUE(NcclType::u64, ncclUint64);
SAME_VALUE(NcclType::f16, ncclFloat16);
SAME_VALUE(NcclType::f32, ncclFloat32);
SAME_VALUE(NcclType::f64, ncclFloat64);
SAME_VALUE(NcclType::bf16, ncclBfloat16);
SAME_VALUE(NcclReduction::sum, ncclSum);
SAME_VALUE(NcclReduction::product, ncclProd);
SAME_VALUE(NcclReduction::maximum, ncclMax);
SAME_VALUE(NcclReduction::minimum, ncclMin);
SAME_VALUE(NcclReduction::average, ncclAvg);

SAME_FUNCTION(NcclApi::error_text, ncclGetErrorString);
SAME_FUNCTION(NcclApi::last_error, ncclGetLastError);
SAME_FUNCTION(NcclApi::create_id, ncclGetUniqueId);
SAME_FUNCTION(NcclApi::create_comm, ncclCommInitRankConfig);
SAME_FUNCTION(NcclApi::progress, ncclCommGetAsyncError);
SAME_FUNCTION(NcclApi::flush, ncclCommFinalize);
SAME_FUNCTION(NcclApi::destroy, ncclCommDestroy);
SAME_FUNCTION(NcclApi::abort, ncclCommAbort);
SAME_FUNCTION(NcclApi::start_group, ncclGroupStart);
SAME_FUNCTION(NcclApi::end_group, ncclGroupEnd);
SAME_FUNCTION(NcclApi::all_reduce, ncclAllReduce);
SAME_FUNCTION(NcclApi::reduce_scatter, ncclReduceScatter);
SAME_FUNCTION(NcclApi::all_gather, ncclAllGather);
SAME_FUNCTION(NcclApi::broadcast, ncclBroadcast);
SAME_FUNCTION(NcclApi::send, ncclSend);
SAME_FUNCTION(NcclApi::receive, ncclRecv);
#endif

}  // namespace tenon::cuda
