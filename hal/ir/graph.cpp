#include "hal/ir/graph.h"

#include <algorithm>
#include <cctype>

#include "hal/base/error.h"

namespace tenon::hal {
namespace {

// Far above what any model takes, and far below what a tn_tensor_id can count.
constexpr size_t most_symbols = 4096;
constexpr size_t most_nodes = size_t{1} << 22;

bool is_identifier(std::string_view name) {
  const auto is_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, is_word);
}

}  // namespace

View read_type(const tn_tensor_type& type, const std::function<Dim(int64_t)>& to_dim) {
  if (type.rank > TN_MAX_RANK) {
    invalid("rank {} is above the limit of {}", type.rank, TN_MAX_RANK);
  }
  if (type.layout != TN_LAYOUT_DENSE && type.layout != TN_LAYOUT_STRIDED) {
    invalid("the layout is {}, not TN_LAYOUT_DENSE or TN_LAYOUT_STRIDED", type.layout);
  }
  TensorType tensor{type.dtype, Shape(type.rank)};
  std::transform(type.shape, type.shape + type.rank, tensor.shape.begin(), to_dim);
  check_type(tensor);
  View view = View::dense(tensor);
  if (type.layout == TN_LAYOUT_STRIDED) {
    std::transform(type.strides, type.strides + type.rank, view.strides.begin(), to_dim);
  }
  return view;
}

Dim Graph::to_dim(int64_t number_or_token) const {
  if (!TN_DIM_IS_SYMBOLIC(number_or_token)) {
    return number_or_token;
  }
  const auto found = dims_.find(number_or_token);
  if (found == dims_.end()) {
    invalid("a symbolic dimension does not belong to this graph");
  }
  return found->second;
}

int64_t Graph::to_token(const Dim& dim) {
  if (dim.is_static()) {
    return dim.value();
  }
  std::string text = dim.text();
  if (const auto known = tokens_.find(text); known != tokens_.end()) {
    return known->second;
  }
  const int64_t token = TN_DIM_TOKEN_BASE + static_cast<int64_t>(unique_id());
  dims_.emplace(token, dim);
  tokens_.emplace(std::move(text), token);
  return token;
}

Value Graph::to_tokens(const Attribute& attribute) {
  Attribute tokens = attribute;
  if (auto* dim = std::get_if<Dim>(&tokens)) {
    *dim = to_token(*dim);
  } else if (auto* shape = std::get_if<Shape>(&tokens)) {
    std::ranges::transform(*shape, shape->begin(),
                           [&](const Dim& entry) { return to_token(entry); });
  }
  return to_value(tokens);
}

int64_t Graph::add_symbol(const std::string& name, int64_t minimum, int64_t maximum) {
  if (!is_identifier(name)) {
    invalid("the symbol's name \"{}\" is not letters, digits and underscores, with no digit first",
            name);
  }
  if (ir_.symbols.size() == most_symbols) {
    unsupported("the graph already has {} symbols, which is the limit", most_symbols);
  }
  if (std::ranges::count(ir_.symbols, name, &Symbol::name) != 0) {
    invalid("the graph already has a symbol named {}", name);
  }
  if (minimum < 0 || maximum < minimum) {
    invalid("the symbol {} cannot range from {} to {}", name, minimum, maximum);
  }
  const Symbol& symbol = ir_.symbols.emplace_back(ir_.symbols.size(), name, minimum, maximum);
  try {
    return to_token(Dim(symbol));
  } catch (const std::bad_alloc&) {
    ir_.symbols.pop_back();
    throw;
  }
}

int64_t Graph::combine_dims(std::string_view operation, int64_t left, int64_t right) {
  using Combine = Dim (*)(const Dim&, const Dim&);
  static constexpr std::pair<std::string_view, Combine> operations[] = {
      {"add", [](const Dim& a, const Dim& b) { return a + b; }},
      {"subtract", [](const Dim& a, const Dim& b) { return a - b; }},
      {"multiply", [](const Dim& a, const Dim& b) { return a * b; }},
      {"divide", [](const Dim& a, const Dim& b) { return a / b; }},
      {"minimum", [](const Dim& a, const Dim& b) { return minimum(a, b); }},
      {"maximum", [](const Dim& a, const Dim& b) { return maximum(a, b); }},
  };
  for (const auto& [name, combine] : operations) {
    if (name == operation) {
      return to_token(combine(to_dim(left), to_dim(right)));
    }
  }
  invalid("dimensions cannot be combined by \"{}\"", operation);
}

TensorId Graph::add_input(std::string name, const tn_tensor_type& type) {
  try {
    return ir_.add_input(name, read_type(type, [&](int64_t entry) { return to_dim(entry); }));
  } catch (const Error& error) {
    throw error.within(name.empty() ? "an input" : fmt::format("the input '{}'", name));
  }
}

NamedAttributes Graph::read_attributes(const Schema& schema,
                                       std::span<const tn_named_value> given) const {
  Options values(given);
  NamedAttributes attributes;
  for (const AttributeSpec& spec : schema.attributes) {
    const std::optional<Value> value = values.take(spec.name);
    if (!value) {
      continue;
    }
    Attribute& attribute = attributes.emplace_back(spec.name, to_attribute(spec, *value)).second;
    if (spec.type == AttributeType::dim) {
      attribute = to_dim(std::get<Dim>(attribute).value());
    } else if (spec.type == AttributeType::dims) {
      for (Dim& dim : std::get<Shape>(attribute)) {
        dim = to_dim(dim.value());
      }
    }
  }
  values.refuse_remaining("attribute");
  return attributes;
}

std::vector<TensorId> Graph::add_node(const tn_node& node, std::optional<size_t> output_count) {
  return add_node(registry_.find(node.operator_name, std::max(node.version, 1U)), node,
                  output_count, {});
}

std::vector<TensorId> Graph::add_node(const Schema& schema, const tn_node& node,
                                      std::optional<size_t> output_count, Ref<Object> comm) {
  const Node named{.schema = &schema, .label = node.label == nullptr ? "" : node.label};
  NamedAttributes attributes;
  try {
    if (ir_.nodes.size() >= most_nodes) {
      unsupported("the graph already has {} nodes, which is the limit", most_nodes);
    }
    if (output_count && *output_count != schema.outputs.size()) {
      invalid("it has {} outputs, not {}", schema.outputs.size(), *output_count);
    }
    attributes = read_attributes(schema, {node.attributes, node.attribute_count});
  } catch (const Error& error) {
    throw error.within(named.title());
  }
  return ir_.add_node(schema, {node.inputs, node.inputs + node.input_count}, attributes,
                      named.label, std::move(comm));
}

void Graph::add_output(std::string name, TensorId id, const int64_t* strides) {
  std::optional<Shape> given;
  if (strides != nullptr) {
    given.emplace();
    for (const int64_t stride : std::span(strides, ir_.tensor(id).rank())) {
      given->push_back(to_dim(stride));
    }
  }
  ir_.add_output(std::move(name), id, std::move(given));
}

tn_tensor_type Graph::type_of(TensorId id) {
  const View view = View::dense(ir_.tensor(id));
  tn_tensor_type type{view.dtype, static_cast<uint32_t>(view.rank())};
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    type.shape[axis] = to_token(view.shape[axis]);
    type.strides[axis] = to_token(view.strides[axis]);
  }
  return type;
}

}  // namespace tenon::hal
