#include "hal/passes/composites/heads.h"

#include <algorithm>
#include <numeric>

#include "hal/compiler/view_nodes.h"

namespace tenon::hal {
namespace {

// Exporters repeat heads with three views and transpose keys with three more.
constexpr int most_peeled_views = 8;

Shape with_matrices_of(Shape leading, Expr value) {
  leading.push_back(value.dim(-2));
  leading.push_back(value.dim(-1));
  return leading;
}

bool swaps_only_last_axes(const Node& transpose) {
  std::vector<int64_t> swapped(transpose.dims("permutation").size());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::iter_swap(swapped.rbegin(), swapped.rbegin() + 1);
  return transpose.integers("permutation") == swapped;
}

// How often in a row a broadcast repeats each matrix, if that is all it does.
std::optional<Dim> run_length(const Shape& input, const Shape& result) {
  const Shape given = leading_dims(padded(input, result.size()));
  const Shape wanted = leading_dims(result);
  const auto [rest, repeated] = std::ranges::mismatch(given, wanted);
  if (!has_same_matrices(input, result) || element_count({rest, given.end()}) != 1) {
    return std::nullopt;
  }
  return element_count({repeated, wanted.end()});
}

// Heads that were repeated as [B, S, G, n, D], merged, and only then moved in front of the tokens.
bool peel_repeats_by_token(Rewriter& graph, const Node& transpose, Stack& stack) {
  const Shape& permutation = transpose.dims("permutation");
  const Expr merged = graph.input(transpose, 0);
  const Node* broadcast = graph.producer(without_reshapes(graph, merged), "broadcast");
  if (broadcast == nullptr || merged.rank() != 4 || permutation[0] != 0 || permutation[1] != 2) {
    return false;
  }
  const Expr source = graph.input(*broadcast, 0);
  const Shape full = graph.output(*broadcast).shape();
  if (full.size() != 5 || merged.shape() != Shape{full[0], full[1], full[2] * full[3], full[4]} ||
      !is_aligned(source.shape(), {full[0], full[1], full[2], 1, full[4]})) {
    return false;
  }
  stack.matrices = source.reshape({full[0], full[1], full[2], full[4]}).transpose(permutation);
  stack.repeats = stack.repeats * full[3];
  return true;
}

// Moves back over one view that keeps the matrices whole and in their order.
bool peel_view(Rewriter& graph, Stack& stack) {
  const Node* node = graph.producer(stack.matrices);
  if (node == nullptr || !is_view_node(*node)) {
    return false;
  }
  const std::string& name = node->schema->name;
  const Expr input = graph.input(*node, 0);
  if (name == "transpose") {
    if (!swaps_only_last_axes(*node)) {
      return peel_repeats_by_token(graph, *node, stack);
    }
    stack.is_transposed = !stack.is_transposed;
  } else if (name == "broadcast") {
    const std::optional<Dim> repeats = run_length(input.shape(), stack.matrices.shape());
    if (!repeats) {
      return false;
    }
    stack.repeats = stack.repeats * *repeats;
  } else if (name != "reshape" || !has_same_matrices(input.shape(), stack.matrices.shape())) {
    return false;
  }
  stack.matrices = input;
  return true;
}

// The matrices as [B, G, rows, columns]. A batch that was merged behind the tokens is split there,
// which undoes the merging and spares the copy that it may need.
Expr split_batch(Rewriter& graph, Expr matrices, const Dim& sequences, const Dim& groups) {
  const Node* transpose = graph.producer(matrices, "transpose");
  if (transpose == nullptr || matrices.rank() != 3 || transpose->dims("permutation")[0] != 1) {
    return reshaped(matrices, with_matrices_of({sequences, groups}, matrices));
  }
  const Expr merged = graph.input(*transpose, 0);
  const bool has_rows_first = transpose->dims("permutation")[1] == 0;
  return merged.reshape({merged.dim(0), sequences, groups, merged.dim(2)})
      .transpose(has_rows_first ? Shape{1, 2, 0, 3} : Shape{1, 2, 3, 0});
}

}  // namespace

Shape leading_dims(Shape shape) {
  shape.resize(shape.size() - 2);
  return shape;
}

bool has_same_matrices(const Shape& left, const Shape& right) {
  return left.size() >= 2 && right.size() >= 2 &&
         std::equal(left.end() - 2, left.end(), right.end() - 2);
}

WithNumber as_scaled_view(Rewriter& graph, Expr value, int depth) {
  const Node* node = graph.producer(value);
  if (node == nullptr || !is_used_once(graph, value) || depth == most_peeled_views) {
    return {value, 1};
  }
  if (!is_view_node(*node)) {
    const auto [inner, scale] = as_scaled(graph, value);
    return {reshaped(inner, value.shape()), scale};
  }
  const auto [inner, scale] = as_scaled_view(graph, graph.input(*node, 0), depth + 1);
  return {scale == 1 ? value : graph.repeat(*node, {inner}), scale};
}

Stack stack_of(Rewriter& graph, Expr operand, const Shape& full) {
  Stack stack{is_aligned(operand.shape(), full) ? operand : operand.broadcast(full)};
  int views = 0;
  while (views < most_peeled_views && peel_view(graph, stack)) {
    ++views;
  }
  return stack;
}

Expr Heads::arrange(Rewriter& graph, const Stack& stack, const Dim& group_size) const {
  Expr result = stack.matrices;
  if (stack.repeats != group_size) {
    const Dim distinct = element_count(leading_dims(result.shape()));
    result = result.reshape(with_matrices_of({distinct, 1}, result))
                 .broadcast(with_matrices_of({distinct, stack.repeats}, result));
  }
  const Dim groups = count.divide_exactly(group_size).value();
  result = split_batch(graph, result, sequences, groups);
  return stack.is_transposed ? result.transpose({0, 1, 3, 2}) : result;
}

Expr Heads::arrange(Expr operand, const Shape& scores) const {
  operand = reshaped(operand, padded(operand.shape(), scores.size()));
  const Shape full = leading_dims(scores);
  Shape given = leading_dims(operand.shape());
  // Axes that merge are spread out first, unless the operand is the same along all of them.
  const auto spread = [&](size_t first, size_t last) {
    const bool varies = element_count(std::span(given).subspan(first, last - first)) != 1;
    for (size_t axis = first; varies && axis < last; ++axis) {
      given[axis] = full[axis];
    }
    return varies;
  };
  size_t split = 0;
  while (split < full.size() && element_count(std::span(full).first(split)) != sequences) {
    ++split;
  }
  const bool can_split = element_count(std::span(full).subspan(split)) == count;
  const bool varies_by_sequence = spread(0, can_split ? split : full.size());
  const bool varies_by_head = can_split ? spread(split, full.size()) : varies_by_sequence;
  const Shape leading{varies_by_sequence ? sequences : 1, varies_by_head ? count : 1};
  return operand.broadcast(with_matrices_of(given, operand))
      .reshape(with_matrices_of(leading, operand));
}

}  // namespace tenon::hal
