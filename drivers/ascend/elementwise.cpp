// Arithmetic, comparisons, elementary functions and activations.
#include "drivers/ascend/operators.h"

namespace tenon::ascend {
namespace {

using Values = std::vector<Value>;
using Formula = std::function<void(Recipe&, const NodeView&, const Values& x, const Value& result)>;

const Number one = int64_t{1};

// The formula gets its inputs and its result widened.
Row elementwise(const char* name, const char* attributes, uint32_t input_count, Widening widening,
                const Formula& formula) {
  const auto write = [=](Recipe& recipe, const NodeView& node) {
    const Value output = Value::output(node);
    Values inputs;
    for (size_t index = 0; index < input_count; ++index) {
      inputs.push_back(Value::input(node, index));
    }
    shrink_repeats(inputs, output.rank());
    for (Value& input : inputs) {
      input = converted(recipe, input, widening(input.dtype));
    }
    const tn_dtype dtype = output.dtype == TN_BOOL ? TN_BOOL : widening(output.dtype);
    produce(recipe, output, dtype, output.shape,
            [&](const Value& result) { formula(recipe, node, inputs, result); });
  };
  return {name, attributes, input_count, write};
}

// ---- One call ----

Row unary(const char* name, aclnn::Unary op, Widening widening) {
  return elementwise(name, "", 1, widening,
                     [=](Recipe& recipe, const NodeView&, const Values& x, const Value& result) {
                       recipe.add(op, x[0], result);
                     });
}

Row binary(const char* name, aclnn::Binary op, Widening widening) {
  return elementwise(name, "", 2, widening,
                     [=](Recipe& recipe, const NodeView&, const Values& x, const Value& result) {
                       recipe.add(op, x[0], x[1], result);
                     });
}

Row scaled(const char* name, aclnn::Scaled op) {
  return elementwise(name, "", 2, wide_integers,
                     [=](Recipe& recipe, const NodeView&, const Values& x, const Value& result) {
                       recipe.add(op, x[0], x[1], one, result);
                     });
}

Row ternary(const char* name, aclnn::Ternary op, Widening widening) {
  return elementwise(name, "", 3, widening,
                     [=](Recipe& recipe, const NodeView&, const Values& x, const Value& result) {
                       recipe.add(op, x[0], x[1], x[2], result);
                     });
}

void gelu(Recipe& recipe, const NodeView& node, const Values& x, const Value& result) {
  recipe.add(aclnn::gelu, x[0], int64_t{node.text("approximation") == "tanh"}, result);
}

void is_nan(Recipe& recipe, const NodeView& /*node*/, const Values& x, const Value& result) {
  recipe.add(aclnn::not_equal, x[0], x[0], result);
}

void power(Recipe& recipe, const NodeView& /*node*/, const Values& x, const Value& result) {
  if (!driver::is_float(result.dtype)) {
    unsupported("aclnn does not define an integer power that is negative or overflows");
  }
  recipe.add(aclnn::pow, x[0], x[1], result);
}

// ---- Several calls ----

// aclnnSign does not promise to keep NaN.
void sign(Recipe& recipe, const NodeView& /*node*/, const Values& x, const Value& result) {
  const Value signs = recipe.temporary(result.dtype, result.shape);
  recipe.add(aclnn::sign, x[0], signs);
  recipe.add(aclnn::select, compare(recipe, aclnn::equal, x[0], x[0]), signs, x[0], result);
}

// aclnn's truncating division takes integers through f32. Its flooring one is exact for i64.
tn_dtype wide_for_division(tn_dtype dtype) {
  return driver::is_float(dtype) ? TN_F32 : TN_I64;
}

// The divisors 0 and -1, on which the hardware may trap, give a times b and leave nothing over.
struct Division {
  Division(Recipe& recipe, const NodeView& node, const Value& a, const Value& b) {
    const auto number = [&](int64_t value) { return constant(recipe, TN_I64, value); };
    const Value zero = number(0);
    const Value is_special =
        apply(recipe, aclnn::bitwise_or, compare(recipe, aclnn::equal, b, zero),
              compare(recipe, aclnn::equal, b, number(-1)));
    const Value divisor = choose(recipe, is_special, number(1), b);
    Value whole = apply(recipe, aclnn::floor_divide, a, divisor);
    if (node.text("rounding") == "truncate") {
      const Value is_inexact =
          compare(recipe, aclnn::not_equal, apply(recipe, aclnn::mul, whole, divisor), a);
      const Value was_rounded_down =
          apply(recipe, aclnn::bitwise_and, is_inexact, compare(recipe, aclnn::less, whole, zero));
      whole = apply(recipe, aclnn::add, whole, converted(recipe, was_rounded_down, TN_I64));
    }
    quotient = choose(recipe, is_special, apply(recipe, aclnn::mul, a, b), whole);
    multiple = apply(recipe, aclnn::mul, whole, divisor);
  }

  Value quotient;
  Value multiple;  // a, less the remainder
};

void divide(Recipe& recipe, const NodeView& node, const Values& x, const Value& result) {
  if (driver::is_float(result.dtype)) {
    recipe.add(aclnn::div, x[0], x[1], result);
  } else {
    assign(recipe, result, Division(recipe, node, x[0], x[1]).quotient);
  }
}

void take_remainder(Recipe& recipe, const NodeView& node, const Values& x, const Value& result) {
  if (driver::is_float(result.dtype)) {
    // The first operand of aclnnFmodTensor must have the result's shape.
    const aclnn::Binary op = node.text("rounding") == "floor" ? aclnn::remainder : aclnn::fmod;
    recipe.add(op, x[0].broadcast(result.shape), x[1], result);
  } else {
    recipe.add(aclnn::sub, x[0], Division(recipe, node, x[0], x[1]).multiple, one, result);
  }
}

}  // namespace

Value apply(Recipe& recipe, aclnn::Binary op, const Value& a, const Value& b) {
  Value result = recipe.temporary(a.dtype, common_shape(Values{a, b}));
  recipe.add(op, a, b, result);
  return result;
}

Value apply(Recipe& recipe, aclnn::Scaled op, const Value& a, const Value& b) {
  Value result = recipe.temporary(a.dtype, common_shape(Values{a, b}));
  recipe.add(op, a, b, one, result);
  return result;
}

Value compare(Recipe& recipe, aclnn::Binary op, const Value& a, const Value& b) {
  Value result = recipe.temporary(TN_BOOL, common_shape(Values{a, b}));
  recipe.add(op, a, b, result);
  return result;
}

Value choose(Recipe& recipe, const Value& condition, const Value& a, const Value& b) {
  Value result = recipe.temporary(a.dtype, common_shape(Values{condition, a, b}));
  recipe.add(aclnn::select, condition, a, b, result);
  return result;
}

std::vector<Row> elementwise_rows() {
  return {
      unary("abs", aclnn::abs, wide_integers),
      unary("bitwise_not", aclnn::bitwise_not, unchanged),
      unary("ceil", aclnn::ceil, unchanged),
      unary("cos", aclnn::cos, wide),
      unary("erf", aclnn::erf, wide),
      unary("exp", aclnn::exp, wide),
      unary("expm1", aclnn::expm1, wide),
      unary("floor", aclnn::floor, unchanged),
      unary("log", aclnn::log, wide),
      unary("log1p", aclnn::log1p, wide),
      unary("neg", aclnn::neg, wide_integers),
      unary("relu", aclnn::relu, wide_integers),
      unary("round", aclnn::round, unchanged),
      unary("rsqrt", aclnn::rsqrt, wide),
      unary("sigmoid", aclnn::sigmoid, wide),
      unary("silu", aclnn::silu, wide),
      unary("sin", aclnn::sin, wide),
      unary("sqrt", aclnn::sqrt, wide),
      unary("tanh", aclnn::tanh, wide),
      elementwise("gelu", "approximation", 1, wide, gelu),
      elementwise("is_nan", "", 1, unchanged, is_nan),
      elementwise("sign", "", 1, wide, sign),

      scaled("add", aclnn::add),
      scaled("sub", aclnn::sub),
      binary("mul", aclnn::mul, wide_integers),
      elementwise("div", "rounding", 2, wide_for_division, divide),
      elementwise("remainder", "rounding", 2, wide_for_division, take_remainder),
      elementwise("pow", "", 2, wide, power),
      binary("maximum", aclnn::maximum, unchanged),
      binary("minimum", aclnn::minimum, unchanged),
      binary("bitwise_and", aclnn::bitwise_and, unchanged),
      binary("bitwise_or", aclnn::bitwise_or, unchanged),
      binary("bitwise_xor", aclnn::bitwise_xor, unchanged),
      binary("equal", aclnn::equal, unchanged),
      binary("not_equal", aclnn::not_equal, unchanged),
      binary("less", aclnn::less, unchanged),
      binary("less_equal", aclnn::less_equal, unchanged),
      binary("greater", aclnn::greater, unchanged),
      binary("greater_equal", aclnn::greater_equal, wide_integers),

      ternary("clamp", aclnn::clamp, wide_integers),
      ternary("select", aclnn::select, unchanged),
  };
}

}  // namespace tenon::ascend
