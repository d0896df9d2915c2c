// Matrix products, with f32 sums and without TF32.
#include <algorithm>
#include <numeric>

#include "drivers/cambricon/operators.h"

namespace tenon::cambricon {
namespace {

// Dense matrices, which CNNL may be told to transpose.
struct Factor {
  Tensor stored;
  int32_t is_transposed;
};

Tensor transposed(const Tensor& matrices) {
  Sizes order(matrices.rank());
  std::iota(order.begin(), order.end(), 0);
  std::iter_swap(order.rbegin(), order.rbegin() + 1);
  return matrices.permute(order);
}

Factor factor_of(Recipe& recipe, const Tensor& matrices, tn_dtype dtype) {
  const bool is_transposed = !matrices.is_dense() && transposed(matrices).is_dense();
  return {prepared(recipe, is_transposed ? transposed(matrices) : matrices, dtype),
          is_transposed ? 1 : 0};
}

// The operands have one rank, and their leading dimensions broadcast. With `adds`, the product is
// added to what the result holds.
void multiply(Recipe& recipe, const Tensor& left, const Tensor& right, const Tensor& result,
              bool adds) {
  const Factor a = factor_of(recipe, left, result.dtype);
  const Factor b = factor_of(recipe, right, result.dtype);
  const auto settings = recipe.make<Product>(cnnl().create_product, cnnl().destroy_product);
  set(cnnl().set_product, settings, "CNNL_MATMUL_DESC_TRANSA", a.is_transposed);
  set(cnnl().set_product, settings, "CNNL_MATMUL_DESC_TRANSB", b.is_transposed);
  set(cnnl().set_product, settings, "CNNL_MATMUL_DESC_COMPUTE_TYPE", data_type(TN_F32));
  set(cnnl().set_product, settings, "CNNL_MATMUL_ALLOW_TF32", int32_t{0});
  set(cnnl().set_product, settings, "CNNL_MATMUL_USE_BETA", int32_t{adds ? 1 : 0});

  auto heuristic = recipe.make<ProductHeuristic>(cnnl().create_heuristic, cnnl().destroy_heuristic);
  int found = 0;
  recipe.ask(cnnl().find_heuristic, settings, a.stored, b.stored, result, nullptr, 1, &heuristic,
             &found);
  const auto algorithm =
      recipe.make<ProductAlgorithm>(cnnl().create_algorithm, cnnl().destroy_algorithm);
  size_t size = 0;
  call(cnnl().read_heuristic, heuristic, algorithm, &size);
  recipe.run(cnnl().multiply, settings, algorithm, recipe.keep(1.0F), a.stored, b.stored,
             recipe.keep(adds ? 1.0F : 0.0F), result, recipe.reserve(size));
}

tn_dtype product_dtype(const Recipe& recipe) {
  return computed_as(recipe.output().dtype, {TN_F32, TN_F16, TN_BF16});
}

// One matrix is a batch of one.
Tensor as_batch(Tensor matrices) {
  while (matrices.rank() < 3) {
    matrices.shape.insert(matrices.shape.begin(), 1);
    matrices.strides.insert(matrices.strides.begin(), 1);
  }
  return matrices;
}

void write_matmul(Recipe& recipe, const NodeView& /*node*/) {
  Tensor a = as_batch(recipe.input(0));
  Tensor b = as_batch(recipe.input(1));
  // CNNL broadcasts one of them along a dimension, and the other must have its size.
  for (int axis = 0; axis + 2 < a.rank(); ++axis) {
    if (b.strides[axis] == 0) {
      b.shape[axis] = 1;
    } else if (a.strides[axis] == 0) {
      a.shape[axis] = 1;
    }
  }
  produce(recipe, as_batch(recipe.output()), product_dtype(recipe),
          [&](const Tensor& y) { multiply(recipe, a, b, y, false); });
}

// The sums start from the bias, so a 16-bit result is rounded once.
void write_linear(Recipe& recipe, const NodeView& node) {
  const Tensor x = prepared(recipe, recipe.input(0));
  const Sizes shape{1, x.count() / x.shape.back(), recipe.output().shape.back()};
  produce(recipe, recipe.output(), product_dtype(recipe), [&](const Tensor& y) {
    if (node.has_input(2)) {
      convert(recipe, as_batch(recipe.input(2)).broadcast(shape), y.reshape(shape));
    }
    multiply(recipe, x.reshape({1, shape[1], x.shape.back()}), as_batch(recipe.input(1)),
             y.reshape(shape), node.has_input(2));
  });
}

}  // namespace

std::vector<Row> product_rows() {
  return {{"matmul", "", 2, write_matmul}, {"linear", "", 3, write_linear}};
}

}  // namespace tenon::cambricon
