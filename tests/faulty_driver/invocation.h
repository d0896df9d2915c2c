// One launch of a reference operator, laid open so that a fault can tamper with it.
#pragma once

#include <tenon/driver.h>

#include <functional>
#include <list>
#include <string_view>
#include <vector>

#include "drivers/common/node.h"
#include "drivers/reference/tensor.h"

namespace tenon::faulty {

using reference::Index;
using reference::Tensor;

struct Operand {
  tn_tensor_type type;
  std::byte* data;
  uint64_t offset;  // of `data` in its buffer

  Tensor tensor() const { return {type, data}; }
  void assume_dense();
};

class Invocation {
 public:
  using RealFunction = std::function<double(double)>;

  // Borrows the node's names and lists.
  Invocation(const tn_driver_node& node, const tn_driver_launch& launch);

  // Runs the reference operator on the operands and attributes as they now stand.
  void run() const;

  Tensor input(size_t index = 0) const { return inputs[index].tensor(); }
  Tensor result() const { return outputs[0].tensor(); }
  tn_dtype dtype() const { return inputs[0].type.dtype; }
  bool is_float() const { return reference::is_float(dtype()); }
  // The node as it was planned.
  driver::NodeView node() const { return driver::NodeView(*node_); }
  size_t axis() const { return static_cast<size_t>(node().integer("axis")); }
  // An attribute, to be changed.
  tn_value& attribute(std::string_view name);

  // A dense tensor that lives as long as this does.
  Operand scratch(tn_tensor_type type);
  // Replaces an input with a dense copy, which may be changed freely.
  Tensor stage(size_t index);
  // These leave integers alone.
  void map_input(size_t index, const RealFunction& function);
  void map_result(const RealFunction& function) const;
  // This takes integers only.
  void map_integers(size_t index, const std::function<int64_t(int64_t)>& function);
  // Computes the result in place of the reference, from each line of the first input along `axis`.
  void map_lines(size_t axis, const std::function<void(std::vector<double>&)>& function) const;

  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::byte* workspace;

 private:
  const tn_driver_node* node_;
  std::vector<tn_named_value> attributes_;
  std::list<std::vector<std::byte>> scratch_;
};

double round_to(tn_dtype dtype, double value);

}  // namespace tenon::faulty
