// The double's libcnnl: matrix products, convolution and pooling.
#include <algorithm>
#include <numeric>

#include "tests/unit/cambricon/double/library.h"

namespace tenon::cambricon_double {
namespace {

struct ProductDescriptor : Attributes {};
struct ProductAlgorithm : vendor_double::Object {};

struct ProductHeuristic : vendor_double::Object {
  std::optional<size_t> workspace;
};

struct Windows : vendor_double::Object {
  Sizes kernel;
  Sizes strides;
  Sizes dilations;
  Sizes begins;
  Sizes ends;
};

struct ConvolutionDescriptor : Windows {
  int groups = 1;
  bool allows_tf32 = true;
};

struct PoolingDescriptor : Windows {
  int mode = 0;
  bool rounds_up = false;
};

// What the function that chooses an algorithm gives.
constexpr int chosen_algorithm = 77;

HostTensor factor(const HostTensor& stored, bool is_transposed, bool allows_tf32) {
  Sizes order(stored.type.rank);
  std::iota(order.begin(), order.end(), 0);
  if (is_transposed) {
    std::iter_swap(order.rbegin(), order.rbegin() + 1);
  }
  const bool is_cut = allows_tf32 && stored.type.dtype == TN_F32;
  return (is_cut ? stored.as_tf32() : stored).permute(order);
}

void multiply(const ProductDescriptor& settings, float beta, Tensors factors, const HostTensor& c) {
  const Sizes shape = c.shape();
  Sizes batches(shape.size() - 2, 1);
  for (const int side : {0, 1}) {
    const int attribute = side == 0 ? CNNL_MATMUL_DESC_TRANSA : CNNL_MATMUL_DESC_TRANSB;
    const HostTensor matrices = factor(factors[side], settings.get(attribute, 0) != 0,
                                       settings.get(CNNL_MATMUL_ALLOW_TF32, 1) != 0);
    require(matrices.type.rank == shape.size(), "the operands must have one rank");
    Sizes wanted = matrices.shape();
    std::ranges::transform(batches, wanted, batches.begin(), std::ranges::max);
    std::copy(shape.begin(), shape.end() - 2, wanted.begin());
    factors[side] = matrices.broadcast(wanted);
  }
  const Sizes a = factors[0].shape();
  const Sizes b = factors[1].shape();
  require(std::equal(batches.begin(), batches.end(), shape.begin()) && a.back() == b.rbegin()[1] &&
              a.rbegin()[1] == shape.rbegin()[1] && b.back() == shape.back(),
          "the shapes must make a product");
  const HostTensor sums = HostTensor::scratch(TN_F32, shape);
  compute("matmul", factors, {sums});
  if (settings.get(CNNL_MATMUL_USE_BETA, 0) != 0 && beta != 0) {
    compute("add", {sums, c}, {sums});
  }
  c.assign(sums);
}

HostTensor channels_first(const HostTensor& image) {
  return image.permute(image.type.rank == 4 ? Sizes{0, 3, 1, 2} : Sizes{0, 4, 1, 2, 3});
}

int image_layout(const ConvolutionDescriptor& windows) {
  return windows.strides.size() == 2 ? CNNL_LAYOUT_NHWC : CNNL_LAYOUT_NDHWC;
}

// Both tensors have their channels first.
void require_window_counts(const Windows& windows, const HostTensor& x, const HostTensor& y,
                           bool rounds_up = false) {
  for (size_t axis = 0; axis < windows.strides.size(); ++axis) {
    const int64_t stride = windows.strides[axis];
    const int64_t length = x.type.shape[axis + 2] + windows.begins[axis];
    const int64_t room =
        length + windows.ends[axis] - ((windows.kernel[axis] - 1) * windows.dilations[axis]) - 1;
    int64_t count = ((room + (rounds_up ? stride - 1 : 0)) / stride) + 1;
    count -= rounds_up && (count - 1) * stride >= length ? 1 : 0;
    require(y.type.shape[axis + 2] == count, "there must be a result for each window");
  }
}

// The tensors have their channels first.
void convolve(ConvolutionDescriptor windows, bool is_backward, Tensors inputs,
              const HostTensor& output) {
  inputs[0] = factor(inputs[0], false, windows.allows_tf32);
  inputs[1] = factor(inputs[1], false, windows.allows_tf32);
  const HostTensor& wide = is_backward ? output : inputs[0];
  const HostTensor& narrow = is_backward ? inputs[0] : output;
  const Sizes filter = inputs[1].shape();
  windows.kernel.assign(filter.begin() + 2, filter.end());
  require(wide.type.shape[1] == filter[1] * windows.groups && narrow.type.shape[1] == filter[0],
          "the channels must agree");
  require_window_counts(windows, wide, narrow);
  compute(is_backward ? "convolution_transposed" : "convolution", inputs, {output},
          {{"strides", windows.strides},
           {"dilations", windows.dilations},
           {"pads_begin", windows.begins},
           {"pads_end", windows.ends},
           {"groups", windows.groups}});
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

CREATE_AND_DESTROY(ProductDescriptor, cnnlCreateMatMulDescriptor, cnnlDestroyMatMulDescriptor)
CREATE_AND_DESTROY(ProductAlgorithm, cnnlCreateMatMulAlgo, cnnlDestroyMatMulAlgo)
CREATE_AND_DESTROY(ProductHeuristic, cnnlCreateMatMulHeuristicResult,
                   cnnlDestroyMatMulHeuristicResult)

DOUBLE_EXPORT int cnnlSetMatMulDescAttr(Ref settings, int attribute, Ref value, size_t size) {
  return enter(__func__, [&] {
    use<ProductDescriptor>(settings).set(attribute, value, size, sizeof(int32_t));
  });
}

DOUBLE_EXPORT int cnnlGetBatchMatMulExAlgoHeuristic(Ref handle, Ref /*settings*/, Ref /*a*/,
                                                    Ref /*b*/, Ref c, Ref preference, int wanted,
                                                    const Ref* results, int* found) {
  return enter(__func__, [&] {
    use<vendor_double::plain::LibraryHandle>(handle, current_device());
    require(preference == nullptr && wanted == 1, "ask for one algorithm, with no preference");
    use<ProductHeuristic>(results[0]).workspace = workspace_size(c);
    *found = 1;
  });
}

DOUBLE_EXPORT int cnnlGetBatchMatMulExHeuristicResult(Ref result, Ref algorithm, size_t* size) {
  return enter(__func__, [&] {
    use<ProductAlgorithm>(algorithm);
    const std::optional<size_t> workspace = use<ProductHeuristic>(result).workspace;
    require(workspace.has_value(), "the search must come first");
    *size = workspace.value_or(0);
  });
}

DOUBLE_EXPORT int cnnlBatchMatMulEx(Ref handle, Ref descriptor, Ref algorithm, const float* alpha,
                                    Ref a_type, Ref a, Ref b_type, Ref b, const float* beta,
                                    Ref c_type, Ref c, Ref workspace, size_t size) {
  return enter(__func__, [&] {
    use<ProductAlgorithm>(algorithm);
    const ProductDescriptor settings = use<ProductDescriptor>(descriptor);
    require(type_of(c_type).dtype == TN_F32 ||
                settings.get(CNNL_MATMUL_DESC_COMPUTE_TYPE, 0) == CNNL_DTYPE_FLOAT,
            "sums are kept in f32 only if that is asked for");
    require(*alpha == 1 && (*beta == 0 || *beta == 1), "the double does not scale");
    require_same_dtype(a_type, b_type);
    require_same_dtype(a_type, c_type);
    launch(handle, {{a_type, a, floats}, {b_type, b}}, {{c_type, c}}, {workspace, size, c_type},
           [settings, beta = *beta](const Tensors& factors, const Tensors& results) {
             multiply(settings, beta, factors, results[0]);
           });
  });
}

CREATE_AND_DESTROY(ConvolutionDescriptor, cnnlCreateConvolutionDescriptor,
                   cnnlDestroyConvolutionDescriptor)

DOUBLE_EXPORT int cnnlSetConvolutionDescriptor(Ref descriptor, int rank, const int* pads,
                                               const int* strides, const int* dilations, int groups,
                                               int data_type) {
  return enter(__func__, [&] {
    require(rank == 4 || rank == 5, "a convolution must have rank 4 or 5");
    require(data_type == CNNL_DTYPE_FLOAT, "sums are kept in f32 only if that is asked for");
    auto& windows = use<ConvolutionDescriptor>(descriptor);
    windows.strides.assign(strides, strides + rank - 2);
    windows.dilations.assign(dilations, dilations + rank - 2);
    for (size_t axis = 0; axis < windows.strides.size(); ++axis) {
      windows.begins.push_back(pads[2 * axis]);
      windows.ends.push_back(pads[(2 * axis) + 1]);
    }
    windows.groups = groups;
  });
}

DOUBLE_EXPORT int cnnlSetConvolutionDescriptorAllowTF32(Ref descriptor, int allows) {
  return enter(__func__, [&] { use<ConvolutionDescriptor>(descriptor).allows_tf32 = allows != 0; });
}

DOUBLE_EXPORT int cnnlGetConvolutionForwardWorkspaceSize(Ref handle, Ref /*x*/, Ref /*weight*/,
                                                         Ref y, Ref /*bias*/, Ref /*windows*/,
                                                         int /*algorithm*/, size_t* size) {
  return answer_size(__func__, handle, y, size);
}

DOUBLE_EXPORT int cnnlConvolutionForward(Ref handle, Ref descriptor, int algorithm, Ref alpha,
                                         Ref x_type, Ref x, Ref weight_type, Ref weight,
                                         Ref bias_type, Ref bias, Ref workspace, size_t size,
                                         Ref beta, Ref y_type, Ref y) {
  return enter(__func__, [&] {
    require_unscaled(alpha, beta);
    require(algorithm == CNNL_CONVOLUTION_FWD_ALGO_DIRECT, "the algorithm must be one of CNNL's");
    const ConvolutionDescriptor windows = use<ConvolutionDescriptor>(descriptor);
    const int layout = image_layout(windows);
    const Dtypes dtype{type_of(y_type).dtype};
    const bool is_depthwise = layout == CNNL_LAYOUT_NHWC && windows.groups > 1 &&
                              windows.groups == type_of(x_type).shape[3];
    launch(handle,
           {{x_type, x, dtype, layout},
            {weight_type, weight, dtype, is_depthwise ? int{CNNL_LAYOUT_HWCN} : layout},
            optional({bias_type, bias, dtype})},
           {{y_type, y, floats, layout}}, {workspace, size, y_type},
           [=](const Tensors& from, const Tensors& to) {
             const HostTensor filter =
                 is_depthwise ? from[1].permute(Sizes{3, 2, 0, 1}) : channels_first(from[1]);
             convolve(windows, false, {channels_first(from[0]), filter, from[2]},
                      channels_first(to[0]));
           });
  });
}

DOUBLE_EXPORT int cnnlGetConvolutionBackwardDataAlgo(Ref /*handle*/, Ref /*weight*/, Ref /*x*/,
                                                     Ref /*windows*/, Ref /*y*/, int preference,
                                                     int* algorithm) {
  return enter(__func__, [&] {
    *algorithm = look_up<int>(preference, {{CNNL_CONVOLUTION_BWD_DATA_FASTEST, chosen_algorithm}});
  });
}

DOUBLE_EXPORT int cnnlGetConvolutionBackwardDataWorkspaceSize(Ref handle, Ref /*weight*/, Ref /*x*/,
                                                              Ref /*windows*/, Ref y,
                                                              int /*algorithm*/, size_t* size) {
  return answer_size(__func__, handle, y, size);
}

DOUBLE_EXPORT int cnnlConvolutionBackwardData(Ref handle, Ref alpha, Ref weight_type, Ref weight,
                                              Ref x_type, Ref x, Ref descriptor, int algorithm,
                                              Ref workspace, size_t size, Ref beta, Ref y_type,
                                              Ref y) {
  return enter(__func__, [&] {
    require_unscaled(alpha, beta);
    require(algorithm == chosen_algorithm, "the algorithm must be the one that was chosen");
    const ConvolutionDescriptor windows = use<ConvolutionDescriptor>(descriptor);
    const int layout = image_layout(windows);
    const Dtypes dtype{type_of(y_type).dtype};
    launch(handle, {{x_type, x, dtype, layout}, {weight_type, weight, dtype, layout}},
           {{y_type, y, floats, layout}}, {workspace, size, y_type},
           [=](const Tensors& from, const Tensors& to) {
             convolve(windows, true, {channels_first(from[0]), channels_first(from[1]), {}},
                      channels_first(to[0]));
           });
  });
}

CREATE_AND_DESTROY(PoolingDescriptor, cnnlCreatePoolingDescriptor, cnnlDestroyPoolingDescriptor)

DOUBLE_EXPORT int cnnlSetPooling2dDescriptor_v2(Ref descriptor, int mode, int nan, int height,
                                                int width, int top, int bottom, int left, int right,
                                                int row_stride, int column_stride, int row_dilation,
                                                int column_dilation, bool rounds_up) {
  return enter(__func__, [&] {
    require(nan == CNNL_PROPAGATE_NAN, "NaN is propagated only if that is asked for");
    require(std::max(top, bottom) < height && std::max(left, right) < width,
            "no window may hold padding alone");
    auto& windows = use<PoolingDescriptor>(descriptor);
    windows.kernel = {height, width};
    windows.strides = {row_stride, column_stride};
    windows.dilations = {row_dilation, column_dilation};
    windows.begins = {top, left};
    windows.ends = {bottom, right};
    windows.mode = mode;
    windows.rounds_up = rounds_up;
  });
}

DOUBLE_EXPORT int cnnlGetPoolingExtraInputSize(Ref /*handle*/, int /*mode*/, int /*width*/,
                                               int /*height*/, size_t* size) {
  return enter(__func__, [&] { *size = 0; });
}

DOUBLE_EXPORT int cnnlGetPoolingWorkspaceSize_v2(Ref handle, Ref /*windows*/, Ref /*x*/, Ref y,
                                                 size_t* size) {
  return answer_size(__func__, handle, y, size);
}

DOUBLE_EXPORT int cnnlPoolingForward_v2(Ref handle, Ref descriptor, Ref alpha, Ref x_type, Ref x,
                                        Ref beta, Ref /*table*/, Ref y_type, Ref y, Ref workspace,
                                        size_t size) {
  return enter(__func__, [&] {
    require_unscaled(alpha, beta);
    require_same_dtype(x_type, y_type);
    const PoolingDescriptor windows = use<PoolingDescriptor>(descriptor);
    const bool counts_padding = windows.mode == CNNL_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
    launch(handle, {{x_type, x, floats, CNNL_LAYOUT_NHWC}}, {{y_type, y, floats, CNNL_LAYOUT_NHWC}},
           {workspace, size, y_type}, [=](const Tensors& from, const Tensors& to) {
             const HostTensor source = channels_first(from[0]);
             const HostTensor result = channels_first(to[0]);
             require_window_counts(windows, source, result, windows.rounds_up);
             compute(windows.mode == CNNL_POOLING_MAX ? "max_pool" : "average_pool", {source},
                     {result},
                     {{"kernel", windows.kernel},
                      {"strides", windows.strides},
                      {"dilations", windows.dilations},
                      {"pads_begin", windows.begins},
                      {"pads_end", windows.ends},
                      {"count_padding", counts_padding}});
           });
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cambricon_double
