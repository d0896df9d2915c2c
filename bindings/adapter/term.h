// The small language in which an adapter adds a framework's operator to a graph.
#pragma once

#include <cstdint>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

namespace tenon::adapter {

class Term;
using Terms = std::vector<Term>;

bool is_float(tn_dtype dtype);
// The dtype in which a formula of several steps is computed, so that it rounds once.
tn_dtype widened(tn_dtype dtype);
// `first`, `first` + 1 and so on, up to `end`.
Dims axes_between(int64_t first, int64_t end);
int64_t product_of(const Dims& sizes);

// A graph that is being built. It must outlive its terms.
class Builder {
 public:
  // The label names every node, in messages and traces.
  Builder(const Runtime& runtime, std::string label);

  Term input(const tn_tensor_type& type);
  // Of rank 0, converted as `cast` does.
  Term literal(double number, tn_dtype dtype);
  Term integers(const Dims& values, const Dims& shape);
  Term reals(const std::vector<double>& values, const Dims& shape, tn_dtype dtype);
  Term iota(int64_t length, tn_dtype dtype = TN_I64);
  Terms node(uint32_t output_count, const std::string& name, const Terms& inputs,
             const NamedValues& attributes = {});

  Graph graph;

 private:
  Term constant(const tn_tensor_type& type, const void* data, size_t count);

  std::string label_;
};

// A tensor of the graph. An axis may count from the back. Arithmetic broadcasts and never converts,
// but a number takes the term's dtype.
class Term {
 public:
  Term() = default;  // an optional operand that is left out
  Term(Builder& builder, tn_tensor_id id);
  // One that has only a type. It can be widened, and whatever needs its data throws.
  Term(Builder& builder, const tn_tensor_type& type);

  explicit operator bool() const { return builder_ != nullptr; }
  [[nodiscard]] Builder& builder() const;
  [[nodiscard]] tn_tensor_id id() const;
  [[nodiscard]] tn_dtype dtype() const { return dtype_; }
  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] int64_t rank() const { return std::ssize(shape_); }
  [[nodiscard]] int64_t count() const { return product_of(shape_); }
  [[nodiscard]] int64_t axis(int64_t given) const;  // from the front; throws if there is none
  [[nodiscard]] int64_t size(int64_t given) const { return shape_[axis(given)]; }
  [[nodiscard]] Dims sizes(int64_t first, int64_t end) const;

  // Any operator whose first input this is.
  [[nodiscard]] Term apply(const std::string& name, const Terms& others = {},
                           const NamedValues& attributes = {}) const;
  [[nodiscard]] Terms apply_for(uint32_t output_count, const std::string& name, const Terms& others,
                                const NamedValues& attributes = {}) const;

  [[nodiscard]] Term like(double number) const;    // of rank 0
  [[nodiscard]] Term filled(double number) const;  // of this shape
  // These three leave an absent term as it is.
  [[nodiscard]] Term to(tn_dtype dtype) const;
  [[nodiscard]] Term widened() const;
  [[nodiscard]] Term reshape(const Dims& shape) const;

  [[nodiscard]] Term ranked() const;  // of rank 1 at least
  [[nodiscard]] Term unsqueeze(int64_t given) const;
  [[nodiscard]] Term transpose(const Dims& permutation) const;
  [[nodiscard]] Term move_axis(int64_t from, int64_t to) const;
  [[nodiscard]] Term broadcast(const Dims& shape) const;
  [[nodiscard]] Term slice(int64_t given, int64_t start, int64_t end, int64_t step = 1) const;
  // This vector, shaped to broadcast along an axis of `other`.
  [[nodiscard]] Term along(const Term& other, int64_t given) const;

  // `kind` is sum, prod, max, min or mean. The axes stay, with size 1.
  [[nodiscard]] Term reduce(const std::string& kind, const Dims& axes) const;
  // The sum over what broadcasting to this shape from that one repeated.
  [[nodiscard]] Term sum_to(const Dims& shape) const;

  [[nodiscard]] Term equals(const Term& other) const { return apply("equal", {other}); }
  [[nodiscard]] Term select(const Term& where_true, const Term& elsewhere) const;

 private:
  Builder* builder_ = nullptr;
  tn_tensor_id id_ = TN_NO_TENSOR;
  tn_dtype dtype_ = 0;
  Dims shape_;
};

Term concat(const Terms& parts, int64_t axis);

Term operator-(const Term& x);
Term operator~(const Term& x);
Term operator+(const Term& left, const Term& right);
Term operator-(const Term& left, const Term& right);
Term operator*(const Term& left, const Term& right);
Term operator/(const Term& left, const Term& right);
Term operator&(const Term& left, const Term& right);
Term operator|(const Term& left, const Term& right);
Term operator<(const Term& left, const Term& right);
Term operator<=(const Term& left, const Term& right);
Term operator>(const Term& left, const Term& right);
Term operator>=(const Term& left, const Term& right);

Term operator+(const Term& left, double right);
Term operator-(const Term& left, double right);
Term operator*(const Term& left, double right);
Term operator/(const Term& left, double right);
Term operator<(const Term& left, double right);
Term operator<=(const Term& left, double right);
Term operator>(const Term& left, double right);
Term operator>=(const Term& left, double right);
Term operator-(double left, const Term& right);
Term operator/(double left, const Term& right);

}  // namespace tenon::adapter
