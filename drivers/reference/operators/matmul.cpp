#include "drivers/reference/epilogue.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

// Calls `finish(row, column, sum)` for each element of the product of `rows`, a row-major matrix,
// and the matrix `b`. Each element of b is converted only once.
template <typename Number, typename Finish>
void multiply(std::span<const Number> rows, const Tensor& b, Finish finish) {
  const int64_t depth = b.size(0);
  for (int64_t column = 0; column < b.size(1); ++column) {
    const std::vector<Number> weights = b.select(1, column).load_all<Number>();
    for (int64_t row = 0; row < std::ssize(rows) / depth; ++row) {
      finish(row, column, dot<Number>(weights, rows.subspan(row * depth)));
    }
  }
}

template <typename Number>
void multiply_batch(const Tensor& a, const Tensor& b, const Tensor& result) {
  if (result.rank() > 2) {
    for (int64_t i = 0; i < result.size(0); ++i) {
      multiply_batch<Number>(a.select(0, i), b.select(0, i), result.select(0, i));
    }
    return;
  }
  multiply<Number>(a.load_all<Number>(), b, [&](int64_t row, int64_t column, Number sum) {
    result.store({row, column}, sum);
  });
}

void run_matmul(const Call& call) {
  with_wrapping_type(call.result().dtype(), [&]<typename Number>() {
    multiply_batch<Number>(call.inputs[0], call.inputs[1], call.result());
  });
}

void run_linear(const Call& call) {
  const Activation activation = find_activation(call.node);
  const Tensor& weight = call.inputs[1];
  std::vector<double> values = call.node.has_input(addend_input)
                                   ? call.inputs[addend_input].load_all()
                                   : std::vector<double>(call.result().indices().count());
  multiply<double>(call.inputs[0].load_all(), weight, [&](int64_t row, int64_t column, double sum) {
    const double bias = call.node.has_input(2) ? call.inputs[2].load({column}) : 0;
    double& value = values[row * weight.size(1) + column];
    value = activation(sum + bias + value);
  });
  call.result().store_all(values);
}

constexpr Operator operators[] = {
    {"matmul", Class::core, 2, "", run_matmul},
    {"linear", Class::composite, 4, "activation slope", run_linear},
};

}  // namespace

std::span<const Operator> matmul_operators() {
  return operators;
}

}  // namespace tenon::reference
