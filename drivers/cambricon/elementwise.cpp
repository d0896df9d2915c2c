// Operators that compute each element from those in the same place.
#include <algorithm>
#include <numeric>

#include "drivers/cambricon/operators.h"

namespace tenon::cambricon {
namespace {

// Dense tensors of one rank. Only an operator's last step may write `y`, which may be an input.
struct Elements {
  Recipe& recipe;
  const NodeView& node;
  std::vector<Tensor> x;
  Tensor y;
};

using Kernel = std::function<void(const Elements&)>;

// ---- Kernels ----

template <auto Function>
void unary(const Elements& e) {
  e.recipe.run(cnnl().*Function, e.x[0], e.y);
}

void logarithm(const Elements& e) {
  e.recipe.run(cnnl().log, named("CNNL_LOG_E"), e.x[0], e.y);
}

void error_function(const Elements& e) {
  e.recipe.run(cnnl().erf, named("CNNL_COMPUTATION_HIGH_PRECISION"), e.x[0], e.y);
}

// CNNL does not say what the sign of NaN is.
void sign_or_nan(const Elements& e) {
  const Tensor is_nan = e.recipe.temporary(TN_BOOL, e.y.shape);
  const Tensor signs = e.recipe.temporary(e.y.dtype, e.y.shape);
  e.recipe.run(cnnl().is_nan, e.x[0], is_nan);
  e.recipe.run(cnnl().sign, e.x[0], signs);
  select(e.recipe, is_nan, e.x[0], signs, e.y);
}

Kernel activation(const char* mode) {
  return [mode](const Elements& e) {
    const auto settings =
        e.recipe.make<Activation>(cnnl().create_activation, cnnl().destroy_activation);
    const auto& setter = cnnl().set_activation;
    set(setter, settings, "CNNL_ACTIVATION_MODE", named(mode));
    set(setter, settings, "CNNL_ACTIVATION_PREFERENCE", named("CNNL_COMPUTATION_HIGH_PRECISION"));
    set(setter, settings, "CNNL_ACTIVATION_NAN_PROP", named("CNNL_PROPAGATE_NAN"));
    if (e.node.name() == "gelu") {
      set(setter, settings, "CNNL_ACTIVATION_APPROXIMATE", e.node.text("approximation") == "tanh");
    }
    e.recipe.run(cnnl().activate, settings, nullptr, e.x[0], nullptr, e.y);
  };
}

Kernel arithmetic_of(const char* kind) {
  return [kind](const Elements& e) { arithmetic(e.recipe, kind, e.x[0], e.x[1], e.y); };
}

Kernel comparison(const char* kind) {
  return [kind](const Elements& e) { compare(e.recipe, kind, e.x[0], e.x[1], e.y); };
}

Kernel bitwise(const char* kind) {
  return [kind](const Elements& e) { combine_bits(e.recipe, kind, e.x[0], e.x[1], e.y); };
}

void complement(const Elements& e) {
  if (e.y.dtype == TN_BOOL) {
    e.recipe.run(cnnl().logical_not, e.x[0], e.y);
  } else {
    combine_bits(e.recipe, "CNNL_BNOT_OP", e.x[0], {}, e.y);
  }
}

template <auto Function, auto Size>
Kernel extremum(const char* reduction) {
  return [reduction](const Elements& e) {
    if (e.y.dtype == TN_I64) {
      combine_wide(e.recipe, reduction, e.x[0], e.x[1], e.y);
    } else {
      e.recipe.run(cnnl().*Function, e.x[0], e.x[1], e.y, e.recipe.scratch(cnnl().*Size, e.y));
    }
  };
}

void raise(const Elements& e) {
  const Scratch scratch = e.recipe.scratch(cnnl().power_size, e.x[0], e.x[1], e.y);
  e.recipe.run(cnnl().power, e.x[0], e.x[1], scratch, e.y);
}

// CNNL does not say what an integer over 0 is, so it is given 0 over 1 instead.
std::pair<Tensor, Tensor> safe_fraction(const Elements& e) {
  if (e.y.dtype != TN_I32) {
    return {e.x[0], e.x[1]};
  }
  const Tensor zero = integer_constant(e.recipe, 0, e.y.rank());
  const Tensor is_zero = e.recipe.temporary(TN_BOOL, e.x[1].shape);
  const Tensor dividend = e.recipe.temporary(TN_I32, e.y.shape);
  const Tensor divisor = e.recipe.temporary(TN_I32, e.x[1].shape);
  compare(e.recipe, "EQ", e.x[1], zero, is_zero);
  select(e.recipe, is_zero, zero, e.x[0], dividend);
  select(e.recipe, is_zero, integer_constant(e.recipe, 1, e.y.rank()), e.x[1], divisor);
  return {dividend, divisor};
}

void quotient(const Elements& e) {
  const char* rounding = e.node.text("rounding") == "floor" ? "FLOOR" : "TRUNC";
  const auto [a, b] = safe_fraction(e);
  divide(e.recipe, e.y.dtype == TN_I32 ? rounding : "TRUE", a, b, e.y);
}

void left_over(const Elements& e) {
  const auto [a, b] = safe_fraction(e);
  if (e.node.text("rounding") == "floor") {
    const Scratch scratch = e.recipe.scratch(cnnl().floor_remainder_size, a, b, e.y);
    e.recipe.run(cnnl().floor_remainder, a, b, e.y, scratch);
  } else {
    const Scratch scratch = e.recipe.scratch(cnnl().truncated_remainder_size, a, b, e.y);
    e.recipe.run(cnnl().truncated_remainder, a, b, e.y, scratch);
  }
}

void choose(const Elements& e) {
  select(e.recipe, e.x[0], e.x[1], e.x[2], e.y);
}

// ---- The table ----

struct Elementwise {
  const char* name;
  uint32_t input_count;
  Dtypes dtypes;
  Kernel kernel;
  const char* attributes = "";
  tn_dtype result = 0;  // if it is not that of the inputs
};

void write_elementwise(const Elementwise& row, Recipe& recipe, const NodeView& node) {
  // The dimensions are taken in the order in which the output's lie, so channels may stay last.
  Sizes order(recipe.output().rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(),
                    [&](int64_t axis) { return recipe.output().strides[axis]; });
  const Tensor target = recipe.output().permute(order);
  const tn_dtype dtype = computed_as(recipe.input(row.input_count - 1).dtype, row.dtypes);

  Elements elements{recipe, node};
  Sizes shape(order.size(), 1);
  for (size_t index = 0; index < row.input_count; ++index) {
    const bool is_condition = node.name() == "select" && index == 0;
    const Tensor input = recipe.input(index).permute(order).compact();
    elements.x.push_back(prepared(recipe, input, is_condition ? TN_BOOL : dtype));
    std::ranges::transform(shape, input.shape, shape.begin(), std::ranges::max);
  }
  const auto compute = [&](const Tensor& y) {
    elements.y = y;
    row.kernel(elements);
  };
  const tn_dtype result_dtype = row.result == 0 ? dtype : row.result;
  if (shape == target.shape) {
    produce(recipe, target, result_dtype, compute);
    return;
  }
  // Every input is broadcast along some dimension.
  compute(recipe.temporary(result_dtype, shape));
  convert(recipe, elements.y.broadcast(target.shape), target);
}

std::vector<Elementwise> elementwise_table() {
  using Api = OperatorApi;
  const Dtypes f32{TN_F32};
  const Dtypes floats{TN_F32, TN_F16, TN_BF16};
  const Dtypes up_to_i32{TN_F32, TN_F16, TN_BF16, TN_I32};
  const Dtypes up_to_i64{TN_F32, TN_F16, TN_BF16, TN_I32, TN_I64};
  const Dtypes bits{TN_BOOL, TN_I8, TN_U8, TN_I16, TN_I32, TN_I64};
  const Dtypes selectable{TN_BOOL, TN_I8, TN_I16, TN_I32, TN_I64, TN_F32, TN_F16, TN_BF16};
  return {
      {"neg", 1, up_to_i64, unary<&Api::negate>},
      {"abs", 1, up_to_i32, unary<&Api::abs>},
      {"sign", 1, floats, sign_or_nan},
      {"floor", 1, floats, unary<&Api::floor>},
      {"ceil", 1, floats, unary<&Api::ceil>},
      {"round", 1, floats, unary<&Api::round>},
      {"is_nan", 1, floats, unary<&Api::is_nan>, "", TN_BOOL},
      {"sqrt", 1, f32, unary<&Api::sqrt>},
      {"rsqrt", 1, f32, unary<&Api::rsqrt>},
      {"exp", 1, f32, unary<&Api::exp>},
      {"expm1", 1, f32, unary<&Api::expm1>},
      {"log", 1, f32, logarithm},
      {"log1p", 1, f32, unary<&Api::log1p>},
      {"sin", 1, f32, unary<&Api::sin>},
      {"cos", 1, f32, unary<&Api::cos>},
      {"erf", 1, f32, error_function},
      {"tanh", 1, f32, activation("CNNL_ACTIVATION_TANH")},
      {"relu", 1, floats, activation("CNNL_ACTIVATION_RELU")},
      {"sigmoid", 1, f32, activation("CNNL_ACTIVATION_SIGMOID")},
      {"silu", 1, f32, activation("CNNL_ACTIVATION_SILU")},
      {"gelu", 1, f32, activation("CNNL_ACTIVATION_GELU"), "approximation"},
      {"add", 2, up_to_i64, arithmetic_of("ADD")},
      {"sub", 2, up_to_i64, arithmetic_of("SUB")},
      {"mul", 2, up_to_i64, arithmetic_of("MUL")},
      {"div", 2, {TN_F32, TN_I32}, quotient, "rounding"},
      {"remainder", 2, {TN_F32, TN_I32}, left_over, "rounding"},
      {"pow", 2, f32, raise},
      {"maximum", 2, up_to_i64, extremum<&Api::maximum, &Api::maximum_size>("MAX")},
      {"minimum", 2, up_to_i64, extremum<&Api::minimum, &Api::minimum_size>("MIN")},
      {"bitwise_not", 1, bits, complement},
      {"bitwise_and", 2, bits, bitwise("CNNL_CYCLE_BAND_OP")},
      {"bitwise_or", 2, bits, bitwise("CNNL_CYCLE_BOR_OP")},
      {"bitwise_xor", 2, bits, bitwise("CNNL_CYCLE_BXOR_OP")},
      {"equal", 2, up_to_i64, comparison("EQ"), "", TN_BOOL},
      {"not_equal", 2, up_to_i64, comparison("NE"), "", TN_BOOL},
      {"less", 2, up_to_i64, comparison("LT"), "", TN_BOOL},
      {"less_equal", 2, up_to_i64, comparison("LE"), "", TN_BOOL},
      {"greater", 2, up_to_i64, comparison("GT"), "", TN_BOOL},
      {"greater_equal", 2, up_to_i64, comparison("GE"), "", TN_BOOL},
      {"select", 3, selectable, choose},
  };
}

}  // namespace

std::vector<Row> elementwise_rows() {
  std::vector<Row> rows;
  for (const Elementwise& row : elementwise_table()) {
    rows.push_back(
        {row.name, row.attributes, row.input_count, std::bind_front(write_elementwise, row)});
  }
  return rows;
}

}  // namespace tenon::cambricon
