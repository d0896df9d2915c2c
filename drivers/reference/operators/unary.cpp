#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

void run_neg(const Call& call) {
  with_wrapping_type(call.result().dtype(), [&]<typename Number>() {
    map_unary<Number>(call, [](Number x) { return -x; });
  });
}

void run_abs(const Call& call) {
  if (is_float(call.result().dtype())) {
    map_unary(call, [](double x) { return std::abs(x); });
  } else if (is_signed(call.result().dtype())) {
    map_unary<int64_t>(call, [](int64_t x) { return x < 0 ? wrapping_negative(x) : x; });
  } else {
    call.result().copy_all(call.inputs[0]);
  }
}

void run_sign(const Call& call) {
  with_exact_type(call.result().dtype(), [&]<typename Number>() {
    map_unary<Number>(call, [](Number x) {
      return x == 0 || std::isnan(x) ? x : static_cast<Number>(x > 0 ? 1 : -1);
    });
  });
}

void run_is_nan(const Call& call) {
  map_unary(call, [](double x) { return std::isnan(x); });
}

void run_bitwise_not(const Call& call) {
  const uint64_t every_bit = call.result().dtype() == TN_BOOL ? 1 : UINT64_MAX;
  map_unary<uint64_t>(call, [&](uint64_t x) { return x ^ every_bit; });
}

double rsqrt(double x) {
  return 1 / std::sqrt(x);
}

}  // namespace

std::span<const Operator> unary_operators() {
  static constexpr Operator operators[] = {
      {"neg", Class::core, 1, "", run_neg},
      {"abs", Class::core, 1, "", run_abs},
      {"sign", Class::core, 1, "", run_sign},
      {"floor", Class::core, 1, "", run_real<::floor>},
      {"ceil", Class::core, 1, "", run_real<::ceil>},
      {"round", Class::core, 1, "", run_real<::nearbyint>},
      {"sqrt", Class::core, 1, "", run_real<::sqrt>},
      {"rsqrt", Class::core, 1, "", run_real<rsqrt>},
      {"exp", Class::core, 1, "", run_real<::exp>},
      {"expm1", Class::core, 1, "", run_real<::expm1>},
      {"log", Class::core, 1, "", run_real<::log>},
      {"log1p", Class::core, 1, "", run_real<::log1p>},
      {"sin", Class::core, 1, "", run_real<::sin>},
      {"cos", Class::core, 1, "", run_real<::cos>},
      {"tanh", Class::core, 1, "", run_real<::tanh>},
      {"erf", Class::core, 1, "", run_real<::erf>},
      {"is_nan", Class::core, 1, "", run_is_nan},
      {"bitwise_not", Class::core, 1, "", run_bitwise_not},
  };
  return operators;
}

}  // namespace tenon::reference
