// Compares api.h and aclnn.h with Huawei's headers. It is built only where CANN is found, and has
// no code.
#include <acl/acl.h>
#include <aclnn/acl_meta.h>
#include <aclnn/opdev/op_errno.h>
#include <aclnnop/aclnn_abs.h>
#include <aclnnop/aclnn_add.h>
#include <aclnnop/aclnn_addmm.h>
#include <aclnnop/aclnn_amax.h>
#include <aclnnop/aclnn_amin.h>
#include <aclnnop/aclnn_arange.h>
#include <aclnnop/aclnn_argmax.h>
#include <aclnnop/aclnn_argmin.h>
#include <aclnnop/aclnn_avgpool2d.h>
#include <aclnnop/aclnn_batch_norm.h>
#include <aclnnop/aclnn_bitwise_and_tensor.h>
#include <aclnnop/aclnn_bitwise_not.h>
#include <aclnnop/aclnn_bitwise_or_tensor.h>
#include <aclnnop/aclnn_bitwise_xor_tensor.h>
#include <aclnnop/aclnn_cast.h>
#include <aclnnop/aclnn_ceil.h>
#include <aclnnop/aclnn_clamp.h>
#include <aclnnop/aclnn_constant_pad_nd.h>
#include <aclnnop/aclnn_convolution.h>
#include <aclnnop/aclnn_copy.h>
#include <aclnnop/aclnn_cos.h>
#include <aclnnop/aclnn_cumprod.h>
#include <aclnnop/aclnn_cumsum.h>
#include <aclnnop/aclnn_div.h>
#include <aclnnop/aclnn_eq_tensor.h>
#include <aclnnop/aclnn_erf.h>
#include <aclnnop/aclnn_exp.h>
#include <aclnnop/aclnn_expm1.h>
#include <aclnnop/aclnn_fill_scalar.h>
#include <aclnnop/aclnn_flash_attention_score.h>
#include <aclnnop/aclnn_flip.h>
#include <aclnnop/aclnn_floor.h>
#include <aclnnop/aclnn_floor_divide.h>
#include <aclnnop/aclnn_fmod_tensor.h>
#include <aclnnop/aclnn_gather.h>
#include <aclnnop/aclnn_gather_v2.h>
#include <aclnnop/aclnn_ge_tensor.h>
#include <aclnnop/aclnn_gelu_v2.h>
#include <aclnnop/aclnn_gt_tensor.h>
#include <aclnnop/aclnn_layer_norm.h>
#include <aclnnop/aclnn_le_tensor.h>
#include <aclnnop/aclnn_log.h>
#include <aclnnop/aclnn_log1p.h>
#include <aclnnop/aclnn_logsoftmax.h>
#include <aclnnop/aclnn_lt_tensor.h>
#include <aclnnop/aclnn_matmul.h>
#include <aclnnop/aclnn_max_pool.h>
#include <aclnnop/aclnn_maximum.h>
#include <aclnnop/aclnn_mean.h>
#include <aclnnop/aclnn_minimum.h>
#include <aclnnop/aclnn_mul.h>
#include <aclnnop/aclnn_ne_tensor.h>
#include <aclnnop/aclnn_neg.h>
#include <aclnnop/aclnn_pow_tensor_tensor.h>
#include <aclnnop/aclnn_prod.h>
#include <aclnnop/aclnn_reduce_sum.h>
#include <aclnnop/aclnn_relu.h>
#include <aclnnop/aclnn_remainder.h>
#include <aclnnop/aclnn_rms_norm.h>
#include <aclnnop/aclnn_round.h>
#include <aclnnop/aclnn_rsqrt.h>
#include <aclnnop/aclnn_s_where.h>
#include <aclnnop/aclnn_scatter.h>
#include <aclnnop/aclnn_searchsorted.h>
#include <aclnnop/aclnn_sigmoid.h>
#include <aclnnop/aclnn_sign.h>
#include <aclnnop/aclnn_silu.h>
#include <aclnnop/aclnn_sin.h>
#include <aclnnop/aclnn_softmax.h>
#include <aclnnop/aclnn_sort.h>
#include <aclnnop/aclnn_sqrt.h>
#include <aclnnop/aclnn_sub.h>
#include <aclnnop/aclnn_tanh.h>
#if __has_include(<aclnnop/aclnn_rotary_position_embedding.h>)
#include <aclnnop/aclnn_rotary_position_embedding.h>
#endif

#include "drivers/ascend/aclnn.h"
#include "drivers/common/declarations_check.h"

namespace tenon::ascend {

SAME_TYPE(Result, aclError);
SAME_TYPE(Context, aclrtContext);
SAME_TYPE(Stream, aclrtStream);
SAME_TYPE(Event, aclrtEvent);
SAME_TYPE(CopyKind, aclrtMemcpyKind);
SAME_TYPE(PagePolicy, aclrtMemMallocPolicy);
SAME_TYPE(MemoryKind, aclrtMemAttr);
SAME_TYPE(OverflowMode, aclrtFloatOverflowMode);
SAME_TYPE(Location, aclrtMemLocationType);
SAME_TYPE(PointerAttributes, aclrtPtrAttributes);
SAME_TYPE(DataType, aclDataType);
SAME_TYPE(Format, aclFormat);
SAME_OPAQUE_TYPE(Tensor, aclTensor);
SAME_OPAQUE_TYPE(Scalar, aclScalar);
SAME_OPAQUE_TYPE(IntArray, aclIntArray);
SAME_OPAQUE_TYPE(Executor, aclOpExecutor);

static_assert(offsetof(PointerAttributes, device) == offsetof(aclrtPtrAttributes, location.id));
static_assert(offsetof(PointerAttributes, location) == offsetof(aclrtPtrAttributes, location.type));

SAME_VALUE(Result::success, ACL_SUCCESS);
SAME_VALUE(Result::already_initialized, ACL_ERROR_REPEAT_INITIALIZE);
SAME_VALUE(Result::no_context, ACL_ERROR_RT_CONTEXT_NULL);
SAME_VALUE(Result::allocation_failed, ACL_ERROR_RT_MEMORY_ALLOCATION);
SAME_VALUE(Result::no_more_events, ACL_ERROR_RT_NO_EVENT_RESOURCE);
SAME_VALUE(Result::device_out_of_memory, ACL_ERROR_RT_DEVICE_OOM);
SAME_VALUE(Result::heartbeat_lost, ACL_ERROR_RT_LOST_HEARTBEAT);
SAME_VALUE(Result::task_failed, ACL_ERROR_RT_MODEL_EXECUTE);
SAME_VALUE(Result::core_timeout, ACL_ERROR_RT_AICORE_TIMEOUT);
SAME_VALUE(Result::core_exception, ACL_ERROR_RT_AICORE_EXCEPTION);
SAME_VALUE(Result::control_core_timeout, ACL_ERROR_RT_AICPU_TIMEOUT);
SAME_VALUE(Result::control_core_exception, ACL_ERROR_RT_AICPU_EXCEPTION);
SAME_VALUE(Result::vector_core_timeout, ACL_ERROR_RT_VECTOR_CORE_TIMEOUT);
SAME_VALUE(Result::vector_core_exception, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION);
SAME_VALUE(Result::invalid_parameter, ACLNN_ERR_PARAM_INVALID);
SAME_VALUE(Result::no_tiling, ACLNN_ERR_INNER_TILING_ERROR);
SAME_VALUE(CopyKind::to_device, ACL_MEMCPY_HOST_TO_DEVICE);
SAME_VALUE(CopyKind::to_host, ACL_MEMCPY_DEVICE_TO_HOST);
SAME_VALUE(CopyKind::within_device, ACL_MEMCPY_DEVICE_TO_DEVICE);
SAME_VALUE(PagePolicy::huge_first, ACL_MEM_MALLOC_HUGE_FIRST);
SAME_VALUE(MemoryKind::high_bandwidth, ACL_HBM_MEM);
SAME_VALUE(OverflowMode::saturate, ACL_RT_OVERFLOW_MODE_SATURATION);
SAME_VALUE(OverflowMode::infinity, ACL_RT_OVERFLOW_MODE_INFNAN);
SAME_VALUE(Location::host, ACL_MEM_LOCATION_TYPE_HOST);
SAME_VALUE(Location::device, ACL_MEM_LOCATION_TYPE_DEVICE);
SAME_VALUE(DataType::f32, ACL_FLOAT);
SAME_VALUE(DataType::f16, ACL_FLOAT16);
SAME_VALUE(DataType::i8, ACL_INT8);
SAME_VALUE(DataType::i32, ACL_INT32);
SAME_VALUE(DataType::u8, ACL_UINT8);
SAME_VALUE(DataType::i16, ACL_INT16);
SAME_VALUE(DataType::i64, ACL_INT64);
SAME_VALUE(DataType::f64, ACL_DOUBLE);
SAME_VALUE(DataType::boolean, ACL_BOOL);
SAME_VALUE(DataType::bf16, ACL_BF16);
SAME_VALUE(Format::nchw, ACL_FORMAT_NCHW);
SAME_VALUE(Format::any, ACL_FORMAT_ND);
SAME_VALUE(Format::ncdhw, ACL_FORMAT_NCDHW);
SAME_VALUE(Format::ncl, ACL_FORMAT_NCL);
SAME_VALUE(stop_on_failure, ACL_STOP_ON_FAILURE);
SAME_VALUE(event_orders_streams, ACL_EVENT_SYNC);
SAME_VALUE(event_has_time, ACL_EVENT_TIME_LINE);

SAME_FUNCTION(RuntimeApi::init, aclInit);
SAME_FUNCTION(RuntimeApi::take_error_text, aclGetRecentErrMsg);
SAME_FUNCTION(RuntimeApi::chip_name, aclrtGetSocName);
SAME_FUNCTION(RuntimeApi::device_count, aclrtGetDeviceCount);
SAME_FUNCTION(RuntimeApi::set_device, aclrtSetDevice);
SAME_FUNCTION(RuntimeApi::reset_device, aclrtResetDevice);
SAME_FUNCTION(RuntimeApi::synchronize_device, aclrtSynchronizeDevice);
SAME_FUNCTION(RuntimeApi::get_context, aclrtGetCurrentContext);
SAME_FUNCTION(RuntimeApi::set_context, aclrtSetCurrentContext);
SAME_FUNCTION(RuntimeApi::set_overflow_mode, aclrtSetDeviceSatMode);
SAME_FUNCTION(RuntimeApi::memory_info, aclrtGetMemInfo);
SAME_FUNCTION(RuntimeApi::allocate, aclrtMallocAlign32);
SAME_FUNCTION(RuntimeApi::free, aclrtFree);
SAME_FUNCTION(RuntimeApi::allocate_host, aclrtMallocHost);
SAME_FUNCTION(RuntimeApi::free_host, aclrtFreeHost);
SAME_FUNCTION(RuntimeApi::pointer_attributes, aclrtPointerGetAttributes);
SAME_FUNCTION(RuntimeApi::copy_now, aclrtMemcpy);
SAME_FUNCTION(RuntimeApi::copy, aclrtMemcpyAsync);
SAME_FUNCTION(RuntimeApi::create_stream, aclrtCreateStream);
SAME_FUNCTION(RuntimeApi::set_failure_mode, aclrtSetStreamFailureMode);
SAME_FUNCTION(RuntimeApi::destroy_stream, aclrtDestroyStream);
SAME_FUNCTION(RuntimeApi::synchronize_stream, aclrtSynchronizeStream);
SAME_FUNCTION(RuntimeApi::wait_event, aclrtStreamWaitEvent);
SAME_FUNCTION(RuntimeApi::create_event, aclrtCreateEventExWithFlag);
SAME_FUNCTION(RuntimeApi::destroy_event, aclrtDestroyEvent);
SAME_FUNCTION(RuntimeApi::record_event, aclrtRecordEvent);
SAME_FUNCTION(RuntimeApi::synchronize_event, aclrtSynchronizeEvent);
SAME_FUNCTION(RuntimeApi::elapsed, aclrtEventElapsedTime);
SAME_FUNCTION(DescriptorApi::create_tensor, aclCreateTensor);
SAME_FUNCTION(DescriptorApi::destroy_tensor, aclDestroyTensor);
SAME_FUNCTION(DescriptorApi::create_scalar, aclCreateScalar);
SAME_FUNCTION(DescriptorApi::destroy_scalar, aclDestroyScalar);
SAME_FUNCTION(DescriptorApi::create_array, aclCreateIntArray);
SAME_FUNCTION(DescriptorApi::destroy_array, aclDestroyIntArray);
SAME_FUNCTION(DescriptorApi::make_repeatable, aclSetAclOpExecutorRepeatable);
SAME_FUNCTION(DescriptorApi::destroy_executor, aclDestroyAclOpExecutor);

// The headers are not consistent in which tensors they call const.
template <typename Parameter>
using Loose =
    std::conditional_t<std::is_same_v<Parameter, aclTensor*>, const aclTensor*, Parameter>;

template <typename Returned, typename... Parameters>
auto loosened(Returned (*)(Parameters...)) -> Returned (*)(Loose<Parameters>...);

template <typename Ours, typename Function>
constexpr bool matches =
    std::is_same_v<decltype(loosened(std::declval<typename driver::Theirs<Ours>::Type*>())),
                   decltype(loosened(std::declval<Function*>()))>;

#define SAME_OPERATOR(ours, theirs)                                                            \
  static_assert(matches<decltype(aclnn::ours)::Prepare, decltype(theirs##GetWorkspaceSize)> && \
                matches<aclnn::Run, decltype(theirs)> &&                                       \
                aclnn::ours.name == std::string_view(#theirs))

SAME_OPERATOR(abs, aclnnAbs);
SAME_OPERATOR(bitwise_not, aclnnBitwiseNot);
SAME_OPERATOR(ceil, aclnnCeil);
SAME_OPERATOR(cos, aclnnCos);
SAME_OPERATOR(erf, aclnnErf);
SAME_OPERATOR(exp, aclnnExp);
SAME_OPERATOR(expm1, aclnnExpm1);
SAME_OPERATOR(floor, aclnnFloor);
SAME_OPERATOR(log, aclnnLog);
SAME_OPERATOR(log1p, aclnnLog1p);
SAME_OPERATOR(neg, aclnnNeg);
SAME_OPERATOR(relu, aclnnRelu);
SAME_OPERATOR(round, aclnnRound);
SAME_OPERATOR(rsqrt, aclnnRsqrt);
SAME_OPERATOR(sigmoid, aclnnSigmoid);
SAME_OPERATOR(sign, aclnnSign);
SAME_OPERATOR(silu, aclnnSilu);
SAME_OPERATOR(sin, aclnnSin);
SAME_OPERATOR(sqrt, aclnnSqrt);
SAME_OPERATOR(tanh, aclnnTanh);
SAME_OPERATOR(gelu, aclnnGeluV2);
SAME_OPERATOR(bitwise_and, aclnnBitwiseAndTensor);
SAME_OPERATOR(bitwise_or, aclnnBitwiseOrTensor);
SAME_OPERATOR(bitwise_xor, aclnnBitwiseXorTensor);
SAME_OPERATOR(div, aclnnDiv);
SAME_OPERATOR(equal, aclnnEqTensor);
SAME_OPERATOR(floor_divide, aclnnFloorDivide);
SAME_OPERATOR(fmod, aclnnFmodTensor);
SAME_OPERATOR(greater, aclnnGtTensor);
SAME_OPERATOR(greater_equal, aclnnGeTensor);
SAME_OPERATOR(less, aclnnLtTensor);
SAME_OPERATOR(less_equal, aclnnLeTensor);
SAME_OPERATOR(maximum, aclnnMaximum);
SAME_OPERATOR(minimum, aclnnMinimum);
SAME_OPERATOR(mul, aclnnMul);
SAME_OPERATOR(not_equal, aclnnNeTensor);
SAME_OPERATOR(pow, aclnnPowTensorTensor);
SAME_OPERATOR(remainder, aclnnRemainderTensorTensor);
SAME_OPERATOR(add, aclnnAdd);
SAME_OPERATOR(sub, aclnnSub);
SAME_OPERATOR(clamp, aclnnClampTensor);
SAME_OPERATOR(select, aclnnSWhere);
SAME_OPERATOR(range, aclnnArange);
SAME_OPERATOR(cast, aclnnCast);
SAME_OPERATOR(copy, aclnnInplaceCopy);
SAME_OPERATOR(fill, aclnnInplaceFillScalar);
SAME_OPERATOR(flip, aclnnFlip);
SAME_OPERATOR(pad, aclnnConstantPadNd);
SAME_OPERATOR(gather, aclnnGatherV2);
SAME_OPERATOR(gather_elements, aclnnGather);
SAME_OPERATOR(scatter, aclnnInplaceScatter);
SAME_OPERATOR(search, aclnnSearchSorted);
SAME_OPERATOR(sum, aclnnReduceSum);
SAME_OPERATOR(mean, aclnnMean);
SAME_OPERATOR(product, aclnnProdDim);
SAME_OPERATOR(greatest, aclnnAmax);
SAME_OPERATOR(least, aclnnAmin);
SAME_OPERATOR(argmax, aclnnArgMax);
SAME_OPERATOR(argmin, aclnnArgMin);
SAME_OPERATOR(cumsum, aclnnCumsumV2);
SAME_OPERATOR(cumprod, aclnnCumprod);
SAME_OPERATOR(sort, aclnnSort);
SAME_OPERATOR(softmax, aclnnSoftmax);
SAME_OPERATOR(log_softmax, aclnnLogSoftmax);
SAME_OPERATOR(layer_norm, aclnnLayerNorm);
SAME_OPERATOR(rms_norm, aclnnRmsNorm);
SAME_OPERATOR(batch_norm, aclnnBatchNorm);
SAME_OPERATOR(matmul, aclnnMatmul);
SAME_OPERATOR(add_matmul, aclnnAddmm);
SAME_OPERATOR(convolution, aclnnConvolution);
SAME_OPERATOR(max_pool, aclnnMaxPool);
SAME_OPERATOR(average_pool, aclnnAvgPool2d);
SAME_OPERATOR(attention, aclnnFlashAttentionScore);
#if __has_include(<aclnnop/aclnn_rotary_position_embedding.h>)
SAME_OPERATOR(rotary, aclnnRotaryPositionEmbedding);
#endif

}  // namespace tenon::ascend
