// Compares api.h with Kunlunxin's headers. It is built only where they are found, and has no code.
#include <xpu/runtime.h>
#ifdef HAVE_XBLAS
#include <cublas_v2.h>
#endif

#include "drivers/common/declarations_check.h"
#include "drivers/kunlun/api.h"

namespace tenon::kunlun {

SAME_TYPE(Result, int);
SAME_TYPE(DeviceAttribute, XPUDeviceAttr);
SAME_TYPE(MemoryKind, XPUMemoryKind);
SAME_TYPE(Direction, XPUMemcpyKind);

SAME_VALUE(Result::success, XPU_SUCCESS);
SAME_VALUE(DeviceAttribute::model, XPUATTR_MODEL);
SAME_VALUE(DeviceAttribute::main_memory, XPUATTR_MEM_MAIN_CAPACITY);
SAME_VALUE(DeviceAttribute::l3_memory, XPUATTR_MEM_L3_CAPACITY);
SAME_VALUE(first_model_of_generation_2, KL2_BEGIN);
SAME_VALUE(first_model_of_generation_3, KL3_BEGIN);
SAME_VALUE(last_model_of_generation_3, KL3_END);
SAME_VALUE(MemoryKind::main, XPU_MEM_MAIN);
SAME_VALUE(Direction::device_to_host, XPU_DEVICE_TO_HOST);
SAME_VALUE(Direction::host_to_device, XPU_HOST_TO_DEVICE);
SAME_VALUE(Direction::device_to_device, XPU_DEVICE_TO_DEVICE);

SAME_FUNCTION(RuntimeApi::device_count, xpu_device_count);
SAME_FUNCTION(RuntimeApi::current_device, xpu_current_device);
SAME_FUNCTION(RuntimeApi::set_device, xpu_set_device);
SAME_FUNCTION(RuntimeApi::device_attribute, xpu_device_get_attr);
SAME_FUNCTION(RuntimeApi::allocate, xpu_malloc);
SAME_FUNCTION(RuntimeApi::free, xpu_free);
SAME_FUNCTION(RuntimeApi::allocate_host, xpu_host_alloc);
SAME_FUNCTION(RuntimeApi::free_host, xpu_host_free);
SAME_FUNCTION(RuntimeApi::copy, xpu_memcpy);
SAME_FUNCTION(RuntimeApi::create_stream, xpu_stream_create);
SAME_FUNCTION(RuntimeApi::destroy_stream, xpu_stream_destroy);
SAME_FUNCTION(RuntimeApi::synchronize_stream, xpu_wait);
SAME_FUNCTION(RuntimeApi::stream_wait, xpu_stream_wait_event);
SAME_FUNCTION(RuntimeApi::create_event, xpu_event_create);
SAME_FUNCTION(RuntimeApi::destroy_event, xpu_event_destroy);
SAME_FUNCTION(RuntimeApi::record_event, xpu_event_record);
SAME_FUNCTION(RuntimeApi::synchronize_event, xpu_event_wait);
#ifdef HAVE_ASYNCHRONOUS_COPIES
SAME_FUNCTION(RuntimeApi::enqueue_copy, xpu_memcpy_async);
#endif

#ifdef HAVE_XBLAS
SAME_TYPE(BlasResult, cublasStatus_t);
SAME_TYPE(Transpose, cublasOperation_t);
SAME_TYPE(DataType, cudaDataType_t);
SAME_TYPE(ComputeType, cublasComputeType_t);
SAME_TYPE(Algorithm, cublasGemmAlgo_t);
SAME_TYPE(Blas, cublasHandle_t);
SAME_TYPE(BlasStream, cudaStream_t);

SAME_VALUE(BlasResult::success, CUBLAS_STATUS_SUCCESS);
SAME_VALUE(BlasResult::allocation_failed, CUBLAS_STATUS_ALLOC_FAILED);
SAME_VALUE(Transpose::no, CUBLAS_OP_N);
SAME_VALUE(Transpose::yes, CUBLAS_OP_T);
SAME_VALUE(DataType::f32, CUDA_R_32F);
SAME_VALUE(DataType::f16, CUDA_R_16F);
SAME_VALUE(ComputeType::f32, CUBLAS_COMPUTE_32F);
SAME_VALUE(Algorithm::automatic, CUBLAS_GEMM_DEFAULT);

// The cast compiles only if one of the function's overloads has our signature.
#define SAME_SIGNATURE(ours, theirs) \
  static_assert(sizeof(static_cast<driver::Theirs<decltype(ours)::Signature>::Type*>(theirs)) > 0)

SAME_SIGNATURE(BlasApi::create, cublasCreate);
SAME_SIGNATURE(BlasApi::destroy, cublasDestroy);
SAME_SIGNATURE(BlasApi::set_stream, cublasSetStream);
SAME_SIGNATURE(BlasApi::multiply, cublasGemmStridedBatchedEx);
#endif

}  // namespace tenon::kunlun
