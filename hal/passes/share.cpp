// Common subexpressions: a node that repeats an earlier one takes its results.
#include <algorithm>
#include <array>
#include <unordered_map>

#include "hal/passes/identity.h"
#include "hal/passes/passes.h"
#include "hal/passes/rewriter.h"

namespace tenon::hal {
namespace {

// Exporters repeat scalars and short lists at each use. Longer constants are seldom equal.
constexpr int64_t most_compared_bytes = 64;

constexpr std::array<std::string_view, 9> commutative{"add",         "mul",        "maximum",
                                                      "minimum",     "equal",      "not_equal",
                                                      "bitwise_and", "bitwise_or", "bitwise_xor"};

std::string node_key(const Ir& ir, const Node& node) {
  std::vector<std::string> operands;
  for (const TensorId id : node.inputs) {
    const Tensor& input = ir.tensors[id];
    operands.push_back(
        input.constant ? constant_key(*input.constant, *input.constant_view, most_compared_bytes)
                       : std::to_string(id));
  }
  if (std::ranges::count(commutative, node.schema->name) != 0 && operands[1] < operands[0]) {
    std::swap(operands[0], operands[1]);
  }
  return fmt::format("{}|{}", operation_key(node), fmt::join(operands, ","));
}

}  // namespace

Ir share_subexpressions(Ir ir) {
  std::unordered_map<std::string, const Node*> earlier;
  return Rewriter::sweep(std::move(ir), [&](Rewriter& graph, const Node& node) {
    const Node& first = *earlier.try_emplace(node_key(graph.ir(), node), &node).first->second;
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      graph.replace(graph.output(node, index), graph.output(first, index));
    }
    return Expr();
  });
}

}  // namespace tenon::hal
