// Windows and Fourier transforms.
#include <numbers>

#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

constexpr double turn = 2 * std::numbers::pi;

// A transform is a product with a square matrix, which takes a gigabyte at this length.
constexpr int64_t longest_transform = 8192;

// constant - first * cos(angle) + second * cos(2 * angle)
struct CosineWindow {
  std::string_view name;
  double constant;
  double first;
  double second;
};

constexpr CosineWindow windows[] = {
    {"BlackmanWindow", 0.42, 0.5, 0.08},
    {"HammingWindow", 25.0 / 46, 21.0 / 46, 0},
    {"HannWindow", 0.5, 0.5, 0},
};

tn_dtype read_window_dtype(const NodeInfo& node) {
  return node.dtype("output_datatype", TN_F32);
}

void lower_window(Node& node, const CosineWindow& window) {
  const Dim size = node.input(0).measure();
  const tn_dtype dtype = read_window_dtype(node);
  const tn_dtype computed = dtype == TN_F64 ? TN_F64 : TN_F32;
  const Tensor period = node.from_dim(node.flag("periodic", true) ? size : size - 1).cast(computed);
  const Tensor angle = node.iota(size, computed) * turn / period;
  const Tensor result = window.constant - unary("cos", angle) * window.first;
  node.output((result + unary("cos", angle * 2) * window.second).cast(dtype));
}

// Transforms x [..., samples, 1 or 2] over `length` points, giving the first `bins` of them. Its
// long sums would lose more digits than a fast transform does, so they are in f64.
Tensor transform(const Node& node, const Tensor& x, const Dim& length, const Dim& bins,
                 bool is_inverse) {
  require(length > 0, "the length of a transform must be positive");
  if (length > longest_transform) {
    refuse("a transform of more than " + std::to_string(longest_transform) + " points");
  }
  const Dim parts = x.dim(-1);
  require(parts == 1 || parts == 2, "the last axis must hold a real or a complex number");
  const Dim samples = minimum(x.dim(-2), length);
  const Tensor steps = node.iota(samples).unsqueeze(1);
  const Tensor phase = modulo(steps * node.iota(bins), node.from_dim(length)).cast(TN_F64);
  const Tensor angle = phase * (is_inverse ? turn : -turn) / node.from_dim(length).cast(TN_F64);
  const Tensor cos = unary("cos", angle).unsqueeze(1).unsqueeze(-1);
  const Tensor sin = unary("sin", angle).unsqueeze(1).unsqueeze(-1);
  // [samples, parts, bins, 2]: what each part of a sample adds to each part of a bin.
  Tensor matrix = concat({cos, sin}, -1);
  if (parts == 2) {
    matrix = concat({matrix, concat({-sin, cos}, -1)}, 1);
  }
  const Tensor rows = flattened(x.slice(-2, 0, samples).cast(TN_F64), x.rank() - 2);
  const Tensor sums = matrix_product(rows, matrix.reshape({samples * parts, bins * 2}));
  const Tensor result = sums.reshape(joined(dims_between(x, 0, x.rank() - 2), {bins, 2}));
  return is_inverse ? result / node.from_dim(length).cast(TN_F64) : result;
}

// The real signal of which x is the first half of the spectrum.
Tensor inverse_of_half(const Node& node, const Tensor& x, const Dim& length) {
  const Tensor half = x.slice(-2, 0, minimum(x.dim(-2), length / 2 + 1)).cast(TN_F64);
  // Each bin also stands for its mirror image, unless it is its own.
  const Tensor mirror = modulo(node.iota(half.dim(-2)) * 2, node.from_dim(length));
  const Tensor copies = binary("not_equal", mirror, 0).cast(TN_F64) + 1;
  return transform(node, half * copies.unsqueeze(1), length, length, true).slice(-1, 0, 1);
}

void lower_dft(Node& node) {
  const Tensor given = node.input(0);
  const int64_t named = node.has_input(2) ? node.input(2).integer()
                                          : node.integer("axis", node.opset() < 20 ? 1 : -2);
  const int64_t axis = given.axis(named);
  require(axis < given.rank() - 1, "the axis cannot be the last");
  const Tensor x = moved(given, axis, -2);
  const bool is_inverse = node.flag("inverse");
  const bool is_half = node.flag("onesided");
  const Dim usual_length = is_inverse && is_half ? (x.dim(-2) - 1) * 2 : x.dim(-2);
  const Dim length = node.has_input(1) ? node.input(1).integer() : usual_length;
  const Tensor result =
      is_inverse && is_half
          ? inverse_of_half(node, x, length)
          : transform(node, x, length, is_half ? length / 2 + 1 : length, is_inverse);
  node.output(moved(result, -2, axis).cast(given.dtype()));
}

void lower_stft(Node& node) {
  const Tensor signal = node.input(0).rank() == 2 ? node.input(0).unsqueeze(-1) : node.input(0);
  require(signal.rank() == 3, "signal needs rank 3");
  const int64_t step = node.input(1).integer();
  const Tensor window = node.optional_input(2);
  const Dim length = node.has_input(3) ? node.input(3).integer()
                     : window          ? window.count()
                                       : signal.dim(1);
  require(step > 0 && length <= signal.dim(1), "the frames do not fit the signal");
  const Tensor starts = node.iota((signal.dim(1) - length) / step + 1) * node.from_dim(step);
  Tensor frames = gather(signal, starts.unsqueeze(1) + node.iota(length), 1).cast(TN_F64);
  if (window) {
    frames = frames * along(window.cast(TN_F64), frames, -2);
  }
  const Dim bins = node.flag("onesided", true) ? length / 2 + 1 : length;
  node.output(transform(node, frames, length, bins, false).cast(signal.dtype()));
}

}  // namespace

void define_signal(Lowerings& lowerings) {
  for (const CosineWindow& window : windows) {
    const auto lower = [&window](Node& node) { lower_window(node, window); };
    lowerings.push_back({window.name, 17, lower, read_window_dtype});
  }
  lowerings.push_back({"DFT", 17, lower_dft});
  lowerings.push_back({"STFT", 17, lower_stft});
}

}  // namespace tenon::models::onnx
