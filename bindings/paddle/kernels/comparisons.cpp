// Comparisons, logic and choices.
#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

template <Name name>
void compare(const Term& x, const Term& y, Result& out) {
  out.redefine(x.apply(name.text, {y}));
}

template <Name name>
void logical(const Term& x, const Term& y, Result& out) {
  out.redefine(x.to(TN_BOOL).apply(name.text, {y.to(TN_BOOL)}));
}

void logical_not(const Term& x, Result& out) {
  out.redefine(~x.to(TN_BOOL));
}

void bitwise_not(const Term& x, Result& out) {
  out = ~x;
}

void is_nan(const Term& x, Result& out) {
  out = as_real(x).apply("is_nan");
}

void is_infinite(const Term& x, Result& out) {
  const Term magnitude = as_real(x).apply("abs");
  out = magnitude.equals(magnitude.like(infinity));
}

void is_finite(const Term& x, Result& out) {
  out = as_real(x).apply("abs") < infinity;
}

Term everywhere(const Term& condition) {
  return condition.reduce("min", axes_between(0, condition.rank()));
}

void equal_all(const Term& x, const Term& y, Result& out) {
  const Term same =
      x.shape() == y.shape() ? everywhere(x.equals(y)) : x.builder().literal(0, TN_BOOL);
  out.redefine(same.reshape({}));
}

template <bool is_for_all>
void is_close(const Wide& left, const Wide& right, const Number& relative, const Number& absolute,
              bool nans_are_equal, Result& out) {
  const Term x = as_real(left);
  const Term y = as_real(right);
  const Term distance = (x - y).apply("abs");
  const Term allowed = absolute.like(x) + relative.like(x) * y.apply("abs");
  Term close = x.equals(y) | ((distance <= allowed) & (distance < infinity));
  if (nans_are_equal) {
    close = close | (x.apply("is_nan") & y.apply("is_nan"));
  }
  out = is_for_all ? everywhere(close) : close;
}

void where(const Term& condition, const Term& x, const Term& y, Result& out) {
  out = condition.select(x, y);
}

void where_gradient(const Term& condition, const Term& /*x*/, const Term& /*y*/, const Term& dout,
                    Result& dx, Result& dy) {
  dx = zero_unless(condition, dout);
  dy = zero_unless(~condition, dout);
}

void masked_fill(const Term& x, const Term& mask, const Term& value, Result& out) {
  out = mask.select(value.to(x.dtype()), x);
}

void masked_fill_gradient(const Term& x, const Term& mask, const Term& value, const Wide& dout,
                          Result& dx, Result& dvalue) {
  dx = zero_unless(~mask, dout).sum_to(x.shape());
  dvalue = zero_unless(mask, dout).sum_to(value.shape());
}

template <Name keeps>
void triangle(const Term& x, int diagonal, Result& out) {
  const Term rows = x.builder().iota(x.size(-2), TN_I32).unsqueeze(1);
  const Term above = x.builder().iota(x.size(-1), TN_I32) - rows;
  out = zero_unless(above.apply(keeps.text, {above.like(diagonal)}), x);
}

}  // namespace

void add_comparisons() {
  add<compare<"equal">>({"equal"});
  add<compare<"not_equal">>({"not_equal"});
  add<compare<"less">>({"less_than"});
  add<compare<"less_equal">>({"less_equal"});
  add<compare<"greater">>({"greater_than"});
  add<compare<"greater_equal">>({"greater_equal"});
  add<logical<"bitwise_and">>({"logical_and"});
  add<logical<"bitwise_or">>({"logical_or"});
  add<logical<"bitwise_xor">>({"logical_xor"});
  add<logical_not>({"logical_not"});
  add<compare<"bitwise_and">>({"bitwise_and"});
  add<compare<"bitwise_or">>({"bitwise_or"});
  add<compare<"bitwise_xor">>({"bitwise_xor"});
  add<bitwise_not>({"bitwise_not"});
  add<is_nan>({"isnan"});
  add<is_infinite>({"isinf"});
  add<is_finite>({"isfinite"});
  add<equal_all>({"equal_all"});
  add<is_close<false>>({"isclose"});
  add<is_close<true>>({"allclose"});
  add<where>({"where"});
  add<where_gradient>({"where_grad"});
  add<masked_fill>({"masked_fill"});
  add<masked_fill_gradient>({"masked_fill_grad"});
  add<triangle<"less_equal">>({"tril", "tril_grad"});
  add<triangle<"greater_equal">>({"triu", "triu_grad"});
}

}  // namespace tenon::paddlepaddle
