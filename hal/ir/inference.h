// Checks one node against its schema and types its outputs. Shape rules see the node through this.
#pragma once

#include "hal/base/error.h"
#include "hal/ir/ir.h"

namespace tenon::hal {

class Inference {
 public:
  Inference(const Ir& ir, Node& node) : ir_(ir), node_(node) {}

  // Completes the node, apart from its outputs, and gives their types.
  std::vector<TensorType> run(const NamedAttributes& attributes);

  const Ir& ir() const { return ir_; }
  const Node& node() const { return node_; }

  size_t input_count() const { return node_.inputs.size(); }
  bool has(size_t input) const {
    return input < input_count() && node_.inputs[input] != TN_NO_TENSOR;
  }
  const Shape& shape(size_t input) const;

  // Throws `rule`, followed by the shapes of the inputs, unless the condition holds.
  void require(bool condition, std::string_view rule) const;

  // The shape that both broadcast to.
  Shape broadcast(const Shape& left, const Shape& right) const;
  // Checks that the input broadcasts to `target`, and has kernels receive it so.
  void broadcast_input(size_t input, const Shape& target);

  // The attributes of these names, which are in range for the first input.
  int64_t axis() const;
  std::vector<int64_t> axes() const;

  // Puts an attribute in a form that means the same for every value of the symbols.
  void set_attribute(std::string_view name, Attribute value);

  // A list attribute with `length` entries from `least` up, filled in if it was left out.
  std::vector<int64_t> list(std::string_view name, size_t length, int64_t least);

 private:
  void check_inputs();
  void require_type(std::string_view name, AttributeType type) const;
  std::vector<tn_dtype> infer_dtypes() const;

  const Ir& ir_;
  Node& node_;
};

}  // namespace tenon::hal
