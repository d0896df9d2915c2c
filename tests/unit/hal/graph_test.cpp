// State, symbols and planned memory.
#include <cmath>

#include "tests/unit/hal/rig.h"

namespace tenon::testing {

TEST_CASE("nodes see the old contents of state, wherever they stand in the graph") {
  const Rig rig;
  Graph graph(rig.runtime);
  const tn_tensor_id state = graph.input("state", f32({2}));
  graph.update_state(state, graph.node("neg", {state}));
  graph.output("", graph.node("add", {state, state}));
  graph.output("", state);
  const Memory memory = rig.upload({1, 2});
  const Memory sum = rig.poisoned(2);
  const Memory old = rig.poisoned(2);
  graph.compile(rig.device).launch(rig.stream, {memory}, {sum, old});
  CHECK(rig.read(memory) == Floats{-1, -2});
  CHECK(rig.read(sum) == Floats{2, 4});
  CHECK(rig.read(old) == Floats{1, 2});
}

TEST_CASE("two states can swap, and a state can become its own transpose") {
  const Rig rig;
  Graph graph(rig.runtime);
  const tn_tensor_id a = graph.input("", f32({2}));
  const tn_tensor_id b = graph.input("", f32({2}));
  const tn_tensor_id c = graph.input("", f32({2, 2}));
  graph.update_state(a, b);
  graph.update_state(b, a);
  graph.update_state(c,
                     graph.node("neg", {graph.node("transpose", {c}, {{"permutation", {1, 0}}})}));
  const std::array memories{rig.upload({1, 2}), rig.upload({3, 4}), rig.upload({1, 2, 3, 4})};
  graph.compile(rig.device).launch(rig.stream, {memories[0], memories[1], memories[2]}, {});
  CHECK(rig.read(memories[0]) == Floats{3, 4});
  CHECK(rig.read(memories[1]) == Floats{1, 2});
  CHECK(rig.read(memories[2]) == Floats{-1, -3, -2, -4});
}

TEST_CASE(
    "a scatter into state needs no copy of it, and one into a plain input leaves that alone") {
  const Rig rig;
  for (const bool is_state : {true, false}) {
    Graph graph(rig.runtime);
    const tn_tensor_id cache = graph.input("", f32({1000}));
    const tn_tensor_id updated = graph.node(
        "scatter", {cache, graph.input("", dense(TN_I64, {1})), graph.input("", f32({1}))});
    graph.output("", graph.node("reduce_sum", {updated}, {{"axes", Dims{0}}}));
    if (is_state) {
      graph.update_state(cache, updated);
    }
    const Operator op = graph.compile(rig.device);
    CHECK((op.workspace_size() == 0) == is_state);
    CHECK(op.query("input.state", 0).integer() == is_state);

    const Memory memory = rig.upload(Floats(1000, 1));
    const int64_t position = 7;
    const float value = 5;
    CHECK(rig.run(op, {memory, Binding::scalar(&position), Binding::scalar(&value)}) ==
          Floats{1004});
    CHECK(rig.read(memory)[7] == (is_state ? 5 : 1));
  }
}

TEST_CASE("a growing past is one graph, from empty on") {
  const Rig rig;
  Graph graph(rig.runtime);
  const int64_t past = graph.symbol("past", 0, 1000);
  const tn_tensor_id joined =
      graph.node("concat", {graph.input("", f32({past, 2})), graph.input("", f32({1, 2}))});
  CHECK(graph.type(joined).shape[0] == graph.combine("add", past, 1));
  const tn_tensor_id flat = graph.node("reshape", {joined}, {{"shape", Dims{-1}}});
  graph.output("", graph.node("slice", {flat}, {{"start", -3}}));
  const Operator last_three = graph.compile(rig.device);

  const Memory old = rig.upload({1, 2, 3, 4});
  const Memory added = rig.upload({8, 9});
  CHECK(rig.run(last_three, {Binding(), added}, {0}) == Floats{8, 9});
  CHECK(rig.run(last_three, {old, added}, {1}) == Floats{2, 8, 9});
  CHECK(rig.run(last_three, {old, added}, {2}) == Floats{4, 8, 9});
  expect_invalid("the symbol past is 1001, outside",
                 [&] { std::ignore = last_three.workspace_size({1001}); });
  expect_invalid("has 1 symbols, and was given 0",
                 [&] { last_three.launch(rig.stream, {old, added}, {old}); });
}

TEST_CASE("a symbolic size of zero gives what a fixed one does") {
  const Rig rig("reference", {{"core_only", 1}});
  const auto reduced = [&](const std::string& name, const NamedValues& attributes) {
    Graph graph(rig.runtime);
    graph.output(
        "", graph.node(name, {graph.input("", f32({2, graph.symbol("n", 0, 8)}))}, attributes));
    return graph.compile(rig.device);
  };
  const Memory x = rig.upload({1, 2, 3, 6});
  const NamedValues last{{"axes", Dims{-1}}};
  CHECK(rig.run(reduced("reduce_sum", last), {x}, {0}) == Floats{0, 0});
  CHECK(rig.run(reduced("reduce_max", last), {x}, {0}) == Floats{-INFINITY, -INFINITY});
  CHECK(std::isnan(rig.run(reduced("reduce_mean", last), {x}, {0})[1]));
  CHECK(rig.run(reduced("reduce_mean", last), {x}, {2}) == Floats{1.5, 4.5});
  expect_invalid("the axis is empty", [&] { rig.run(reduced("argmax", {}), {x}, {0}); });
}

TEST_CASE("new sizes plan only the nodes that changed, and sizes seen before plan nothing") {
  const Rig rig;
  Graph graph(rig.runtime);
  const tn_tensor_id x = graph.input("", f32({graph.symbol("n", 1, 100)}));
  const tn_tensor_id sum = graph.node("reduce_sum", {x}, {{"axes", Dims{0}}});
  graph.output("", graph.node("abs", {graph.node("neg", {sum})}));
  const Operator op = graph.compile(rig.device);
  const Memory ones = rig.upload(Floats(100, 1));
  const int64_t compiled = rig.statistic("plans.created");
  for (const int64_t length : {3, 5, 3, 5, 3}) {
    CHECK(rig.run(op, {ones}, {length}) == Floats{static_cast<float>(length)});
  }
  CHECK(rig.statistic("plans.created") == compiled + 2);
}

TEST_CASE("a long chain needs two temporaries, and nodes that nothing needs are dropped") {
  const Rig rig;
  Graph graph(rig.runtime);
  const tn_tensor_id x = graph.input("", f32({256}));
  graph.node("exp", {x});
  tn_tensor_id chain = x;
  for (int link = 0; link < 5001; ++link) {
    chain = graph.node("neg", {chain});
  }
  graph.output("", chain);
  const Operator op = graph.compile(rig.device);
  CHECK(op.count("node") == 5001);
  CHECK(op.workspace_size() == 2 * 256 * sizeof(float));
  CHECK(rig.run(op, {rig.upload(Floats(256, 2))}) == Floats(256, -2));
}

TEST_CASE("a caller's workspace is used, and only as far as its stated size") {
  const Rig rig;
  Graph graph(rig.runtime);
  graph.output("", graph.node("abs", {graph.node("neg", {graph.input("", f32({16}))})}));
  const Operator op = graph.compile(rig.device);
  REQUIRE(op.workspace_size() == 64);
  const Memory workspace = rig.upload(Floats(48, 9));
  const Memory x = rig.upload(Floats(16, 2));
  const Memory y = rig.poisoned(16);
  op.launch(rig.stream, {x}, {y}, {}, {workspace, 64});
  Floats expected(48, 9);
  std::fill_n(expected.begin() + 16, 16, -2);
  CHECK(rig.read(workspace) == expected);
  expect_invalid("the workspace: 64 bytes at offset 136",
                 [&] { op.launch(rig.stream, {x}, {y}, {}, {workspace, 136}); });
  expect_invalid("overlaps", [&] { op.launch(rig.stream, {x}, {y}, {}, x); });
}

TEST_CASE("an operator is unaffected by later changes to its graph") {
  const Rig rig;
  Graph graph(rig.runtime);
  const tn_tensor_id x = graph.input("x", f32({1}));
  graph.output("negative", graph.node("neg", {x}));
  const Operator op = graph.compile(rig.device);
  graph.output("itself", x);
  graph = Graph();
  CHECK(op.count("output") == 1);
  CHECK(op.query("output.name", 0).text() == "negative");
  CHECK(rig.run(op, {rig.upload({4})}) == Floats{-4});
}

TEST_CASE("at a size of zero, a reshape keeps its meaning and dead nodes stay dropped") {
  const Rig rig;
  Graph graph(rig.runtime);
  const int64_t past = graph.symbol("past", 0, 8);
  const tn_tensor_id x = graph.input("", f32({past, 4}));
  graph.node("argmax", {x}, {{"axis", 0}});
  const tn_tensor_id split = graph.node("reshape", {x}, {{"shape", {past, 2, -1}}});
  graph.output("", graph.node("reduce_sum", {split}, {{"axes", {0, 1}}}));
  CHECK(rig.run(graph.compile(rig.device), {Binding()}, {0}) == Floats{0, 0});
}

}  // namespace tenon::testing
