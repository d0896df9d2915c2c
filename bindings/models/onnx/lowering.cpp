#include "bindings/models/onnx/lowering.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <random>

#include "bindings/models/onnx/elements.h"
#include "bindings/models/onnx/importer.h"
#include "bindings/models/onnx/trace.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

using Kind = Attribute::Kind;

const Attribute* find_in(const std::vector<Attribute>& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

const Attribute* find_typed(const NodeInfo& node, std::string_view name, Kind kind,
                            std::string_view description, bool is_optional) {
  const Attribute* attribute = node.find(name);
  if (attribute == nullptr && !is_optional) {
    reject(fmt::format("the attribute {} is missing", name));
  }
  if (attribute != nullptr && attribute->kind != kind) {
    reject(fmt::format("the attribute {} must be {}", name, description));
  }
  return attribute;
}

}  // namespace

void refuse(const std::string& what) {
  throw Error(TN_ERROR_UNSUPPORTED, what);
}

void reject(const std::string& why) {
  throw Error(TN_ERROR_INVALID_ARGUMENT, why);
}

void require(bool condition, const char* rule) {
  if (!condition) {
    reject(rule);
  }
}

NodeInfo::NodeInfo(const NodeProto& proto, int64_t opset, const Scope& scope)
    : proto_(proto), opset_(opset), scope_(scope) {}

std::string_view NodeInfo::op_type() const {
  return proto_.op_type;
}

size_t NodeInfo::input_count() const {
  return proto_.inputs.size();
}

size_t NodeInfo::output_count() const {
  return proto_.outputs.size();
}

bool NodeInfo::has_input(size_t index) const {
  inputs_seen_ = std::max(inputs_seen_, index + 1);
  if (index >= input_count() || proto_.inputs[index].empty()) {
    return false;
  }
  if (scope_.function == nullptr) {
    return true;
  }
  const std::vector<ValueInfo>& parameters = scope_.function->body.inputs;
  const auto parameter = std::ranges::find(parameters, proto_.inputs[index], &ValueInfo::name);
  return parameter == parameters.end() || scope_.caller->has_input(parameter - parameters.begin());
}

bool NodeInfo::has_output(size_t index) const {
  return index < output_count() && !proto_.outputs[index].empty();
}

const Attribute* NodeInfo::find(std::string_view name) const {
  const Attribute* own = find_in(proto_.attributes, name);
  if (own == nullptr || own->reference.empty()) {
    return own;
  }
  if (scope_.function == nullptr) {
    fail(TN_ERROR_INVALID_DATA, "the attribute {} of {} refers to '{}', but is in no function",
         name, title_of(proto_), own->reference);
  }
  const Attribute* given = scope_.caller->find(own->reference);
  return given != nullptr ? given : find_in(scope_.function->defaults, own->reference);
}

bool NodeInfo::has(std::string_view name) const {
  return find(name) != nullptr;
}

int64_t NodeInfo::integer(std::string_view name, std::optional<int64_t> fallback) const {
  const Attribute* found =
      find_typed(*this, name, Kind::integer, "an integer", fallback.has_value());
  return found != nullptr ? found->integers[0] : *fallback;
}

bool NodeInfo::flag(std::string_view name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

double NodeInfo::real(std::string_view name, std::optional<double> fallback) const {
  const Attribute* found = find_typed(*this, name, Kind::real, "a float", fallback.has_value());
  return found != nullptr ? found->reals[0] : *fallback;
}

std::string_view NodeInfo::text(std::string_view name,
                                std::optional<std::string_view> fallback) const {
  const Attribute* found = find_typed(*this, name, Kind::text, "a string", fallback.has_value());
  return found != nullptr ? found->texts[0] : *fallback;
}

std::string_view NodeInfo::choice(std::string_view name,
                                  std::initializer_list<std::string_view> choices) const {
  const std::string_view chosen = text(name, *choices.begin());
  if (std::ranges::find(choices, chosen) == choices.end()) {
    refuse(fmt::format("the {} '{}'", name, chosen));
  }
  return chosen;
}

tn_dtype NodeInfo::dtype(std::string_view name, std::optional<tn_dtype> fallback) const {
  return fallback && !has(name) ? *fallback : to_dtype(integer(name));
}

std::vector<int64_t> NodeInfo::integers(std::string_view name,
                                        std::vector<int64_t> fallback) const {
  const Attribute* found = find_typed(*this, name, Kind::integers, "a list of integers", true);
  if (found == nullptr) {
    return fallback;
  }
  return found->integers;
}

std::vector<double> NodeInfo::reals(std::string_view name, std::vector<double> fallback) const {
  const Attribute* found = find_typed(*this, name, Kind::reals, "a list of floats", true);
  if (found == nullptr) {
    return fallback;
  }
  return found->reals;
}

std::vector<std::string_view> NodeInfo::texts(std::string_view name) const {
  const Attribute* found = find_typed(*this, name, Kind::texts, "a list of strings", true);
  return found != nullptr ? found->texts : Names();
}

Node::Node(const NodeInfo& info, Importer& importer, Tensors inputs)
    : NodeInfo(info), importer_(importer), inputs_(std::move(inputs)) {}

Trace& Node::trace() const {
  return importer_.trace();
}

const Tensors& Node::inputs() const {
  inputs_seen_ = std::max(inputs_seen_, inputs_.size());
  return inputs_;
}

Tensor Node::input(size_t index) const {
  if (!optional_input(index)) {
    reject(fmt::format("input {} is missing", index));
  }
  return inputs_[index];
}

Tensor Node::optional_input(size_t index) const {
  inputs_seen_ = std::max(inputs_seen_, index + 1);
  return index < inputs_.size() ? inputs_[index] : Tensor();
}

void Node::reject_surplus_inputs() const {
  for (size_t index = inputs_seen_; index < inputs_.size(); ++index) {
    if (inputs_[index]) {
      reject(fmt::format("at opset {} it has no input {}, which the model gives as '{}'", opset_,
                         index, proto_.inputs[index]));
    }
  }
}

void Node::output(size_t index, const Tensor& value) {
  outputs_.resize(std::max(outputs_.size(), index + 1));
  outputs_[index] = value;
}

std::optional<std::vector<int64_t>> Node::list(std::string_view name, size_t input) const {
  if (const Tensor given = optional_input(input)) {
    return given.integers();
  }
  return has(name) ? std::optional(integers(name)) : std::nullopt;
}

Tensor Node::tensor(std::string_view name) const {
  return trace().weight(*find_typed(*this, name, Kind::tensor, "a tensor", false)->tensor);
}

Tensor Node::scalar(tn_dtype dtype, double value) const {
  return constant(dtype, {}, std::span<const double>(&value, 1));
}

Tensor Node::constant(tn_dtype dtype, const std::vector<int64_t>& shape,
                      std::span<const double> values) const {
  return trace().constant(dtype, shape, encode(dtype, values));
}

Tensor Node::constant(tn_dtype dtype, const std::vector<int64_t>& shape,
                      std::span<const int64_t> values) const {
  return trace().constant(dtype, shape, encode(dtype, values));
}

Tensor Node::from_dim(const Dim& dim) const {
  return trace().known(TN_I64, {}, {dim});
}

Tensor Node::from_dims(const Shape& dims) const {
  if (std::ssize(dims) > most_known_elements) {
    return constant(TN_I64, {std::ssize(dims)}, fixed(dims));
  }
  return trace().known(TN_I64, {std::ssize(dims)}, dims);
}

Tensor Node::iota(const Dim& length, tn_dtype dtype) const {
  if (!length.is_static() || length < 0 || length > most_known_elements) {
    return trace().node("iota", {}, {{"length", length}, {"dtype", dtype}}, 1)[0];
  }
  std::vector<int64_t> values(length.fixed());
  std::iota(values.begin(), values.end(), 0);
  return constant(dtype, {length.fixed()}, values);
}

// The key is an input of the graph, so nothing is folded, and the offsets keep draws from merging.
Tensor Node::random_state() const {
  const bool is_seeded = has("seed");
  const auto seed = std::bit_cast<uint32_t>(static_cast<float>(real("seed", 0)));
  std::seed_seq mixer{seed, trace().count_draw(is_seeded ? &proto_ : nullptr)};
  std::array<uint32_t, 2> words{};
  mixer.generate(words.begin(), words.end());
  const auto offset = static_cast<int64_t>((uint64_t{words[1]} << 32) | words[0]);
  const int64_t key = is_seeded ? Run::seeded_key : Run::unseeded_key;
  return concat(
      {trace().random_keys().slice(0, key, key + 1), constant(TN_I64, {1}, std::span(&offset, 1))},
      0);
}

const GraphProto& Node::graph(std::string_view name) const {
  return *find_typed(*this, name, Kind::graph, "a graph", false)->graph;
}

Tensors Node::call(std::string_view name, const Tensors& arguments) const {
  const GraphProto& graph = this->graph(name);
  // Old files list a graph's initializers after its inputs.
  bool fits = arguments.size() <= graph.inputs.size();
  for (size_t index = arguments.size(); fits && index < graph.inputs.size(); ++index) {
    fits = std::ranges::count(graph.initializers, graph.inputs[index].name, &Weight::name) != 0;
  }
  if (!fits) {
    reject(
        fmt::format("its {} has {} inputs, not {}", name, graph.inputs.size(), arguments.size()));
  }
  Tensors results = importer_.call(graph, scope_.inner(), arguments);
  if (scope_.function == nullptr) {
    trace().set_origin(proto_);
  }
  return results;
}

}  // namespace tenon::models::onnx
