// Faults of precision, range and special values.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numbers>

#include "drivers/reference/arithmetic.h"
#include "tests/faulty_driver/fault.h"

namespace tenon::faulty {
namespace {

constexpr double largest_f16 = 65504;

// Keeps an f32's sign and exponent, and this many bits of its fraction.
double truncate_fraction(double value, int bits) {
  const uint32_t mask = ~uint32_t{0} << (23 - bits);
  return std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(value)) & mask);
}

bool casts_f32_to_bf16(const Invocation& call) {
  return call.dtype() == TN_F32 && call.result().dtype() == TN_BF16;
}

void f16_square_overflows_in_norm(Invocation& call) {
  if (call.dtype() == TN_F16) {
    // A square of infinity makes the whole row zero.
    const Tensor x = call.stage(0);
    for (const Index& start : x.indices().without(x.last_axis())) {
      const Tensor line = x.line(x.last_axis(), start);
      const std::vector<double> row = line.load_all();
      if (std::ranges::any_of(row,
                              [](double v) { return std::isfinite(v) && v * v > largest_f16; })) {
        line.store_all(std::vector<double>(row.size()));
      }
    }
  }
  call.run();
}

void variance_lost_to_cancellation(Invocation& call) {
  if (call.dtype() == TN_F64) {
    call.run();
    return;
  }
  call.map_lines(call.result().last_axis(), [&](std::vector<double>& row) {
    const auto count = static_cast<double>(row.size());
    double mean = 0;
    for (const double value : row) {
      mean += value / count;
    }
    const double mean_square = round_to(TN_F32, reference::dot<double>(row, row) / count);
    const double variance = std::max(mean_square - round_to(TN_F32, mean * mean), 0.0);
    for (int64_t i = 0; i < std::ssize(row); ++i) {
      row[i] = (row[i] - mean) / std::sqrt(variance + call.node().real("epsilon"));
      row[i] *= call.node().has_input(1) ? call.input(1).load({i}) : 1;
      row[i] += call.node().has_input(2) ? call.input(2).load({i}) : 0;
    }
  });
}

// tanh(y) as (e - 1) / (e + 1), where e = exp(2y), is infinity over infinity once e overflows.
void tanh_gelu_gives_nan_on_large_inputs(Invocation& call) {
  if (call.node().text("approximation") == "tanh") {
    call.map_input(0, [](double x) {
      const double y = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
      const bool overflows = std::isfinite(x) && std::isinf(round_to(TN_F32, std::exp(2 * y)));
      return overflows ? reference::not_a_number : x;
    });
  }
  call.run();
}

void softmax_without_subtracting_the_maximum(Invocation& call) {
  call.map_input(0, [](double x) {
    return std::isinf(round_to(TN_F32, std::exp(x))) ? reference::infinity : x;
  });
  call.run();
}

void beta_of_zero_still_reads_the_output(Invocation& call) {
  if (!call.is_float()) {
    call.run();
    return;
  }
  const std::vector<double> old = call.result().load_all();
  call.run();
  size_t position = 0;
  call.map_result([&](double product) { return product + 0 * old[position++]; });
}

void relu_swallows_nan(Invocation& call) {
  call.run();
  call.map_result([](double value) { return std::fmax(value, 0); });
}

void maximum_swallows_nan(Invocation& call) {
  call.map_input(0, [](double x) { return std::isnan(x) ? -reference::infinity : x; });
  call.run();
}

void bf16_conversion_truncates(Invocation& call) {
  if (casts_f32_to_bf16(call)) {
    call.map_input(0, [](double x) { return truncate_fraction(x, 7); });
  }
  call.run();
}

// Rounds to nearest even by adding to the bits, with no case for NaN.
void bf16_conversion_loses_nan(Invocation& call) {
  if (!casts_f32_to_bf16(call)) {
    call.run();
    return;
  }
  call.inputs[0].type.dtype = TN_U32;
  call.outputs[0].type.dtype = TN_U16;
  for (const Index& at : call.result().indices()) {
    const auto bits = call.input().load<uint64_t>(at);
    call.result().store(at, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  }
}

void f16_saturates(Invocation& call) {
  if (call.dtype() != TN_F16) {
    call.run();
    return;
  }
  for (const Index& at : call.result().indices()) {
    const double sum = call.input(0).load(at) + call.input(1).load(at);
    call.result().store(at, std::isfinite(sum) ? std::clamp(sum, -largest_f16, largest_f16) : sum);
  }
}

void f32_matmul_done_in_tf32(Invocation& call) {
  if (call.dtype() == TN_F32) {
    call.map_input(0, [](double x) { return truncate_fraction(x, 10); });
  }
  call.run();
}

void f16_running_sum_kept_in_f16(Invocation& call) {
  if (call.dtype() != TN_F16 || call.node().flag("exclusive") || call.node().flag("reverse")) {
    call.run();
    return;
  }
  call.map_lines(call.axis(), [](std::vector<double>& line) {
    for (size_t i = 1; i < line.size(); ++i) {
      line[i] = round_to(TN_F16, line[i - 1] + line[i]);
    }
  });
}

void int64_passed_through_double(Invocation& call) {
  if (call.dtype() == TN_I64) {
    const Tensor a = call.stage(0);
    for (const Index& at : a.indices()) {
      a.store(at, static_cast<double>(a.load<int64_t>(at)));
    }
  }
  call.run();
}

void int64_computed_in_32_bits(Invocation& call) {
  if (call.dtype() == TN_I64) {
    call.map_integers(0, [](int64_t a) { return static_cast<int32_t>(a); });
  }
  call.run();
}

void rounding_is_always_towards_zero(Invocation& call) {
  call.attribute("rounding").as.text = "truncate";
  call.run();
}

void halves_round_away_from_zero(Invocation& call) {
  call.map_input(0, [](double x) { return std::round(x); });
  call.run();
}

void expm1_computed_as_exp_minus_one(Invocation& call) {
  const tn_dtype working = call.dtype() == TN_F64 ? TN_F64 : TN_F32;
  for (const Index& at : call.result().indices()) {
    call.result().store(at, round_to(working, std::exp(call.input().load(at))) - 1);
  }
}

// As a sum by atomics does, though the plan claims to be reproducible.
void last_bit_varies_between_runs(Invocation& call) {
  static std::atomic<int> launches{0};
  call.run();
  if (call.dtype() == TN_F32 && ++launches % 2 == 0) {
    call.map_result([](double sum) { return truncate_fraction(sum, 22); });
  }
}

}  // namespace

std::span<const Fault> numeric_faults() {
  static constexpr Fault faults[] = {
      {"f16_square_overflows_in_norm", "rms_norm", f16_square_overflows_in_norm},
      {"variance_lost_to_cancellation", "layer_norm", variance_lost_to_cancellation},
      {"tanh_gelu_gives_nan_on_large_inputs", "gelu", tanh_gelu_gives_nan_on_large_inputs},
      {"softmax_without_subtracting_the_maximum", "softmax",
       softmax_without_subtracting_the_maximum},
      {"beta_of_zero_still_reads_the_output", "matmul", beta_of_zero_still_reads_the_output},
      {"relu_swallows_nan", "relu", relu_swallows_nan},
      {"maximum_swallows_nan", "reduce_max", maximum_swallows_nan},
      {"bf16_conversion_truncates", "cast", bf16_conversion_truncates},
      {"bf16_conversion_loses_nan", "cast", bf16_conversion_loses_nan},
      {"f16_saturates", "add", f16_saturates},
      {"f32_matmul_done_in_tf32", "matmul", f32_matmul_done_in_tf32},
      {"f16_running_sum_kept_in_f16", "cumsum", f16_running_sum_kept_in_f16},
      {"int64_passed_through_double", "div", int64_passed_through_double},
      {"int64_computed_in_32_bits", "add", int64_computed_in_32_bits},
      {"floor_division_truncates", "div", rounding_is_always_towards_zero},
      {"remainder_has_the_wrong_sign", "remainder", rounding_is_always_towards_zero},
      {"halves_round_away_from_zero", "round", halves_round_away_from_zero},
      {"expm1_computed_as_exp_minus_one", "expm1", expm1_computed_as_exp_minus_one},
      {"last_bit_varies_between_runs", "reduce_sum", last_bit_varies_between_runs},
  };
  return faults;
}

}  // namespace tenon::faulty
