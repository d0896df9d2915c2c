#include "bindings/adapter/term.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace tenon::adapter {

bool is_float(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_FLOAT || TN_DTYPE_CODE(dtype) == TN_CODE_BFLOAT;
}

tn_dtype widened(tn_dtype dtype) {
  return dtype == TN_F16 || dtype == TN_BF16 ? TN_F32 : dtype;
}

Dims axes_between(int64_t first, int64_t end) {
  Dims axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

int64_t product_of(const Dims& sizes) {
  return std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

Builder::Builder(const Runtime& runtime, std::string label)
    : graph(runtime), label_(std::move(label)) {}

Term Builder::input(const tn_tensor_type& type) {
  return {*this, graph.input("", type)};
}

// It starts as narrow as it can, since not every device has 64-bit types to cast from.
Term Builder::literal(double number, tn_dtype dtype) {
  if (!is_float(dtype) && std::abs(number) <= INT32_MAX && number == std::trunc(number)) {
    const auto whole = static_cast<int32_t>(number);
    return constant(dense(TN_I32, {}), &whole, 1).to(dtype);
  }
  return reals({number}, {}, dtype);
}

Term Builder::integers(const Dims& values, const Dims& shape) {
  return constant(dense(TN_I64, shape), values.data(), values.size());
}

Term Builder::reals(const std::vector<double>& values, const Dims& shape, tn_dtype dtype) {
  if (adapter::widened(dtype) != TN_F32) {
    return constant(dense(TN_F64, shape), values.data(), values.size()).to(dtype);
  }
  const std::vector<float> narrowed(values.begin(), values.end());
  return constant(dense(TN_F32, shape), narrowed.data(), narrowed.size()).to(dtype);
}

Term Builder::constant(const tn_tensor_type& type, const void* data, size_t count) {
  if (element_count(type) != count) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "the number of values does not suit their shape");
  }
  return count == 0 ? iota(0, type.dtype).reshape(shape_of(type))
                    : Term(*this, graph.constant(Constant(type, data)));
}

Term Builder::iota(int64_t length, tn_dtype dtype) {
  return node(1, "iota", {}, {{"length", length}, {"dtype", dtype}}).front();
}

Terms Builder::node(uint32_t output_count, const std::string& name, const Terms& inputs,
                    const NamedValues& attributes) {
  std::vector<tn_tensor_id> ids;
  for (const Term& input : inputs) {
    ids.push_back(input.id());
  }
  Terms outputs;
  for (const tn_tensor_id id :
       graph.node_with_outputs(output_count, name, ids, attributes, label_)) {
    outputs.emplace_back(*this, id);
  }
  return outputs;
}

Term::Term(Builder& builder, tn_tensor_id id) : Term(builder, builder.graph.type(id)) {
  id_ = id;
}

Term::Term(Builder& builder, const tn_tensor_type& type)
    : builder_(&builder), dtype_(type.dtype), shape_(shape_of(type)) {}

tn_tensor_id Term::id() const {
  if (*this && id_ == TN_NO_TENSOR) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "a tensor that is needed holds no data");
  }
  return id_;
}

Builder& Term::builder() const {
  if (builder_ == nullptr) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "a tensor that is needed was not given");
  }
  return *builder_;
}

int64_t Term::axis(int64_t given) const {
  if (given < -rank() || given >= rank()) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "a tensor of rank " + std::to_string(rank()) +
                                               " has no axis " + std::to_string(given));
  }
  return given < 0 ? given + rank() : given;
}

Dims Term::sizes(int64_t first, int64_t end) const {
  Dims chosen;
  for (int64_t each = first; each < end; ++each) {
    chosen.push_back(size(each));
  }
  return chosen;
}

Term Term::apply(const std::string& name, const Terms& others,
                 const NamedValues& attributes) const {
  return apply_for(1, name, others, attributes).front();
}

Terms Term::apply_for(uint32_t output_count, const std::string& name, const Terms& others,
                      const NamedValues& attributes) const {
  Terms inputs{*this};
  inputs.insert(inputs.end(), others.begin(), others.end());
  return builder().node(output_count, name, inputs, attributes);
}

Term Term::like(double number) const {
  return builder().literal(number, dtype_);
}

Term Term::filled(double number) const {
  return like(number).broadcast(shape_);
}

Term Term::to(tn_dtype dtype) const {
  return !*this || dtype == dtype_ ? *this : apply("cast", {}, {{"dtype", dtype}});
}

Term Term::widened() const {
  const tn_dtype wide = adapter::widened(dtype_);
  return *this && id_ == TN_NO_TENSOR ? Term(*builder_, dense(wide, shape_)) : to(wide);
}

Term Term::reshape(const Dims& shape) const {
  return !*this || shape == shape_ ? *this : apply("reshape", {}, {{"shape", shape}});
}

Term Term::ranked() const {
  return rank() == 0 ? reshape({1}) : *this;
}

Term Term::unsqueeze(int64_t given) const {
  const int64_t place = given < 0 ? given + rank() + 1 : given;
  if (place < 0 || place > rank()) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "a tensor of rank " + std::to_string(rank()) +
                                               " cannot gain an axis " + std::to_string(given));
  }
  Dims shape = shape_;
  shape.insert(shape.begin() + place, 1);
  return reshape(shape);
}

Term Term::transpose(const Dims& permutation) const {
  return apply("transpose", {}, {{"permutation", permutation}});
}

Term Term::move_axis(int64_t from, int64_t to) const {
  if (axis(from) == axis(to)) {
    return *this;
  }
  Dims permutation = axes_between(0, rank());
  permutation.erase(permutation.begin() + axis(from));
  permutation.insert(permutation.begin() + axis(to), axis(from));
  return transpose(permutation);
}

Term Term::broadcast(const Dims& shape) const {
  return shape == shape_ ? *this : apply("broadcast", {}, {{"shape", shape}});
}

Term Term::slice(int64_t given, int64_t start, int64_t end, int64_t step) const {
  return apply("slice", {}, {{"axis", given}, {"start", start}, {"end", end}, {"step", step}});
}

Term Term::along(const Term& other, int64_t given) const {
  Dims shape(other.rank() - other.axis(given), 1);
  shape.front() = count();
  return reshape(shape);
}

Term Term::reduce(const std::string& kind, const Dims& axes) const {
  return axes.empty() ? *this : apply("reduce_" + kind, {}, {{"axes", axes}, {"keep_dims", true}});
}

Term Term::sum_to(const Dims& shape) const {
  const int64_t added = rank() - std::ssize(shape);
  Dims repeated;
  for (int64_t each = 0; each < rank(); ++each) {
    if (shape_[each] != 1 && (each < added || shape[each - added] == 1)) {
      repeated.push_back(each);
    }
  }
  return reduce("sum", repeated).reshape(shape);
}

Term Term::select(const Term& where_true, const Term& elsewhere) const {
  return apply("select", {where_true, elsewhere});
}

Term concat(const Terms& parts, int64_t axis) {
  if (parts.empty()) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "there is nothing to join");
  }
  return parts.front().builder().node(1, "concat", parts, {{"axis", axis}}).front();
}

Term operator-(const Term& x) {
  return x.apply("neg");
}

Term operator~(const Term& x) {
  return x.apply("bitwise_not");
}

Term operator+(const Term& left, const Term& right) {
  return left.apply("add", {right});
}

Term operator-(const Term& left, const Term& right) {
  return left.apply("sub", {right});
}

Term operator*(const Term& left, const Term& right) {
  return left.apply("mul", {right});
}

Term operator/(const Term& left, const Term& right) {
  return left.apply("div", {right});
}

Term operator&(const Term& left, const Term& right) {
  return left.apply("bitwise_and", {right});
}

Term operator|(const Term& left, const Term& right) {
  return left.apply("bitwise_or", {right});
}

Term operator<(const Term& left, const Term& right) {
  return left.apply("less", {right});
}

Term operator<=(const Term& left, const Term& right) {
  return left.apply("less_equal", {right});
}

Term operator>(const Term& left, const Term& right) {
  return left.apply("greater", {right});
}

Term operator>=(const Term& left, const Term& right) {
  return left.apply("greater_equal", {right});
}

Term operator+(const Term& left, double right) {
  return left + left.like(right);
}

Term operator-(const Term& left, double right) {
  return left - left.like(right);
}

Term operator*(const Term& left, double right) {
  return left * left.like(right);
}

Term operator/(const Term& left, double right) {
  return left / left.like(right);
}

Term operator<(const Term& left, double right) {
  return left < left.like(right);
}

Term operator<=(const Term& left, double right) {
  return left <= left.like(right);
}

Term operator>(const Term& left, double right) {
  return left > left.like(right);
}

Term operator>=(const Term& left, double right) {
  return left >= left.like(right);
}

Term operator-(double left, const Term& right) {
  return right.like(left) - right;
}

Term operator/(double left, const Term& right) {
  return right.like(left) / right;
}

}  // namespace tenon::adapter
