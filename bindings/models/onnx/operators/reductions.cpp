// Reductions, scans, and what sorting answers.
#include <algorithm>
#include <cmath>

#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

// The axes that a node reduces.
class Reducer {
 public:
  explicit Reducer(const Node& node) : node_(node), keep_dims_(node.flag("keepdims", true)) {
    const Tensor x = node.input(0);
    for (const int64_t axis : node.list("axes", 1).value_or(Integers())) {
      if (std::count(axes_.begin(), axes_.end(), x.axis(axis)) == 0) {
        axes_.push_back(x.axis(axis));
      }
    }
    if (axes_.empty() && !node.flag("noop_with_empty_axes")) {
      axes_ = axes_between(0, x.rank());
    }
  }

  Tensor maximum(const Tensor& x) const { return over_axes("reduce_max", x); }
  Tensor minimum(const Tensor& x) const { return over_axes("reduce_min", x); }
  Tensor product(const Tensor& x) const { return over_axes("reduce_prod", x); }
  Tensor sum(const Tensor& x) const { return over_axes("reduce_sum", x); }
  Tensor l1(const Tensor& x) const { return sum(unary("abs", x)); }
  Tensor l2(const Tensor& x) const { return unary("sqrt", sum_square(as_real(x))); }
  Tensor log_sum(const Tensor& x) const { return unary("log", sum(as_real(x))); }

  Tensor sum_square(const Tensor& x) const {
    const Tensor wide = widened(x);
    return sum(wide * wide);
  }

  Tensor mean(const Tensor& x) const {
    if (is_float(x.dtype())) {
      return over_axes("reduce_mean", x);
    }
    Dim count = 1;
    for (const int64_t axis : axes_) {
      count = count * x.dim(axis);
    }
    const Tensor total = sum(x.dtype() == TN_U64 ? x : x.cast(TN_I64));
    return total / node_.from_dim(count).cast(total.dtype());
  }

  // Taking out the greatest element prevents overflow. An infinite one would leave NaN.
  Tensor log_sum_exp(const Tensor& x) const {
    const Tensor real = as_real(x);
    const Tensor greatest = reduce("reduce_max", real, axes_);
    const Tensor is_finite = binary("less", unary("abs", greatest), HUGE_VAL);
    const Tensor shift = select(is_finite, greatest, real.literal(0));
    const Tensor rest = log_sum(unary("exp", real - shift));
    return rest + shift.reshape(rest.shape());
  }

 private:
  Tensor over_axes(std::string_view name, const Tensor& x) const {
    return reduce(name, x, axes_, keep_dims_);
  }

  const Node& node_;
  bool keep_dims_;
  Integers axes_;
};

struct Reduction {
  std::string_view name;
  Tensor (Reducer::*compute)(const Tensor& x) const;
};

constexpr Reduction reductions[] = {
    {"ReduceL1", &Reducer::l1},          {"ReduceL2", &Reducer::l2},
    {"ReduceLogSum", &Reducer::log_sum}, {"ReduceLogSumExp", &Reducer::log_sum_exp},
    {"ReduceMax", &Reducer::maximum},    {"ReduceMean", &Reducer::mean},
    {"ReduceMin", &Reducer::minimum},    {"ReduceProd", &Reducer::product},
    {"ReduceSum", &Reducer::sum},        {"ReduceSumSquare", &Reducer::sum_square},
};

void lower_search(Node& node) {
  node.output(apply(node.op_type() == "ArgMax" ? "argmax" : "argmin", {node.input(0)},
                    {{"axis", node.integer("axis", 0)},
                     {"keep_dims", node.flag("keepdims", true)},
                     {"last", node.flag("select_last_index")}}));
}

void lower_running(Node& node) {
  node.output(apply(node.op_type() == "CumSum" ? "cumsum" : "cumprod", {node.input(0)},
                    {{"axis", node.input(1).integer()},
                     {"exclusive", node.flag("exclusive")},
                     {"reverse", node.flag("reverse")}}));
}

// The results are always sorted, which also serves a node that leaves their order open.
void lower_top_k(Node& node) {
  const Tensor x = node.input(0);
  const int64_t axis = x.axis(node.integer("axis", -1));
  const Dim count = node.opset() < 10 ? node.integer("k") : node.input(1).measure();
  if (count < 0 || count > x.dim(axis)) {
    reject("k is " + count.text() + ", and the axis has " + x.dim(axis).text() + " elements");
  }
  const Tensors sorted =
      apply_many("sort", {x}, {{"axis", axis}, {"descending", node.flag("largest", true)}}, 2);
  node.output(0, sorted[0].slice(axis, 0, count));
  node.output(1, sorted[1].slice(axis, 0, count));
}

Tensor sorting_order(const Tensor& keys) {
  return apply_many("sort", {keys.dtype() == TN_BOOL ? keys.cast(TN_U8) : keys}, {}, 2)[1];
}

// Sorts are stable, so one for each column, from the last, orders the rows as a dictionary would.
Tensor row_order(const Node& node, const Tensor& rows) {
  limits::steps.check(rows.dim(1).fixed());
  Tensor order = node.iota(rows.dim(0));
  for (int64_t column = rows.dim(1).fixed(); column-- > 0;) {
    order = gather(order, sorting_order(gather(pick(rows, 1, column), order)));
  }
  return order;
}

void lower_unique(Node& node) {
  const Tensor x = node.has("axis") ? node.input(0) : flattened(node.input(0));
  const int64_t axis = x.axis(node.integer("axis", 0));
  const Dim length = x.dim(axis);
  const Tensor rows = flattened(moved(x, axis, 0), 1);
  const Tensor order = row_order(node, rows);
  const Tensor sorted = gather(rows, order);
  const Tensor previous = gather(sorted, binary("maximum", node.iota(length) - 1, 0));
  const Tensor differs = reduce("reduce_max", binary("not_equal", sorted, previous), {1}, false);
  const Tensor is_first = binary("bitwise_or", differs, binary("equal", node.iota(length), 0));
  const Tensor group = unary("cumsum", is_first.cast(TN_I64)) - 1;
  const Dim count = reduce("reduce_sum", is_first.cast(TN_I64), {0}, false).measure();

  const Tensor zeros = node.from_dim(0).broadcast({count});
  const auto sum_by_group = [&](const Tensor& values) {
    return apply("scatter", {zeros, group, values}, {{"reduction", "add"}});
  };
  Tensor first = sum_by_group(select(is_first, order, order.literal(0)));
  Tensor counts = sum_by_group(order.literal(1).broadcast(order.shape()));
  Tensor inverse = gather(group, sorting_order(order));
  if (!node.flag("sorted", true)) {
    const Tensor by_appearance = sorting_order(first);
    first = gather(first, by_appearance);
    counts = gather(counts, by_appearance);
    inverse = gather(sorting_order(by_appearance), inverse);
  }
  node.output(0, gather(x, first, axis));
  node.output(1, first);
  node.output(2, inverse);
  node.output(3, counts);
}

}  // namespace

void define_reductions(Lowerings& lowerings) {
  for (const Reduction& reduction : reductions) {
    const auto lower = [&reduction](Node& node) {
      const Tensor x = node.input(0);
      node.output((Reducer(node).*reduction.compute)(x).cast(x.dtype()));
    };
    lowerings.push_back({reduction.name, 1, lower});
  }
  lowerings.push_back({"ArgMax", 1, lower_search});
  lowerings.push_back({"ArgMin", 1, lower_search});
  lowerings.push_back({"CumProd", 26, lower_running});
  lowerings.push_back({"CumSum", 11, lower_running});
  lowerings.push_back({"TopK", 1, lower_top_k});
  lowerings.push_back({"Unique", 11, lower_unique});
}

}  // namespace tenon::models::onnx
