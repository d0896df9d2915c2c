// The operands of a batch of matrix products, regrouped by sequence and head for attention.
#pragma once

#include "hal/passes/composites/algebra.h"

namespace tenon::hal {

// The dimensions in front of the last two.
Shape leading_dims(Shape shape);
bool has_same_matrices(const Shape& left, const Shape& right);

// Like as_scaled, and also through views, since a scale may come before the heads are split.
WithNumber as_scaled_view(Rewriter& graph, Expr value, int depth = 0);

// What an operand of a product is made from: these matrices, each repeated `repeats` times in a
// row, and each transposed if `is_transposed`.
struct Stack {
  Expr matrices;
  Dim repeats = 1;
  bool is_transposed = false;
};
// `full` is the shape that the product broadcasts the operand to.
Stack stack_of(Rewriter& graph, Expr operand, const Shape& full);

// A division of the product's leading dimensions.
struct Heads {
  Dim sequences;
  Dim count;

  // The operand as [B, H / group_size, rows, columns]. The size of a group is 1 or the stack's
  // `repeats`.
  Expr arrange(Rewriter& graph, const Stack& stack, const Dim& group_size) const;
  // What broadcasts to scores of this shape, made to broadcast to [B, H, T, S].
  Expr arrange(Expr operand, const Shape& scores) const;
};

}  // namespace tenon::hal
