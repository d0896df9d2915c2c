// Functions of two tensors, from which several families of operators are made.
//
// CNNL's arithmetic and comparisons are 32 bits wide. Those of i64 are therefore made from its
// reductions, its negation and its bit operations, which have all 64.
#include "drivers/cambricon/operators.h"

namespace tenon::cambricon {
namespace {

// Long multiplication. The product of two bytes fits 16 bits, and is shifted by where it is stored.
void multiply_wide(Recipe& recipe, const Tensor& a, const Tensor& b, const Tensor& result) {
  constexpr int64_t bytes = sizeof(int64_t);
  constexpr int64_t slot = 2 * bytes;
  const int64_t count = result.count();
  const auto digits = [&](const Tensor& factor, const Sizes& shape) {
    const Place place = prepared(recipe, factor.broadcast(result.shape)).place;
    return prepared(recipe, Tensor::dense(TN_U8, shape, place), TN_I32);
  };
  const Tensor products = recipe.temporary(TN_I32, {count, bytes, bytes});
  arithmetic(recipe, "MUL", digits(a, {count, bytes, 1}), digits(b, {count, 1, bytes}), products);

  const Tensor zero = integer_constant(recipe, 0, 3).low_bytes(TN_U8);
  const Tensor slots = prepared(recipe, zero.broadcast({count, bytes * bytes, slot}));
  const Tensor product_bytes =
      Tensor::dense(TN_U8, {count, bytes, bytes, sizeof(int32_t)}, products.place).slice(3, 0, 2);
  const Sizes shifting{bytes * bytes * slot, (bytes * slot) + 1, slot + 1, 1};
  convert(recipe, product_bytes, {TN_U8, product_bytes.shape, shifting, slots.place});

  const Tensor terms = Tensor::dense(TN_I64, {count, bytes * bytes, 2}, slots.place).slice(2, 0, 1);
  reduce(recipe, "ADD", prepared(recipe, terms), {1}, result.reshape({count, 1, 1}));
}

void arithmetic_wide(Recipe& recipe, std::string_view kind, const Tensor& a, const Tensor& b,
                     const Tensor& result) {
  if (kind == "MUL") {
    multiply_wide(recipe, a, b, result);
  } else if (kind == "SUB") {
    const Tensor negated = recipe.temporary(TN_I64, b.shape);
    recipe.run(cnnl().negate, b, negated);
    combine_wide(recipe, "ADD", a, negated, result);
  } else {
    combine_wide(recipe, "ADD", a, b, result);
  }
}

// a > b where the minimum is not a, and a < b where the maximum is not.
void compare_wide(Recipe& recipe, std::string_view kind, const Tensor& a, const Tensor& b,
                  const Tensor& result) {
  Tensor other = b;
  if (kind != "EQ" && kind != "NE") {
    other = recipe.temporary(TN_I64, result.shape);
    combine_wide(recipe, kind == "LT" || kind == "GE" ? "MAX" : "MIN", a, b, other);
  }
  const Tensor difference = recipe.temporary(TN_I64, result.shape);
  combine_bits(recipe, "CNNL_CYCLE_BXOR_OP", a, other, difference);
  if (kind == "NE" || kind == "LT" || kind == "GT") {
    convert(recipe, difference, result);
  } else {
    recipe.run(cnnl().logical_not, prepared(recipe, difference, TN_BOOL), result);
  }
}

}  // namespace

void combine_wide(Recipe& recipe, std::string_view reduction, const Tensor& a, const Tensor& b,
                  const Tensor& result) {
  const Tensor pair = recipe.temporary(TN_I64, {2, result.count()});
  convert(recipe, a.broadcast(result.shape), pair.slice(0, 0, 1).reshape(result.shape));
  convert(recipe, b.broadcast(result.shape), pair.slice(0, 1, 1).reshape(result.shape));
  reduce(recipe, reduction, pair, {0}, result.reshape({1, result.count()}));
}

// Only its first input may be its result.
void combine_bits(Recipe& recipe, std::string_view kind, const Tensor& a, const Tensor& b,
                  const Tensor& result) {
  recipe.run(cnnl().bits, named(kind), a, recipe.apart_from_output(b), result,
             recipe.scratch(cnnl().bits_size, a, b, result));
}

void arithmetic(Recipe& recipe, std::string_view kind, const Tensor& a, const Tensor& b,
                const Tensor& result) {
  if (result.dtype == TN_I64) {
    arithmetic_wide(recipe, kind, a, b, result);
    return;
  }
  const bool is_integer = result.dtype == TN_I32;
  const auto settings =
      recipe.make<Arithmetic>(cnnl().create_arithmetic, cnnl().destroy_arithmetic);
  // Whatever this last setting says, NaN comes through: torch_mlu relies on it.
  call(cnnl().set_arithmetic, settings, named(fmt::format("CNNL_OP_TENSOR_{}", kind)),
       data_type(is_integer ? TN_I32 : TN_F32), named("CNNL_NOT_PROPAGATE_NAN"));
  const In one = is_integer ? In{recipe.keep(int32_t{1})} : recipe.keep(1.0F);
  const In zero = is_integer ? In{recipe.keep(int32_t{0})} : recipe.keep(0.0F);
  recipe.run(cnnl().arithmetic, settings, one, a, one, b,
             recipe.scratch(cnnl().arithmetic_size, a, b, result), zero, result);
}

void divide(Recipe& recipe, std::string_view kind, const Tensor& a, const Tensor& b,
            const Tensor& result) {
  const auto settings = recipe.make<Division>(cnnl().create_division, cnnl().destroy_division);
  set(cnnl().set_division, settings, "CNNL_DIV_MODE", named(fmt::format("CNNL_DIV_{}", kind)));
  recipe.run(cnnl().divide, settings, a, b,
             recipe.scratch(cnnl().divide_size, settings, a, b, result), result);
}

void compare(Recipe& recipe, std::string_view kind, const Tensor& a, const Tensor& b,
             const Tensor& result) {
  if (a.dtype == TN_I64) {
    compare_wide(recipe, kind, a, b, result);
    return;
  }
  recipe.run(cnnl().logic, named(fmt::format("CNNL_LOGIC_OP_{}", kind)), a, b,
             recipe.scratch(cnnl().logic_size, a, b, result), result);
}

void select(Recipe& recipe, const Tensor& condition, const Tensor& a, const Tensor& b,
            const Tensor& result) {
  recipe.run(cnnl().select, condition, a, b, recipe.scratch(cnnl().select_size, condition, a, b),
             result);
}

}  // namespace tenon::cambricon
