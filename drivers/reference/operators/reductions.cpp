#include <algorithm>
#include <functional>
#include <numeric>

#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

// The result, with an axis of size 1 wherever one was reduced away.
Tensor result_with_axes(const Call& call, std::span<const int64_t> axes) {
  Tensor result = call.result();
  if (!call.node.flag("keep_dims")) {
    for (const int64_t axis : axes) {
      result = result.insert_axis(axis);
    }
  }
  return result;
}

// Stores `reduce(part)` for each part of x that makes one element of the result.
template <typename Reduce>
void reduce_parts(const Call& call, Reduce reduce) {
  const Tensor result = result_with_axes(call, call.node.integers("axes"));
  for (const Index& at : result.indices()) {
    Tensor part = call.inputs[0];
    for (size_t axis = 0; axis < result.rank(); ++axis) {
      if (result.size(axis) > 1) {
        part = part.narrow(axis, at[axis], 1);
      }
    }
    result.store(at, reduce(part));
  }
}

template <typename Number, typename Combine>
Number fold(const Tensor& part, Number total, Combine combine) {
  for (const Index& at : part.indices()) {
    total = combine(total, part.load<Number>(at));
  }
  return total;
}

template <typename Combine, int Identity>
void run_total(const Call& call) {
  with_wrapping_type(call.result().dtype(), [&]<typename Number>() {
    reduce_parts(call, [](const Tensor& part) { return fold<Number>(part, Identity, Combine()); });
  });
}

void run_reduce_max(const Call& call) {
  with_exact_type(call.result().dtype(), [&]<typename Number>() {
    reduce_parts(call, [](const Tensor& part) {
      return fold(part, part.load<Number>({}), maximum<Number>);
    });
  });
}

void run_reduce_min(const Call& call) {
  with_exact_type(call.result().dtype(), [&]<typename Number>() {
    reduce_parts(call, [](const Tensor& part) {
      return fold(part, part.load<Number>({}), minimum<Number>);
    });
  });
}

void run_reduce_mean(const Call& call) {
  reduce_parts(call, [](const Tensor& part) {
    return fold(part, 0.0, std::plus()) / static_cast<double>(part.indices().count());
  });
}

// Whether `a` strictly beats `b`, where NaN beats every number.
template <typename Better, typename Number>
bool beats(Number a, Number b) {
  return std::isnan(a) ? !std::isnan(b) : Better()(a, b);
}

template <typename Better, typename Number>
int64_t best_position(const Tensor& line, bool last) {
  int64_t position = 0;
  auto best = line.load<Number>({0});
  for (int64_t i = 1; i < line.size(0); ++i) {
    const auto value = line.load<Number>({i});
    if (last ? !beats<Better>(best, value) : beats<Better>(value, best)) {
      position = i;
      best = value;
    }
  }
  return position;
}

template <typename Better>
void run_position(const Call& call) {
  const Tensor& x = call.inputs[0];
  const Tensor result = result_with_axes(call, std::array{call.node.integer("axis")});
  const bool last = call.node.flag("last");
  with_exact_type(x.dtype(), [&]<typename Number>() {
    for (const Index& at : result.indices()) {
      result.store(at, best_position<Better, Number>(x.line(call.axis(), at), last));
    }
  });
}

template <typename Combine, int Identity>
void run_scan(const Call& call) {
  const size_t axis = call.axis();
  const bool exclusive = call.node.flag("exclusive");
  const bool reverse = call.node.flag("reverse");
  const int64_t length = call.result().size(axis);
  with_wrapping_type(call.result().dtype(), [&]<typename Number>() {
    for (Index at : call.result().indices().without(axis)) {
      Number total = Identity;
      for (int64_t step = 0; step < length; ++step) {
        at[axis] = reverse ? length - 1 - step : step;
        const Number before = total;
        total = Combine()(total, call.inputs[0].load<Number>(at));
        call.result().store(at, exclusive ? before : total);
      }
    }
  });
}

template <typename Number>
std::vector<int64_t> sorted_order(const Tensor& line, bool descending) {
  const std::vector<Number> keys = line.load_all<Number>();
  std::vector<int64_t> order(keys.size());
  std::iota(order.begin(), order.end(), int64_t{0});
  const auto precedes = [&](int64_t a, int64_t b) {
    return descending ? beats<std::greater<>>(keys[a], keys[b])
                      : beats<std::greater<>>(keys[b], keys[a]);
  };
  // Of equal keys, the earlier comes first.
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return a < b ? !precedes(b, a) : precedes(a, b); });
  return order;
}

void run_sort(const Call& call) {
  const size_t axis = call.axis();
  for (const Index& start : call.result().indices().without(axis)) {
    const Tensor line = call.inputs[0].line(axis, start);
    std::vector<int64_t> order;
    with_exact_type(line.dtype(), [&]<typename Number>() {
      order = sorted_order<Number>(line, call.node.flag("descending"));
    });
    const Tensor values = call.outputs[0].line(axis, start);
    const Tensor indices = call.outputs[1].line(axis, start);
    for (const Index& at : line.indices()) {
      values.copy_element(at, line, {order[at[0]]});
      indices.store(at, order[at[0]]);
    }
  }
}

}  // namespace

std::span<const Operator> reduction_operators() {
  static constexpr Operator operators[] = {
      {"reduce_sum", Class::core, 1, "axes keep_dims", run_total<std::plus<>, 0>},
      {"reduce_prod", Class::core, 1, "axes keep_dims", run_total<std::multiplies<>, 1>},
      {"reduce_max", Class::core, 1, "axes keep_dims", run_reduce_max},
      {"reduce_min", Class::core, 1, "axes keep_dims", run_reduce_min},
      {"reduce_mean", Class::composite, 1, "axes keep_dims", run_reduce_mean},
      {"argmax", Class::core, 1, "axis keep_dims last", run_position<std::greater<>>},
      {"argmin", Class::core, 1, "axis keep_dims last", run_position<std::less<>>},
      {"cumsum", Class::core, 1, "axis exclusive reverse", run_scan<std::plus<>, 0>},
      {"cumprod", Class::core, 1, "axis exclusive reverse", run_scan<std::multiplies<>, 1>},
      {"sort", Class::core, 1, "axis descending", run_sort},
  };
  return operators;
}

}  // namespace tenon::reference
