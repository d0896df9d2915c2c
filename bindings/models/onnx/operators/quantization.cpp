// Quantised tensors. Their arithmetic runs on Tenon's ordinary operators, so it saves no time.
#include "bindings/models/onnx/operators/quantization.h"

#include "bindings/models/onnx/operators/operators.h"
#include "bindings/models/onnx/operators/window.h"

namespace tenon::models::onnx {
namespace {

// Sums of whole numbers in f32 are exact up to here.
constexpr int64_t exact_in_f32 = 1 << 24;
constexpr int64_t largest_byte = 255;

// As spread, for QuantizeLinear and DequantizeLinear, where one may serve a block of elements.
Tensor spread_input(const Node& node, size_t index) {
  const Tensor x = node.input(0);
  const int64_t axis = node.integer("axis", 1);
  const int64_t block = node.integer("block_size", 0);
  if (block <= 0) {
    return spread(node.input(index), x, axis);
  }
  return gather(node.input(index), node.iota(x.dim(axis)) / node.from_dim(block), axis);
}

// An attribute for which 0 means the default.
tn_dtype read_dtype(const NodeInfo& node, std::string_view name, tn_dtype fallback) {
  return node.integer(name, 0) == 0 ? fallback : node.dtype(name);
}

void check_dtypes(const NodeInfo& node) {
  read_dtype(node, "output_dtype", TN_F32);
  read_dtype(node, "precision", TN_F32);
}

void lower_quantize(Node& node) {
  const Tensor scale = spread_input(node, 1);
  const Tensor zero_point = node.has_input(2) ? spread_input(node, 2) : Tensor();
  const tn_dtype precision =
      read_dtype(node, "precision", is_float(scale.dtype()) ? scale.dtype() : TN_F32);
  const tn_dtype dtype = zero_point ? zero_point.dtype() : read_dtype(node, "output_dtype", TN_U8);
  node.output(quantized(node.input(0).cast(precision) / scale.cast(precision), zero_point, dtype));
}

void lower_dequantize(Node& node) {
  const Tensor scale = spread_input(node, 1);
  Tensor steps = node.input(0).cast(TN_F32);
  if (node.has_input(2)) {
    steps = steps - spread_input(node, 2).cast(TN_F32);
  }
  node.output((steps * scale.cast(TN_F32)).cast(read_dtype(node, "output_dtype", scale.dtype())));
}

void lower_dynamic_quantize(Node& node) {
  const Quantized result = quantize_dynamically(node.input(0));
  node.output(0, result.values);
  node.output(1, result.scale);
  node.output(2, result.zero_point);
}

void lower_integer_matmul(Node& node) {
  const Tensor left = centred(node, 0, 2, -2, TN_I32);
  node.output(matrix_product(left, centred(node, 1, 3, -1, TN_I32)));
}

void lower_integer_conv(Node& node) {
  const Tensor weight = node.input(1);
  const Dim terms = product(dims_between(weight, 1, weight.rank()));
  const tn_dtype exact = terms * largest_byte * largest_byte <= exact_in_f32 ? TN_F32 : TN_F64;
  const Tensor x = centred(node, 0, 2, 1, exact);
  node.output(convolve(node, x, centred(node, 1, 3, 0, exact), {}).cast(TN_I32));
}

// The inputs of QLinearMatMul and QLinearConv.
enum Input : uint8_t {
  left,
  left_scale,
  left_zero,
  right,
  right_scale,
  right_zero,
  result_scale,
  result_zero,
  bias
};

// The axes are those of the sums, along which the scales of the two factors run.
Tensor requantized(const Node& node, const Tensor& sums, int64_t left_axis, int64_t right_axis) {
  const auto parameter = [&](Input index, int64_t axis) {
    return spread(node.input(index), sums, axis).cast(TN_F32);
  };
  Tensor scale = parameter(left_scale, left_axis);
  scale = scale * parameter(right_scale, right_axis);
  scale = scale / parameter(result_scale, left_axis);
  return quantized(sums * scale, parameter(result_zero, left_axis),
                   node.input(result_zero).dtype());
}

void lower_quantized_matmul(Node& node) {
  const Tensor rows = centred(node, left, left_zero, -2, TN_F32);
  const Tensor sums = matrix_product(rows, centred(node, right, right_zero, -1, TN_F32));
  node.output(requantized(node, sums, -2, -1));
}

void lower_quantized_conv(Node& node) {
  const Tensor x = centred(node, left, left_zero, 1, TN_F32);
  const Tensor weight = centred(node, right, right_zero, 0, TN_F32);
  const Tensor offset = node.has_input(bias) ? node.input(bias).cast(TN_F32) : Tensor();
  node.output(requantized(node, convolve(node, x, weight, offset), 1, 1));
}

}  // namespace

Tensor spread(const Tensor& parameter, const Tensor& x, int64_t axis) {
  if (parameter.count().is(1)) {
    return parameter.reshape({});
  }
  return parameter.rank() == 1 ? along(parameter, x, axis) : parameter;
}

Tensor quantized(const Tensor& steps, const Tensor& zero_point, tn_dtype dtype) {
  const Tensor whole = unary("round", widened(steps));
  return (zero_point ? whole + zero_point.cast(whole.dtype()) : whole).cast(dtype);
}

Tensor centred(const Node& node, size_t index, size_t zero_point, int64_t axis, tn_dtype dtype) {
  const Tensor x = node.input(index).cast(dtype);
  return node.has_input(zero_point) ? x - spread(node.input(zero_point), x, axis).cast(dtype) : x;
}

Quantized quantize_dynamically(const Tensor& x) {
  const Integers axes = axes_between(0, x.rank());
  const Tensor low = binary("minimum", reduce("reduce_min", x, axes, false), 0);
  const Tensor range = binary("maximum", reduce("reduce_max", x, axes, false), 0) - low;
  const Tensor scale = select(binary("equal", range, 0), x.literal(1), range) / largest_byte;
  const Tensor zero_point = quantized(-low / scale, {}, TN_U8);
  return {quantized(x / scale, zero_point, TN_U8), scale, zero_point};
}

void define_quantization(Lowerings& lowerings) {
  lowerings.push_back({"ConvInteger", 10, lower_integer_conv, read_auto_pad});
  lowerings.push_back({"DequantizeLinear", 10, lower_dequantize, check_dtypes});
  lowerings.push_back({"DynamicQuantizeLinear", 11, lower_dynamic_quantize});
  lowerings.push_back({"MatMulInteger", 10, lower_integer_matmul});
  lowerings.push_back({"QLinearConv", 10, lower_quantized_conv, read_auto_pad});
  lowerings.push_back({"QLinearMatMul", 10, lower_quantized_matmul});
  lowerings.push_back({"QuantizeLinear", 10, lower_quantize, check_dtypes});

  lowerings.push_back({"DequantizeLinear", 1, lower_dequantize, check_dtypes, contrib_domain});
  lowerings.push_back({"QuantizeLinear", 1, lower_quantize, check_dtypes, contrib_domain});
}

}  // namespace tenon::models::onnx
