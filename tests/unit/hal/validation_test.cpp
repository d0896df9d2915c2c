#include "tests/unit/hal/rig.h"

namespace tenon::testing {

TEST_CASE("a bad node is refused with the operator, the rule and the values") {
  const Rig rig;
  const tn_tensor_type ids = dense(TN_I32, {2});
  const tn_tensor_type image = f32({1, 4, 5, 5});
  const NamedValues scale{{"scale", 1}};
  const std::vector<std::pair<OperatorDescription, std::string>> cases{
      {{"matmul", {f32({2, 3}), f32({4, 5})}},
       "matmul: inner dimensions differ: a is [2, 3], b is [4, 5]"},
      {{"matmul", {f32({3}), f32({3, 5})}}, "rank 2 or more"},
      {{"matmul", {dense(TN_F16, {2, 2}), f32({2, 2})}}, "dtypes differ: a is f16, b is f32"},
      {{"add", {f32({2}), f32({3})}}, "do not broadcast: a is [2], b is [3]"},
      {{"add", {f32({2}), ids}}, "dtypes differ: a is f32, b is i32"},
      {{"add", {f32({2})}}, "the input b is required"},
      {{"neg", {f32({2}), f32({2})}}, "it takes 1 inputs, and was given 2"},
      {{"exp", {ids}}, "x is i32, not one of: f16, bf16, f32, f64"},
      {{"select", {ids, ids, ids}}, "condition is i32, not bool"},
      {{"neg", {dense(0x70008, {2})}}, "dtype 0x70008 is unknown"},
      {{"neg", {f32({2, -3})}}, "negative dimension"},
      {{"neg", {f32({int64_t{1} << 40, int64_t{1} << 40})}}, "overflows"},
      {{"neg", {f32({0, INT64_MAX, INT64_MAX})}}, "overflows"},
      {{"neg", {strided(TN_F32, {3}, {INT64_MAX})}}, "overflows"},
      {{"add", {f32({int64_t{1} << 40, 1}), f32({int64_t{1} << 40})}}, "overflows"},
      {{"neg", {f32({2})}, {}, {f32({3})}}, "an output is f32 [2], and was described as f32 [3]"},
      {{"neg", {f32({2})}, {}, {strided(TN_F32, {2}, {0})}}, "may share an address"},
      {{"neg", {f32({2})}, {{"axis", 0}}}, "there is no attribute named axis"},
      {{"softmax", {f32({2})}, {{"axis", 1}}}, "axis 1 is out of range for rank 1"},
      {{"softmax", {f32({2})}, {{"axis", "last"}}}, "the attribute axis must be an integer"},
      {{"reduce_sum", {f32({2})}}, "the attribute axes is required"},
      {{"reduce_sum", {f32({2})}, {{"axes", {0, -1}}}}, "names an axis twice"},
      {{"gelu", {f32({2})}, {{"approximation", "fast"}}}, "not one of: none, tanh"},
      {{"cast", {f32({2})}, {{"dtype", "f8"}}}, "which is no dtype"},
      {{"reshape", {f32({6})}, {{"shape", {4, -1}}}}, "do not fill the shape [4, -1]: x is [6]"},
      {{"reshape", {f32({6})}, {{"shape", {-2, -3}}}}, "negative dimension"},
      {{"reshape", {f32({0})}, {{"shape", {0, -1}}}}, "do not fill"},
      {{"transpose", {f32({2, 3})}, {{"permutation", {0, 2}}}}, "each axis once"},
      {{"broadcast", {f32({2, 3})}, {{"shape", Dims{3}}}}, "does not broadcast to [3]"},
      {{"slice", {f32({2})}, {{"step", 0}}}, "step must not be 0"},
      {{"concat", {f32({2, 3}), f32({2, 4})}}, "differ off the axis"},
      {{"gather", {dense(TN_F32, {1, 1, 1, 1, 1, 1, 1, 1}), dense(TN_I32, {1, 1})}},
       "rank 9 is above"},
      {{"scatter", {f32({4, 2}), ids, f32({2, 3})}}, "one slice of data for each index"},
      {{"layer_norm", {f32({2, 3}), f32({2})}}, "must match the last axis"},
      {{"convolution", {image, f32({2, 3, 1, 1})}}, "the channels of x and weight differ"},
      {{"fused_convolution", {image, f32({2, 4, 1, 1}), f32({2}), image}},
       "addend needs the shape"},
      {{"fused_convolution", {image, f32({2, 4, 1, 1})}, {{"slope", 0.5}}}, "only leaky_relu"},
      {{"convolution", {image, f32({2, 4, 6, 6})}}, "the window is larger"},
      {{"convolution", {image, f32({2, 4, 1, 1})}, {{"groups", 0}}}, "groups must divide"},
      {{"max_pool", {image}, {{"kernel", {2, 2}}, {"strides", {0, 1}}}}, "strides is [0, 1]"},
      {{"attention", {f32({1, 2, 3, 4}), f32({1, 2, 2, 4}), f32({1, 2, 2, 4})}, scale},
       "heads of key must divide"},
  };
  for (const auto& [node, phrase] : cases) {
    expect_invalid(phrase, [&, &node = node] { Operator(rig.device, node); });
  }
  expect_error(TN_ERROR_NOT_FOUND, "no operator named \"frobnicate\"",
               [&] { Operator(rig.device, {"frobnicate"}); });
  expect_error(TN_ERROR_NOT_FOUND, "neg has no version 7",
               [&] { Operator(rig.device, {"neg", {ids}, {}, {}, 7}); });
}

TEST_CASE("a bad launch is refused, naming the binding, and changes nothing") {
  const Rig rig;
  const Operator add(rig.device, {"add", {f32({2}), strided(TN_F32, {2}, {-1})}});
  const Memory x = rig.upload({1, 2});
  const Memory y = rig.upload({7, 7, 7});
  const Binding reversed(x, 4);
  const float scalar = 1;
  const auto launch = [&](const std::vector<Binding>& inputs, const Binding& output) {
    return [&, inputs, output] { add.launch(rig.stream, inputs, {output}); };
  };
  const Memory foreign(Device(rig.runtime, "reference"), 8);
  const Memory pinned(rig.device, 8, TN_MEMORY_PINNED);

  expect_invalid("takes 2 inputs and 1 outputs, and was given 1 and 1", launch({x}, y));
  expect_invalid("output 0 (result): f32 [2] with the strides [1] at offset 8 runs past the end",
                 launch({x, reversed}, {y, 8}));
  expect_invalid("runs past the end", launch({x, reversed}, {y, UINT64_MAX - 3}));
  expect_invalid("input 1 (b): f32 [2] with the strides [-1] at offset 0 runs past the start",
                 launch({x, x}, y));
  expect_invalid("not aligned", launch({x, reversed}, {y, 1}));
  expect_invalid("input 0 (a): its memory belongs to another device",
                 launch({foreign, reversed}, y));
  expect_invalid("pinned memory serves only for copies", launch({pinned, reversed}, y));
  expect_invalid("input 0 (a) overlaps output 0", launch({y, reversed}, {y, 4}));
  expect_invalid("a scalar can only replace", launch({Binding::scalar(&scalar), reversed}, y));
  expect_error(TN_ERROR_INVALID_HANDLE, "input 0 (a): its memory is null",
               launch({Binding(), reversed}, y));
  expect_invalid("the operator belongs to another device",
                 [&] { add.launch(Rig().stream, {x, reversed}, {y}); });

  CHECK(rig.read(y) == Floats{7, 7, 7});
  launch({x, reversed}, y)();
  CHECK(rig.read(y) == Floats{3, 3, 7});
}

TEST_CASE("two imports of the same bytes are seen to overlap") {
  const Rig rig;
  Floats host(3);
  const Memory first(rig.device, tn_import{sizeof(tn_import), 8, host.data()});
  const Memory second(rig.device, tn_import{sizeof(tn_import), 8, host.data() + 1});
  expect_invalid("overlaps", [&] {
    Operator(rig.device, {"neg", {f32({2})}}).launch(rig.stream, {first}, {second});
  });
}

TEST_CASE("a graph refuses what is not its own, and stays usable") {
  const Rig rig;
  Graph graph(rig.runtime);
  const int64_t n = graph.symbol("n", 0, 8);
  const tn_tensor_id x = graph.input("x", f32({n}));
  const tn_tensor_id y = graph.node("neg", {x});
  expect_invalid("neg 'second': the graph has no tensor 99",
                 [&] { graph.node("neg", {99}, {}, "second"); });
  expect_invalid("already has a symbol named n", [&] { graph.symbol("n", 0, 1); });
  expect_invalid("cannot range from 2 to 1", [&] { graph.symbol("m", 2, 1); });
  expect_invalid("not always positive", [&] { graph.combine("divide", 8, n); });
  expect_invalid("does not belong to this graph", [&] {
    Graph other(rig.runtime);
    other.symbol("n", 0, 8);
    other.input("", f32({n}));
  });
  expect_invalid("a is [n], b is [8]", [&] {
    graph.node("add", {x, graph.node("iota", {}, {{"length", 8}, {"dtype", "f32"}})});
  });
  expect_invalid("is no input", [&] { graph.update_state(y, x); });
  expect_invalid("its update is bool [n]",
                 [&] { graph.update_state(x, graph.node("is_nan", {x})); });
  expect_invalid("different runtimes", [&] { std::ignore = graph.compile(Rig().device); });
  graph.output("", y);
  CHECK(rig.run(graph.compile(rig.device), {rig.upload({1})}, {1}) == Floats{-1});
}

}  // namespace tenon::testing
