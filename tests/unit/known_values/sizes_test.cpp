// Tensors that are empty, awkward or huge.
#include "tests/unit/known_values/target.h"

namespace tenon::known_values {
namespace {

TEST_CASE("indices reach past 2^31 elements" * doctest::test_suite("large")) {
  constexpr int64_t columns = (int64_t{1} << 30) + 8;
  const Stream stream(device());
  const Memory x(device(), 2 * columns);
  stream.fill(x, 0, 0, 2 * columns);
  stream.fill(x, 2 * columns - 1, 7, 1);
  const Memory result(device(), 2);
  stream.fill(result, 0, 0xFF, 2);

  const Operator reduce(device(), {"reduce_max", {dense(TN_I8, {2, columns})}, {{"axes", {1}}}});
  reduce.launch(stream, {x}, {result});
  CHECK(stream.read<int8_t>(result) == std::vector<int8_t>{0, 7});
}

TEST_CASE("a buffer past 4 GiB works or is refused" * doctest::test_suite("large")) {
  constexpr uint64_t far = uint64_t{1} << 32;
  Memory memory;
  try {
    memory = Memory(device(), far + 16);
  } catch (const Error& error) {
    CHECK(error.status() == TN_ERROR_OUT_OF_MEMORY);
    return;
  }
  const Stream stream(device());
  stream.write(memory, std::vector<uint8_t>{1}, 0);
  stream.write(memory, std::vector<uint8_t>{2}, far);
  std::vector<uint8_t> bytes(2);
  stream.read(memory, 0, &bytes[0], 1);
  stream.read(memory, far, &bytes[1], 1);
  CHECK(bytes == std::vector<uint8_t>{1, 2});
}

TEST_CASE("softmax takes more than 65535 rows") {
  CHECK(run("softmax", {filled(TN_F32, {70000, 2}, 0)}) == filled(TN_F32, {70000, 2}, 0.5));
}

TEST_CASE("convolution takes more than 65535 images or channels") {
  const Array images = filled(TN_F32, {65536, 1, 1, 1}, 1);
  CHECK(run("convolution", {images, f32({1, 1, 1, 1}, {2})}) ==
        filled(TN_F32, {65536, 1, 1, 1}, 2));

  // A weight gradient is this convolution, with the batch in the place of the channels.
  const Array channels = images.view({1, 65536, 1, 1}, {1, 1, 1, 1});
  CHECK(run("convolution", {channels, channels}) == f32({1, 1, 1, 1}, {65536}));
}

TEST_CASE("a row's maximum is found at every position") {
  constexpr int64_t length = 129;
  std::vector<Number> scores(length * length, 0);
  std::vector<Number> identity = scores;
  for (int64_t i = 0; i < length; ++i) {
    scores[i * length + i] = 200;
    identity[i * length + i] = 1;
  }
  CHECK(run("softmax", {f32({length, length}, scores)}) ==
        f32({length, length}, identity).within(1e-30));
}

TEST_CASE("an empty inner dimension still writes the product") {
  const Array a = f32({2, 0}, {});
  const Array b = f32({0, 3}, {});
  CHECK(run("matmul", {a, b}) == filled(TN_F32, {2, 3}, 0));
  CHECK(run("linear", {a, b, f32({3}, {1, 2, 3})}) == f32({2, 3}, {1, 2, 3, 1, 2, 3}));
}

TEST_CASE("an empty tensor can be joined and filled") {
  const Array empty = f32({1, 2, 0, 4}, {});
  const Array ones = filled(TN_F32, {1, 2, 3, 4}, 1);
  CHECK(run("concat", {empty, ones}, {{"axis", 2}}) == ones);
  CHECK(run("broadcast", {f32({}, {9})}, {{"shape", {1, 2, 0, 4}}}) == empty);
  CHECK_NOTHROW(Stream(device()).fill(Memory(device(), 0), 0, 9, 0));
}

TEST_CASE("the sum of nothing is zero and its mean is NaN") {
  const Array x = f32({2, 0}, {});
  CHECK(run("reduce_sum", {x}, {{"axes", {1}}}) == f32({2}, {0, 0}));
  CHECK(run("reduce_mean", {x}, {{"axes", {1}}}) == f32({2}, {nan, nan}));
}

}  // namespace
}  // namespace tenon::known_values
