#include "bindings/adapter/formulas.h"

namespace tenon::adapter {

Term zero_unless(const Term& condition, const Term& value) {
  return condition.select(value, value.like(0));
}

Term clamped(const Term& x, double low, double high) {
  return x.apply("clamp", {x.like(low), x.like(high)});
}

Term soft_ramp(const Term& x) {
  return x.apply("relu") + (-x.apply("abs")).apply("exp").apply("log1p");
}

Term times(const Term& x, const Term& weight) {
  return weight ? x * weight : x;
}

Term inverse_deviation(const Term& variance, double epsilon) {
  return (variance + epsilon).apply("rsqrt");
}

Dims around_channels(const Term& x) {
  Dims axes = adapter::axes_between(2, x.rank());
  axes.insert(axes.begin(), 0);
  return axes;
}

}  // namespace tenon::adapter
