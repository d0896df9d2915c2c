// Operators that draw random numbers.
#include <cmath>
#include <limits>
#include <numbers>

#include "bindings/models/onnx/elements.h"
#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

// The top `bits` of a random word for each element.
Tensor random_integers(const Node& node, const Shape& shape, int bits, tn_dtype dtype) {
  constexpr int word_bits = 32;
  const Tensor words =
      apply("random", {node.random_state()}, {{"shape", shape}, {"dtype", TN_U32}});
  return binary("shift_right", words, word_bits - bits).cast(dtype);
}

// Uniform between 0 and 1, and never either, so that its logarithm is finite and not 0. It is f64
// for that dtype, and else f32. Mixed precision does not round what is made from integers.
Tensor unit_numbers(const Node& node, const Shape& shape, tn_dtype dtype) {
  // One less than the format holds, to leave room for the half.
  constexpr int bits_in_f32 = std::numeric_limits<float>::digits - 1;
  constexpr int bits_in_f64 = std::numeric_limits<double>::digits - 1;
  if (dtype != TN_F64) {
    return (random_integers(node, shape, bits_in_f32, TN_F32) + 0.5) * std::exp2(-bits_in_f32);
  }
  constexpr int share = bits_in_f64 / 2;
  const Tensor high = random_integers(node, shape, share, TN_F64);
  const Tensor low = random_integers(node, shape, share, TN_F64);
  return (high * std::exp2(share) + low + 0.5) * std::exp2(-bits_in_f64);
}

// The shape and the dtype that a node asks for, which a Like form may take from its input.
struct Wanted {
  Shape shape;
  tn_dtype dtype;
};

Wanted read_wanted(const Node& node) {
  const bool is_like = node.op_type().ends_with("Like");
  require(is_like || node.has("shape"), "the attribute shape is missing");
  const tn_dtype dtype = node.dtype("dtype", is_like ? node.input(0).dtype() : TN_F32);
  require(is_float(dtype), "the result must be a float");
  return {is_like ? node.input(0).shape() : to_shape(node.integers("shape")), dtype};
}

void check_draw(const NodeInfo& node) {
  node.dtype("dtype", TN_F32);
}

// Box and Muller's transform.
void lower_random_normal(Node& node) {
  const Wanted wanted = read_wanted(node);
  const Tensor logarithm = unary("log", unit_numbers(node, wanted.shape, wanted.dtype));
  const Tensor angle = unit_numbers(node, wanted.shape, wanted.dtype) * (2 * std::numbers::pi);
  const Tensor standard = unary("sqrt", logarithm * -2) * unary("cos", angle);
  node.output((standard * node.real("scale", 1) + node.real("mean", 0)).cast(wanted.dtype));
}

// The greatest number of the dtype that is below `high`, or `low` if there is none between them.
double last_below(tn_dtype dtype, double low, double high) {
  double gap = high - std::nextafter(high, low);
  while (high - gap > low) {
    const double candidate = high - gap;
    const double rounded = decode_reals(dtype, encode(dtype, std::span(&candidate, 1)))[0];
    if (rounded < high) {
      return rounded;
    }
    gap *= 2;
  }
  return low;
}

void lower_random_uniform(Node& node) {
  const Wanted wanted = read_wanted(node);
  const double low = node.real("low", 0);
  const double high = node.real("high", 1);
  require(std::isfinite(low) && std::isfinite(high) && low <= high,
          "low and high must be finite, and low must not be the greater");
  const Tensor share = unit_numbers(node, wanted.shape, wanted.dtype);
  // The width itself may overflow. Rounding must not reach `high`.
  const Tensor mixed = (1 - share) * low + share * high;
  node.output(clamp(mixed, low, last_below(wanted.dtype, low, high)).cast(wanted.dtype));
}

void lower_bernoulli(Node& node) {
  const Tensor x = node.input(0);
  require(is_float(x.dtype()), "the probabilities must be floats");
  const Tensor is_one = binary("less", unit_numbers(node, x.shape(), x.dtype()), widened(x));
  node.output(is_one.cast(node.dtype("dtype", x.dtype())));
}

// The class that wins once each has Gumbel's noise. That is finite, so an impossible one never
// does.
void lower_multinomial(Node& node) {
  const Tensor x = widened(node.input(0));
  const tn_dtype dtype = node.dtype("dtype", TN_I32);
  const int64_t count = node.integer("sample_size", 1);
  require(x.rank() == 2 && is_float(x.dtype()), "the input must be a matrix of floats");
  require(dtype == TN_I32 || dtype == TN_I64, "dtype must be int32 or int64");
  require(count > 0, "sample_size must be positive");
  const Tensor share = unit_numbers(node, {x.dim(0), count, x.dim(1)}, x.dtype());
  const Tensor noise = -unary("log", -unary("log1p", -share));
  // Large scores would round the noise away.
  const Tensor scores = x - reduce("reduce_max", x, {1});
  node.output(unary("argmax", scores.unsqueeze(1) + noise).cast(dtype));
}

}  // namespace

void define_random(Lowerings& lowerings) {
  lowerings.push_back({"Bernoulli", 15, lower_bernoulli, check_draw});
  lowerings.push_back({"Multinomial", 7, lower_multinomial, check_draw});
  lowerings.push_back({"RandomNormal", 1, lower_random_normal, check_draw});
  lowerings.push_back({"RandomNormalLike", 1, lower_random_normal, check_draw});
  lowerings.push_back({"RandomUniform", 1, lower_random_uniform, check_draw});
  lowerings.push_back({"RandomUniformLike", 1, lower_random_uniform, check_draw});
}

}  // namespace tenon::models::onnx
