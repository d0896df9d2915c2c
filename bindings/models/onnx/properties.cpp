// The answers to tn_session_query and tn_session_query_item.
#include <fmt/format.h>

#include "bindings/models/onnx/lowering.h"
#include "bindings/models/onnx/session.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

using Answer = std::optional<Value>;

template <typename List>
const auto& item(const List& list, uint64_t index, std::string_view name) {
  if (index >= list.size()) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the list {} has {} items, and no item {}", name, list.size(),
         index);
  }
  return list[index];
}

std::string as_lines(const Names& names) {
  return fmt::format("{}", fmt::join(names, "\n"));
}

Answer value_property(const ValueInfo& value, std::string_view field) {
  Dims sizes;
  Names names;
  for (const auto& [size, name] : value.shape.value_or(std::vector<ValueInfo::Dimension>())) {
    sizes.push_back(size > 0 ? size : -1);
    names.push_back(name);
  }
  if (field == "name") {
    return value.name;
  }
  if (field == "dtype") {
    return value.data_type == 0 ? 0 : to_dtype(value.data_type);
  }
  if (field == "rank") {
    return value.shape ? std::ssize(sizes) : -1;
  }
  if (field == "shape") {
    return sizes;
  }
  return field == "dim_names" ? Answer(as_lines(names)) : std::nullopt;
}

Answer node_property(const NodeProto& node, std::string_view field) {
  if (field == "name" || field == "operator") {
    return field == "name" ? node.name : node.op_type;
  }
  if (field == "inputs") {
    return as_lines(node.reads);
  }
  return field == "outputs" ? Answer(as_lines(node.outputs)) : std::nullopt;
}

}  // namespace

Value Session::property(std::string_view name) {
  if (name == "producer" || name == "graph_name") {
    return name == "producer" ? model_.producer : model_.graph.name;
  }
  if (name == "constant_bytes") {
    int64_t bytes = 0;
    for (const auto& part : latest().parts) {
      bytes += part->compiled.query("constant_bytes").integer();
    }
    return bytes;
  }
  const std::initializer_list<std::pair<std::string_view, int64_t>> numbers{
      {"opset", model_.opsets.contains("") ? model_.opsets.at("") : 0},
      {"ir_version", model_.ir_version},
      {"compilations", compiler_.compilations()},
      {"input.count", std::ssize(required_inputs_)},
      {"output.count", std::ssize(model_.graph.outputs)},
      {"node.count", std::ssize(model_.graph.nodes)},
      {"metadata.count", std::ssize(model_.metadata)},
      {"part.count", std::ssize(latest().parts)},
  };
  for (const auto& [known, number] : numbers) {
    if (name == known) {
      return number;
    }
  }
  fail(TN_ERROR_NOT_FOUND, "a session has no property '{}'", name);
}

Value Session::property(std::string_view name, uint64_t index) {
  const std::string_view list = name.substr(0, name.find('.'));
  const std::string_view field = name.substr(std::min(list.size() + 1, name.size()));
  Answer answer;
  if (list == "input") {
    answer = value_property(*item(required_inputs_, index, list), field);
  } else if (list == "output") {
    answer = value_property(item(model_.graph.outputs, index, list), field);
  } else if (list == "node") {
    answer = node_property(item(model_.graph.nodes, index, list), field);
  } else if (name == "metadata.key" || name == "metadata.value") {
    const auto& [key, value] = item(model_.metadata, index, list);
    answer = field == "key" ? key : value;
  } else if (name == "part.reason") {
    answer = part(index)->reason;
  } else if (name == "part.symbols") {
    const Latest run = latest();
    answer = item(run.parts, index, list)->contract.free_values(run.sizes);
  }
  if (!answer) {
    fail(TN_ERROR_NOT_FOUND, "a session has no property '{}'", name);
  }
  return *answer;
}

std::shared_ptr<const Part> Session::part(uint64_t index) {
  return item(latest().parts, index, "part");
}

}  // namespace tenon::models::onnx
