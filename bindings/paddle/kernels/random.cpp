// Random numbers and dropout. They are the same on every Tenon device, but not Paddle's own.
#include <cmath>
#include <numbers>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"
#include "bindings/paddle/kernels/sized_by_data.h"

namespace tenon::paddlepaddle {
namespace {

// In [0, 1), in steps of this.
constexpr double uniform_step = 0x1p-24;

Term draw(const Result& out, const Dims& shape, int seed = 0, tn_dtype dtype = TN_F32) {
  return out.random_state(product_of(shape), seed)
      .apply("random", {}, {{"shape", shape}, {"dtype", dtype}});
}

Term draw_between(const Result& out, const Dims& shape, double low, double high, int seed) {
  const Term unit = lifted(draw(out, shape, seed), out.dtype());
  const Term drawn = (unit * (high - low) + low).to(out.dtype());
  // Rounding may reach the end, which is not included.
  return (drawn < high).select(drawn, drawn.like(low));
}

void uniform(const Integers& shape, DType /*dtype*/, Fixed low, Fixed high, int seed, Result& out) {
  out = draw_between(out, shape, low.real, high.real, seed);
}

void uniform_in_place(const Term& x, float low, float high, int seed, int diagonal_count,
                      int /*diagonal_step*/, float /*diagonal_value*/, Result& out) {
  if (diagonal_count > 0) {
    refuse("a diagonal");
  }
  out = draw_between(out, x.shape(), low, high, seed);
}

// By the transform of Box and Muller.
Term draw_normal(const Result& out, const Dims& shape, int seed) {
  const int64_t count = product_of(shape);
  const Term pairs = draw(out, {2, count}, seed);
  const Term radius = ((-pairs.slice(0, 0, 1)).apply("log1p") * -2).apply("sqrt");
  const Term normal = radius * (pairs.slice(0, 1, 2) * (2 * std::numbers::pi)).apply("cos");
  return lifted(normal.reshape(shape), out.dtype());
}

void gaussian(const Integers& shape, float mean, float deviation, int seed, DType /*dtype*/,
              Result& out) {
  out = draw_normal(out, shape, seed) * deviation + mean;
}

void gaussian_in_place(const Term& x, float mean, float deviation, int seed, Result& out) {
  out = draw_normal(out, x.shape(), seed) * deviation + mean;
}

// Winitzki's estimate, which is within 0.2%, and then Newton's method.
Term inverse_erf(const Term& y) {
  constexpr double fitted = 0.147;
  constexpr int refinements = 2;
  const Term logarithm = (-y * y).apply("log1p");
  const Term middle = logarithm / 2 + 2 / (std::numbers::pi * fitted);
  const Term square = (middle * middle - logarithm / fitted).apply("sqrt") - middle;
  Term x = square.apply("relu").apply("sqrt") * y.apply("sign");
  for (int refinement = 0; refinement < refinements; ++refinement) {
    x = x - (x.apply("erf") - y) * (x * x).apply("exp") / (2 * std::numbers::inv_sqrtpi);
  }
  return x;
}

// The bounds are values, not deviations.
void truncated_gaussian(const Ints& shape, float mean, float deviation, int seed, float low,
                        float high, DType /*dtype*/, Result& out) {
  const double width = deviation * std::numbers::sqrt2;
  const double first = std::erf((low - mean) / width);
  const double last = std::erf((high - mean) / width);
  const Term share = draw(out, dims_of(shape), seed) * (last - first) + first;
  const Term inside = clamped(share, uniform_step - 1, 1 - uniform_step);
  out = clamped(inverse_erf(inside) * width + mean, low, high);
}

// 63 bits, which leave no bias to speak of after a remainder.
Term draw_integers(const Result& out, const Dims& shape) {
  const Term upper = draw(out, shape, 0, TN_U32).to(TN_I64) / 2;
  return upper * 0x1p32 + draw(out, shape, 0, TN_U32).to(TN_I64);
}

void random_integers(int low, int high, const Integers& shape, DType /*dtype*/, Result& out) {
  require(low < high, "low must be less than high");
  const Term drawn = draw_integers(out, shape);
  out = drawn.apply("remainder", {drawn.like(static_cast<double>(high) - low)}) + low;
}

void random_permutation(int count, DType /*dtype*/, Result& out) {
  out = draw_integers(out, {count}).apply_for(2, "sort", {}).back();
}

void bernoulli(const Wide& chance, Result& out) {
  out = draw(out, chance.shape()).to(chance.dtype()) < chance;
}

// A race of exponential times, each divided by its weight. A weight of 0 never ends.
void race(const Wide& weights, Fixed samples, bool replaces, Result& out) {
  Term speeds = weights;
  if (replaces) {
    const Dims batch = weights.sizes(0, weights.rank() - 1);
    speeds = weights.unsqueeze(-2).broadcast(joined(batch, {samples.integer, weights.size(-1)}));
  }
  const Term times = -(-draw(out, speeds.shape())).apply("log1p") + uniform_step;
  speeds = speeds / times.to(speeds.dtype());
  out.redefine(replaces ? speeds.apply("argmax")
                        : speeds.apply_for(2, "sort", {}, {{"descending", true}})
                              .back()
                              .slice(-1, 0, samples.integer));
}

// The fewest categories that any row allows, or -1 if a weight is negative or not finite.
void count_categories(const Wide& weights, Result& fewest) {
  const Dims all = axes_between(0, weights.rank());
  const Term is_valid = ((weights >= 0) & (weights < infinity)).reduce("min", all);
  const Term counts = (weights > 0).to(TN_I32).reduce("sum", {-1}).reduce("min", all);
  fewest.redefine(is_valid.select(counts, counts.like(-1)));
}

void multinomial(const phi::CustomContext& context, const Tensor& weights,
                 const phi::Scalar& samples, bool replaces, Tensor* out) {
  Tensor fewest;
  Kernel<count_categories>::run(context, weights, &fewest);
  const auto count = read_number(context, fewest).to<int64_t>();
  if (count < (replaces ? 1 : samples.to<int64_t>())) {
    const char* rule = count < 0 ? "the weights must be finite, and not negative"
                                 : "a row has too few weights above 0 for its samples";
    raise(Error(TN_ERROR_INVALID_ARGUMENT, rule), "multinomial");
  }
  Kernel<race>::run(context, weights, samples, replaces, out);
}

void exponential(const Term& x, float rate, Result& out) {
  out = (-draw(out, x.shape())).apply("log1p") / -rate;
}

bool upscales(const std::string& mode) {
  return mode == "upscale_in_train";
}

Term scaled_for_test(const Term& x, double chance, const std::string& mode) {
  return upscales(mode) ? x : x.widened() * (1 - chance);
}

Term masked(const Term& x, const Term& kept, double chance, const std::string& mode) {
  return zero_unless(kept, upscales(mode) && chance < 1 ? x.widened() / (1 - chance) : x);
}

void dropout(const Term& x, const Maybe& given_seed, Fixed chance, bool is_test,
             const std::string& mode, int seed, bool fixes_seed, Result& out, Result& mask) {
  if (is_test) {
    out = scaled_for_test(x, chance.real, mode);
    return;
  }
  const Term zero = x.builder().integers({0}, {1});
  const Term state = given_seed   ? concat({given_seed.reshape({1}).to(TN_I64), zero}, 0)
                     : fixes_seed ? x.builder().integers({seed, 0}, {2})
                                  : out.random_state(x.count());
  const Terms dropped = x.apply_for(2, "dropout", {state}, {{"probability", chance.real}});
  out = upscales(mode) ? dropped[0] : masked(x, dropped[1], chance.real, mode);
  mask.redefine(dropped[1].to(TN_U8));
}

void dropout_gradient(const Term& mask, const Term& dout, Fixed chance, bool is_test,
                      const std::string& mode, Result& dx) {
  dx = is_test ? scaled_for_test(dout, chance.real, mode)
               : masked(dout, mask.to(TN_BOOL), chance.real, mode);
}

}  // namespace

void add_random() {
  add<uniform>({"uniform"});
  add<uniform_in_place>({"uniform_inplace"});
  add<gaussian>({"gaussian"});
  add<gaussian_in_place>({"gaussian_inplace"});
  add<truncated_gaussian>({"truncated_gaussian_random"});
  add<random_integers>({"randint"});
  add<random_permutation>({"randperm"});
  add<bernoulli>({"bernoulli"});
  Kernel<count_categories>::name = "multinomial";
  Kernel<race>::name = "multinomial";
  add_function<multinomial>({"multinomial"});
  add<exponential>({"exponential"});
  add<dropout>({"dropout"});
  add<dropout_gradient>({"dropout_grad"});
}

}  // namespace tenon::paddlepaddle
