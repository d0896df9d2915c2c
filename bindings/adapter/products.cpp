#include "bindings/adapter/products.h"

namespace tenon::adapter {
namespace {

Term flipped(const Term& matrices) {
  return matrices.move_axis(-1, -2);
}

// The operands of a plain matmul.
struct Matrices {
  explicit Matrices(const Product& product) : left(product.left), right(product.right) {
    if (left.rank() == 1) {
      left = left.unsqueeze(0);
    } else if (product.transposes_left) {
      left = flipped(left);
    }
    if (right.rank() == 1) {
      right = right.unsqueeze(1);
    } else if (product.transposes_right) {
      right = flipped(right);
    }
    shape = left.apply("matmul", {right}).shape();
    // As one tall matrix, the gradient of a shared weight needs no sum over the batch.
    if (right.rank() == 2 && !product.transposes_left) {
      left = left.reshape({product_of(left.sizes(0, left.rank() - 1)), left.size(-1)});
    }
  }

  [[nodiscard]] Term result() const { return left.apply("matmul", {right}); }

  Term left;
  Term right;
  Dims shape;  // of the result, with the axes of vectors
};

}  // namespace

Term Product::result() const {
  Matrices matrices(*this);
  if (left.rank() == 1) {
    matrices.shape.erase(matrices.shape.end() - 2);
  }
  if (right.rank() == 1) {
    matrices.shape.pop_back();
  }
  return matrices.result().reshape(matrices.shape);
}

Term Product::left_gradient(const Term& gradient) const {
  const Matrices matrices(*this);
  const Term given = gradient.reshape(matrices.result().shape());
  if (transposes_left && left.rank() > 1) {
    return matrices.right.apply("matmul", {flipped(given)}).sum_to(left.shape());
  }
  const Term repeated = given.apply("matmul", {flipped(matrices.right)});
  return repeated.sum_to(matrices.left.shape()).reshape(left.shape());
}

Term Product::right_gradient(const Term& gradient) const {
  const Matrices matrices(*this);
  const Term given = gradient.reshape(matrices.result().shape());
  if (transposes_right && right.rank() > 1) {
    return flipped(given).apply("matmul", {matrices.left}).sum_to(right.shape());
  }
  const Term repeated = flipped(matrices.left).apply("matmul", {given});
  return repeated.sum_to(matrices.right.shape()).reshape(right.shape());
}

}  // namespace tenon::adapter
