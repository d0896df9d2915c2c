// tn_graph: an Ir under construction, and the tokens by which the ABI names symbolic dimensions.
#pragma once

#include <mutex>
#include <unordered_map>

#include "hal/base/object.h"
#include "hal/ir/ir.h"
#include "hal/ir/registry.h"

namespace tenon::hal {

// Reads a caller's type, with `to_dim` for the entries of its shape and strides.
View read_type(const tn_tensor_type& type, const std::function<Dim(int64_t)>& to_dim);

// Callers hold `lock()` around each use.
class Graph final : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::graph;

  // `owner` keeps the registry alive.
  Graph(Ref<Object> owner, const Registry& registry, Ir ir = {})
      : Object(object_kind), owner_(std::move(owner)), registry_(registry), ir_(std::move(ir)) {}

  std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
  const Registry& registry() const { return registry_; }
  Ir& ir() { return ir_; }

  int64_t add_symbol(const std::string& name, int64_t minimum, int64_t maximum);
  int64_t combine_dims(std::string_view operation, int64_t left, int64_t right);
  TensorId add_input(std::string name, const tn_tensor_type& type);
  std::vector<TensorId> add_node(const tn_node& node, std::optional<size_t> output_count);
  // The same with a schema that is not the registry's, and the communicator of a collective.
  std::vector<TensorId> add_node(const Schema& schema, const tn_node& node,
                                 std::optional<size_t> output_count, Ref<Object> comm);
  void add_output(std::string name, TensorId id, const int64_t* strides);
  tn_tensor_type type_of(TensorId id);

  Dim to_dim(int64_t number_or_token) const;
  int64_t to_token(const Dim& dim);
  // With tokens for the dimensions that are symbolic.
  Value to_tokens(const Attribute& attribute);

 private:
  NamedAttributes read_attributes(const Schema& schema,
                                  std::span<const tn_named_value> given) const;

  Ref<Object> owner_;
  const Registry& registry_;
  std::mutex mutex_;
  Ir ir_;
  std::unordered_map<int64_t, Dim> dims_;  // by token, which no other graph has
  std::unordered_map<std::string, int64_t> tokens_;
};

}  // namespace tenon::hal
