#include "hal/passes/composites/algebra.h"

#include <algorithm>
#include <cmath>

namespace tenon::hal {
namespace {

// The longest formula that a rule knows, GELU's cubic, is five nodes deep.
constexpr int deepest_formula = 8;

// The distance from 1 to the next number.
double epsilon_of(tn_dtype dtype) {
  switch (dtype) {
    case TN_BF16:
      return 0x1p-7;
    case TN_F16:
      return 0x1p-10;
    case TN_F32:
      return 0x1p-23;
    default:
      return 0x1p-52;
  }
}

// Zero and the infinities are left as tensors: a product with them depends on its order.
std::optional<double> ordinary_number(Rewriter& graph, Expr value) {
  const std::optional<double> number = uniform_number(graph, value);
  return number && std::isnormal(*number) ? number : std::nullopt;
}

void collect(Rewriter& graph, Expr value, bool divides, int depth, Product& product) {
  if (const std::optional<double> number = ordinary_number(graph, value)) {
    product.scalar = divides ? product.scalar / *number : product.scalar * *number;
    return;
  }
  const bool may_open = depth == 0 || (depth < deepest_formula && is_used_once(graph, value));
  const Node* node = may_open ? graph.producer(value) : nullptr;
  const std::string_view name = node != nullptr ? node->schema->name : std::string_view();
  if (name == "mul" || name == "div") {
    collect(graph, graph.input(*node, 0), divides, depth + 1, product);
    collect(graph, graph.input(*node, 1), divides != (name == "div"), depth + 1, product);
  } else if (name == "neg") {
    product.scalar = -product.scalar;
    collect(graph, graph.input(*node, 0), divides, depth + 1, product);
  } else {
    (divides ? product.divisors : product.factors).push_back(value);
  }
}

// Nothing if two terms have the same degree, since they could cancel.
std::optional<Cubic> sum(Cubic left, const Cubic& right) {
  for (size_t degree = 0; degree < left.size(); ++degree) {
    if (left[degree] != 0 && right[degree] != 0) {
      return std::nullopt;
    }
    left[degree] += right[degree];
  }
  return left;
}

std::optional<Cubic> multiply(const Cubic& left, const Cubic& right) {
  Cubic result{};
  for (size_t first = 0; first < left.size(); ++first) {
    for (size_t second = 0; second < right.size(); ++second) {
      if (left[first] == 0 || right[second] == 0) {
        continue;
      }
      if (first + second >= result.size() || result[first + second] != 0) {
        return std::nullopt;
      }
      result[first + second] = left[first] * right[second];
    }
  }
  return result;
}

std::optional<Cubic> polynomial_of(Rewriter& graph, Expr value, Expr x, int depth) {
  if (is_same(graph, value, x)) {
    return Cubic{0, 1};
  }
  if (const std::optional<double> number = ordinary_number(graph, value)) {
    return Cubic{*number};
  }
  const Node* node = graph.producer(value);
  if (node == nullptr || depth == deepest_formula || !is_used_once(graph, value)) {
    return std::nullopt;
  }
  const std::string& name = node->schema->name;
  if (name != "add" && name != "mul" && name != "div") {
    return std::nullopt;
  }
  const std::optional<Cubic> left = polynomial_of(graph, graph.input(*node, 0), x, depth + 1);
  if (!left) {
    return std::nullopt;
  }
  if (name == "div") {
    const std::optional<double> divisor = ordinary_number(graph, graph.input(*node, 1));
    return divisor ? multiply(*left, {1 / *divisor}) : std::nullopt;
  }
  const std::optional<Cubic> right = polynomial_of(graph, graph.input(*node, 1), x, depth + 1);
  if (!right) {
    return std::nullopt;
  }
  return name == "add" ? sum(*left, *right) : multiply(*left, *right);
}

}  // namespace

bool is_same(Rewriter& graph, Expr left, Expr right) {
  return left && right &&
         without_reshapes(graph, left).id() == without_reshapes(graph, right).id() &&
         is_aligned(left.shape(), right.shape());
}

bool is_close(double given, double exact, tn_dtype dtype) {
  return std::abs(given - exact) <= epsilon_of(dtype) * std::abs(exact);
}

Shape padded(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - std::min(rank, shape.size()), 1);
  return shape;
}

bool is_aligned(const Shape& left, const Shape& right) {
  return padded(left, right.size()) == padded(right, left.size());
}

bool has_same_count(Expr left, Expr right) {
  const Shape shape = left.shape();
  return shape == right.shape() || element_count(shape) == element_count(right.shape());
}

Expr reshaped(Expr value, const Shape& shape) {
  return value.shape() == shape ? value : value.reshape(shape);
}

Expr without_reshapes(Rewriter& graph, Expr value) {
  for (int depth = 0; depth < deepest_formula; ++depth) {
    const Node* reshape = graph.producer(value, "reshape");
    if (reshape == nullptr) {
      break;
    }
    value = graph.input(*reshape, 0);
  }
  return value;
}

Expr as_vector_along(Expr value, const Shape& shape, size_t axis) {
  Shape expected(shape.size(), 1);
  expected[axis] = shape[axis];
  return is_aligned(value.shape(), expected) ? reshaped(value, {shape[axis]}) : Expr();
}

std::array<std::pair<Expr, Expr>, 2> either_order(Rewriter& graph, const Node& node) {
  const Expr left = graph.input(node, 0);
  const Expr right = graph.input(node, 1);
  return {{{left, right}, {right, left}}};
}

Expr other_factor(Rewriter& graph, Expr value, Expr operand) {
  if (const Node* node = graph.producer(value, "mul")) {
    for (const auto& [first, second] : either_order(graph, *node)) {
      if (is_same(graph, first, operand)) {
        return second;
      }
    }
  }
  return {};
}

bool Product::take(Rewriter& graph, Expr factor) {
  const auto found =
      std::ranges::find_if(factors, [&](Expr own) { return is_same(graph, own, factor); });
  if (found == factors.end()) {
    return false;
  }
  factors.erase(found);
  return true;
}

Product Product::without_factor(size_t index) const {
  Product rest = *this;
  rest.factors.erase(rest.factors.begin() + static_cast<ptrdiff_t>(index));
  return rest;
}

Product Product::without_divisor(size_t index) const {
  Product rest = *this;
  rest.divisors.erase(rest.divisors.begin() + static_cast<ptrdiff_t>(index));
  return rest;
}

Product product_of(Rewriter& graph, Expr value) {
  Product product;
  collect(graph, value, false, 0, product);
  return product;
}

WithNumber as_scaled(Rewriter& graph, Expr value) {
  const Product product = product_of(graph, value);
  if (product.factors.size() == 1 && product.divisors.empty() &&
      is_aligned(product.factors.front().shape(), value.shape())) {
    return {product.factors.front(), product.scalar};
  }
  return {value, 1};
}

WithNumber as_shifted(Rewriter& graph, Expr value) {
  if (const Node* add = graph.producer(value, "add")) {
    for (const auto& [term, other] : either_order(graph, *add)) {
      const std::optional<double> number = uniform_number(graph, other);
      if (number && is_aligned(term.shape(), value.shape())) {
        return {term, *number};
      }
    }
  }
  return {value, 0};
}

bool is_polynomial(Rewriter& graph, Expr value, Expr x, const Cubic& exact) {
  const std::optional<Cubic> given = polynomial_of(graph, value, x, 0);
  const auto matches = [&](double left, double right) { return is_close(left, right, x.dtype()); };
  return given && std::ranges::equal(*given, exact, matches);
}

}  // namespace tenon::hal
