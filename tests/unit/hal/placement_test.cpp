// Who runs a node, and what the runtime does for a driver that can do little.
#include "tests/unit/common/warnings.h"
#include "tests/unit/hal/rig.h"

namespace tenon::testing {
namespace {

const NamedValues fallback{{"fallback", 1}, {"fallback_device", "reference"}};

std::string placement(const Operator& op, uint64_t node = 0) {
  return op.query("node.placement", node).text();
}

}  // namespace

TEST_CASE("a composite takes the driver's kernel if there is one, and else its expansion") {
  for (const bool core_only : {false, true}) {
    const Rig rig("reference", {{"core_only", core_only}});
    const Operator softmax(rig.device, {"softmax", {f32({4})}});
    CHECK(placement(softmax) == (core_only ? "expanded" : "native"));
    CHECK(softmax.query("node.reason", 0).text().empty() == !core_only);
    CHECK(rig.run(softmax, {rig.upload({3, 3, 3, 3})}) == Floats(4, 0.25));
  }
}

TEST_CASE("without fallback, every operator that cannot run is listed at once") {
  const Rig rig("mock");
  Graph graph(rig.runtime);
  const tn_tensor_id x = graph.input("", f32({4}));
  graph.output("", graph.node("relu", {graph.node("exp", {graph.node("exp", {x}, {}, "first")})}));
  for (const char* phrase :
       {"exp 'first' (there is no kernel) and 1 more", "relu", "maximum", "fallback"}) {
    expect_error(TN_ERROR_UNSUPPORTED, phrase, [&] { std::ignore = graph.compile(rig.device); });
  }
}

TEST_CASE("fallback is visible in the log and the operator, and writes state back") {
  const Rig rig("mock");
  Graph graph(rig.runtime);
  const int64_t length = graph.symbol("n", 0, 4);
  const tn_tensor_id state = graph.input("", f32({length}));
  const Floats minus_one{-1};
  const tn_tensor_id factor = graph.constant(Constant(f32({}), minus_one.data()));
  const tn_tensor_id negated = graph.node("mul", {graph.node("add", {state, state}), factor});
  graph.update_state(state, negated);
  graph.output("", graph.node("relu", {negated}));

  const Warnings warnings;
  const Operator op = graph.compile(rig.device, fallback);
  CHECK(warnings.text() == "mock falls back to reference for: mul, relu\n");
  CHECK(placement(op, 0) == "native");
  CHECK(placement(op, 1) == "host");
  const Memory memory = rig.upload({1, -2, 3, 4});
  CHECK(rig.run(op, {memory}, {3}) == Floats{0, 4, 0});
  CHECK(rig.run(op, {memory}, {0}).empty());
  CHECK(rig.read(memory) == Floats{-2, 4, -6, 4});
}

TEST_CASE("a device whose memory the host cannot reach does not fold its own constants") {
  const Rig rig("sim");
  const Floats twos(8192, 2);
  Graph graph(rig.runtime);
  graph.output("", graph.node("neg", {graph.constant(Constant(f32({8192}), twos.data()))}));
  const Warnings warnings;
  const Operator op = graph.compile(rig.device, {{"fallback_device", "sim"}});
  CHECK(warnings.text().find("sim cannot stand for the host") != std::string::npos);
  CHECK(rig.run(op, {}) == Floats(8192, -2));
}

TEST_CASE("an attribute that a driver does not know is dropped at its default, and else refused") {
  const Rig rig("mock");
  const Memory x = rig.upload({1, 2, 3, 4});
  const Operator forward(rig.device, {"cumsum", {f32({2, 2})}, {{"axis", 1}, {"reverse", 0}}});
  CHECK(rig.run(forward, {x}) == Floats{1, 3, 3, 7});

  const OperatorDescription backward{"cumsum", {f32({2, 2})}, {{"reverse", 1}}};
  expect_error(TN_ERROR_UNSUPPORTED, "does not know the attribute reverse",
               [&] { Operator(rig.device, backward); });
  CHECK(rig.run(Operator(rig.device, backward, fallback), {x}) == Floats{3, 2, 7, 4});
}

TEST_CASE("the runtime copies around an alignment that a driver needs") {
  const Rig rig("mock");
  const Operator add(rig.device, {"add", {f32({2}), f32({2})}});
  const Memory x = rig.upload({1, 2, 3, 4});
  const Memory y = rig.upload({9, 9, 9, 9});
  add.launch(rig.stream, {x, {x, 8}}, {{y, 4}});
  CHECK(rig.read(y) == Floats{9, 4, 6, 9});
}

TEST_CASE("the runtime copies around strides that a driver refuses, leaving gaps alone") {
  const Rig rig("mock");
  const OperatorDescription node{
      "add", {strided(TN_F32, {2}, {-1}), f32({})}, {}, {strided(TN_F32, {2}, {2})}};
  expect_error(TN_ERROR_UNSUPPORTED, "no strided copy", [&] { Operator(rig.device, node); });

  const Operator add(rig.device, node, fallback);
  CHECK(placement(add, 0) == "native");
  CHECK(placement(add, 1) == "host");
  const Memory x = rig.upload({1, 2});
  const Memory y = rig.upload({9, 9, 9});
  add.launch(rig.stream, {{x, 4}, rig.upload({10})}, {y});
  CHECK(rig.read(y) == Floats{12, 9, 11});
}

TEST_CASE("the runtime checks indices for a driver that does not") {
  const Rig rig("mock");
  const Operator gather(rig.device, {"gather", {f32({3}), dense(TN_I32, {2})}});
  const Memory table = rig.upload({10, 20, 30});
  for (const int32_t bad : {3, -1, INT32_MAX}) {
    const std::string phrase = "gather: the index " + std::to_string(bad) + " is out of range";
    expect_error(TN_ERROR_OUT_OF_RANGE, phrase,
                 [&] { rig.run(gather, {table, rig.upload<int32_t>({0, bad})}); });
    expect_error(TN_ERROR_OUT_OF_RANGE, phrase, [&] { rig.stream.synchronize(); });
    rig.stream.clear_error();
  }
  CHECK(rig.run(gather, {table, rig.upload<int32_t>({2, 0})}) == Floats{30, 10});
}

TEST_CASE("empty tensors and views need no kernel") {
  const Rig rig("mock");
  const Operator nothing(rig.device, {"exp", {f32({0, 3})}});
  CHECK(placement(nothing) == "runtime");
  CHECK(rig.run(nothing, {Binding()}).empty());
  const Operator join(rig.device, {"concat", {f32({0, 2}), f32({1, 2}), f32({1, 2})}});
  CHECK(rig.run(join, {Binding(), rig.upload({1, 2}), rig.upload({3, 4})}) == Floats{1, 2, 3, 4});
}

TEST_CASE("a dtype that the device lacks is refused, never narrowed") {
  const Rig rig("sim");
  const OperatorDescription node{"neg", {dense(TN_F64, {1})}};
  expect_error(TN_ERROR_UNSUPPORTED, "the device has no f64", [&] { Operator(rig.device, node); });
  const Memory x = rig.upload<double>({1 + 0x1p-40});
  Operator(rig.device, node, {{"fallback", 1}, {"fallback_device", "reference"}, {"in_place", 0}})
      .launch(rig.stream, {x}, {});
  CHECK(rig.stream.read<double>(x)[0] == -1 - 0x1p-40);
}

}  // namespace tenon::testing
