// Corners where frameworks and vendors' libraries disagree.
#include "tests/unit/known_values/target.h"

namespace tenon::known_values {
namespace {

TEST_CASE("argmax gives the first of equals, or the last if asked") {
  std::vector<Number> numbers(1000, 0);
  numbers[3] = numbers[64] = numbers[999] = 5;
  const Array x = f32({1000}, numbers);
  CHECK(run("argmax", {x}) == i64({}, {3}));
  CHECK(run("argmax", {x}, {{"last", true}}) == i64({}, {999}));
}

tn_status status_of(const Node& node) {
  return to_status([&] { run(node.name, node.inputs, node.attributes); });
}

TEST_CASE("negative indices count from the back only if asked") {
  const std::vector operands = {f32({3}, {10, 20, 30}), i64({2}, {-1, -3})};
  CHECK(run("gather", operands, {{"negative_indices", true}}) == f32({2}, {30, 10}));
  CHECK(status_of({"gather", operands}) == TN_ERROR_OUT_OF_RANGE);
}

TEST_CASE("an index out of range is reported by the next synchronisation") {
  const Array table = filled(TN_F32, {3, 2}, 1);
  CHECK(status_of({"gather", {table, i64({2}, {0, 3})}}) == TN_ERROR_OUT_OF_RANGE);
  // Following this one would fault, and cutting it to 32 bits would make it valid.
  CHECK(status_of({"gather", {table, i64({2}, {0, int64_t{1} << 44})}}) == TN_ERROR_OUT_OF_RANGE);
  CHECK(run("gather", {table, i64({2}, {0, 2})}) == filled(TN_F32, {2, 2}, 1));
}

TEST_CASE("a slice with a negative step runs to the front") {
  CHECK(run("slice", {counting(TN_F32, 5)}, {{"start", -1}, {"end", INT64_MIN}, {"step", -2}}) ==
        f32({3}, {4, 2, 0}));
}

TEST_CASE("softmax covers its own axis and not the later ones") {
  CHECK(run("softmax", {filled(TN_F32, {1, 2, 2}, 0)}, {{"axis", 1}}) ==
        filled(TN_F32, {1, 2, 2}, 0.5));
}

TEST_CASE("an average does not count what overhangs the padding") {
  const NamedValues attributes = {
      {"kernel", {2}}, {"strides", {2}}, {"ceil_mode", true}, {"count_padding", true}};
  CHECK(run("average_pool", {f32({1, 1, 5}, {1, 2, 3, 4, 5})}, attributes) ==
        f32({1, 1, 3}, {1.5, 3.5, 5}));
}

TEST_CASE("max pooling neither starts from zero nor pads with it") {
  const NamedValues attributes = {{"kernel", {2}}, {"pads_begin", {1}}, {"pads_end", {1}}};
  CHECK(run("max_pool", {f32({1, 1, 3}, {-5, -3, -4})}, attributes) ==
        f32({1, 1, 4}, {-5, -3, -3, -4}));
}

TEST_CASE("a convolution's padding may be on one side") {
  const std::vector operands = {f32({1, 1, 4}, {1, 2, 3, 4}), f32({1, 1, 3}, {1, 1, 1})};
  CHECK(run("convolution", operands, {{"strides", {2}}, {"pads_end", {1}}}) ==
        f32({1, 1, 2}, {6, 7}));
  CHECK(run("convolution", operands, {{"strides", {2}}, {"pads_begin", {1}}}) ==
        f32({1, 1, 2}, {3, 9}));
}

TEST_CASE("a scatter adds every update of a repeated index") {
  const std::vector operands = {filled(TN_F32, {3, 1}, 0), i64({4}, {1, 1, 2, 0}),
                                f32({4, 1}, {1, 2, 4, 8})};
  CHECK(run("scatter", operands, {{"reduction", "add"}}) == f32({3, 1}, {8, 3, 4}));
}

}  // namespace
}  // namespace tenon::known_values
