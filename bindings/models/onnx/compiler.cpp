#include "bindings/models/onnx/compiler.h"

#include <algorithm>

#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

// Models repeat a few dozen literals. The limits only keep odd ones from growing for ever.
constexpr size_t most_shared_constants = 4096;
constexpr size_t largest_shared_constant = 1024;

std::string_view without_spaces(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
  return name.substr(0, name.find_last_not_of(' ') + 1);
}

// A node's name may hold commas itself, so each entry is the longest that the model has.
Names split_names(std::string_view text, const std::set<std::string_view>& model_names) {
  Names names;
  while (!text.empty()) {
    size_t end = std::min(text.find(','), text.size());
    for (size_t later = end; later < text.size();) {
      later = std::min(text.find(',', later + 1), text.size());
      end = model_names.contains(without_spaces(text.substr(0, later))) ? later : end;
    }
    names.push_back(without_spaces(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return names;
}

std::string without_commas(std::string_view name) {
  std::string label(name);
  std::ranges::replace(label, ',', ';');
  return label;
}

}  // namespace

std::string label_of(const NodeProto& node) {
  return without_commas(node.name);
}

Compiler::Compiler(Runtime runtime, const Device& device, const NamedValues& options,
                   const std::set<std::string_view>& model_names)
    : runtime_(std::move(runtime)), target_(device) {
  for (const NamedValue& option : options) {
    if (option.name != "precision_lower" && option.name != "precision_keep") {
      options_.push_back(option);
      continue;
    }
    PrecisionList& list = lists_.emplace_back(option.name);
    const std::string text = option.value.text();
    for (const std::string_view name : split_names(text, model_names)) {
      if (model_names.contains(name)) {
        list.model_names.emplace(name);
      } else {
        list.other_names += std::string(name) + ",";
      }
    }
  }

  // Nothing else may compile before the first run. This graph has every label, and needs no kernel.
  Graph graph = new_graph();
  const tn_tensor_id empty = graph.input("", dense(TN_F32, {0}));
  graph.output("", empty);
  NamedValues checked = options_;
  for (const PrecisionList& list : lists_) {
    std::string names = list.other_names;
    for (const std::string& name : list.model_names) {
      graph.node("copy", {empty}, {}, without_commas(name));
      names += without_commas(name) + ",";
    }
    checked.push_back({list.option, names});
  }
  std::ignore = graph.compile(device, checked);
}

NamedValues Compiler::options_for(const std::vector<const NodeProto*>& nodes) const {
  NamedValues options = options_;
  for (const PrecisionList& list : lists_) {
    std::string names = list.other_names;
    for (const NodeProto* node : nodes) {
      // A node's own name counts before its operator's.
      const bool is_named = std::ranges::any_of(
          lists_, [&](const PrecisionList& any) { return any.model_names.contains(node->name); });
      if (list.model_names.contains(is_named ? node->name : node->op_type)) {
        names += label_of(*node) + ",";
      }
    }
    options.push_back({list.option, names});
  }
  return options;
}

Operator Compiler::compile(const Graph& graph, const std::vector<const NodeProto*>& nodes) {
  Operator compiled = graph.compile(target_.device, options_for(nodes));
  ++compilations_;
  return compiled;
}

std::string Compiler::evaluate(Graph& graph, tn_tensor_id tensor) const {
  NamedValues options = options_;
  std::erase_if(options,
                [](const NamedValue& option) { return !option.name.starts_with("fallback"); });
  graph.output("", tensor);
  std::string bytes(dense_size(graph.type(tensor)), 0);
  const Stream stream(target_.device);
  const Memory memory(target_.device, bytes.size());
  graph.compile(target_.device, options).launch(stream, {}, {memory});
  stream.read(memory, 0, bytes.data(), bytes.size());
  return bytes;
}

Constant Compiler::constant(const tn_tensor_type& type, std::string_view bytes) {
  if (bytes.size() > largest_shared_constant) {
    return {type, bytes.data()};
  }
  std::pair key(shape_of(type), std::string(bytes));
  key.first.push_back(type.dtype);
  if (const auto found = constants_.find(key); found != constants_.end()) {
    return found->second;
  }
  Constant made(type, key.second.data());
  if (constants_.size() < most_shared_constants) {
    constants_.emplace(std::move(key), made);
  }
  return made;
}

}  // namespace tenon::models::onnx
