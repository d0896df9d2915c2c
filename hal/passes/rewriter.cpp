#include "hal/passes/rewriter.h"

#include <algorithm>
#include <cmath>

#include "hal/base/dtype.h"
#include "hal/base/error.h"
#include "hal/compiler/view_nodes.h"

namespace tenon::hal {
namespace {

// Exporters write some scalars out to the length of a row. Larger constants are weights, whose
// pages should stay untouched.
constexpr int64_t most_uniform_elements = 4096;
// Bounds the look back through views, so that a long chain of them keeps a pass linear.
constexpr int most_views = 8;

std::vector<double> read_elements(Constant& constant, const View& view) {
  std::vector<double> elements(element_count(view.shape).value());
  if (elements.empty()) {
    return elements;
  }
  const std::shared_ptr<const std::byte> bytes = constant.map();
  for (int64_t index = 0; index < std::ssize(elements); ++index) {
    int64_t offset = view.offset.value();
    int64_t rest = index;
    for (size_t axis = view.rank(); axis-- > 0; rest /= view.shape[axis].value()) {
      offset += rest % view.shape[axis].value() * view.strides[axis].value();
    }
    elements[index] = decode_element(view.dtype, bytes.get() + offset * element_size(view.dtype));
  }
  return elements;
}

}  // namespace

Ir Rewriter::sweep(Ir ir, const Rule& rule, LabelRank label_rank) {
  const std::vector<bool> is_live = ir.live_nodes();
  std::vector<Node> nodes = std::exchange(ir.nodes, {});
  Rewriter graph(std::move(ir), std::move(label_rank));
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const TensorId input : nodes[index].inputs) {
      graph.uses_[input] += is_live[index] ? 1 : 0;
    }
  }
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (is_live[index]) {
      graph.visit(std::move(nodes[index]), rule);
    }
  }
  return graph.finish();
}

Rewriter::Rewriter(Ir ir, LabelRank label_rank)
    : ir_(std::move(ir)),
      label_rank_(std::move(label_rank)),
      producers_(ir_.tensors.size()),
      uses_(ir_.tensors.size()),
      replacements_(ir_.tensors.size(), TN_NO_TENSOR) {
  for (const Port& port : ir_.outputs) {
    ++uses_[port.tensor];
  }
  for (const Port& port : ir_.inputs) {
    ++uses_[port.update];
  }
}

void Rewriter::visit(Node node, const Rule& rule) {
  for (TensorId& input : node.inputs) {
    input = replacements_[input] == TN_NO_TENSOR ? input : replacements_[input];
  }
  label_ = node.label;
  add_entry(std::move(node), true);
  const Node& current = entries_.back().node;
  if (current.comm) {
    return;
  }
  const size_t first_new = entries_.size();
  try {
    if (const Expr replacement = rule(*this, current)) {
      replace(output(current), replacement);
    }
  } catch (const Error& error) {
    throw error.within(current.title());
  }
  adopt_new_nodes();
  for (size_t index = first_new; label_ != current.label && index < entries_.size(); ++index) {
    entries_[index].node.label = label_;
  }
}

void Rewriter::add_entry(Node node, bool is_counted) {
  Entry& entry = entries_.emplace_back(Entry{std::move(node), is_counted});
  for (const TensorId result : entry.node.outputs) {
    producers_[result] = &entry;
  }
}

void Rewriter::adopt_new_nodes() {
  producers_.resize(ir_.tensors.size());
  uses_.resize(ir_.tensors.size());
  for (Node& node : ir_.nodes) {
    node.label = node.label.empty() ? label_ : node.label;
    add_entry(std::move(node), false);
  }
  ir_.nodes.clear();
}

// A node counts among the uses of its inputs exactly while one of its own outputs has a use. A
// collective always does.
void Rewriter::recount(TensorId changed) {
  std::vector<TensorId> pending{changed};
  while (!pending.empty()) {
    Entry* entry = producers_[pending.back()];
    pending.pop_back();
    const auto is_used = [&](TensorId result) { return uses_[result] != 0; };
    if (entry == nullptr || entry->node.comm ||
        entry->is_counted == std::ranges::any_of(entry->node.outputs, is_used)) {
      continue;
    }
    entry->is_counted = !entry->is_counted;
    if (!entry->is_counted && label_rank_ && label_rank_(entry->node.label) > label_rank_(label_)) {
      label_ = entry->node.label;
    }
    for (const TensorId operand : entry->node.inputs) {
      uses_[operand] = entry->is_counted ? uses_[operand] + 1 : uses_[operand] - 1;
      pending.push_back(operand);
    }
  }
}

void Rewriter::replace(Expr result, Expr replacement) {
  if (result.id() == replacement.id()) {
    return;
  }
  const TensorType& wanted = ir_.tensors[result.id()];
  if (const TensorType& given = ir_.tensors[replacement.id()]; given != wanted) {
    fail(TN_ERROR_INTERNAL, "a pass replaced {} with {}", wanted.text(), given.text());
  }
  adopt_new_nodes();
  replacements_.at(result.id()) = replacement.id();
  uses_[replacement.id()] += std::exchange(uses_[result.id()], 0);
  recount(replacement.id());
  recount(result.id());
}

Expr Rewriter::repeat(const Node& node, const std::vector<Expr>& inputs) {
  std::vector<TensorId> ids(inputs.size());
  std::ranges::transform(inputs, ids.begin(), &Expr::id);
  return {ir_, ir_.add_node(*node.schema, ids, node.named_attributes(), node.label).front()};
}

const Node* Rewriter::producer(Expr value) {
  adopt_new_nodes();
  const Entry* entry = producers_[value.id()];
  return entry == nullptr ? nullptr : &entry->node;
}

const Node* Rewriter::producer(Expr value, std::string_view operator_name) {
  const Node* node = producer(value);
  return node != nullptr && node->schema->name == operator_name ? node : nullptr;
}

Ir Rewriter::finish() {
  const auto rename = [&](TensorId& id) {
    id = replacements_[id] == TN_NO_TENSOR ? id : replacements_[id];
  };
  for (Port& port : ir_.outputs) {
    rename(port.tensor);
  }
  for (Port& port : ir_.inputs) {
    rename(port.update);
  }
  ir_.nodes.reserve(entries_.size());
  for (Entry& entry : entries_) {
    if (entry.is_counted) {
      ir_.nodes.push_back(std::move(entry.node));
    }
  }
  for (size_t id = 1; id < ir_.tensors.size(); ++id) {
    if (ir_.tensors[id].constant && uses_[id] == 0) {
      ir_.tensors[id] = {};
    }
  }
  return std::move(ir_);
}

std::optional<std::vector<double>> constant_elements(Expr value, int64_t most) {
  if (!is_constant(value) || element_count(value.shape()).value() > most) {
    return std::nullopt;
  }
  const Tensor& tensor = value.ir().tensors[value.id()];
  return read_elements(*tensor.constant, *tensor.constant_view);
}

std::optional<double> uniform_number(Rewriter& graph, Expr value) {
  for (int count = 0; value && !is_constant(value) && count < most_views; ++count) {
    const Node* node = graph.producer(value);
    value = node != nullptr && is_view_node(*node) ? graph.input(*node, 0) : Expr();
  }
  if (!is_constant(value)) {
    return std::nullopt;
  }
  const Tensor& tensor = graph.ir().tensors[value.id()];
  const View stored = without_repeats(*tensor.constant_view);
  if (is_empty(stored.shape) || element_count(stored.shape).value() > most_uniform_elements) {
    return std::nullopt;
  }
  const std::vector<double> elements = read_elements(*tensor.constant, stored);
  const auto is_first = [&](double element) {
    return element == elements.front() && std::signbit(element) == std::signbit(elements.front());
  };
  return std::ranges::all_of(elements, is_first) ? std::optional(elements.front()) : std::nullopt;
}

}  // namespace tenon::hal
