// Strides, offsets and the ends of buffers.
#include "tests/unit/known_values/target.h"

namespace tenon::known_values {
namespace {

TEST_CASE("a transposed view is updated in place") {
  const Array transposed = filled(TN_F32, {2, 3}, 0).view({3, 2}, {1, 3});
  const Array addend = f32({3, 2}, {1, 2, 3, 4, 5, 6});
  CHECK(run_in_place({"add", {transposed, addend}}) == f32({6}, {1, 3, 5, 2, 4, 6}));
}

TEST_CASE("a transposed output is written through its strides") {
  const Array transposed = filled(TN_F32, {2, 3}, nan).view({3, 2}, {1, 3});
  const Node add = {"add", {filled(TN_F32, {3, 2}, 0), f32({3, 2}, {1, 2, 3, 4, 5, 6})}};
  CHECK(run_into(transposed, add) == f32({6}, {1, 3, 5, 2, 4, 6}));
}

TEST_CASE("a view is read and written at its offset") {
  const Array buffer = counting(TN_F32, 8);
  CHECK(run("neg", {buffer.view({3}, {1}, 5)}) == f32({3}, {-5, -6, -7}));

  const Array nines = f32({1}, {9}).view({2}, {0});
  CHECK(run_into(buffer.view({2}, {1}, 2), {"copy", {nines}}) ==
        f32({8}, {0, 1, 9, 9, 4, 5, 6, 7}));
}

TEST_CASE("a strided input is not read as dense") {
  const Array x = counting(TN_F32, 12).view({3, 2}, {4, 2}, 1);
  CHECK(run("reduce_sum", {x}, {{"axes", {1}}}) == f32({3}, {4, 12, 20}));
}

TEST_CASE("the matrices of a batch may lie apart") {
  const Array a = f32({6}, {1, 2, 99, 99, 3, 4}).view({2, 1, 2}, {4, 2, 1});
  CHECK(run("matmul", {a, filled(TN_F32, {2, 2, 1}, 1)}) == f32({2, 1, 1}, {3, 7}));
}

TEST_CASE("a zero stride repeats its elements") {
  const Array expanded = f32({3}, {1, 2, 3}).view({2, 3}, {0, 1});
  CHECK(run("add", {expanded, f32({2, 1}, {10, 20})}) == f32({2, 3}, {11, 12, 13, 21, 22, 23}));
}

TEST_CASE("channels-last storage keeps its channels apart") {
  const Array x = f32({4}, {0, 10, 2, 30}).view({1, 2, 1, 2}, {4, 1, 4, 2});
  CHECK(run("batch_norm", {x, f32({2}, {1, 20}), f32({2}, {1, 100})}) ==
        f32({1, 2, 1, 2}, {-1, 1, -1, 1}).within(1e-5));
}

TEST_CASE("a norm that overwrites its input reads the whole row first") {
  CHECK(run_in_place({"rms_norm", {f32({2}, {3, 4})}, {{"epsilon", 0.0}}}) ==
        f32({2}, {0.848528, 1.131371}).within(1e-5));
}

TEST_CASE("the tail of a vector loop stops at the end") {
  for (const int64_t length : {1, 7, 33, 257}) {
    const Array ones = filled(TN_F32, {length}, 1);
    CHECK(run("add", {ones, ones}) == filled(TN_F32, {length}, 2));
  }
}

TEST_CASE("a view may start off a vector's alignment") {
  const Array x = counting(TN_F16, 17).view({16}, {1}, 1);
  CHECK(run("reduce_sum", {x}, {{"axes", {0}}}) == array(TN_F16, {}, {136}));
}

TEST_CASE("a fill may start and end inside a word") {
  const Stream stream(device());
  const Memory memory(device(), 8);
  stream.write(memory, std::vector<uint8_t>(8, 0));
  stream.fill(memory, 1, 0xAB, 5);
  CHECK(stream.read<uint8_t>(memory) ==
        std::vector<uint8_t>{0, 0xAB, 0xAB, 0xAB, 0xAB, 0xAB, 0, 0});
}

}  // namespace
}  // namespace tenon::known_values
