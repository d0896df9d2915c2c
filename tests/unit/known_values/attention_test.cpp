// Attention and rotary embedding.
#include "tests/unit/known_values/target.h"

namespace tenon::known_values {
namespace {

// A few roundings of f32, for results below 32.
constexpr Number rounding = 1e-5;

struct Limits {
  Array lengths;
  Array mask;
  Array bias;
};

// One head of size 1 whose scores are all zero, so that a query averages the values that it sees.
Array average(int64_t queries, const std::vector<Number>& values, const Limits& limits,
              NamedValues attributes = {}) {
  const Dims cache = {1, std::ssize(values), 1, 1};
  attributes.push_back({"scale", 1.0});
  return run("attention",
             {filled(TN_F32, {1, queries, 1, 1}, 0), filled(TN_F32, cache, 0), f32(cache, values),
              limits.lengths, limits.mask, limits.bias},
             attributes);
}

Array per_query(const std::vector<Number>& results) {
  return f32({1, std::ssize(results), 1, 1}, results).within(rounding);
}

TEST_CASE("attention's scores may pass the range of f16") {
  std::vector<Number> values(64, 1);
  values.resize(128, 3);
  const std::vector operands = {filled(TN_F16, {1, 1, 1, 64}, 40),
                                filled(TN_F16, {1, 2, 1, 64}, 40),
                                array(TN_F16, {1, 2, 1, 64}, values)};
  CHECK(run("attention", operands, {{"scale", 0.125}}) == filled(TN_F16, {1, 1, 1, 64}, 2));
}

TEST_CASE("attention's sums may pass the range of f16") {
  const std::vector operands = {filled(TN_F16, {1, 1, 1, 64}, 0),
                                filled(TN_F16, {1, 4096, 1, 64}, 0),
                                filled(TN_F16, {1, 4096, 1, 64}, 32)};
  CHECK(run("attention", operands, {{"scale", 0.125}}) == filled(TN_F16, {1, 1, 1, 64}, 32));
}

TEST_CASE("a query that sees no key gives zero, or NaN if asked") {
  const Limits limits = {.mask = array(TN_BOOL, {2, 2}, {1, 1, 0, 0})};
  CHECK(average(2, {2, 4}, limits) == per_query({3, 0}));
  CHECK(average(2, {2, 4}, limits, {{"hidden_row", "nan"}}) == per_query({3, nan}));
  CHECK(run("softmax", {filled(TN_F32, {2}, -infinity)}) == filled(TN_F32, {2}, nan));
}

TEST_CASE("the causal mask is anchored at the corner that is asked for") {
  CHECK(average(1, {3, 6, 9}, {}, {{"causal", "bottom_right"}}) == per_query({6}));
  CHECK(average(1, {3, 6, 9}, {}, {{"causal", "top_left"}}) == per_query({3}));
}

TEST_CASE("unused slots of a cache do not leak") {
  const Array cache = f32({1, 4, 1, 1}, {2, 4, nan, nan});
  const Array keys = f32({1, 4, 1, 1}, {0, 0, nan, nan});
  const std::vector operands = {f32({1, 1, 1, 1}, {0}), keys, cache, i64({1}, {2})};
  CHECK(run("attention", operands, {{"scale", 1.0}}) == per_query({3}));
  CHECK(run("attention", operands, {{"scale", 1.0}, {"causal", "bottom_right"}}) == per_query({3}));
}

TEST_CASE("whole blocks of keys may be hidden before the first that is seen") {
  const auto last_differs = [](Number others, Number last) {
    std::vector<Number> numbers(256, others);
    numbers.back() = last;
    return numbers;
  };
  const std::vector<Number> values = last_differs(1, 7);
  CHECK(average(1, values, {.bias = f32({256}, last_differs(-infinity, 0))}) == per_query({7}));
  CHECK(average(1, values, {.mask = array(TN_BOOL, {256}, last_differs(0, 1))}) == per_query({7}));
}

TEST_CASE("neighbouring query heads share a key head") {
  const std::vector operands = {filled(TN_F32, {1, 1, 4, 1}, 0), filled(TN_F32, {1, 1, 2, 1}, 0),
                                f32({1, 1, 2, 1}, {10, 20})};
  CHECK(run("attention", operands, {{"scale", 1.0}}) == f32({1, 1, 4, 1}, {10, 10, 20, 20}));
}

// Rotates one head of one token, with the angles made in the graph, as a model makes them.
Array rotate(const Array& x, Number position, const std::vector<Number>& frequencies,
             const char* pairing) {
  Program program;
  const tn_tensor_id positions = program.cast(program.input(i64({1, 1, 1}, {position})), TN_F32);
  const tn_tensor_id angles =
      program.node("mul", {positions, program.input(f32({std::ssize(frequencies)}, frequencies))});
  const tn_tensor_id cosines = program.node("cos", {angles});
  const tn_tensor_id sines = program.node("sin", {angles});
  return program.run(
      program.node("rotary", {program.input(x), cosines, sines}, {{"pairing", pairing}}));
}

TEST_CASE("a position is not held in the 16 bits of what it rotates") {
  const Dims head = {1, 1, 1, 2};
  CHECK(rotate(array(TN_BF16, head, {1, 0}), 257, {1}, "halves") ==
        array(TN_BF16, head, {0.8193, -0.5734}));
  CHECK(rotate(array(TN_F16, head, {1, 0}), 4097, {1}, "halves") ==
        array(TN_F16, head, {0.93477, 0.35525}).within(0x1p-11));
}

TEST_CASE("rotary pairs halves or neighbours, as asked") {
  const Dims head = {1, 1, 1, 4};
  const Array x = f32(head, {1, 2, 3, 4});
  CHECK(rotate(x, 1, {1, 0.01}, "halves") ==
        f32(head, {-1.98411, 1.95990, 2.46238, 4.01980}).within(rounding));
  CHECK(rotate(x, 1, {1, 0.01}, "adjacent") ==
        f32(head, {-1.14264, 1.92208, 2.95985, 4.02980}).within(rounding));
}

}  // namespace
}  // namespace tenon::known_values
