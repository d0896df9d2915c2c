#include <doctest/doctest.h>

#include <array>
#include <memory>
#include <string>
#include <tenon/tenon.hpp>
#include <tuple>
#include <utility>
#include <vector>

namespace tenon {
namespace {

using Floats = std::vector<float>;

struct OnReference {
  Runtime runtime = Runtime::create();
  Device device{runtime, "reference"};
  Stream stream{device};
};

// Counts the mappings that are open, and itself while it lives.
class CountingSource final : public ConstantSource {
 public:
  CountingSource(int& alive, bool fails) : alive_(alive), fails_(fails) { ++alive_; }
  ~CountingSource() override { --alive_; }

  const void* map() override {
    if (fails_) {
      throw Error(TN_ERROR_INVALID_DATA, "the bytes are gone");
    }
    ++alive_;
    return values_.data();
  }

  void unmap(const void* /*data*/) noexcept override { --alive_; }

 private:
  int& alive_;
  bool fails_;
  std::array<float, 2> values_ = {10, 20};
};

TEST_CASE("literals become the kind of value that they look like") {
  const NamedValues values = {{"zero", 0},  {"flag", true},  {"real", 0.5F},
                              {"one", {3}}, {"two", {2, 3}}, {"text", "none"}};
  const std::vector<tn_named_value> converted = to_c(values);
  CHECK(Value::from_c(converted[0].value).integer() == 0);
  CHECK(Value::from_c(converted[1].value).integer() == 1);
  CHECK(Value::from_c(converted[2].value).real() == 0.5);
  CHECK(Value::from_c(converted[3].value).integers() == Dims{3});
  CHECK(Value::from_c(converted[4].value).integers() == Dims{2, 3});
  CHECK(Value::from_c(converted[5].value).text() == "none");
  CHECK_THROWS_WITH_AS(std::ignore = values[5].value.integer(), "the value is not an integer",
                       Error);
}

TEST_CASE("tensor types know their names and sizes") {
  for (const tn_dtype dtype : all_dtypes) {
    CHECK(dtype_from_name(dtype_name(dtype)) == dtype);
  }
  CHECK(dtype_name(TN_BF16) == "bf16");
  CHECK(dense_size(dense(TN_F16, {3, 5})) == 30);
  CHECK(dense_size(dense(TN_I64, {})) == 8);
  CHECK_THROWS_AS(dtype_from_name("float"), Error);
  CHECK_THROWS_AS(dense(TN_F32, Dims(TN_MAX_RANK + 1, 1)), Error);
  CHECK_THROWS_AS(strided(TN_F32, {2, 3}, {1}), Error);
}

TEST_CASE("a failure keeps its status and message in both directions") {
  CHECK(to_status([] { throw Error(TN_ERROR_TIMEOUT, "too slow"); }) == TN_ERROR_TIMEOUT);
  CHECK_THROWS_WITH_AS(check(TN_ERROR_TIMEOUT), "too slow", Error);
  CHECK(to_status([] { throw std::bad_alloc(); }) == TN_ERROR_OUT_OF_MEMORY);
  CHECK(to_status([] { throw 1; }) == TN_ERROR_INTERNAL);
}

TEST_CASE_FIXTURE(OnReference, "a handle lives until its last copy is gone") {
  const auto in_use = [this] { return device.query("memory.in_use").integer(); };
  Memory first(device, 1024);
  Memory shared = Memory::share(first.get());
  Memory copy = first;
  Memory moved = std::move(first);
  for (Memory* holder : {&shared, &copy, &moved}) {
    CHECK(in_use() >= 1024);
    CHECK(holder->size() == 1024);
    *holder = Memory();
  }
  CHECK(in_use() == 0);
}

TEST_CASE_FIXTURE(OnReference, "a graph takes symbols, constants, offsets and scalars") {
  int alive = 0;
  {
    Graph graph(runtime);
    const int64_t rows = graph.symbol("rows", 1, 8);
    const tn_tensor_id x = graph.input("x", dense(TN_F32, {rows, 2}));
    const tn_tensor_id factor = graph.input("factor", dense(TN_F32, {}));
    const tn_tensor_id bias = graph.constant(
        Constant(dense(TN_F32, {2}), std::make_unique<CountingSource>(alive, false)));
    graph.output("y", graph.node("add", {graph.node("mul", {x, factor}), bias}));
    const Operator affine = graph.compile(device);
    CHECK(shape_of(affine.output_type(0, {3})) == Dims{3, 2});

    const Memory input(device, 20);
    const Memory output(device, 16);
    const float two = 2;
    stream.write(input, Floats{99, 1, 2, 3, 4});
    affine.launch(stream, {{input, 4}, Binding::scalar(&two)}, {output}, {2});
    CHECK(stream.read<float>(output) == Floats{12, 24, 16, 28});
  }
  stream = Stream();
  CHECK(alive == 0);
}

TEST_CASE_FIXTURE(OnReference,
                  "what a constant's source throws reaches the caller, and nothing leaks") {
  int alive = 0;
  const auto compile = [&](const tn_tensor_type& type) {
    Graph graph(runtime);
    const Constant constant(type, std::make_unique<CountingSource>(alive, true));
    graph.output("y", graph.node("neg", {graph.constant(constant)}));
    return graph.compile(device);
  };
  CHECK_THROWS_WITH_AS(compile(dense(TN_F32, {2})), doctest::Contains("the bytes are gone"), Error);
  CHECK_THROWS_AS(compile(dense(TN_F32, {-2})), Error);
  CHECK(alive == 0);
}

}  // namespace
}  // namespace tenon
