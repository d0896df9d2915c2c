#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "bindings/models/onnx/proto.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

// The names that a graph uses but does not define, each with its first reader.
using OuterNames = std::map<std::string_view, std::string>;

// For each name, the index of the node that makes it, or `given`.
using Makers = std::unordered_map<std::string_view, size_t>;
constexpr size_t given = SIZE_MAX;

Makers find_makers(const GraphProto& graph) {
  Makers makers;
  for (const ValueInfo& input : graph.inputs) {
    if (!makers.emplace(input.name, given).second) {
      fail(TN_ERROR_INVALID_DATA, "the input '{}' is defined twice", input.name);
    }
  }
  std::unordered_set<std::string_view> initialized;
  for (const auto& weight : graph.initializers) {
    if (!initialized.insert(weight->name).second) {
      fail(TN_ERROR_INVALID_DATA, "the initializer '{}' is defined twice", weight->name);
    }
    makers.emplace(weight->name, given);
  }
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const std::string_view name : graph.nodes[index].outputs) {
      if (!name.empty() && !makers.emplace(name, index).second) {
        fail(TN_ERROR_INVALID_DATA, "'{}' is defined twice, the second time by {}", name,
             title_of(graph.nodes[index]));
      }
    }
  }
  return makers;
}

// Every node that still waits has a maker that does too, so following those comes back on itself.
[[noreturn]] void fail_on_cycle(const GraphProto& graph, const Makers& makers,
                                const std::vector<size_t>& waits) {
  const auto is_stuck = [&](std::string_view name) {
    const auto maker = makers.find(name);
    return maker != makers.end() && maker->second != given && waits[maker->second] != 0;
  };
  size_t index = std::ranges::max_element(waits) - waits.begin();
  std::vector<bool> is_seen(waits.size());
  while (!is_seen[index]) {
    is_seen[index] = true;
    index = makers.at(*std::ranges::find_if(graph.nodes[index].reads, is_stuck));
  }
  const NodeProto& node = graph.nodes[index];
  fail(TN_ERROR_INVALID_DATA, "the graph has a cycle: {} reads '{}', which depends on its result",
       title_of(node), *std::ranges::find_if(node.reads, is_stuck));
}

// Nodes that are already in order stay so.
void sort_nodes(GraphProto& graph, const Makers& makers) {
  const size_t count = graph.nodes.size();
  std::vector<size_t> waits(count);
  std::vector<std::vector<size_t>> readers(count);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t index = 0; index < count; ++index) {
    for (const std::string_view name : graph.nodes[index].reads) {
      if (const auto maker = makers.find(name); maker != makers.end() && maker->second != given) {
        readers[maker->second].push_back(index);
        ++waits[index];
      }
    }
    if (waits[index] == 0) {
      ready.push(index);
    }
  }
  std::vector<NodeProto> sorted;
  sorted.reserve(count);
  while (!ready.empty()) {
    const size_t index = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[index]));
    for (const size_t reader : readers[index]) {
      if (--waits[reader] == 0) {
        ready.push(reader);
      }
    }
  }
  if (sorted.size() != count) {
    fail_on_cycle(graph, makers, waits);
  }
  graph.nodes = std::move(sorted);
}

OuterNames order_graph(GraphProto& graph) {
  const Makers makers = find_makers(graph);
  OuterNames outer;
  for (NodeProto& node : graph.nodes) {
    node.reads = node.inputs;
    std::erase(node.reads, "");
    for (const Attribute& attribute : node.attributes) {
      for (const auto& use : attribute.graph ? order_graph(*attribute.graph) : OuterNames()) {
        node.reads.push_back(use.first);
        if (!makers.contains(use.first)) {
          outer.insert(use);
        }
      }
    }
    for (const std::string_view name : node.reads) {
      if (!makers.contains(name)) {
        outer.try_emplace(name, title_of(node));
      }
    }
  }
  for (const ValueInfo& output : graph.outputs) {
    if (!makers.contains(output.name)) {
      outer.try_emplace(output.name, "an output of the graph");
    }
  }
  sort_nodes(graph, makers);
  return outer;
}

void order_outermost(GraphProto& graph) {
  const OuterNames outer = order_graph(graph);
  if (!outer.empty()) {
    fail(TN_ERROR_INVALID_DATA, "{} needs '{}', which is undefined", outer.begin()->second,
         outer.begin()->first);
  }
}

}  // namespace

void order_nodes(ModelProto& model) {
  order_outermost(model.graph);
  for (auto& [key, function] : model.functions) {
    order_outermost(function.body);
  }
}

}  // namespace tenon::models::onnx
