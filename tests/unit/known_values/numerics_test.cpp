// Overflow, cancellation, rounding and NaN.
#include "tests/unit/known_values/target.h"

namespace tenon::known_values {
namespace {

TEST_CASE("a norm's squares may pass the range of f16") {
  const Array x = array(TN_F16, {4}, {300, -300, 300, -300});
  CHECK(run("rms_norm", {x, filled(TN_F16, {4}, 1)}, {{"epsilon", 1e-6}}) ==
        array(TN_F16, {4}, {1, -1, 1, -1}));
}

TEST_CASE("a large mean does not cancel the variance") {
  const Array x = f32({5}, {30000, 30001, 30002, 30003, 30004});
  CHECK(run("layer_norm", {x}, {{"epsilon", 1e-5}}) ==
        f32({5}, {-1.41421, -0.70711, 0, 0.70711, 1.41421}).within(1e-5));
}

TEST_CASE("the tanh form of gelu takes large inputs") {
  CHECK(run("gelu", {f32({3}, {-100, 20, 100})}, {{"approximation", "tanh"}}) ==
        f32({3}, {0, 20, 100}));
}

TEST_CASE("a product does not read its output, which holds NaN") {
  CHECK(run("matmul", {f32({1, 2}, {1, 2}), f32({2, 1}, {3, 4})}) == f32({1, 1}, {11}));
  CHECK(run("linear", {f32({1, 2}, {1, 2}), f32({2, 1}, {3, 4})}) == f32({1, 1}, {11}));
}

TEST_CASE("relu, clamp and the maximum keep NaN") {
  const Array x = f32({3}, {nan, -1, 2});
  CHECK(run("relu", {x}) == f32({3}, {nan, 0, 2}));
  CHECK(run("clamp", {x, f32({}, {0}), f32({}, {1})}) == f32({3}, {nan, 0, 1}));
  CHECK(run("reduce_max", {x}, {{"axes", {0}}}) == f32({}, {nan}));
}

TEST_CASE("a cast to bf16 rounds to the nearest, and ties to even") {
  const Array x = f32({3}, {1.00390625, 1.005859375, 1.01171875});
  // 1, 1.0078125 and 1.015625.
  const Array rounded = array(TN_U16, {3}, {0x3F80, 0x3F81, 0x3F82}).as(TN_BF16);
  CHECK(run("cast", {x}, {{"dtype", TN_BF16}}) == rounded);
}

TEST_CASE("a cast to 16 bits keeps every NaN a NaN") {
  const Array x = array(TN_U32, {2}, {0x7F800001, 0x7FFFFFFF}).as(TN_F32);
  CHECK(run("cast", {x}, {{"dtype", TN_BF16}}) == filled(TN_BF16, {2}, nan));
  CHECK(run("cast", {x}, {{"dtype", TN_F16}}) == filled(TN_F16, {2}, nan));
}

TEST_CASE("f16 overflows to infinity and does not saturate") {
  const Array x = array(TN_F16, {1}, {60000});
  CHECK(run("add", {x, x}) == array(TN_F16, {1}, {infinity}));
}

TEST_CASE("an f32 scalar is not narrowed to the f16 tensor that it scales") {
  Program program;
  const tn_tensor_id x = program.cast(program.input(array(TN_F16, {1}, {0x1p-10})), TN_F32);
  const tn_tensor_id product = program.node("mul", {x, program.input(f32({}, {131072}))});
  CHECK(program.run(program.cast(product, TN_F16)) == array(TN_F16, {1}, {128}));
}

TEST_CASE("an f32 product keeps all of f32's precision") {
  constexpr int64_t size = 64;
  std::vector<Number> identity(size * size, 0);
  for (int64_t i = 0; i < size; ++i) {
    identity[i * size + i] = 1;
  }
  const Array a = filled(TN_F32, {size, size}, 1.000244140625);
  CHECK(run("matmul", {a, f32({size, size}, identity)}) == a);
}

TEST_CASE("i64 passes through no float and no 32-bit integer") {
  const Array x = i64({1}, {9007199254740993});
  CHECK(run("add", {x, i64({1}, {0})}) == x);
  CHECK(run("div", {x, i64({1}, {3})}) == i64({1}, {3002399751580331}));
}

TEST_CASE("an attribute decides the sign of integer division") {
  const std::vector operands = {array(TN_I32, {2}, {-7, 7}), array(TN_I32, {2}, {2, -2})};
  const NamedValues truncate = {{"rounding", "truncate"}};
  const NamedValues floor = {{"rounding", "floor"}};
  CHECK(run("div", operands, truncate) == array(TN_I32, {2}, {-3, -3}));
  CHECK(run("remainder", operands, truncate) == array(TN_I32, {2}, {-1, 1}));
  CHECK(run("div", operands, floor) == array(TN_I32, {2}, {-4, -4}));
  CHECK(run("remainder", operands, floor) == array(TN_I32, {2}, {1, -1}));
}

Array widened_cumsum(const Array& x) {
  Program program;
  return program.run(program.node("cumsum", {program.cast(program.input(x), TN_I64)}));
}

TEST_CASE("a running sum of widened values does not wrap") {
  CHECK(widened_cumsum(array(TN_BOOL, {4}, {1, 1, 0, 1})) == i64({4}, {1, 2, 2, 3}));
  CHECK(widened_cumsum(array(TN_I8, {2}, {100, 100})) == i64({2}, {100, 200}));
}

}  // namespace
}  // namespace tenon::known_values
