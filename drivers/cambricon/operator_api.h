// What the driver uses of CNNL, Cambricon's operator library. A declaration is from CNNL 2's API
// reference, unless it names another source. docs/cambricon.md says where each source is.
#pragma once

#include <cstdint>

#include "drivers/cambricon/runtime_api.h"

namespace tenon::cambricon {

// From cnnl_core.h in Cambricon/cnnl-example.
enum class Status : int {
  success = 0,
  allocation_failed = 2,
  wrong_architecture = 5,
  not_supported = 7,
};

// The values of these come from `named`.
enum class Layout : int;
enum class DataType : int;
enum class NanPropagation : int;
enum class Preference : int;
enum class CastKind : int;
enum class LogBase : int;
enum class ArithmeticKind : int;
enum class LogicKind : int;
enum class BitKind : int;
enum class DivisionAttribute : int;
enum class ActivationAttribute : int;
enum class ReductionKind : int;
enum class ReductionIndices : int;
enum class IndexWidth : int;
enum class ScatterMode : int;
enum class SoftmaxAlgorithm : int;
enum class SoftmaxMode : int;
enum class ProductAttribute : int;
enum class ForwardAlgorithm : int;
enum class BackwardPreference : int;
enum class BackwardAlgorithm : int;
enum class PoolingMode : int;

using Handle = struct HandleObject*;
using Descriptor = struct DescriptorObject*;  // of a tensor
using Arithmetic = struct ArithmeticObject*;
using Division = struct DivisionObject*;
using Activation = struct ActivationObject*;
using Reduction = struct ReductionObject*;
using Norm = struct NormObject*;
using Product = struct ProductObject*;
using ProductAlgorithm = struct ProductAlgorithmObject*;
using ProductHeuristic = struct ProductHeuristicObject*;
using ProductPreference = struct ProductPreferenceObject*;
using Convolution = struct ConvolutionObject*;
using Pooling = struct PoolingObject*;

using In = const void*;
using Out = void*;

// Only the operators that need one of these are lost with it.
template <driver::SymbolName Name, typename... Parameters>
using Function = OptionalSymbol<Name, Status(Parameters...)>;

template <driver::SymbolName Name, typename... Parameters>
using Operator = Function<Name, Handle, Parameters...>;

template <driver::SymbolName Name>
using Unary = Operator<Name, Descriptor, In, Descriptor, Out>;

// (a, b, result, workspace)
template <driver::SymbolName Name>
using Binary = Operator<Name, Descriptor, In, Descriptor, In, Descriptor, Out, Out, size_t>;

// The size of a workspace, from three tensors.
template <driver::SymbolName Name>
using SizeOfThree = Operator<Name, Descriptor, Descriptor, Descriptor, size_t*>;

template <driver::SymbolName Name>
using SizeOfOne = Operator<Name, Descriptor, size_t*>;

struct OperatorApi {
  SharedLibrary library;

  // From cnnl_core.h.
  Symbol<"cnnlGetErrorString", const char*(Status)> error_name{library};
  // From a third party's bindings of cnnl.h 1.20.4, as is the next.
  Symbol<"cnnlGetLibVersion", void(int*, int*, int*)> version{library};
  Function<"cnnlCreateOpTensorDescriptor", Arithmetic*> create_arithmetic{library};
  Function<"cnnlDestroyOpTensorDescriptor", Arithmetic> destroy_arithmetic{library};

  Symbol<"cnnlCreate", Status(Handle*)> create{library};
  Symbol<"cnnlDestroy", Status(Handle)> destroy{library};
  Symbol<"cnnlSetQueue", Status(Handle, Queue)> set_queue{library};

  Function<"cnnlCreateTensorDescriptor", Descriptor*> create_tensor{library};
  Function<"cnnlDestroyTensorDescriptor", Descriptor> destroy_tensor{library};
  Function<"cnnlSetTensorDescriptor", Descriptor, Layout, DataType, int, const int*> set_tensor{
      library};
  Function<"cnnlSetTensorDescriptorEx", Descriptor, Layout, DataType, int, const int*, const int*>
      set_strided_tensor{library};

  // ---- Movement ----

  Operator<"cnnlGetCopyWorkspaceSize", Descriptor, Descriptor, size_t*> copy_size{library};
  Operator<"cnnlCopy_v2", Descriptor, In, Descriptor, Out, Out, size_t> copy{library};
  Unary<"cnnlExpand"> expand{library};
  Operator<"cnnlFlip", const int* /*axes*/, int, Descriptor, In, Descriptor, Out> flip{library};
  Operator<"cnnlCastDataType", Descriptor, In, CastKind, Descriptor, Out> cast{library};
  Operator<"cnnlArange_v3", In /*start*/, In /*step*/, Descriptor, Out> arange{library};

  // ---- Elementwise ----

  Unary<"cnnlAbs"> abs{library};
  Unary<"cnnlCeil"> ceil{library};
  Unary<"cnnlCos"> cos{library};
  Unary<"cnnlExp"> exp{library};
  Unary<"cnnlExpm1_v2"> expm1{library};
  Unary<"cnnlFloor"> floor{library};
  Unary<"cnnlIsNan"> is_nan{library};
  Unary<"cnnlLog1p_v2"> log1p{library};
  Unary<"cnnlLogicOpNot"> logical_not{library};
  Unary<"cnnlNegTensor"> negate{library};
  Unary<"cnnlRound"> round{library};
  Unary<"cnnlRsqrt"> rsqrt{library};
  Unary<"cnnlSign"> sign{library};
  Unary<"cnnlSin"> sin{library};
  Unary<"cnnlSqrt"> sqrt{library};
  Operator<"cnnlErf_v2", Preference, Descriptor, In, Descriptor, Out> erf{library};
  Operator<"cnnlLog", LogBase, Descriptor, In, Descriptor, Out> log{library};

  Function<"cnnlCreateActivationDescriptor", Activation*> create_activation{library};
  Function<"cnnlDestroyActivationDescriptor", Activation> destroy_activation{library};
  Function<"cnnlSetActivationDescAttr", Activation, ActivationAttribute, In, size_t> set_activation{
      library};
  // (alpha, x, beta, y)
  Operator<"cnnlActivationForward", Activation, In, Descriptor, In, In, Descriptor, Out> activate{
      library};

  Function<"cnnlSetOpTensorDescriptor", Arithmetic, ArithmeticKind, DataType, NanPropagation>
      set_arithmetic{library};
  // From torch_mlu's optensor_internal.cpp.
  SizeOfThree<"cnnlGetOpTensorWorkspaceSize"> arithmetic_size{library};
  // (alpha1, a, alpha2, b, workspace, beta, c)
  Operator<"cnnlOpTensor", Arithmetic, In, Descriptor, In, In, Descriptor, In, Out, size_t, In,
           Descriptor, Out>
      arithmetic{library};

  Function<"cnnlCreateDivDescriptor", Division*> create_division{library};
  Function<"cnnlDestroyDivDescriptor", Division> destroy_division{library};
  Function<"cnnlSetDivDescAttr", Division, DivisionAttribute, In, size_t> set_division{library};
  Operator<"cnnlGetDivWorkspaceSize_v2", Division, Descriptor, Descriptor, Descriptor, size_t*>
      divide_size{library};
  Operator<"cnnlDiv_v3", Division, Descriptor, In, Descriptor, In, Out, size_t, Descriptor, Out>
      divide{library};

  SizeOfThree<"cnnlGetFloorModWorkspaceSize"> floor_remainder_size{library};
  Binary<"cnnlFloorMod"> floor_remainder{library};
  SizeOfThree<"cnnlGetFloorModTruncWorkspaceSize"> truncated_remainder_size{library};
  Binary<"cnnlFloorModTrunc"> truncated_remainder{library};
  SizeOfOne<"cnnlGetMaximumWorkspaceSize"> maximum_size{library};
  Binary<"cnnlMaximum"> maximum{library};
  SizeOfOne<"cnnlGetMinimumWorkspaceSize"> minimum_size{library};
  Binary<"cnnlMinimum"> minimum{library};
  SizeOfThree<"cnnlGetPowWorkspaceSize"> power_size{library};
  Operator<"cnnlPow_v2", Descriptor, In, Descriptor, In, Out, size_t, Descriptor, Out> power{
      library};

  SizeOfThree<"cnnlGetLogicOpWorkspaceSize"> logic_size{library};
  // From torch_mlu's logic_internal.cpp.
  Operator<"cnnlLogicOp", LogicKind, Descriptor, In, Descriptor, In, Out, size_t, Descriptor, Out>
      logic{library};
  SizeOfThree<"cnnlGetBitComputeWorkspaceSize"> bits_size{library};
  Operator<"cnnlBitCompute_v2", BitKind, Descriptor, In, Descriptor, In, Descriptor, Out, Out,
           size_t>
      bits{library};
  SizeOfThree<"cnnlGetSelectV2WorkspaceSize"> select_size{library};
  Operator<"cnnlSelectV2", Descriptor, In, Descriptor, In, Descriptor, In, Out, size_t, Descriptor,
           Out>
      select{library};

  // ---- Reductions ----

  Function<"cnnlCreateReduceDescriptor", Reduction*> create_reduction{library};
  Function<"cnnlDestroyReduceDescriptor", Reduction> destroy_reduction{library};
  Function<"cnnlSetReduceDescriptor_v2", Reduction, int* /*axes*/, int, ReductionKind, DataType,
           NanPropagation, ReductionIndices, IndexWidth, float /*p*/>
      set_reduction{library};
  Operator<"cnnlGetReduceOpWorkspaceSize_v2", Descriptor, Descriptor, Descriptor, Reduction,
           size_t*>
      reduce_size{library};
  // (x, alpha, beta, workspace, values, indices)
  Operator<"cnnlReduce_v2", Reduction, Descriptor, In, In, In, Out, size_t, Descriptor, Out,
           Descriptor, Out>
      reduce{library};

  Operator<"cnnlGetCumsumWorkspaceSize", Descriptor, int, size_t*> cumsum_size{library};
  // (x, axis, exclusive, reverse, ...), as is the next.
  Operator<"cnnlCumsum_v2", Descriptor, In, int, bool, bool, NanPropagation, Descriptor, Out, Out,
           size_t>
      cumsum{library};
  Operator<"cnnlCumprod_v2", Descriptor, In, int, bool, bool, Descriptor, Out, Out, size_t> cumprod{
      library};
  Operator<"cnnlGetCumprodWorkspaceSize", Descriptor, int, size_t*> cumprod_size{library};

  // (x, k, axis, largest, values, indices)
  Operator<"cnnlGetTopKTensorWorkspaceSize", Descriptor, int, int, bool, Descriptor, Descriptor,
           size_t*>
      top_size{library};
  // (x, k, axis, largest, sorted, lower index first, workspace, values, indices)
  Operator<"cnnlTopKTensor_v3", Descriptor, In, int, int, bool, bool, bool, Out, size_t, Descriptor,
           Out, Descriptor, Out>
      top{library};

  // ---- Indexing ----

  // (axis, data, indices, result)
  Operator<"cnnlIndexSelect", int, Descriptor, In, Descriptor, In, Descriptor, Out> take_slices{
      library};
  Operator<"cnnlGetGatherWorkspaceSize", Descriptor, Descriptor, Descriptor, int, size_t*>
      take_elements_size{library};
  Operator<"cnnlGather_v2", int, Descriptor, In, Descriptor, In, Out, size_t, Descriptor, Out>
      take_elements{library};

  Operator<"cnnlGetIndexCopyWorkspaceSize_v2", int32_t, Descriptor, Descriptor, Descriptor,
           Descriptor, size_t*>
      put_slices_size{library};
  // (axis, in order, data, updates, indices, workspace, result)
  Operator<"cnnlIndexCopy", int32_t, bool, Descriptor, In, Descriptor, In, Descriptor, In, Out,
           size_t, Descriptor, Out>
      put_slices{library};
  SizeOfOne<"cnnlGetIndexAddWorkspaceSize"> add_slices_size{library};
  // (axis, data, indices, updates, workspace, result), as is the next.
  Operator<"cnnlIndexAdd_v2", int64_t, Descriptor, Out, Descriptor, In, Descriptor, In, Out, size_t,
           Descriptor, Out>
      add_slices{library};
  Operator<"cnnlScatter_v2", int, Descriptor, In, Descriptor, In, Descriptor, In, Out, size_t,
           Descriptor, Out, ScatterMode>
      put_elements{library};
  SizeOfOne<"cnnlGetScatterWorkspaceSize"> put_elements_size{library};

  // ---- Normalisation ----

  // (alpha, x, beta, y)
  Operator<"cnnlSoftmaxForward", SoftmaxAlgorithm, SoftmaxMode, In, Descriptor, In, In, Descriptor,
           Out>
      softmax{library};
  Function<"cnnlCreateNormDesc", Norm*> create_norm{library};
  Function<"cnnlDestroyNormDesc", Norm> destroy_norm{library};
  Operator<"cnnlGetLayerNormOpWorkspaceSize", int, Descriptor, size_t*> layer_norm_size{library};
  // (x, axis, weight, bias, epsilon, workspace, y, means, reciprocal deviations)
  Operator<"cnnlLayerNormForward_v2", Norm, Descriptor, In, int, Descriptor, In, In, float, Out,
           size_t, Descriptor, Out, Descriptor, Out, Out>
      layer_norm{library};
  Operator<"cnnlGetRmsNormOpWorkspaceSize", int, Descriptor, size_t*> rms_norm_size{library};
  // (axis, epsilon, settings, x, weight, bias, workspace, y, statistics)
  Operator<"cnnlRmsNormForward_v2", int, float, Norm, Descriptor, In, Descriptor, In, In, Out,
           size_t, Descriptor, Out, Descriptor, Out>
      rms_norm{library};
  // (alpha, beta, x, weight, bias, mean, variance, epsilon, y)
  Operator<"cnnlBatchNormForwardInference", In, In, Descriptor, In, Descriptor, In, In, In, In,
           float, Descriptor, Out>
      batch_norm{library};

  // ---- Products ----

  Function<"cnnlCreateMatMulDescriptor", Product*> create_product{library};
  Function<"cnnlDestroyMatMulDescriptor", Product> destroy_product{library};
  Function<"cnnlSetMatMulDescAttr", Product, ProductAttribute, In, size_t> set_product{library};
  Function<"cnnlCreateMatMulAlgo", ProductAlgorithm*> create_algorithm{library};
  Function<"cnnlDestroyMatMulAlgo", ProductAlgorithm> destroy_algorithm{library};
  Function<"cnnlCreateMatMulHeuristicResult", ProductHeuristic*> create_heuristic{library};
  Function<"cnnlDestroyMatMulHeuristicResult", ProductHeuristic> destroy_heuristic{library};
  Operator<"cnnlGetBatchMatMulExAlgoHeuristic", Product, Descriptor, Descriptor, Descriptor,
           ProductPreference, int /*wanted*/, ProductHeuristic*, int* /*found*/>
      find_heuristic{library};
  Function<"cnnlGetBatchMatMulExHeuristicResult", ProductHeuristic, ProductAlgorithm, size_t*>
      read_heuristic{library};
  // (alpha, a, b, beta, c, workspace)
  Operator<"cnnlBatchMatMulEx", Product, ProductAlgorithm, In, Descriptor, In, Descriptor, In, In,
           Descriptor, Out, Out, size_t>
      multiply{library};

  // ---- Windows ----

  Function<"cnnlCreateConvolutionDescriptor", Convolution*> create_convolution{library};
  Function<"cnnlDestroyConvolutionDescriptor", Convolution> destroy_convolution{library};
  // (rank, pads, strides, dilations, groups, the dtype of sums)
  Function<"cnnlSetConvolutionDescriptor", Convolution, int, const int*, const int*, const int*,
           int, DataType>
      set_convolution{library};
  Function<"cnnlSetConvolutionDescriptorAllowTF32", Convolution, int> allow_tf32{library};

  // These two are from torch_mlu's convolution_forward_internal.cpp.
  // (x, weight, y, bias)
  Operator<"cnnlGetConvolutionForwardWorkspaceSize", Descriptor, Descriptor, Descriptor, Descriptor,
           Convolution, ForwardAlgorithm, size_t*>
      convolve_size{library};
  // (alpha, x, weight, bias, workspace, beta, y)
  Operator<"cnnlConvolutionForward", Convolution, ForwardAlgorithm, In, Descriptor, In, Descriptor,
           In, Descriptor, In, Out, size_t, In, Descriptor, Out>
      convolve{library};

  // (weight, source, windows, result), as is the next.
  Operator<"cnnlGetConvolutionBackwardDataAlgo", Descriptor, Descriptor, Convolution, Descriptor,
           BackwardPreference, BackwardAlgorithm*>
      choose_backward{library};
  Operator<"cnnlGetConvolutionBackwardDataWorkspaceSize", Descriptor, Descriptor, Convolution,
           Descriptor, BackwardAlgorithm, size_t*>
      deconvolve_size{library};
  // (alpha, weight, source, windows, algorithm, workspace, beta, result)
  Operator<"cnnlConvolutionBackwardData", In, Descriptor, In, Descriptor, In, Convolution,
           BackwardAlgorithm, Out, size_t, In, Descriptor, Out>
      deconvolve{library};

  Function<"cnnlCreatePoolingDescriptor", Pooling*> create_pooling{library};
  Function<"cnnlDestroyPoolingDescriptor", Pooling> destroy_pooling{library};
  // (height, width, pads at top, bottom, left and right, two strides, two dilations, ceil mode)
  Function<"cnnlSetPooling2dDescriptor_v2", Pooling, PoolingMode, NanPropagation, int, int, int,
           int, int, int, int, int, int, int, bool>
      set_pooling{library};
  Operator<"cnnlGetPoolingExtraInputSize", PoolingMode, int /*width*/, int /*height*/, size_t*>
      pool_table_size{library};
  Operator<"cnnlGetPoolingWorkspaceSize_v2", Pooling, Descriptor, Descriptor, size_t*> pool_size{
      library};
  // (alpha, x, beta, table, y, workspace)
  Operator<"cnnlPoolingForward_v2", Pooling, In, Descriptor, In, In, In, Descriptor, Out, Out,
           size_t>
      pool{library};
};

}  // namespace tenon::cambricon
