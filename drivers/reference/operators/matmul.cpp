#include <algorithm>
#include <cmath>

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

double nan_for_infinity(double x) {
  return std::isinf(x) ? NAN : x;
}

void run_quantized_linear(const Call& call) {
  const Tensor& weight = call.inputs[1];
  const int64_t bits = call.node.integer("bits");
  const int64_t per_byte = 8 / bits;
  const int64_t group_size = weight.size(2) * per_byte;
  const int64_t depth = call.inputs[0].size(call.inputs[0].last_axis());
  std::vector<double> rows = call.inputs[0].load_all();
  std::ranges::transform(rows, rows.begin(), nan_for_infinity);

  std::vector<double> values(call.result().indices().count());
  std::vector<double> weights(depth);
  for (int64_t column = 0; column < weight.size(0); ++column) {
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t group = k / group_size;
      const auto byte = weight.load<int64_t>({column, group, k % group_size / per_byte});
      const int64_t level = (byte >> (k % per_byte * bits)) % (1 << bits) - (1 << (bits - 1));
      weights[k] =
          static_cast<double>(level) * nan_for_infinity(call.inputs[2].load({column, group}));
    }
    const double bias = call.node.has_input(3) ? call.inputs[3].load({column}) : 0;
    for (int64_t row = 0; row < std::ssize(rows) / depth; ++row) {
      values[row * weight.size(0) + column] =
          dot<double>(weights, std::span(rows).subspan(row * depth)) + bias;
    }
  }
  call.result().store_all(values);
}

}  // namespace

std::span<const Operator> matmul_operators() {
  static constexpr Operator operators[] = {
      {"matmul", Class::core, 2, "", run_matmul},
      {"linear", Class::composite, 4, "activation slope", run_linear},
      {"quantized_linear", Class::composite, 4, "bits", run_quantized_linear},
  };
  return operators;
}

}  // namespace tenon::reference
