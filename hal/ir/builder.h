// The small language in which expansions rebuild one node from other operators.
#pragma once

#include "hal/ir/ir.h"

namespace tenon::hal {

// A tensor of the expansion. A default one stands for an optional input that is left out.
class Expr {
 public:
  Expr() = default;
  Expr(Ir& ir, TensorId id) : ir_(&ir), id_(id) {}

  explicit operator bool() const { return id_ != TN_NO_TENSOR; }
  Ir& ir() const { return *ir_; }
  TensorId id() const { return id_; }
  tn_dtype dtype() const { return ir_->tensors[id_].dtype; }
  Shape shape() const { return ir_->tensors[id_].shape; }
  int64_t rank() const { return static_cast<int64_t>(ir_->tensors[id_].rank()); }
  // A negative axis counts from the back.
  Dim dim(int64_t axis) const { return ir_->tensors[id_].shape[axis < 0 ? axis + rank() : axis]; }

  Expr cast(tn_dtype dtype) const;
  // In f32 if it is a 16-bit float, so that an expansion rounds only once.
  Expr widened() const;
  Expr reshape(Shape shape) const;
  Expr transpose(Shape permutation) const;
  Expr broadcast(Shape shape) const;
  Expr slice(int64_t axis, const Dim& start, const Dim& end, int64_t step = 1) const;
  // Keeps the axis, with size 1.
  Expr reduce(std::string_view operator_name, int64_t axis) const;
  // A number of this tensor's dtype.
  Expr literal(double value) const;

 private:
  Ir* ir_ = nullptr;
  TensorId id_ = TN_NO_TENSOR;
};

// Adds a built-in operator with one output.
Expr apply(std::string_view operator_name, const std::vector<Expr>& inputs,
           const NamedAttributes& attributes = {});

inline Expr operator+(Expr left, Expr right) {
  return apply("add", {left, right});
}
inline Expr operator-(Expr left, Expr right) {
  return apply("sub", {left, right});
}
inline Expr operator*(Expr left, Expr right) {
  return apply("mul", {left, right});
}
inline Expr operator/(Expr left, Expr right) {
  return apply("div", {left, right});
}
inline Expr operator+(Expr left, double right) {
  return left + left.literal(right);
}
inline Expr operator*(Expr left, double right) {
  return left * left.literal(right);
}

// Starts as a graph that holds only the node's inputs, and ends with its outputs too.
class Builder {
 public:
  Builder(const Ir& parent, const Node& node);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const Node& node() const { return node_; }
  Ir& ir() { return ir_; }

  Expr input(size_t index) { return {ir_, input_ids_[index]}; }
  const std::vector<TensorId>& input_ids() const { return input_ids_; }

  Expr literal(tn_dtype dtype, double value);
  Expr iota(const Dim& length, tn_dtype dtype);
  // A tensor of rank 0 holding a dimension.
  Expr number(const Dim& dim, tn_dtype dtype);

  const TensorType& next_output() const {
    return parent_.tensors[node_.outputs[ir_.outputs.size()]];
  }
  // Gives the node's next output, cast to the dtype that the node promises.
  void output(Expr result);

 private:
  const Ir& parent_;
  const Node& node_;
  Ir ir_;
  std::vector<TensorId> input_ids_;
};

}  // namespace tenon::hal
