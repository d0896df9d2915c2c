// Products of matrices, and determinants.
#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/onnx/operators/activations.h"
#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

Tensor scaled(const Tensor& x, double factor) {
  return factor == 1 ? x : (as_real(x) * factor).cast(x.dtype());
}

void lower_matmul(Node& node) {
  node.output(matrix_product(node.input(0), node.input(1)));
}

void lower_fused_matmul(Node& node) {
  const auto factor = [&](size_t index, const char* transpose, const char* transpose_batch) {
    Tensor x = node.input(index);
    if (node.flag(transpose_batch)) {
      x = moved(x, 0, -2);
    }
    return node.flag(transpose) && x.rank() > 1 ? moved(x, -1, -2) : x;
  };
  const Tensor left = factor(0, "transA", "transBatchA");
  const Tensor right = factor(1, "transB", "transBatchB");
  node.output(scaled(matrix_product(left, right), node.real("alpha", 1)));
}

Tensor gemm(const Node& node) {
  require(node.input(0).rank() == 2 && node.input(1).rank() == 2, "A and B need rank 2");
  const Tensor left = node.flag("transA") ? moved(node.input(0), 0, 1) : node.input(0);
  const Tensor right = node.flag("transB") ? moved(node.input(1), 0, 1) : node.input(1);
  const double alpha = node.real("alpha", 1);
  const double beta = node.real("beta", 1);
  // With a beta of 0, not even a NaN in C is read.
  const Tensor addend = node.has_input(2) && beta != 0 ? scaled(node.input(2), beta) : Tensor();
  const Dim columns = right.dim(1);
  const bool is_bias = addend && addend.rank() > 0 && addend.dim(-1).is(columns) &&
                       addend.count().is(columns) && is_float(left.dtype());
  if (is_bias && alpha == 1) {
    return linear(left, right, flattened(addend));
  }
  const Tensor result = scaled(matrix_product(left, right), alpha);
  return addend ? result + addend.broadcast(result.shape()) : result;
}

void lower_gemm(Node& node) {
  node.output(gemm(node));
}

Activation read_gemm_activation(const NodeInfo& node) {
  Activation activation(node.text("activation"));
  std::vector<double>& parameters = activation.parameters;
  if (!parameters.empty()) {
    parameters[0] = node.real("activation_alpha", parameters[0]);
  }
  if (parameters.size() > 1) {
    parameters[1] = node.real("activation_beta", node.real("activation_gamma", parameters[1]));
  }
  return activation;
}

void lower_fused_gemm(Node& node) {
  node.output(read_gemm_activation(node)(gemm(node)));
}

// Gaussian elimination with partial pivoting, unrolled.
void lower_det(Node& node) {
  const Tensor x = node.input(0);
  require(x.rank() >= 2 && equate(x.dim(-1), x.dim(-2)), "the matrices must be square");
  const Shape batch = dims_between(x, 0, x.rank() - 2);
  Tensor rest = widened(x);
  Tensor result = rest.literal(1).broadcast(joined(batch, {1, 1}));
  limits::steps.check(x.dim(-1).fixed());
  for (int64_t size = x.dim(-1).fixed(); size > 0; --size) {
    const Tensor best =
        apply("argmax", {unary("abs", rest.slice(-1, 0, 1))}, {{"axis", -2}, {"keep_dims", true}});
    const Tensor row =
        binary("gather_elements", rest, best.broadcast(joined(batch, {1, size})), {{"axis", -2}});
    const Tensor pivot = row.slice(-1, 0, 1);
    result = result * select(binary("equal", best, 0), pivot, -pivot);

    const Tensor is_best = binary("equal", node.iota(size).unsqueeze(1), best);
    const Tensor others = select(is_best, rest.slice(-2, 0, 1), rest).slice(-2, 1, size);
    const Tensor divisor = select(binary("equal", pivot, 0), pivot.literal(1), pivot);
    rest = (others - others.slice(-1, 0, 1) / divisor * row).slice(-1, 1, size);
  }
  node.output(result.reshape(batch).cast(x.dtype()));
}

}  // namespace

void define_matrices(Lowerings& lowerings) {
  lowerings.push_back({"Det", 11, lower_det});
  lowerings.push_back({"Gemm", 7, lower_gemm});
  lowerings.push_back({"MatMul", 1, lower_matmul});
  lowerings.push_back({"FusedGemm", 1, lower_fused_gemm, read_gemm_activation, contrib_domain});
  lowerings.push_back({"FusedMatMul", 1, lower_fused_matmul, nullptr, contrib_domain});
}

}  // namespace tenon::models::onnx
