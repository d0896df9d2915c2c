#include "tests/unit/cpu/trial.h"

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <sstream>

#include "kernels/cpu/isa.h"
#include "tests/unit/cpu/seeded.h"

namespace tenon::cpu::testing {
namespace {

constexpr uint8_t poison = 0xFF;  // NaN in every format
constexpr uint64_t guard_size = 256;

int64_t extent(const tn_tensor_type& type) {
  if (type.layout == TN_LAYOUT_DENSE) {
    return static_cast<int64_t>(element_count(type));
  }
  int64_t last = 0;
  for (uint32_t axis = 0; axis < type.rank; ++axis) {
    last += (type.shape[axis] - 1) * type.strides[axis];
  }
  return last + 1;
}

// The elements of f32 results that are too far apart, or of which only one is NaN.
int64_t disagreements(const std::vector<std::byte>& actual, const std::vector<std::byte>& expected,
                      double tolerance) {
  int64_t count = 0;
  for (size_t offset = 0; offset < expected.size(); offset += sizeof(float)) {
    float a = 0;
    float b = 0;
    std::memcpy(&a, &actual[offset], sizeof(a));
    std::memcpy(&b, &expected[offset], sizeof(b));
    const bool agree = std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b));
    count += agree ? 0 : 1;
  }
  return count;
}

}  // namespace

const Runtime& runtime() {
  static const Runtime shared = Runtime::create();
  return shared;
}

Operand::Operand(tn_dtype dtype, const Dims& shape, const Dims& strides)
    : type(strides.empty() ? dense(dtype, shape) : strided(dtype, shape, strides)) {
  static uint64_t seed = 0;
  const int64_t count = extent(type);
  bytes.resize(count * dtype_size(dtype));
  if (dtype == TN_F32 || dtype == TN_F16 || dtype == TN_BF16) {
    const PerFormat<MapKernel>& narrow = runnable_kernels().back().conversion.from_f32;
    const MapKernel half = dtype == TN_F16 ? narrow.f16 : narrow.bf16;
    (dtype == TN_F32 ? narrow.f32 : half)(seeded(count, ++seed).data(), bytes.data(), count);
    return;
  }
  const std::vector<float> values = seeded(static_cast<int64_t>(bytes.size()), ++seed);
  for (size_t index = 0; index < bytes.size(); ++index) {
    const auto byte = static_cast<int>(values[index] * 128);
    bytes[index] = static_cast<std::byte>(dtype == TN_BOOL ? byte & 1 : byte);
  }
}

Operand Operand::indices(const Dims& shape, const std::vector<int64_t>& values) {
  Operand operand(TN_I64, shape);
  std::memcpy(operand.bytes.data(), values.data(), operand.bytes.size());
  return operand;
}

Operand Operand::constant(const Dims& transposition) const {
  Operand operand = *this;
  operand.is_constant = true;
  operand.permutation = transposition;
  return operand;
}

Operator Trial::compile(const Device& device) const {
  Graph graph(runtime());
  std::vector<tn_tensor_id> tensors;
  for (const Operand& input : inputs) {
    tn_tensor_id tensor = TN_NO_TENSOR;
    if (input.is_constant) {
      tensor = graph.constant(Constant(input.type, input.bytes.data()));
    } else if (input.type.dtype != 0) {
      tensor = graph.input("", input.type);
    }
    if (!input.permutation.empty()) {
      tensor = graph.node("transpose", {tensor}, {{"permutation", input.permutation}});
    }
    tensors.push_back(tensor);
  }
  graph.output("result", graph.node(name, tensors, attributes), result_strides);
  return graph.compile(device, {{"skip_passes", "simplify"}});  // which would drop a copy
}

std::vector<std::byte> Trial::run(const Device& device) const {
  const Operator compiled = compile(device);
  const Stream stream(device);
  std::vector<Memory> memories;
  for (const Operand& input : inputs) {
    if (!input.is_constant && input.type.dtype != 0) {
      stream.write(memories.emplace_back(device, input.bytes.size()), input.bytes);
    }
  }
  const tn_tensor_type type = compiled.output_type(0);
  const Memory result(device, extent(type) * dtype_size(type.dtype) + guard_size);
  stream.fill(result, 0, poison, result.size());
  compiled.launch(stream, std::vector<Binding>(memories.begin(), memories.end()), {result});
  return stream.read<std::byte>(result);
}

void Trial::check(double tolerance) const {
  CAPTURE(name);
  const std::vector<std::byte> expected = run(Device(runtime(), "reference"));
  std::istringstream isas(Device(runtime(), "cpu").query("isas").text());
  for (std::string isa; isas >> isa;) {
    CAPTURE(isa);
    const Device alone(runtime(), "cpu", {{"isa", isa}, {"threads", 1}});
    const Operator compiled = compile(alone);
    CHECK(compiled.query("node.placement", compiled.count("node") - 1).text() == "native");
    const std::vector<std::byte> actual = run(alone);
    REQUIRE(actual.size() == expected.size());
    if (tolerance == 0) {
      CHECK((actual == expected));
    } else {
      CHECK(disagreements(actual, expected, tolerance) == 0);
    }
    CHECK((actual == run(Device(runtime(), "cpu", {{"isa", isa}, {"threads", 3}}))));
  }
}

}  // namespace tenon::cpu::testing
