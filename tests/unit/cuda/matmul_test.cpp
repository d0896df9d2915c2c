// Products through the double's cuBLASLt, compared with the reference driver.
#include "tests/unit/cuda/fixture.h"

namespace tenon::testing {
namespace {

using vendor_double::call_count;

struct Outcome {
  std::vector<uint8_t> bytes;
  std::string placement;
};

// Small whole numbers keep every sum exact in every dtype. Every operand starts `offset` elements
// into its memory.
Outcome run(const Device& device, const OperatorDescription& node, uint64_t offset = 0) {
  constexpr int64_t capacity = 512;
  const Device host(Runtime::create(), "reference");
  const Stream host_stream(host);
  const Stream stream(device);
  std::vector<Memory> memories;
  std::vector<Binding> inputs;
  for (const tn_tensor_type& type : node.inputs) {
    std::vector<int32_t> numbers;
    for (int32_t index = 0; index < capacity; ++index) {
      numbers.push_back(
          (((index * index) + (index / 7) + static_cast<int32_t>(inputs.size())) % 11) - 5);
    }
    const Memory converted(host, capacity * dtype_size(type.dtype));
    Operator(host, {"cast", {dense(TN_I32, {capacity})}, {{"dtype", type.dtype}}})
        .launch(host_stream, {upload(host, host_stream, numbers)}, {converted});
    memories.push_back(upload(device, stream, host_stream.read<uint8_t>(converted)));
    inputs.emplace_back(memories.back(), offset * dtype_size(type.dtype));
  }
  const Operator op(device, node);
  const uint64_t element = dtype_size(node.inputs[0].dtype);
  const Memory result = upload(device, stream, std::vector<uint8_t>(capacity * element, 0xEE));
  op.launch(stream, inputs, {{result, offset * element}});
  return {stream.read<uint8_t>(result), op.query("node.placement", 0).text()};
}

void check_product(const Device& device, const OperatorDescription& node, const char* placement,
                   uint64_t offset = 0) {
  const Outcome outcome = run(device, node, offset);
  CHECK(outcome.bytes == run(Device(Runtime::create(), "reference"), node, offset).bytes);
  CHECK(outcome.placement == placement);
}

TEST_CASE_FIXTURE(CudaDouble, "cuBLASLt multiplies every layout that it can take, with no copy") {
  const Device device = open();
  const int64_t launches_before = call_count("cuLaunchKernel");
  for (const tn_dtype dtype : {TN_F32, TN_F64, TN_F16, TN_BF16}) {
    const auto type = [&](const Dims& shape, const Dims& strides = {}) {
      return strides.empty() ? dense(dtype, shape) : strided(dtype, shape, strides);
    };
    const std::pair<std::string, OperatorDescription> products[] = {
        {"dense", {"matmul", {type({3, 5}), type({5, 7})}}},
        {"a transposed", {"matmul", {type({3, 5}, {1, 3}), type({5, 7})}}},
        {"b transposed", {"matmul", {type({3, 5}), type({5, 7}, {1, 5})}}},
        {"both transposed, with gaps", {"matmul", {type({3, 5}, {1, 4}), type({5, 7}, {1, 9})}}},
        {"gaps in the result",
         {"matmul", {type({3, 5}, {8, 1}), type({5, 7})}, {}, {type({3, 7}, {9, 1})}}},
        {"one row and one column", {"matmul", {type({1, 5}, {5, 3}), type({5, 1}, {2, 1})}}},
        {"outer product", {"matmul", {type({3, 1}), type({1, 7})}}},
        {"batches", {"matmul", {type({2, 3, 4, 5}), type({2, 3, 5, 7})}}},
        {"gaps between batches", {"matmul", {type({2, 3, 5}, {19, 5, 1}), type({5, 7})}}},
        {"one a for the batch", {"matmul", {type({3, 5}), type({4, 5, 7})}}},
        {"one b for the batch", {"matmul", {type({4, 3, 5}), type({5, 7})}}},
        {"bias", {"linear", {type({2, 3, 5}), type({5, 7}, {1, 5}), type({7})}}},
        {"vector", {"linear", {type({5}), type({5, 7})}}},
    };
    for (const auto& product : products) {
      INFO(product.first, " in ", dtype_name(dtype));
      check_product(device, product.second, "native");
    }
  }
  CHECK(call_count("cuLaunchKernel") == launches_before);
}

TEST_CASE_FIXTURE(CudaDouble, "the algorithm suits the alignment of each launch") {
  const OperatorDescription node{
      "linear", {dense(TN_F16, {3, 8}), dense(TN_F16, {8, 8}), dense(TN_F16, {8})}};
  const int64_t aligned = call_count("aligned product");
  const int64_t unaligned = call_count("unaligned product");
  check_product(open(), node, "native", 8);
  CHECK(call_count("aligned product") == aligned + 1);
  check_product(open(), node, "native", 1);
  CHECK(call_count("unaligned product") == unaligned + 1);
}

TEST_CASE_FIXTURE(CudaDouble, "f32 is not multiplied in TF32") {
  const tn_tensor_type type = dense(TN_F32, {1, 1});
  CHECK(evaluate<float>(open(), {"matmul", {type, type}}, {{1 + 0x1p-12F}, {1}})[0] ==
        1.000244140625F);
}

TEST_CASE_FIXTURE(CudaDouble,
                  "what cuBLASLt cannot take is copied, or goes to the portable kernel") {
  const Device device = open();
  const tn_tensor_type a = dense(TN_F32, {3, 5});
  const tn_tensor_type b = dense(TN_F32, {5, 7});
  check_product(device, {"matmul", {strided(TN_F32, {3, 5}, {10, 2}), b}}, "native");
  check_product(device, {"matmul", {strided(TN_F32, {3, 5}, {0, 1}), b}}, "native");
  check_product(device, {"matmul", {a, b}, {}, {strided(TN_F32, {3, 7}, {1, 3})}}, "native");
  check_product(device, {"matmul", {dense(TN_F32, {2, 3, 3, 5}), dense(TN_F32, {3, 5, 7})}},
                "native");
  check_product(device, {"matmul", {a, dense(TN_F16, {5, 7})}}, "portable");
  check_product(device, {"linear", {a, b}, {{"activation", "relu"}}}, "portable");
  cuda_double::settings().has_algorithms = false;
  check_product(open(), {"matmul", {a, b}}, "portable");
}

TEST_CASE_FIXTURE(CudaDouble, "a failure in cuBLASLt keeps its name") {
  constexpr int execution_failed = 13;
  vendor_double::inject(execution_failed, 0, "cublasLtMatmul");
  CHECK_FAILS(run(open(), {"matmul", {dense(TN_F32, {3, 5}), dense(TN_F32, {5, 7})}}),
              TN_ERROR_DRIVER, "cublasLtMatmul failed with CUBLAS_STATUS_EXECUTION_FAILED");
}

}  // namespace
}  // namespace tenon::testing
