// Reads a graph's arithmetic whatever order it was written in. Each function looks back over a
// bounded number of nodes, so a sweep that calls them stays linear.
#pragma once

#include <array>

#include "hal/passes/rewriter.h"

namespace tenon::hal {

// Whether they are one tensor but for leading 1s, which simplify drops from only some of its uses.
bool is_same(Rewriter& graph, Expr left, Expr right);

// Whether a rewrite of the value's reader leaves nothing that needs it.
inline bool is_used_once(const Rewriter& graph, Expr value) {
  return graph.use_count(value) <= 1;
}

// Whether two roundings to the dtype can account for the difference.
bool is_close(double given, double exact, tn_dtype dtype);

// The shape as broadcasting sees it beside one of this rank.
Shape padded(Shape shape, size_t rank);
// Whether they differ only by leading 1s, which broadcasting supplies.
bool is_aligned(const Shape& left, const Shape& right);
// For an operand and its result, this proves that broadcasting repeats nothing.
bool has_same_count(Expr left, Expr right);

// Adds no node if the shape is the same.
Expr reshaped(Expr value, const Shape& shape);
Expr without_reshapes(Rewriter& graph, Expr value);
// The value with rank 1, if it holds one element for each position on this axis of `shape`.
Expr as_vector_along(Expr value, const Shape& shape, size_t axis);

// Both ways to read the operands of a commutative node.
std::array<std::pair<Expr, Expr>, 2> either_order(Rewriter& graph, const Node& node);
// What `operand` is multiplied by, if the value is such a product.
Expr other_factor(Rewriter& graph, Expr value, Expr operand);

// scalar * factors / divisors. What has several uses stays whole, as the x of x * f(x) does.
struct Product {
  double scalar = 1;
  std::vector<Expr> factors;
  std::vector<Expr> divisors;

  // Removes one such factor, if there is one.
  bool take(Rewriter& graph, Expr factor);
  Product without_factor(size_t index) const;
  Product without_divisor(size_t index) const;
};
Product product_of(Rewriter& graph, Expr value);

// A tensor and a number, which does not change its shape.
struct WithNumber {
  Expr value;
  double number;
};
// As a tensor times a number, which may be the value itself times 1.
WithNumber as_scaled(Rewriter& graph, Expr value);
// As a tensor plus a number, which may be the value itself plus 0.
WithNumber as_shifted(Rewriter& graph, Expr value);

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;
// Whether the value is this polynomial in x, through nodes that nothing else uses.
bool is_polynomial(Rewriter& graph, Expr value, Expr x, const Cubic& exact);

}  // namespace tenon::hal
