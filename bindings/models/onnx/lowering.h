// What the lowering of an ONNX operator to Tenon's is written against.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bindings/models/onnx/tensor.h"

namespace tenon::models::onnx {

class Importer;
struct Attribute;
struct GraphProto;
struct NodeProto;
struct Scope;

// Both throw. The importer puts the node's name and operator in front of the message.
[[noreturn]] void refuse(const std::string& what);  // valid ONNX that Tenon lacks: UNSUPPORTED
[[noreturn]] void reject(const std::string& why);   // breaks ONNX's rules: INVALID_ARGUMENT
void require(bool condition, const char* rule);     // rejects unless it holds

// The dtype of a TensorProto.DataType. Refuses, by name, one that Tenon lacks.
tn_dtype to_dtype(int64_t data_type);

// What is known of a node at load. An attribute of the wrong type throws, and so does a missing one
// that has no fallback.
class NodeInfo {
 public:
  NodeInfo(const NodeProto& proto, int64_t opset, const Scope& scope);

  [[nodiscard]] std::string_view op_type() const;
  [[nodiscard]] int64_t opset() const { return opset_; }  // of the node's domain

  // The counts include those that are left out by an empty name.
  [[nodiscard]] size_t input_count() const;
  [[nodiscard]] size_t output_count() const;
  [[nodiscard]] bool has_input(size_t index) const;
  [[nodiscard]] bool has_output(size_t index) const;

  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  [[nodiscard]] bool flag(std::string_view name, bool fallback = false) const;
  [[nodiscard]] double real(std::string_view name, std::optional<double> fallback = {}) const;
  [[nodiscard]] std::string_view text(std::string_view name,
                                      std::optional<std::string_view> fallback = {}) const;
  // The text, which is refused unless it is one of `choices`. The first is the default.
  std::string_view choice(std::string_view name,
                          std::initializer_list<std::string_view> choices) const;
  // Through to_dtype, so it may refuse.
  tn_dtype dtype(std::string_view name, std::optional<tn_dtype> fallback = {}) const;

  // A missing list is the fallback.
  [[nodiscard]] std::vector<int64_t> integers(std::string_view name,
                                              std::vector<int64_t> fallback = {}) const;
  [[nodiscard]] std::vector<double> reals(std::string_view name,
                                          std::vector<double> fallback = {}) const;
  [[nodiscard]] std::vector<std::string_view> texts(std::string_view name) const;

  // Follows a reference to an attribute of the enclosing function. Null if there is none.
  [[nodiscard]] const Attribute* find(std::string_view name) const;

 protected:
  const NodeProto& proto_;
  int64_t opset_;
  const Scope& scope_;
  mutable size_t inputs_seen_ = 0;  // past the last that was asked about
};

// A node that is being imported.
class Node : public NodeInfo {
 public:
  Node(const NodeInfo& info, Importer& importer, Tensors inputs);

  [[nodiscard]] const Tensors& inputs() const;
  [[nodiscard]] Tensor input(size_t index) const;           // rejects the node if it is left out
  [[nodiscard]] Tensor optional_input(size_t index) const;  // maybe the default Tensor

  // After the lowering: an input past all that it asked about is one that the operator lacks.
  void reject_surplus_inputs() const;

  // Every output that the node names must be set. Others are ignored.
  void output(const Tensor& value) { output(0, value); }
  void output(size_t index, const Tensor& value);
  [[nodiscard]] const Tensors& outputs() const { return outputs_; }

  // A list that later opsets moved from an attribute to an input, such as "axes": whichever of the
  // two the node has.
  [[nodiscard]] std::optional<std::vector<int64_t>> list(std::string_view name, size_t input) const;

  // An attribute that holds a tensor.
  [[nodiscard]] Tensor tensor(std::string_view name) const;

  // Constants. Values are converted as Tenon's cast does.
  [[nodiscard]] Tensor scalar(tn_dtype dtype, double value) const;
  [[nodiscard]] Tensor constant(tn_dtype dtype, const std::vector<int64_t>& shape,
                                std::span<const double> values) const;
  [[nodiscard]] Tensor constant(tn_dtype dtype, const std::vector<int64_t>& shape,
                                std::span<const int64_t> values) const;

  // Sizes as i64 data, which stay symbolic: a scalar, a vector, and 0, 1, 2 and so on.
  [[nodiscard]] Tensor from_dim(const Dim& dim) const;
  [[nodiscard]] Tensor from_dims(const Shape& dims) const;
  [[nodiscard]] Tensor iota(const Dim& length, tn_dtype dtype = TN_I64) const;

  // A state for Tenon's random, which is new at each call and in each run. With the attribute
  // `seed`, it follows from that, the count of the node's earlier calls and that of earlier runs.
  [[nodiscard]] Tensor random_state() const;

  // The graph that an attribute holds.
  [[nodiscard]] const GraphProto& graph(std::string_view name) const;
  // Imports that graph, which sees the names around this node.
  [[nodiscard]] Tensors call(std::string_view name, const Tensors& arguments) const;

  [[nodiscard]] Trace& trace() const;

 private:
  Importer& importer_;
  Tensors inputs_;
  Tensors outputs_;
};

inline constexpr std::string_view contrib_domain = "com.microsoft";

// Serves an operator from the opset `since` of its domain, up to the next entry of the same name.
struct Lowering {
  std::string_view name;
  int64_t since;
  std::function<void(Node&)> lower;
  // Optional. Runs at load for every node, in taken branches or not, to refuse() attributes.
  std::function<void(const NodeInfo&)> check = nullptr;
  std::string_view domain = {};  // ONNX's own by default
};

// Each family of operators has a function that appends to this: see operators/operators.h.
using Lowerings = std::vector<Lowering>;

}  // namespace tenon::models::onnx
