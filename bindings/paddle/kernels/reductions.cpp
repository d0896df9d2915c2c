// Reductions, running sums and sorting, with their gradients.
#include <algorithm>
#include <cmath>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

// None stands for all.
Dims reduced_axes(const Term& x, const Dims& axes, bool is_all = false) {
  return is_all || axes.empty() || x.rank() == 0 ? axes_between(0, x.rank()) : axes;
}

// A reduction's result, or its gradient, shaped to broadcast to x.
Term with_axes(const Term& reduced, const Term& x, const Dims& axes) {
  Dims shape = x.shape();
  for (const int64_t axis : axes) {
    shape[x.axis(axis)] = 1;
  }
  return reduced.reshape(shape);
}

// How many elements of x go into each of a reduction's.
double terms_in_each(const Term& reduced, const Term& x) {
  return static_cast<double>(x.count()) /
         static_cast<double>(std::max<int64_t>(reduced.count(), 1));
}

void sum(const Term& x, const Integers& axes, DType /*dtype*/, bool /*keeps*/, Result& out) {
  out = x.to(out.dtype() == TN_BOOL ? TN_I64 : out.dtype()).reduce("sum", reduced_axes(x, axes));
}

void sum_gradient(const Term& x, const Term& dout, const Integers& axes, bool /*keeps*/,
                  bool is_all, Result& dx) {
  dx = with_axes(dout, x, reduced_axes(x, axes, is_all)).broadcast(x.shape());
}

void mean(const Term& x, const Integers& axes, bool /*keeps*/, Result& out) {
  out = as_real(x).reduce("mean", reduced_axes(x, axes)).to(out.dtype());
}

void mean_gradient(const Term& x, const Wide& dout, const Integers& axes, bool /*keeps*/,
                   bool is_all, Result& dx) {
  const double count = terms_in_each(dout, x);
  dx = with_axes(dout / count, x, reduced_axes(x, axes, is_all)).broadcast(x.shape());
}

void mean_of_all(const Term& x, Result& out) {
  mean(x, {}, false, out);
}

void mean_of_all_gradient(const Term& x, const Wide& dout, Result& dx) {
  mean_gradient(x, dout, {}, false, true, dx);
}

template <Name kind, typename Axes>
void extreme(const Term& x, const Axes& axes, bool /*keeps*/, Result& out) {
  const Term reduced = x.reduce(kind.text, reduced_axes(x, axes));
  require(x.count() != 0 || reduced.count() == 0, "there is no element to choose");
  out = reduced;
}

// Ties share it.
template <typename Axes>
void extreme_of_axes_gradient(const Term& x, const Term& out, const Wide& dout, const Axes& given,
                              bool /*keeps*/, bool is_all, Result& dx) {
  const Dims axes = reduced_axes(x, given, is_all);
  const Term chosen = x.equals(with_axes(out, x, axes));
  dx = zero_unless(chosen, with_axes(dout, x, axes) / chosen.to(dout.dtype()).reduce("sum", axes));
}

template <Name kind>
void quantifier(const Term& x, const Dims& axes, bool /*keeps*/, Result& out) {
  out = x.to(TN_BOOL).reduce(kind.text, reduced_axes(x, axes));
}

void product(const Term& x, const Integers& axes, bool /*keeps*/, bool is_all, Result& out) {
  out = x.reduce("prod", reduced_axes(x, axes, is_all));
}

// The product of the others, which dividing by x would lose at a zero.
void product_gradient(const Wide& x, const Term& /*out*/, const Wide& dout, const Integers& given,
                      bool /*keeps*/, bool is_all, Result& dx) {
  const Dims axes = reduced_axes(x, given, is_all);
  const Term zeros = x.equals(x.like(0)).to(x.dtype());
  const Term factors = x + zeros;
  const Term others = factors.reduce("prod", axes) / factors;
  dx = zero_unless(zeros.reduce("sum", axes).equals(zeros), with_axes(dout, x, axes) * others);
}

void log_sum_exp(const Wide& x, const Ints& given, bool /*keeps*/, bool is_all, Result& out) {
  const Dims axes = reduced_axes(x, dims_of(given), is_all);
  const Term greatest = x.reduce("max", axes);
  const Term shift = zero_unless(greatest.apply("abs") < infinity, greatest);
  out = (x - shift).apply("exp").reduce("sum", axes).apply("log") + shift;
}

void log_sum_exp_gradient(const Wide& x, const Wide& out, const Wide& dout, const Ints& given,
                          bool /*keeps*/, bool is_all, Result& dx) {
  const Dims axes = reduced_axes(x, dims_of(given), is_all);
  dx = with_axes(dout, x, axes) * (x - with_axes(out, x, axes)).apply("exp");
}

// What the squared distances from the mean are divided by.
double freedom(const Term& x, const Term& mean, double correction) {
  return std::max(terms_in_each(mean, x) - correction, 0.0);
}

template <bool takes_root>
void variance(const Wide& x, const Dims& given, bool /*keeps*/, bool /*is_unbiased*/,
              double correction, Result& out) {
  const Dims axes = reduced_axes(x, given);
  const Term centre = x.reduce("mean", axes);
  const Term spread =
      ((x - centre) * (x - centre)).reduce("sum", axes) / freedom(x, centre, correction);
  out = takes_root ? spread.apply("sqrt") : spread;
}

Term variance_slope(const Term& x, const Dims& axes, double correction) {
  const Term centre = x.reduce("mean", axes);
  return (x - centre) * (2 / freedom(x, centre, correction));
}

void variance_gradient(const Wide& x, const Wide& dout, const Dims& given, bool /*keeps*/,
                       bool /*is_unbiased*/, double correction, Result& dx) {
  const Dims axes = reduced_axes(x, given);
  dx = with_axes(dout, x, axes) * variance_slope(x, axes, correction);
}

void deviation_gradient(const Wide& x, const Wide& out, const Wide& dout, const Dims& given,
                        bool /*keeps*/, bool /*is_unbiased*/, double correction, Result& dx) {
  const Dims axes = reduced_axes(x, given);
  const Term of_variance = zero_unless(out.to(TN_BOOL), dout / (out * 2));
  dx = with_axes(of_variance, x, axes) * variance_slope(x, axes, correction);
}

void squared_norm(const Wide& x, Result& out) {
  out = (x * x).sum_to({});
}

void squared_norm_gradient(const Wide& x, const Wide& dout, Result& dx) {
  dx = x * (dout.reshape({}) * 2);
}

void clip_by_norm(const Wide& x, float limit, Result& out) {
  const Term norm = (x * x).sum_to({}).apply("sqrt");
  out = (norm <= limit).select(x, x * (limit / norm));
}

void p_norm(const Wide& x, float order, int axis, float /*epsilon*/, bool /*keeps*/, bool is_all,
            Result& out) {
  const Dims axes = reduced_axes(x, {axis}, is_all);
  const Term magnitude = x.apply("abs");
  if (std::isinf(order)) {
    out = magnitude.reduce(order > 0 ? "max" : "min", axes);
  } else if (order == 0) {
    out = x.to(TN_BOOL).to(x.dtype()).reduce("sum", axes);
  } else if (order == 2) {
    out = (x * x).reduce("sum", axes).apply("sqrt");
  } else {
    out = magnitude.apply("pow", {x.like(order)})
              .reduce("sum", axes)
              .apply("pow", {x.like(1.0 / order)});
  }
}

void p_norm_gradient(const Wide& x, const Wide& out, const Wide& dout, float order, int axis,
                     float /*epsilon*/, bool /*keeps*/, bool is_all, Result& dx) {
  const Dims axes = reduced_axes(x, {axis}, is_all);
  const Term norm = with_axes(out, x, axes);
  const Term directed = with_axes(dout, x, axes) * x.apply("sign");
  if (order == 0) {
    dx = x.filled(0);
  } else if (std::isinf(order)) {
    const Term chosen = x.apply("abs").equals(norm).to(x.dtype());
    dx = directed * chosen / chosen.reduce("sum", axes);
  } else {
    const Term share = (x.apply("abs") / norm).apply("pow", {x.like(order - 1.0)});
    dx = zero_unless(x.to(TN_BOOL), directed * share);
  }
}

Term along_or_flat(const Term& x, bool flattens) {
  return flattens ? in_a_line(x) : x.ranked();
}

template <Name name>
void search(const Term& x, Fixed axis, bool /*keeps*/, bool flattens, DType /*dtype*/,
            Result& out) {
  out = along_or_flat(x, flattens).apply(name.text, {}, {{"axis", flattens ? 0 : axis.integer}});
}

void running_sum(const Term& x, Fixed axis, bool flattens, bool is_exclusive, bool is_reversed,
                 Result& out) {
  out = along_or_flat(x.to(out.dtype()), flattens)
            .apply("cumsum", {},
                   {{"axis", flattens ? 0 : axis.integer},
                    {"exclusive", is_exclusive},
                    {"reverse", is_reversed}});
}

void running_sum_gradient(const Term& /*x*/, const Term& dout, Fixed axis, bool flattens,
                          bool is_exclusive, bool is_reversed, Result& dx) {
  running_sum(dout, axis, flattens, is_exclusive, !is_reversed, dx);
}

void top_k(const Term& x, Fixed count, int axis, bool is_largest, bool /*is_sorted*/, Result& out,
           Result& indices) {
  require(count.integer >= 0 && count.integer <= x.ranked().size(axis),
          "k must not be more than the size of the axis");
  const Terms sorted =
      x.ranked().apply_for(2, "sort", {}, {{"axis", axis}, {"descending", is_largest}});
  out = sorted[0].slice(axis, 0, count.integer);
  indices = sorted[1].slice(axis, 0, count.integer);
}

void top_k_gradient(const Term& x, const Term& indices, const Term& dout, Fixed /*count*/, int axis,
                    bool /*is_largest*/, bool /*is_sorted*/, Result& dx) {
  const Term zeros = dout.like(0).broadcast(x.shape()).ranked();
  dx = zeros.apply("scatter_elements", {indices.ranked(), dout.ranked()}, {{"axis", axis}});
}

void sort(const Term& x, int axis, bool descends, bool /*is_stable*/, Result& out,
          Result& indices) {
  top_k(x, {0, x.ranked().size(axis)}, axis, descends, true, out, indices);
}

void sort_gradient(const Term& indices, const Term& x, const Term& dout, int axis, bool descends,
                   bool /*is_stable*/, Result& dx) {
  top_k_gradient(x, indices, dout, {}, axis, descends, true, dx);
}

// The share of the rows of guesses that hold their label.
void accuracy(const Term& /*scores*/, const Term& guesses, const Term& labels, Result& share,
              Result& correct, Result& total) {
  const auto rows = static_cast<double>(guesses.size(0));
  const Term is_hit = guesses.equals(labels.to(guesses.dtype()).reshape({guesses.size(0), 1}));
  const Term hits = is_hit.reduce("max", {1}).to(TN_I32).sum_to({});
  share.redefine(hits.to(TN_F32) / std::max(rows, 1.0));
  correct.redefine(hits);
  total.redefine(hits.like(rows));
}

}  // namespace

void add_reductions() {
  add<sum>({"sum"});
  add<sum_gradient>({"sum_grad"});
  add<mean>({"mean"});
  add<mean_gradient>({"mean_grad"});
  add<mean_of_all>({"mean_all"});
  add<mean_of_all_gradient>({"mean_all_grad"});
  add<extreme<"max", Integers>>({"max"});
  add<extreme<"min", Integers>>({"min"});
  add<extreme_of_axes_gradient<Integers>>({"max_grad", "min_grad"});
  add<extreme<"max", Dims>>({"amax"});
  add<extreme<"min", Dims>>({"amin"});
  add<extreme_of_axes_gradient<Dims>>({"amax_grad", "amin_grad"});
  add<quantifier<"max">>({"any"});
  add<quantifier<"min">>({"all"});
  add<product>({"prod"});
  add<product_gradient>({"prod_grad"});
  add<log_sum_exp>({"logsumexp"});
  add<log_sum_exp_gradient>({"logsumexp_grad"});
  add<variance<false>>({"var"});
  add<variance_gradient>({"var_grad"});
  add<variance<true>>({"std"});
  add<deviation_gradient>({"std_grad"});
  add<squared_norm>({"squared_l2_norm"});
  add<squared_norm_gradient>({"squared_l2_norm_grad"});
  add<clip_by_norm>({"clip_by_norm"});
  add<p_norm>({"p_norm"});
  add<p_norm_gradient>({"p_norm_grad"});
  add<search<"argmax">>({"argmax"});
  add<search<"argmin">>({"argmin"});
  add<running_sum>({"cumsum"});
  add<running_sum_gradient>({"cumsum_grad"});
  add<top_k>({"topk"});
  add<top_k_gradient>({"topk_grad"});
  add<sort>({"argsort"});
  add<sort_gradient>({"argsort_grad"});
  add<accuracy>({"accuracy"});
}

}  // namespace tenon::paddlepaddle
