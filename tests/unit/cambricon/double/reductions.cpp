// The double's libcnnl: reductions, scans, sorting and norms.
#include "tests/unit/cambricon/double/library.h"

namespace tenon::cambricon_double {
namespace {

struct ReduceDescriptor : vendor_double::Object {
  Sizes axes;
  int operation = 0;
  bool gives_indices = false;
};

struct NormDescriptor : vendor_double::Object {};

Kernel scan(const char* name, int axis, bool exclusive, bool reverse) {
  return [=](const Tensors& x, const Tensors& y) {
    compute(name, x, y, {{"axis", axis}, {"exclusive", exclusive}, {"reverse", reverse}});
  };
}

// x and its weights, then y and the statistics, which the driver has no use for.
Kernel row_norm(const char* name, Ref x_type, int axis, float epsilon) {
  require(axis + 1 == static_cast<int>(type_of(x_type).rank),
          "the double norms only the last axis");
  return [=](const Tensors& x, const Tensors& y) {
    compute(name, x, {y[0]}, {{"epsilon", double{epsilon}}});
    const Sizes rows(x[0].type.shape, x[0].type.shape + axis);
    for (const HostTensor& statistics : std::span(y).subspan(1)) {
      statistics.assign(HostTensor::scratch(TN_F32, rows));
    }
  };
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

CREATE_AND_DESTROY(ReduceDescriptor, cnnlCreateReduceDescriptor, cnnlDestroyReduceDescriptor)

DOUBLE_EXPORT int cnnlSetReduceDescriptor_v2(Ref descriptor, const int* axes, int count,
                                             int operation, int /*data_type*/, int /*nan*/,
                                             int indices, int /*width*/, float /*p*/) {
  return enter(__func__, [&] {
    require(count > 0, "there must be an axis");
    auto& settings = use<ReduceDescriptor>(descriptor);
    settings.axes.assign(axes, axes + count);
    settings.operation = operation;
    settings.gives_indices = look_up<bool>(
        indices, {{CNNL_REDUCE_NO_INDICES, false}, {CNNL_REDUCE_FLATTENED_INDICES, true}});
  });
}

DOUBLE_EXPORT int cnnlGetReduceOpWorkspaceSize_v2(Ref handle, Ref x, Ref /*y*/, Ref /*indices*/,
                                                  Ref /*settings*/, size_t* size) {
  return answer_size(__func__, handle, x, size);
}

DOUBLE_EXPORT int cnnlReduce_v2(Ref handle, Ref descriptor, Ref x_type, Ref x, Ref alpha, Ref beta,
                                Ref workspace, size_t size, Ref y_type, Ref y, Ref index_type,
                                Ref indices) {
  return enter(__func__, [&] {
    const ReduceDescriptor settings = use<ReduceDescriptor>(descriptor);
    const auto row = look_up<std::pair<const char*, Dtypes>>(
        settings.operation, {{CNNL_REDUCE_ADD, {"reduce_sum", up_to_i64}},
                             {CNNL_REDUCE_MUL, {"reduce_prod", up_to_i32}},
                             {CNNL_REDUCE_AVG, {"reduce_mean", floats}},
                             {CNNL_REDUCE_MAX, {"reduce_max", up_to_i64}},
                             {CNNL_REDUCE_MIN, {"reduce_min", up_to_i64}}});
    require_unscaled(alpha, beta);
    require_same_dtype(x_type, y_type);
    require(type_of(x_type).rank == type_of(y_type).rank, "the output must keep the reduced axes");
    require(settings.gives_indices == (indices != nullptr), "indices must be asked for");
    launch(handle, {{x_type, x, row.second}},
           {{y_type, y}, optional({index_type, indices, {TN_I64}})}, {workspace, size, x_type},
           [=](const Tensors& from, const Tensors& to) {
             compute(row.first, from, {to[0]}, {{"axes", settings.axes}, {"keep_dims", 1}});
             if (settings.gives_indices) {
               compute(settings.operation == CNNL_REDUCE_MAX ? "argmax" : "argmin", from, {to[1]},
                       {{"axis", settings.axes.at(0)}, {"keep_dims", 1}, {"last", 0}});
             }
           });
  });
}

DOUBLE_EXPORT int cnnlGetCumsumWorkspaceSize(Ref handle, Ref x, int /*axis*/, size_t* size) {
  return answer_size(__func__, handle, x, size);
}

DOUBLE_EXPORT int cnnlCumsum_v2(Ref handle, Ref x_type, Ref x, int axis, bool exclusive,
                                bool reverse, int /*nan*/, Ref y_type, Ref y, Ref workspace,
                                size_t size) {
  return enter(__func__, [&] {
    require_same_dtype(x_type, y_type);
    launch(handle, {{x_type, x, {TN_I8, TN_I16, TN_I32, TN_I64, TN_F16, TN_F32}}}, {{y_type, y}},
           {workspace, size, x_type}, scan("cumsum", axis, exclusive, reverse));
  });
}

DOUBLE_EXPORT int cnnlGetCumprodWorkspaceSize(Ref handle, Ref x, int /*axis*/, size_t* size) {
  return answer_size(__func__, handle, x, size);
}

DOUBLE_EXPORT int cnnlCumprod_v2(Ref handle, Ref x_type, Ref x, int axis, bool exclusive,
                                 bool reverse, Ref y_type, Ref y, Ref workspace, size_t size) {
  return enter(__func__, [&] {
    require_same_dtype(x_type, y_type);
    launch(handle, {{x_type, x, {TN_I8, TN_I16, TN_I32, TN_F16, TN_F32}}}, {{y_type, y}},
           {workspace, size, x_type}, scan("cumprod", axis, exclusive, reverse));
  });
}

DOUBLE_EXPORT int cnnlGetTopKTensorWorkspaceSize(Ref handle, Ref x, int /*k*/, int /*axis*/,
                                                 bool /*largest*/, Ref /*y*/, Ref /*indices*/,
                                                 size_t* size) {
  return answer_size(__func__, handle, x, size);
}

DOUBLE_EXPORT int cnnlTopKTensor_v3(Ref handle, Ref x_type, Ref x, int k, int axis, bool largest,
                                    bool sorted, bool is_stable, Ref workspace, size_t size,
                                    Ref y_type, Ref y, Ref index_type, Ref indices) {
  return enter(__func__, [&] {
    require(sorted && is_stable && k == type_of(x_type).shape[axis],
            "the double makes only a whole, stable sort");
    require_same_dtype(x_type, y_type);
    launch(handle, {{x_type, x, up_to_i64}}, {{y_type, y}, {index_type, indices, {TN_I64}}},
           {workspace, size, x_type}, [=](const Tensors& from, const Tensors& to) {
             compute("sort", from, to, {{"axis", axis}, {"descending", largest}});
           });
  });
}

DOUBLE_EXPORT int cnnlSoftmaxForward(Ref handle, int algorithm, int mode, Ref alpha, Ref x_type,
                                     Ref x, Ref beta, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    require_unscaled(alpha, beta);
    require(type_of(x_type).rank == 3, "the input must have three dimensions");
    const char* name = look_up<const char*>(
        algorithm, {{CNNL_SOFTMAX_ACCURATE, "softmax"}, {CNNL_SOFTMAX_LOG, "log_softmax"}});
    const int axis = look_up<int>(mode, {{CNNL_SOFTMAX_MODE_HIGH_DIMENSION, 0},
                                         {CNNL_SOFTMAX_MODE_MEDIUM_DIMENSION, 1},
                                         {CNNL_SOFTMAX_MODE_LOW_DIMENSION, 2}});
    launch(
        handle, {{x_type, x, {TN_F32, TN_F16}}}, {{y_type, y, {TN_F32, TN_F16}}}, {},
        [=](const Tensors& from, const Tensors& to) { compute(name, from, to, {{"axis", axis}}); });
  });
}

CREATE_AND_DESTROY(NormDescriptor, cnnlCreateNormDesc, cnnlDestroyNormDesc)

DOUBLE_EXPORT int cnnlGetLayerNormOpWorkspaceSize(Ref handle, int /*axis*/, Ref x, size_t* size) {
  return answer_size(__func__, handle, x, size);
}

DOUBLE_EXPORT int cnnlLayerNormForward_v2(Ref handle, Ref /*settings*/, Ref x_type, Ref x, int axis,
                                          Ref weight_type, Ref weight, Ref bias, float epsilon,
                                          Ref workspace, size_t size, Ref y_type, Ref y,
                                          Ref statistics_type, Ref means, Ref deviations) {
  return enter(__func__, [&] {
    require((weight == nullptr) == (bias == nullptr), "a weight and a bias come together");
    launch(handle,
           {{x_type, x, floats},
            optional({weight_type, weight, floats}),
            optional({weight_type, bias})},
           {{y_type, y}, {statistics_type, means, only_f32}, {statistics_type, deviations}},
           {workspace, size, x_type}, row_norm("layer_norm", x_type, axis, epsilon));
  });
}

DOUBLE_EXPORT int cnnlGetRmsNormOpWorkspaceSize(Ref handle, int /*axis*/, Ref x, size_t* size) {
  return answer_size(__func__, handle, x, size);
}

DOUBLE_EXPORT int cnnlRmsNormForward_v2(Ref handle, int axis, float epsilon, Ref settings,
                                        Ref x_type, Ref x, Ref weight_type, Ref weight, Ref bias,
                                        Ref workspace, size_t size, Ref y_type, Ref y,
                                        Ref statistics_type, Ref statistics) {
  return enter(__func__, [&] {
    use<NormDescriptor>(settings);
    require(bias == nullptr, "the bias must be null");
    launch(handle, {{x_type, x, floats}, optional({weight_type, weight, floats})},
           {{y_type, y}, {statistics_type, statistics, only_f32}}, {workspace, size, x_type},
           row_norm("rms_norm", x_type, axis, epsilon));
  });
}

DOUBLE_EXPORT int cnnlBatchNormForwardInference(Ref handle, Ref alpha, Ref beta, Ref x_type, Ref x,
                                                Ref channel_type, Ref weight, Ref bias, Ref mean,
                                                Ref variance, float epsilon, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    require_unscaled(alpha, beta);
    require((weight == nullptr) == (bias == nullptr), "a weight and a bias come together");
    launch(handle,
           {{x_type, x, floats, CNNL_LAYOUT_NHWC},
            {channel_type, mean, floats},
            {channel_type, variance},
            optional({channel_type, weight}),
            optional({channel_type, bias})},
           {{y_type, y, floats, CNNL_LAYOUT_NHWC}}, {}, [=](Tensors from, const Tensors& to) {
             const Sizes channels_first{0, 3, 1, 2};
             from[0] = from[0].permute(channels_first);
             require(from[1].shape() == Sizes{from[0].type.shape[1]}, "the channels must agree");
             compute("batch_norm", from, {to[0].permute(channels_first)},
                     {{"epsilon", double{epsilon}}});
           });
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cambricon_double
