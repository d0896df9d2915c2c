// The operators that ONNX Runtime's quantisers write.
#include <climits>

#include "bindings/models/onnx/operators/activations.h"
#include "bindings/models/onnx/operators/operators.h"
#include "bindings/models/onnx/operators/quantization.h"
#include "bindings/models/onnx/operators/window.h"

namespace tenon::models::onnx {
namespace {

// The real values of an input that its scale and its zero point follow.
Tensor dequantized_input(const Node& node, size_t index, int64_t axis = -1) {
  const Tensor steps = centred(node, index, index + 2, axis, TN_F32);
  return steps * spread(node.input(index + 1), steps, axis).cast(TN_F32);
}

// The result's zero point follows its scale. Without one, the result has the dtype of input 0.
void output_quantized(Node& node, const Tensor& real, size_t scale) {
  const Tensor zero_point =
      node.has_input(scale + 1) ? node.input(scale + 1).reshape({}) : Tensor();
  const tn_dtype dtype = (zero_point ? zero_point : node.input(0)).dtype();
  node.output(quantized(real / node.input(scale).reshape({}), zero_point, dtype));
}

void lower_quantized_binary(Node& node) {
  const Tensor first = dequantized_input(node, 0);
  const Tensor second = dequantized_input(node, 3);
  output_quantized(node, node.op_type() == "QLinearAdd" ? first + second : first * second, 6);
}

void lower_quantized_sigmoid(Node& node) {
  output_quantized(node, unary("sigmoid", dequantized_input(node, 0)), 3);
}

void lower_quantized_leaky_relu(Node& node) {
  Activation activation("LeakyRelu");
  activation.parameters[0] = node.real("alpha", activation.parameters[0]);
  output_quantized(node, activation(dequantized_input(node, 0)), 3);
}

void lower_quantized_global_pool(Node& node) {
  const Tensor x = dequantized_input(node, 0);
  const Integers axes =
      node.flag("channels_last") ? axes_between(1, x.rank() - 1) : axes_between(2, x.rank());
  output_quantized(node, reduce("reduce_mean", x, axes), 3);
}

void lower_quantized_average_pool(Node& node) {
  const Tensor x = dequantized_input(node, 0);
  const int64_t channels = node.flag("channels_last") ? -1 : 1;
  output_quantized(node, moved(average_pool(node, moved(x, channels, 1)), 1, channels), 3);
}

// Before opset 13, a row is all the axes from `axis` on.
void lower_quantized_softmax(Node& node) {
  const Tensor x = dequantized_input(node, 0);
  const bool is_one_axis = node.integer("opset") >= 13;
  const int64_t axis = x.axis(node.integer("axis", -1));
  const Tensor rows = is_one_axis ? x : flattened(x, axis);
  const Tensor shares = apply("softmax", {rows}, {{"axis", axis}}).reshape(x.shape());
  // ONNX Runtime divides 1 into a whole number of steps.
  const Tensor steps = shares * unary("floor", 1 / node.input(3).reshape({}));
  node.output(quantized(steps, node.input(4).reshape({}), node.input(0).dtype()));
}

void lower_quantized_where(Node& node) {
  enum Place : uint8_t { condition, x, y = 4, result_scale = 7, result_zero };
  require(node.has_input(result_zero), "the result needs a zero point");
  const Tensor chosen = dequantized_input(node, x);
  const Tensor otherwise = dequantized_input(node, y);
  output_quantized(node, select(node.input(condition), chosen, otherwise), result_scale);
}

void lower_quantized_concat(Node& node) {
  require(node.has_input(1) && node.has_input(2), "it needs a zero point and a tensor");
  Tensors parts;
  for (size_t index = 2; index < node.input_count(); index += 3) {
    parts.push_back(dequantized_input(node, index));
  }
  output_quantized(node, concat(parts, node.integer("axis")), 0);
}

void lower_quantized_gemm(Node& node) {
  enum Place : uint8_t { a, a_scale, a_zero, b, b_scale, b_zero, addend, y_scale };
  require(node.input(a).rank() == 2 && node.input(b).rank() == 2, "A and B need rank 2");
  const Tensor rows = centred(node, a, a_zero, 0, TN_F32);
  const Tensor columns = centred(node, b, b_zero, node.flag("transB") ? 0 : 1, TN_F32);
  const Tensor factor = node.flag("transA") ? moved(rows, 0, 1) : rows;
  Tensor sums = matrix_product(factor, node.flag("transB") ? moved(columns, 0, 1) : columns);
  if (node.has_input(addend)) {
    sums = sums + node.input(addend).cast(TN_F32).broadcast(sums.shape());
  }
  const Tensor scale = node.input(a_scale).reshape({}) * node.real("alpha", 1);
  const Tensor real = sums * (scale * node.input(b_scale));
  if (node.has_input(y_scale)) {
    output_quantized(node, real, y_scale);
  } else {
    node.output(real);
  }
}

void lower_integer_matmul_to_float(Node& node) {
  enum Place : uint8_t { a, b, a_scale, b_scale, a_zero, b_zero, addend };
  const Tensor rows = centred(node, a, a_zero, -1, TN_F32);
  const Tensor sums = matrix_product(rows, centred(node, b, b_zero, -1, TN_F32));
  const Tensor scale = node.input(a_scale) * node.input(b_scale);
  const Tensor real = (sums * scale.cast(TN_F32)).cast(scale.dtype());
  node.output(optional_sum(real, node.optional_input(addend)));
}

void lower_dynamic_quantize_matmul(Node& node) {
  enum Place : uint8_t { a, b, b_scale, b_zero, addend };
  const auto [values, a_scale, a_zero] = quantize_dynamically(node.input(a));
  const Tensor steps = values.cast(TN_F32);
  const Tensor rows = steps - a_zero.cast(TN_F32);
  const Tensor sums = matrix_product(rows, centred(node, b, b_zero, -1, TN_F32));
  node.output(optional_sum(sums * (a_scale * node.input(b_scale)), node.optional_input(addend)));
}

// Bytes as the numbers that they hold, along the last axis. The first has the low bits.
Tensor unpacked(const Node& node, const Tensor& bytes, int64_t bits) {
  require(bytes.dtype() == TN_U8, "packed numbers must be uint8");
  const Tensor shifts = node.iota(CHAR_BIT / bits, TN_U8) * static_cast<double>(bits);
  const Tensor shifted = binary("shift_right", bytes.unsqueeze(-1), shifts);
  return flattened(binary("bitwise_and", shifted, (1 << bits) - 1), bytes.rank() - 1);
}

int64_t read_bits(const NodeInfo& node) {
  const int64_t bits = node.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != CHAR_BIT) {
    refuse("weights of " + std::to_string(bits) + " bits");
  }
  return bits;
}

void check_packed_matmul(const NodeInfo& node) {
  refuse_inputs(node, {{4, "g_idx"}});
  refuse_flags(node, {"weight_prepacked"});
  read_bits(node);
}

// B has a row for each output, in blocks that each have a scale and maybe a zero point.
void lower_packed_matmul(Node& node) {
  enum Place : uint8_t { a, b, block_scales, zero_points, group_index, addend };
  // The accuracy_level that lets A be rounded to 8 bits, as Tenon's quantized_linear may do.
  constexpr int64_t rounds_to_bytes = 4;
  const Tensor x = node.input(a);
  const int64_t bits = read_bits(node);
  const Dim depth = node.integer("K");
  const Dim width = node.integer("N");
  const Dim block = node.integer("block_size");
  require(width > 0 && block > 0 && block * bits % CHAR_BIT == 0,
          "N must be positive, and a block must be whole bytes");
  require(equate(x.dim(-1), depth), "the last axis of A must have K elements");
  const Dim blocks = (depth + block - 1) / block;
  const Tensor packed = node.input(b).reshape({width, blocks, block * bits / CHAR_BIT});
  const Tensor scales = node.input(block_scales).reshape({width, blocks});
  const Tensor given = node.optional_input(zero_points);
  if (!given && bits != 2 && node.integer("accuracy_level", 0) == rounds_to_bytes) {
    node.output(apply("quantized_linear", {x, packed, scales, node.optional_input(addend)},
                      {{"bits", bits}}));
    return;
  }

  Tensor zero = node.scalar(TN_F32, 1 << (bits - 1));
  if (given) {
    const Tensor rows = given.reshape({width, -1});
    zero = is_float(given.dtype()) ? rows : unpacked(node, rows, bits).slice(1, 0, blocks);
    zero = zero.cast(TN_F32).reshape({width, blocks, 1});
  }
  const Tensor steps = unpacked(node, packed, bits).cast(TN_F32) - zero;
  const Tensor matrix = flattened(steps * scales.cast(TN_F32).unsqueeze(-1), 1).slice(1, 0, depth);
  node.output(linear(x, moved(matrix.cast(x.dtype()), 0, 1), node.optional_input(addend)));
}

// Rows of a table whose last axis is packed as in MatMulNBits. Only those that are read are
// widened.
void lower_packed_gather(Node& node) {
  enum Place : uint8_t { data, indices, block_scales, zero_points };
  constexpr int64_t default_block = 128;
  const Tensor table = node.input(data);
  const int64_t bits = read_bits(node);
  const int64_t block = node.integer("block_size", default_block);
  require(table.rank() > 1 && table.axis(node.integer("gather_axis", 0)) == 0 &&
              table.axis(node.integer("quantize_axis", 1)) == table.rank() - 1,
          "bytes must be gathered along the first axis, and quantised along the last");
  require(block > 0, "block_size must be positive");
  const auto rows = [&](Place place) {
    return binary("gather", node.input(place), node.input(indices), {{"negative_indices", true}});
  };
  const Tensor steps = unpacked(node, rows(data), bits).cast(TN_F32);
  const Tensor scales = rows(block_scales);
  require(scales.dim(-1) == (steps.dim(-1) + block - 1) / block, "each block needs one scale");

  const Tensor blocks = node.iota(steps.dim(-1)) / node.from_dim(block);
  const Tensor zero = node.has_input(zero_points)
                          ? gather(unpacked(node, rows(zero_points), bits), blocks, -1).cast(TN_F32)
                          : node.scalar(TN_F32, 1 << (bits - 1));
  node.output(((steps - zero) * gather(widened(scales), blocks, -1)).cast(scales.dtype()));
}

}  // namespace

void define_contrib_quantization(Lowerings& lowerings) {
  const Lowerings own{
      {"DynamicQuantizeMatMul", 1, lower_dynamic_quantize_matmul},
      {"GatherBlockQuantized", 1, lower_packed_gather, read_bits},
      {"MatMulIntegerToFloat", 1, lower_integer_matmul_to_float},
      {"MatMulNBits", 1, lower_packed_matmul, check_packed_matmul},
      {"QGemm", 1, lower_quantized_gemm},
      {"QLinearAdd", 1, lower_quantized_binary},
      {"QLinearAveragePool", 1, lower_quantized_average_pool, read_auto_pad},
      {"QLinearConcat", 1, lower_quantized_concat},
      {"QLinearGlobalAveragePool", 1, lower_quantized_global_pool},
      {"QLinearLeakyRelu", 1, lower_quantized_leaky_relu},
      {"QLinearMul", 1, lower_quantized_binary},
      {"QLinearSigmoid", 1, lower_quantized_sigmoid},
      {"QLinearSoftmax", 1, lower_quantized_softmax},
      {"QLinearWhere", 1, lower_quantized_where},
  };
  for (const Lowering& lowering : own) {
    lowerings.emplace_back(lowering).domain = contrib_domain;
  }
}

}  // namespace tenon::models::onnx
