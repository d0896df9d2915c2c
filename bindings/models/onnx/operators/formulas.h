// Small formulas that several families of lowerings share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "bindings/models/onnx/lowering.h"

namespace tenon::models::onnx {

using Integers = std::vector<int64_t>;

// ---- Dtypes ----

// A 16-bit float as f32, so that a formula of several steps rounds once. Others stay as they are.
Tensor widened(const Tensor& x);
// The same, and an integer becomes f32, or f64 if it has more than 16 bits.
Tensor as_real(const Tensor& x);

// ---- Elementwise ----

Tensor unary(std::string_view name, const Tensor& x);
Tensor binary(std::string_view name, const Tensor& left, const Tensor& right,
              const Settings& settings = {});
Tensor binary(std::string_view name, const Tensor& left, double right);
Tensor clamp(const Tensor& x, double low, double high);
// The remainder with the sign of the divisor.
Tensor modulo(const Tensor& x, const Tensor& divisor);
// Either may be left out, and then the result is the other.
Tensor optional_sum(const Tensor& left, const Tensor& right);
Tensor optional_and(const Tensor& left, const Tensor& right);

// ---- Shapes ----

// `first`, `first` + 1 and so on, up to `end`.
Integers axes_between(int64_t first, int64_t end);
Shape dims_between(const Tensor& x, int64_t first, int64_t end);
Shape joined(Shape front, const Shape& back);
// x with its axes from `first` on made into one.
Tensor flattened(const Tensor& x, int64_t first = 0);
// A vector, shaped to broadcast along that axis of x.
Tensor along(const Tensor& vector, const Tensor& x, int64_t axis);
Tensor moved(const Tensor& x, int64_t from, int64_t to);
// Element `index` along an axis, without the axis.
Tensor pick(const Tensor& x, int64_t axis, int64_t index);
// Adds a border of the scalar `value` to an axis. A negative amount cuts instead.
Tensor padded(const Tensor& x, int64_t axis, const Dim& before, const Dim& after,
              const Tensor& value);

// ---- Along axes ----

Tensor reduce(std::string_view name, const Tensor& x, const Integers& axes, bool keep_dims = true);
Tensor gather(const Tensor& data, const Tensor& indices, int64_t axis = 0);

// As NumPy's matmul, for any numbers.
Tensor matrix_product(const Tensor& left, const Tensor& right);
// x times a matrix, plus a bias that may be left out.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);

// ---- Refusals at load ----

// An optional input or output, by its place and its name.
struct Operand {
  size_t index;
  std::string_view name;
};

void refuse_inputs(const NodeInfo& node, std::initializer_list<Operand> inputs);
void refuse_outputs(const NodeInfo& node, std::initializer_list<Operand> outputs);
// Refuses any of these integer attributes that is positive.
void refuse_flags(const NodeInfo& node, std::initializer_list<std::string_view> names);

}  // namespace tenon::models::onnx
