#include <functional>

#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

template <typename Function>
void run_wrapping(const Call& call) {
  with_wrapping_type(call.result().dtype(),
                     [&]<typename Number>() { map_binary<Number>(call, Function()); });
}

template <typename Function>
void run_bitwise(const Call& call) {
  map_binary<uint64_t>(call, Function());
}

template <typename Function>
void map_exact(const Call& call, Function function) {
  with_exact_type(call.inputs[0].dtype(),
                  [&]<typename Number>() { map_binary<Number>(call, function); });
}

template <typename Function>
void run_comparison(const Call& call) {
  map_exact(call, Function());
}

template <typename Number>
struct Division {
  Number quotient;
  Number remainder;
};

Division<double> divide(double a, double b, bool floor) {
  const double remainder = std::fmod(a, b);
  const bool wrong_sign = floor && remainder != 0 && (remainder < 0) != (b < 0);
  return {a / b, wrong_sign ? remainder + b : remainder};
}

Division<int64_t> divide(int64_t a, int64_t b, bool floor) {
  if (b == 0) {
    return {0, 0};
  }
  if (b == -1) {
    return {wrapping_negative(a), 0};
  }
  if (floor && a % b != 0 && (a < 0) != (b < 0)) {
    return {a / b - 1, a % b + b};
  }
  return {a / b, a % b};
}

Division<uint64_t> divide(uint64_t a, uint64_t b, bool /*floor*/) {
  if (b == 0) {
    return {0, 0};
  }
  return {a / b, a % b};
}

void run_div(const Call& call) {
  const bool floor = call.node.text("rounding") == "floor";
  map_exact(call, [&](auto a, auto b) { return divide(a, b, floor).quotient; });
}

void run_remainder(const Call& call) {
  const bool floor = call.node.text("rounding") == "floor";
  map_exact(call, [&](auto a, auto b) { return divide(a, b, floor).remainder; });
}

// The library may make an exception of a signalling NaN, which no schema does.
double power(double base, double exponent) {
  return base == 1 || exponent == 0 ? 1 : std::pow(base, exponent);
}

uint64_t power(uint64_t base, uint64_t exponent) {
  uint64_t product = 1;
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 == 1) {
      product *= base;
    }
    base *= base;
  }
  return product;
}

int64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) {
    return 0;
  }
  // For 1 and -1 only the exponent's parity matters, and the conversion keeps that.
  return static_cast<int64_t>(power(static_cast<uint64_t>(base), static_cast<uint64_t>(exponent)));
}

void run_pow(const Call& call) {
  map_exact(call, [](auto a, auto b) { return power(a, b); });
}

void run_maximum(const Call& call) {
  map_exact(call, [](auto a, auto b) { return maximum(a, b); });
}

void run_minimum(const Call& call) {
  map_exact(call, [](auto a, auto b) { return minimum(a, b); });
}

// Shifting in 64 bits serves every narrower dtype too. A negative count reads as a huge one.
constexpr uint64_t word_bits = 64;

void run_shift_left(const Call& call) {
  map_binary<uint64_t>(
      call, [](uint64_t a, uint64_t count) { return count < word_bits ? a << count : 0; });
}

void run_shift_right(const Call& call) {
  if (is_signed(call.result().dtype())) {
    map_binary<int64_t>(call, [](int64_t a, int64_t count) {
      return a >> minimum(static_cast<uint64_t>(count), word_bits - 1);
    });
  } else {
    map_binary<uint64_t>(
        call, [](uint64_t a, uint64_t count) { return count < word_bits ? a >> count : 0; });
  }
}

void run_select(const Call& call) {
  for (const Index& at : call.result().indices()) {
    const bool holds = call.inputs[0].load<bool>(at);
    call.result().copy_element(at, call.inputs[holds ? 1 : 2], at);
  }
}

}  // namespace

std::span<const Operator> binary_operators() {
  static constexpr Operator operators[] = {
      {"add", Class::core, 2, "", run_wrapping<std::plus<>>},
      {"sub", Class::core, 2, "", run_wrapping<std::minus<>>},
      {"mul", Class::core, 2, "", run_wrapping<std::multiplies<>>},
      {"div", Class::core, 2, "rounding", run_div},
      {"remainder", Class::core, 2, "rounding", run_remainder},
      {"pow", Class::core, 2, "", run_pow},
      {"maximum", Class::core, 2, "", run_maximum},
      {"minimum", Class::core, 2, "", run_minimum},
      {"bitwise_and", Class::core, 2, "", run_bitwise<std::bit_and<>>},
      {"bitwise_or", Class::core, 2, "", run_bitwise<std::bit_or<>>},
      {"bitwise_xor", Class::core, 2, "", run_bitwise<std::bit_xor<>>},
      {"shift_left", Class::core, 2, "", run_shift_left},
      {"shift_right", Class::core, 2, "", run_shift_right},
      {"equal", Class::core, 2, "", run_comparison<std::equal_to<>>},
      {"not_equal", Class::core, 2, "", run_comparison<std::not_equal_to<>>},
      {"less", Class::core, 2, "", run_comparison<std::less<>>},
      {"less_equal", Class::core, 2, "", run_comparison<std::less_equal<>>},
      {"greater", Class::core, 2, "", run_comparison<std::greater<>>},
      {"greater_equal", Class::core, 2, "", run_comparison<std::greater_equal<>>},
      {"select", Class::core, 3, "", run_select},
  };
  return operators;
}

}  // namespace tenon::reference
