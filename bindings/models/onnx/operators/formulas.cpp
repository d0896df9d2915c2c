#include "bindings/models/onnx/operators/formulas.h"

#include <string>

namespace tenon::models::onnx {

Tensor widened(const Tensor& x) {
  return x.dtype() == TN_F16 || x.dtype() == TN_BF16 ? x.cast(TN_F32) : x;
}

Tensor as_real(const Tensor& x) {
  if (is_float(x.dtype())) {
    return widened(x);
  }
  return x.cast(TN_DTYPE_BITS(x.dtype()) > 16 ? TN_F64 : TN_F32);
}

Tensor unary(std::string_view name, const Tensor& x) {
  return apply(name, {x});
}

Tensor binary(std::string_view name, const Tensor& left, const Tensor& right,
              const Settings& settings) {
  return apply(name, {left, right}, settings);
}

Tensor binary(std::string_view name, const Tensor& left, double right) {
  return binary(name, left, left.literal(right));
}

Tensor clamp(const Tensor& x, double low, double high) {
  return apply("clamp", {x, x.literal(low), x.literal(high)});
}

Tensor modulo(const Tensor& x, const Tensor& divisor) {
  return binary("remainder", x, divisor, {{"rounding", "floor"}});
}

Tensor optional_sum(const Tensor& left, const Tensor& right) {
  if (left && right) {
    return left + right;
  }
  return left ? left : right;
}

Tensor optional_and(const Tensor& left, const Tensor& right) {
  if (left && right) {
    return binary("bitwise_and", left, right);
  }
  return left ? left : right;
}

Integers axes_between(int64_t first, int64_t end) {
  Integers axes;
  for (int64_t axis = first; axis < end; ++axis) {
    axes.push_back(axis);
  }
  return axes;
}

Shape dims_between(const Tensor& x, int64_t first, int64_t end) {
  Shape dims;
  for (int64_t axis = first; axis < end; ++axis) {
    dims.push_back(x.dim(axis));
  }
  return dims;
}

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Tensor flattened(const Tensor& x, int64_t first) {
  return x.reshape(joined(dims_between(x, 0, first), {product(dims_between(x, first, x.rank()))}));
}

Tensor along(const Tensor& vector, const Tensor& x, int64_t axis) {
  Shape shape(x.rank() - x.axis(axis), 1);
  shape.front() = vector.count();
  return vector.reshape(shape);
}

Tensor moved(const Tensor& x, int64_t from, int64_t to) {
  Integers order = axes_between(0, x.rank());
  order.erase(order.begin() + x.axis(from));
  order.insert(order.begin() + x.axis(to), x.axis(from));
  return x.transpose(order);
}

Tensor pick(const Tensor& x, int64_t axis, int64_t index) {
  return x.slice(axis, index, index + 1).squeeze(axis);
}

Tensor padded(const Tensor& x, int64_t axis, const Dim& before, const Dim& after,
              const Tensor& value) {
  const Dim start = maximum(0 - before, 0);
  const Dim end = x.dim(axis) + minimum(after, 0);
  require(start <= end, "the padding cuts away more than there is");
  Tensors parts;
  const auto add_border = [&](const Dim& amount) {
    Shape shape = x.shape();
    shape[x.axis(axis)] = maximum(amount, 0);
    if (!shape[x.axis(axis)].is(0)) {
      parts.push_back(value.broadcast(shape));
    }
  };
  add_border(before);
  parts.push_back(x.slice(axis, start, end));
  add_border(after);
  return parts.size() == 1 ? parts.front() : concat(parts, axis);
}

Tensor reduce(std::string_view name, const Tensor& x, const Integers& axes, bool keep_dims) {
  return axes.empty() ? x : apply(name, {x}, {{"axes", axes}, {"keep_dims", keep_dims}});
}

Tensor gather(const Tensor& data, const Tensor& indices, int64_t axis) {
  return binary("gather", data, indices, {{"axis", axis}});
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (!equate(x.dim(-1), weight.dim(0))) {
    reject("inner dimensions differ: " + to_text(x.shape()) + " times " + to_text(weight.shape()));
  }
  return apply("linear", {x, weight, bias});
}

Tensor matrix_product(const Tensor& left, const Tensor& right) {
  require(left.rank() > 0 && right.rank() > 0, "a scalar is no matrix");
  require(left.dtype() == right.dtype(), "the factors differ in dtype");
  const tn_dtype dtype = left.dtype();
  if (is_float(dtype) && right.rank() == 2 && right.is_constant()) {
    return linear(left, right, {});
  }
  // Integers wrap, so a signed product has the bits of an unsigned one.
  const tn_dtype integer = TN_DTYPE_BITS(dtype) == 64 ? TN_I64 : TN_I32;
  const tn_dtype computed = is_float(dtype) ? dtype : integer;
  const Tensor rows = left.rank() == 1 ? left.unsqueeze(0) : left;
  const Tensor columns = right.rank() == 1 ? right.unsqueeze(1) : right;
  Tensor result = binary("matmul", rows.cast(computed), columns.cast(computed)).cast(dtype);
  if (left.rank() == 1) {
    result = result.squeeze(-2);
  }
  return right.rank() == 1 ? result.squeeze(-1) : result;
}

void refuse_inputs(const NodeInfo& node, std::initializer_list<Operand> inputs) {
  for (const Operand& input : inputs) {
    if (node.has_input(input.index)) {
      refuse("the input " + std::string(input.name));
    }
  }
}

void refuse_outputs(const NodeInfo& node, std::initializer_list<Operand> outputs) {
  for (const Operand& output : outputs) {
    if (node.has_output(output.index)) {
      refuse("the output " + std::string(output.name));
    }
  }
}

void refuse_flags(const NodeInfo& node, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const int64_t value = node.integer(name, 0); value > 0) {
      refuse(std::string(name) + " = " + std::to_string(value));
    }
  }
}

}  // namespace tenon::models::onnx
