#include "tests/unit/hal/rig.h"

namespace tenon::testing {
namespace {

struct Counts {
  int maps = 0;
  int open = 0;
  bool is_released = false;
  bool fails = false;
};

// A 32 by 32 matrix of twos.
class CountingSource final : public ConstantSource {
 public:
  explicit CountingSource(Counts& counts) : counts_(counts) {}
  ~CountingSource() override { counts_.is_released = true; }

  const void* map() override {
    if (counts_.fails) {
      throw Error(TN_ERROR_INVALID_DATA, "the disk is gone");
    }
    ++counts_.maps;
    ++counts_.open;
    return values_.data();
  }

  void unmap(const void* /*data*/) noexcept override { --counts_.open; }

 private:
  Counts& counts_;
  Floats values_ = Floats(32 * 32, 2);
};

Operator times_transposed(const Rig& rig, const Constant& weight, int64_t rows) {
  Graph graph(rig.runtime);
  const tn_tensor_id transposed =
      graph.node("transpose", {graph.constant(weight)}, {{"permutation", {1, 0}}});
  graph.output("", graph.node("linear", {graph.input("", f32({rows, 32})), transposed}));
  return graph.compile(rig.device);
}

}  // namespace

TEST_CASE("a constant is packed once for the operators of different graphs, and then unmapped") {
  for (const std::string name : {"cpu", "sim"}) {
    CAPTURE(name);
    Counts counts;
    {
      const Rig rig(name);
      const Constant weight(f32({32, 32}), std::make_unique<CountingSource>(counts));
      const Operator one_row = times_transposed(rig, weight, 1);
      const int64_t in_use = rig.statistic("memory.in_use");
      CHECK(in_use >= 32 * 32 * 4);
      const Operator many_rows = times_transposed(rig, weight, 20);
      CHECK(rig.statistic("memory.in_use") == in_use);
      CHECK(counts.maps == 1);
      CHECK(counts.open == 0);
      const Memory x = rig.upload(Floats(20 * 32, 1));
      CHECK(rig.run(one_row, {x}) == Floats(32, 64));
      CHECK(rig.run(many_rows, {x}) == Floats(20 * 32, 64));
    }
    CHECK(counts.is_released);
  }
}

TEST_CASE("a device that reads host memory uses an unpacked constant where it lies") {
  Counts counts;
  const Rig rig;
  {
    const Operator op =
        times_transposed(rig, Constant(f32({32, 32}), std::make_unique<CountingSource>(counts)), 1);
    CHECK(rig.statistic("memory.in_use") == 0);
    CHECK(counts.open == 1);
    CHECK(rig.run(op, {rig.upload(Floats(32, 1))}) == Floats(32, 64));
  }
  CHECK(counts.open == 0);
  CHECK(counts.is_released);
}

TEST_CASE("a source that fails says why, and can be tried again") {
  Counts counts{.fails = true};
  const Rig rig;
  const Constant weight(f32({32, 32}), std::make_unique<CountingSource>(counts));
  expect_error(TN_ERROR_INVALID_DATA, "the disk is gone",
               [&] { times_transposed(rig, weight, 1); });
  counts.fails = false;
  CHECK(rig.run(times_transposed(rig, weight, 1), {rig.upload(Floats(32, 1))}) == Floats(32, 64));
}

TEST_CASE("a subgraph's driver reads a constant once, and passes on a failure to read it") {
  Counts counts{.fails = true};
  const Rig rig("sim");
  const Constant weight(f32({32, 32}), std::make_unique<CountingSource>(counts));
  Graph graph(rig.runtime);
  const tn_tensor_id matrix = graph.constant(weight);
  const tn_tensor_id x = graph.input("", f32({graph.symbol("rows", 1, 20), 32}));
  const tn_tensor_id hidden = graph.node("softmax", {graph.node("linear", {x, matrix})});
  graph.output("", graph.node("linear", {hidden, matrix}));
  expect_error(TN_ERROR_INVALID_DATA, "the disk is gone",
               [&] { std::ignore = graph.compile(rig.device); });

  counts.fails = false;
  const Operator op = graph.compile(rig.device);
  CHECK(op.query("step.placement", 0).text() == "subgraph");
  CHECK(op.query("constant_bytes").integer() == 32 * 32 * 4);
  CHECK(rig.run(op, {rig.upload(Floats(64, 1))}, {2}) == Floats(64, 2));
  CHECK(counts.maps == 1);
  CHECK(counts.open == 0);
}

TEST_CASE("a constant copies its data at once and is never written") {
  const Rig rig;
  Floats values{1, 2, 3};
  const Constant constant(f32({3}), values.data());
  values.assign(3, 0);
  Graph graph(rig.runtime);
  const tn_tensor_id index = graph.input("", dense(TN_I32, {1}));
  graph.output("", graph.node("neg", {graph.node("scatter", {graph.constant(constant), index,
                                                             graph.input("", f32({1}))})}));
  const Operator op = graph.compile(rig.device);
  CHECK(rig.run(op, {rig.upload<int32_t>({0}), rig.upload({9})}) == Floats{-9, -2, -3});
  CHECK(rig.run(op, {rig.upload<int32_t>({2}), rig.upload({9})}) == Floats{-1, -2, -9});
  expect_invalid("neither data nor a map",
                 [] { Constant(f32({3}), static_cast<const void*>(nullptr)); });
  expect_invalid("must be dense", [&] { Constant(strided(TN_F32, {2}, {2}), values.data()); });
}

}  // namespace tenon::testing
