// The operators of aclnn that the driver uses. Beside each is its header, in the folder aclnnop
// of CANN 8.1.RC1, without the prefix `aclnn_`.
#pragma once

#include "drivers/ascend/api.h"

namespace tenon::ascend::aclnn {

// Two functions. NAMEGetWorkspaceSize binds the arguments to an executor, and NAME enqueues that.
// They are looked up when a plan needs them, so an SDK that lacks one loses only those plans.
template <typename... Parameters>
struct Operator {
  using Prepare = Result(Parameters..., uint64_t* workspace_size, Executor**);

  const char* name;
};

using Run = Result(void* workspace, uint64_t workspace_size, Executor*, Stream);

using In = const Tensor*;
using Out = Tensor*;
using Number = const Scalar*;
using List = const IntArray*;
using Axis = int64_t;

// How the matrix unit computes. The other modes allow f32 to be rounded to 16 bits or to HF32.
using CubeMode = int8_t;
constexpr CubeMode keep_dtype = 0;

// ---- Of one tensor ----

using Unary = Operator<In, Out>;
constexpr Unary abs{"aclnnAbs"};                 // abs.h
constexpr Unary bitwise_not{"aclnnBitwiseNot"};  // bitwise_not.h
constexpr Unary ceil{"aclnnCeil"};               // ceil.h
constexpr Unary cos{"aclnnCos"};                 // cos.h
constexpr Unary erf{"aclnnErf"};                 // erf.h
constexpr Unary exp{"aclnnExp"};                 // exp.h
constexpr Unary expm1{"aclnnExpm1"};             // expm1.h
constexpr Unary floor{"aclnnFloor"};             // floor.h
constexpr Unary log{"aclnnLog"};                 // log.h
constexpr Unary log1p{"aclnnLog1p"};             // log1p.h
constexpr Unary neg{"aclnnNeg"};                 // neg.h
constexpr Unary relu{"aclnnRelu"};               // relu.h
constexpr Unary round{"aclnnRound"};             // round.h
constexpr Unary rsqrt{"aclnnRsqrt"};             // rsqrt.h
constexpr Unary sigmoid{"aclnnSigmoid"};         // sigmoid.h
constexpr Unary sign{"aclnnSign"};               // sign.h
constexpr Unary silu{"aclnnSilu"};               // silu.h
constexpr Unary sin{"aclnnSin"};                 // sin.h
constexpr Unary sqrt{"aclnnSqrt"};               // sqrt.h
constexpr Unary tanh{"aclnnTanh"};               // tanh.h
// 1 asks for the tanh form.
constexpr Operator<In, int64_t, Out> gelu{"aclnnGeluV2"};  // gelu_v2.h

// ---- Of tensors that broadcast ----

using Binary = Operator<In, In, Out>;
constexpr Binary bitwise_and{"aclnnBitwiseAndTensor"};     // bitwise_and_tensor.h
constexpr Binary bitwise_or{"aclnnBitwiseOrTensor"};       // bitwise_or_tensor.h
constexpr Binary bitwise_xor{"aclnnBitwiseXorTensor"};     // bitwise_xor_tensor.h
constexpr Binary div{"aclnnDiv"};                          // div.h
constexpr Binary equal{"aclnnEqTensor"};                   // eq_tensor.h
constexpr Binary floor_divide{"aclnnFloorDivide"};         // floor_divide.h
constexpr Binary fmod{"aclnnFmodTensor"};                  // fmod_tensor.h
constexpr Binary greater{"aclnnGtTensor"};                 // gt_tensor.h
constexpr Binary greater_equal{"aclnnGeTensor"};           // ge_tensor.h
constexpr Binary less{"aclnnLtTensor"};                    // lt_tensor.h
constexpr Binary less_equal{"aclnnLeTensor"};              // le_tensor.h
constexpr Binary maximum{"aclnnMaximum"};                  // maximum.h
constexpr Binary minimum{"aclnnMinimum"};                  // minimum.h
constexpr Binary mul{"aclnnMul"};                          // mul.h
constexpr Binary not_equal{"aclnnNeTensor"};               // ne_tensor.h
constexpr Binary pow{"aclnnPowTensorTensor"};              // pow_tensor_tensor.h
constexpr Binary remainder{"aclnnRemainderTensorTensor"};  // remainder.h

// The number scales the second operand.
using Scaled = Operator<In, In, Number, Out>;
constexpr Scaled add{"aclnnAdd"};  // add.h
constexpr Scaled sub{"aclnnSub"};  // sub.h

using Ternary = Operator<In, In, In, Out>;
constexpr Ternary clamp{"aclnnClampTensor"};  // clamp.h
constexpr Ternary select{"aclnnSWhere"};      // s_where.h

// ---- Making and moving ----

constexpr Operator<Number, Number, Number, Out> range{"aclnnArange"};  // arange.h
constexpr Operator<In, DataType, Out> cast{"aclnnCast"};               // cast.h
constexpr Operator<Out, In> copy{"aclnnInplaceCopy"};                  // copy.h
constexpr Operator<Out, Number> fill{"aclnnInplaceFillScalar"};        // fill_scalar.h
constexpr Operator<In, List, Out> flip{"aclnnFlip"};                   // flip.h
// A front and a back for each axis, from the last. A negative one cuts.
constexpr Operator<In, List, Number, Out> pad{"aclnnConstantPadNd"};  // constant_pad_nd.h

// ---- Indexing. No index may be out of range. ----

constexpr Operator<In, Axis, In, Out> gather{"aclnnGatherV2"};         // gather_v2.h
constexpr Operator<In, Axis, In, Out> gather_elements{"aclnnGather"};  // gather.h
// Data, axis, indices, updates, and 1 to add them.
constexpr Operator<Out, Axis, In, In, int64_t> scatter{"aclnnInplaceScatter"};  // scatter.h
// Sorted rows, values, whether the result is i32, whether it is past the equal ones, and an order.
constexpr Operator<In, In, bool, bool, In, Out> search{"aclnnSearchSorted"};  // searchsorted.h

// ---- Along axes. The first flag of a reduction keeps them, and an empty list means all. ----

using Total = Operator<In, List, bool, DataType, Out>;
constexpr Total sum{"aclnnReduceSum"};                                      // reduce_sum.h
constexpr Total mean{"aclnnMean"};                                          // mean.h
constexpr Operator<In, Axis, bool, DataType, Out> product{"aclnnProdDim"};  // prod.h

using Extreme = Operator<In, List, bool, Out>;
constexpr Extreme greatest{"aclnnAmax"};  // amax.h
constexpr Extreme least{"aclnnAmin"};     // amin.h

using Position = Operator<In, Axis, bool, Out>;
constexpr Position argmax{"aclnnArgMax"};  // argmax.h
constexpr Position argmin{"aclnnArgMin"};  // argmin.h

// The flags are exclusive and reverse.
constexpr Operator<In, Axis, bool, bool, Out> cumsum{"aclnnCumsumV2"};  // cumsum.h
// The number is the axis.
constexpr Operator<In, Number, DataType, Out> cumprod{"aclnnCumprod"};  // cumprod.h
// The flags are stable and descending.
constexpr Operator<In, bool, Axis, bool, Out, Out> sort{"aclnnSort"};  // sort.h

// ---- Norms ----

using Softmax = Operator<In, Axis, Out>;
constexpr Softmax softmax{"aclnnSoftmax"};         // softmax.h
constexpr Softmax log_softmax{"aclnnLogSoftmax"};  // logsoftmax.h

// x, a row's shape, weight, bias and epsilon; then the result and two statistics. In layer_norm.h.
constexpr Operator<In, List, In, In, double, Out, Out, Out> layer_norm{"aclnnLayerNorm"};
// x, weight and epsilon; then the result and a statistic. In rms_norm.h.
constexpr Operator<In, In, double, Out, Out> rms_norm{"aclnnRmsNorm"};
// x, weight, bias, mean, variance, whether to train, momentum and epsilon; then the result and two
// statistics. In batch_norm.h.
constexpr Operator<In, In, In, Out, Out, bool, double, double, Out, Out, Out> batch_norm{
    "aclnnBatchNorm"};

// ---- Products and windows ----

constexpr Operator<In, In, Out, CubeMode> matmul{"aclnnMatmul"};  // matmul.h
// The bias, the matrices, and the factors of the bias and of the product. In addmm.h.
constexpr Operator<In, In, In, Number, Number, Out, CubeMode> add_matmul{"aclnnAddmm"};
// x, weight, bias, strides, pads, dilations, whether it is transposed, output padding and groups.
// In convolution.h.
constexpr Operator<In, In, In, List, List, List, bool, List, int64_t, Out, CubeMode> convolution{
    "aclnnConvolution"};
// x, kernel, strides, 0, pads (the fronts, then the backs), dilations and ceil mode. In max_pool.h.
constexpr Operator<In, List, List, int64_t, List, List, int64_t, Out> max_pool{"aclnnMaxPool"};
// x, kernel, strides, pads, ceil mode, whether pads count, and a divisor or 0. In avgpool2d.h.
constexpr Operator<In, List, List, List, bool, bool, int64_t, CubeMode, Out> average_pool{
    "aclnnAvgPool2d"};

// ---- Transformers ----

// Query, key, value, a bias, two unused masks, the mask of what is hidden, and an unused list. Then
// the scale, the share that dropout keeps, the keys before and after a query that the mask may
// show, the heads, the layout and two modes. Then two statistics, an unused output and the result.
// In flash_attention_score.h.
constexpr Operator<In, In, In, In, In, In, In, List, double, double, int64_t, int64_t, int64_t,
                   char*, int64_t, int64_t, Out, Out, Out, Out>
    attention{"aclnnFlashAttentionScore"};
// x, cos, sin, and 1 for adjacent pairs. It is newer than CANN 8.1: its header is
// rotary_position_embedding.h, in the repository ops-transformer.
constexpr Operator<In, In, In, int64_t, Out> rotary{"aclnnRotaryPositionEmbedding"};

}  // namespace tenon::ascend::aclnn
