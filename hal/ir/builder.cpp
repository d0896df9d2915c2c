#include "hal/ir/builder.h"

#include "hal/base/dtype.h"
#include "hal/ir/registry.h"

namespace tenon::hal {
namespace {

Expr add_literal(Ir& ir, tn_dtype dtype, double value) {
  return {ir, ir.add_constant(*Constant::literal(dtype, value))};
}

}  // namespace

Expr apply(std::string_view operator_name, const std::vector<Expr>& inputs,
           const NamedAttributes& attributes) {
  std::vector<TensorId> ids;
  ids.reserve(inputs.size());
  for (const Expr& input : inputs) {
    ids.push_back(input.id());
  }
  Ir& ir = inputs.front().ir();
  return {ir, ir.add_node(builtin_schema(operator_name), std::move(ids), attributes).front()};
}

Expr Expr::cast(tn_dtype dtype) const {
  return dtype == this->dtype() ? *this : apply("cast", {*this}, {{"dtype", Dim(dtype)}});
}

Expr Expr::widened() const {
  return is_16_bit_float(dtype()) ? cast(TN_F32) : *this;
}

Expr Expr::reshape(Shape shape) const {
  return apply("reshape", {*this}, {{"shape", std::move(shape)}});
}

Expr Expr::transpose(Shape permutation) const {
  return apply("transpose", {*this}, {{"permutation", std::move(permutation)}});
}

Expr Expr::broadcast(Shape shape) const {
  return apply("broadcast", {*this}, {{"shape", std::move(shape)}});
}

Expr Expr::slice(int64_t axis, const Dim& start, const Dim& end, int64_t step) const {
  return apply("slice", {*this},
               {{"axis", Dim(axis)}, {"start", start}, {"end", end}, {"step", Dim(step)}});
}

Expr Expr::reduce(std::string_view operator_name, int64_t axis) const {
  return apply(operator_name, {*this}, {{"axes", Shape{axis}}, {"keep_dims", Dim(1)}});
}

Expr Expr::literal(double value) const {
  return add_literal(*ir_, dtype(), value);
}

Builder::Builder(const Ir& parent, const Node& node) : parent_(parent), node_(node) {
  ir_.symbols = parent.symbols;
  for (const TensorId id : node.inputs) {
    const bool is_given = id != TN_NO_TENSOR;
    input_ids_.push_back(is_given ? ir_.add_input("", View::dense(parent.tensors[id])) : id);
  }
}

Expr Builder::literal(tn_dtype dtype, double value) {
  return add_literal(ir_, dtype, value);
}

Expr Builder::iota(const Dim& length, tn_dtype dtype) {
  const NamedAttributes attributes{{"length", length}, {"dtype", Dim(dtype)}};
  return {ir_, ir_.add_node(builtin_schema("iota"), {}, attributes).front()};
}

Expr Builder::number(const Dim& dim, tn_dtype dtype) {
  if (dim.is_static()) {
    return literal(dtype, static_cast<double>(dim.value()));
  }
  return iota(dim + 1, dtype).slice(0, dim, dim + 1).reshape({});
}

void Builder::output(Expr result) {
  ir_.add_output("", result.cast(next_output().dtype).id());
}

}  // namespace tenon::hal
