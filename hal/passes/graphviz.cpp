#include "hal/passes/graphviz.h"

#include "hal/base/text.h"

namespace tenon::hal {
namespace {

// Graphviz cannot read a run of 16,384 bytes, and an escape can make a byte five.
constexpr size_t longest_line = 3000;

// Names come from models, so nothing in one may end the string or act as an escape.
std::string quoted(std::initializer_list<std::string_view> lines) {
  std::string text;
  for (const std::string_view line : lines) {
    text += text.empty() || line.empty() ? "" : "\\n";
    for (const char character : valid_utf8(line.substr(0, longest_line))) {
      if (character == '&') {
        text += "&amp;";
      } else if (character == '"' || character == '\\') {
        text += {'\\', character};
      } else {
        text += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
      }
    }
    text += line.size() > longest_line ? "..." : "";
  }
  return '"' + text + '"';
}

std::string_view placement_name(const Placement& placement) {
  if (placement.source != nullptr) {
    return placement.source->placement();
  }
  return placement.is_on_host ? "host" : "runtime";
}

class Drawing {
 public:
  explicit Drawing(const Ir& ir) : ir_(ir), makers_(ir.tensors.size()) {}

  void add_vertex(const std::string& name, const std::string& label, std::string_view shape,
                  std::span<const TensorId> inputs, std::span<const TensorId> outputs) {
    text_ += fmt::format("  {} [shape={}, label={}];\n", name, shape, label);
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index] == TN_NO_TENSOR) {
        continue;
      }
      const std::string type = quoted({ir_.tensors[inputs[index]].text()});
      if (ir_.tensors[inputs[index]].constant) {
        // Drawn beside each user, which keeps a shared one from crossing the picture.
        text_ += fmt::format("  {0}_{1} [shape=plain, label={2}];\n  {0}_{1} -> {0};\n", name,
                             index, type);
      } else {
        text_ += fmt::format("  {} -> {} [label={}];\n", makers_[inputs[index]], name, type);
      }
    }
    for (const TensorId output : outputs) {
      makers_[output] = name;
    }
  }

  const std::string& text() const { return text_; }

 private:
  const Ir& ir_;
  std::vector<std::string> makers_;  // by tensor
  std::string text_;
};

}  // namespace

std::string to_graphviz(std::string_view title, const Ir& ir,
                        std::span<const Placement> placements) {
  Drawing drawing(ir);
  for (size_t index = 0; index < ir.inputs.size(); ++index) {
    const Port& port = ir.inputs[index];
    drawing.add_vertex(fmt::format("input{}", index), quoted({port.name}), "ellipse", {},
                       {&port.tensor, 1});
  }
  const std::vector<bool> is_live = ir.live_nodes();
  for (size_t index = 0; index < ir.nodes.size(); ++index) {
    if (const Node& node = ir.nodes[index]; is_live[index]) {
      const std::string_view place = placements.empty() ? "" : placement_name(placements[index]);
      drawing.add_vertex(fmt::format("node{}", index),
                         quoted({node.schema->name, member_names(node), node.label, place}), "box",
                         node.inputs, node.outputs);
    }
  }
  for (size_t index = 0; index < ir.outputs.size(); ++index) {
    const Port& port = ir.outputs[index];
    drawing.add_vertex(fmt::format("output{}", index), quoted({port.name}), "ellipse",
                       {&port.tensor, 1}, {});
  }
  for (size_t index = 0; index < ir.inputs.size(); ++index) {
    if (const Port& port = ir.inputs[index]; port.update != TN_NO_TENSOR) {
      drawing.add_vertex(fmt::format("state{}", index), quoted({port.name, "updated"}), "ellipse",
                         {&port.update, 1}, {});
    }
  }
  return fmt::format("digraph {} {{\n{}}}\n", quoted({title}), drawing.text());
}

std::string member_names(const Node& node) {
  std::string names;
  if (node.body != nullptr) {
    for (const Node& member : node.body->nodes) {
      names += (names.empty() ? "" : " ") + member.schema->name;
    }
  }
  return names;
}

}  // namespace tenon::hal
