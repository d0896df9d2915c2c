// The bounds must admit honest f32 arithmetic in its worst order, and no cheaper arithmetic.
#include "tests/conformance/operators/tolerance.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "tests/conformance/operators/shapes.h"

namespace tenon::conformance {
namespace {

using Rounding = std::function<double(double)>;

const Rounding single = [](double value) { return round_to(TN_F32, value); };
// TF32 has the precision of f16, and these values are within its range.
const Rounding half = [](double value) { return round_to(TN_F16, value); };

class Subject {
 public:
  Subject(const std::string& name, tn_dtype dtype, const std::vector<Dims>& shapes,
          const std::string& pattern = "", const NamedValues& attributes = {}) {
    std::vector<schemas::Schema> all = schemas::read_schemas(session_.oracle_runtime());
    const auto schema = std::make_shared<const schemas::Schema>(
        *std::ranges::find(all, name, &schemas::Schema::name));
    schemas::Case written{.attributes = attributes};
    for (const Dims& shape : shapes) {
      written.inputs.push_back(
          {.operand = written.inputs.size(), .shape = shape, .pattern = pattern});
    }
    trial = make_trial(schema, written, schemas::plain_typing(*schema, dtype));
    Random random(1, name);
    inputs = make_inputs(trial, random);
    expected_ = expect(session_, trial, inputs);
  }

  // Whether a device passes that computes each element so, and stores it as `dtype`.
  [[nodiscard]] bool admits(tn_dtype dtype, const std::function<double(size_t)>& element) const {
    Tensor found(dtype, expected_[0].values.shape());
    for (size_t index = 0; index < found.count(); ++index) {
      found.set_real(index, element(index));
    }
    return !compare(found, expected_[0]);
  }

  [[nodiscard]] double exact(size_t index) const { return expected_[0].values.real(index); }

  Trial trial;
  Tensors inputs;

 private:
  Session session_{{}};
  std::vector<Expectation> expected_;
};

// An element of a times b, summed from first to last.
double product(const Subject& subject, size_t index, const Rounding& operand, const Rounding& sum) {
  const auto inner = static_cast<size_t>(subject.inputs[1].shape()[0]);
  const auto columns = static_cast<size_t>(subject.inputs[1].shape()[1]);
  double total = 0;
  for (size_t k = 0; k < inner; ++k) {
    total = sum(total + single(operand(subject.inputs[0].real((index / columns * inner) + k)) *
                               operand(subject.inputs[1].real((k * columns) + (index % columns)))));
  }
  return total;
}

double truncated_to_bf16(double value) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(value)) & 0xFFFF0000);
}

TEST_CASE("matmul admits a plain f32 loop, but not TF32 or an f16 sum") {
  for (const int64_t inner : {5, 64, 768, 3072}) {
    CAPTURE(inner);
    const Subject f32("matmul", TN_F32, {{8, inner}, {inner, 16}});
    CHECK(f32.admits(TN_F32, [&](size_t index) { return product(f32, index, single, single); }));
    CHECK_FALSE(
        f32.admits(TN_F32, [&](size_t index) { return product(f32, index, half, single); }));

    const Subject f16("matmul", TN_F16, {{8, inner}, {inner, 16}});
    CHECK(f16.admits(TN_F16, [&](size_t index) { return product(f16, index, single, single); }));
    CHECK_FALSE(
        f16.admits(TN_F16, [&](size_t index) { return product(f16, index, single, half); }));
  }
}

TEST_CASE("a long sum of one sign admits a plain f32 loop") {
  const Subject subject("matmul", TN_F32, {{4, 70001}, {70001, 4}}, "negative");
  CHECK(subject.admits(TN_F32, [&](size_t i) { return product(subject, i, single, single); }));
}

TEST_CASE("a 16-bit result must be rounded to nearest, once") {
  const Subject cast("cast", TN_F32, {{100}}, "", {{"dtype", TN_BF16}});
  CHECK(cast.admits(TN_BF16, [&](size_t index) { return cast.inputs[0].real(index); }));
  CHECK_FALSE(
      cast.admits(TN_BF16, [&](size_t i) { return truncated_to_bf16(cast.inputs[0].real(i)); }));
  for (const char* name : {"exp", "gelu", "softmax", "layer_norm"}) {
    CAPTURE(name);
    const Subject subject(name, TN_BF16, {{4, 50}});
    CHECK(subject.admits(TN_BF16, [&](size_t index) { return single(subject.exact(index)); }));
    CHECK_FALSE(
        subject.admits(TN_BF16, [&](size_t i) { return truncated_to_bf16(subject.exact(i)); }));
  }
}

TEST_CASE("an elementwise bound is its ulps and no more") {
  const Subject subject("exp", TN_F32, {{100}});
  CHECK(subject.admits(TN_F32, [&](size_t i) { return subject.exact(i) * (1 + 0x3p-23); }));
  CHECK_FALSE(subject.admits(TN_F32, [&](size_t i) { return subject.exact(i) * (1 + 0x6p-23); }));
  CHECK_FALSE(subject.admits(TN_F32, [&](size_t i) { return i == 50 ? NAN : subject.exact(i); }));
}

TEST_CASE("layer_norm admits a centred variance at a large mean, but not one from raw squares") {
  constexpr size_t width = 768;
  const Subject subject("layer_norm", TN_F32, {{3, width}}, "large_mean");
  const auto normalised = [&](size_t index, bool centred) {
    const auto mean_of = [&](const Rounding& term) {
      double sum = 0;
      for (size_t column = 0; column < width; ++column) {
        sum = single(sum + single(term(subject.inputs[0].real((index / width * width) + column))));
      }
      return single(sum / width);
    };
    const double mean = mean_of(single);
    const double variance = centred ? mean_of([&](double x) { return (x - mean) * (x - mean); })
                                    : mean_of([](double x) { return x * x; }) - (mean * mean);
    return (subject.inputs[0].real(index) - mean) / std::sqrt(variance + 1e-5);
  };
  CHECK(subject.admits(TN_F32, [&](size_t index) { return normalised(index, true); }));
  CHECK_FALSE(subject.admits(TN_F32, [&](size_t index) { return normalised(index, false); }));
}

TEST_CASE("no operator admits zeros, nor f32 results with the precision of TF32") {
  Session session({});
  for (const schemas::Schema& each : schemas::read_schemas(session.oracle_runtime())) {
    CAPTURE(each.name);
    const auto schema = std::make_shared<const schemas::Schema>(each);
    if (each.tolerance.kind == "exact") {
      continue;
    }
    const schemas::Case body = ShapeDeriver(session.oracle_runtime(), schema).body();
    const Trial trial = make_trial(schema, body, schemas::plain_typing(each, TN_F32));
    Random random(1, each.name);
    const Expectation expected = expect(session, trial, make_inputs(trial, random)).front();
    CHECK_FALSE(compare(expected.values.converted(TN_F32), expected));
    CHECK(compare(Tensor(TN_F32, expected.values.shape()), expected));
    if (each.name == "quantized_linear") {
      continue;  // its schema lets a device round x to 8 bits
    }

    Tensor coarse = expected.values.converted(TN_F32);
    for (size_t index = 0; index < coarse.count(); ++index) {
      coarse.set_bits(index, (coarse.bits(index) + 0x1000) & ~uint64_t{0x1FFF});
    }
    CHECK(compare(coarse, expected));
  }
}

TEST_CASE("the length of a reduction follows the schema's expression") {
  const auto length = [](const Subject& subject, const Dims& result) {
    return reduction_length(subject.trial, result);
  };
  CHECK(length({"matmul", TN_F32, {{2, 9}, {9, 3}}}, {2, 3}) == 9);
  CHECK(length({"reduce_sum", TN_F32, {{2, 3, 5}}, "", {{"axes", {0, 2}}}}, {3}) == 10);
  CHECK(length({"softmax", TN_F32, {{2, 3, 5}}, "", {{"axis", -2}}}, {2, 3, 5}) == 3);
  CHECK(length({"average_pool", TN_F32, {{1, 1, 4, 4}}, "", {{"kernel", {2, 3}}}}, {}) == 6);
  CHECK(length({"exp", TN_F32, {{5}}}, {5}) == 0);
}

TEST_CASE("a mistake in the terms that cancel is named") {
  Subject subject("layer_norm_backward", TN_F32, {{2, 5}, {2, 5}});
  Session session({});
  const auto expect_with = [&](const std::string& terms) {
    schemas::Schema changed = *subject.trial.schema;
    changed.tolerance.cancels["x_gradient"] = terms;
    subject.trial.schema = std::make_shared<const schemas::Schema>(changed);
    return expect(session, subject.trial, subject.inputs);
  };
  CHECK_NOTHROW(expect_with("gradient * weight / x"));
  CHECK_THROWS_WITH(expect_with("gradient * wieght"), doctest::Contains("unknown 'wieght'"));
  CHECK_THROWS_WITH(expect_with("gradient + x"), doctest::Contains("only * and /, not +"));
}

TEST_CASE("a mismatch names the worst element") {
  Tensor expected(TN_I64, {2, 3});
  expected.set_integer(4, 9007199254740993);
  Tensor found = expected;
  found.set_integer(4, 9007199254740992);
  CHECK(compare(found, {expected})->message ==
        "[1, 1] is 9007199254740992, expected 9007199254740993 (1 of 6 elements are wrong)");
  found.set_integer(2, 5);
  CHECK(compare(found, {expected})->worst == 2);
}

}  // namespace
}  // namespace tenon::conformance
