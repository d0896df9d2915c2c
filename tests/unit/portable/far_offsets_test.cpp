// Every kernel reaches elements more than 2^32 apart. Each operand's outermost stride is stretched
// over a sparse mapping, and the result must have the same bits as with dense operands.
#include <doctest/doctest.h>
#include <sys/mman.h>

#include <cstring>
#include <random>
#include <tenon/tenon.hpp>

namespace {

using tenon::dense;

constexpr int64_t far_stride = (int64_t{1} << 32) + 64;

// A tensor whose first dimension is 2, in memory that takes up only the pages that are touched.
class Halves {
 public:
  Halves(const tenon::Device& device, tn_tensor_type type, bool is_far)
      : type_(type), half_size_(tenon::dense_size(type) / 2) {
    REQUIRE(type.shape[0] == 2);
    int64_t stride = 1;
    for (uint32_t axis = type.rank - 1; axis > 0; --axis) {
      type_.strides[axis] = stride;
      stride *= type.shape[axis];
    }
    type_.strides[0] = is_far ? far_stride : stride;
    type_.layout = TN_LAYOUT_STRIDED;
    distance_ = type_.strides[0] * tenon::dtype_size(type.dtype);
    void* mapping = mmap(nullptr, size(), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(mapping != MAP_FAILED);
    data_ = {static_cast<uint8_t*>(mapping), [size = size()](void* data) { munmap(data, size); }};
    memory_ = tenon::Memory(device, tn_import{sizeof(tn_import), size(), mapping});
  }

  const tn_tensor_type& type() const { return type_; }
  const tenon::Memory& memory() const { return memory_; }

  // Floats are near 1, and indices are 0 or 1.
  void fill(std::mt19937& random) {
    const uint64_t step = tenon::dtype_size(type_.dtype);
    for (const uint64_t half : {uint64_t{0}, distance_}) {
      for (uint64_t offset = 0; offset < half_size_; offset += step) {
        const uint64_t bits = type_.dtype == TN_F16   ? 0x3800 + random() % 0x800
                              : type_.dtype == TN_F32 ? 0x3F000000 + random() % 0x800000
                                                      : random() % 2;
        std::memcpy(data_.get() + half + offset, &bits, step);
      }
    }
  }

  std::vector<uint8_t> bytes() const {
    std::vector<uint8_t> joined(data_.get(), data_.get() + half_size_);
    joined.insert(joined.end(), data_.get() + distance_, data_.get() + size());
    return joined;
  }

 private:
  uint64_t size() const { return distance_ + half_size_; }

  tn_tensor_type type_;
  uint64_t half_size_;
  uint64_t distance_;
  std::shared_ptr<uint8_t> data_;
  tenon::Memory memory_;
};

std::vector<uint8_t> run(const tenon::Device& device, tenon::OperatorDescription node,
                         bool is_far) {
  const tenon::Operator plain(device, node);
  std::mt19937 random(1);
  std::vector<Halves> inputs;
  std::vector<Halves> outputs;
  for (tn_tensor_type& type : node.inputs) {
    inputs.emplace_back(device, type, is_far).fill(random);
    type = inputs.back().type();
  }
  for (uint32_t index = 0; index < plain.count("output"); ++index) {
    node.outputs.push_back(outputs.emplace_back(device, plain.output_type(index), is_far).type());
  }
  const auto bindings = [](const std::vector<Halves>& tensors) {
    std::vector<tenon::Binding> all;
    for (const Halves& tensor : tensors) {
      all.emplace_back(tensor.memory());
    }
    return all;
  };
  const tenon::Stream stream(device);
  tenon::Operator(device, node).launch(stream, bindings(inputs), bindings(outputs));
  stream.synchronize();
  return outputs.front().bytes();
}

}  // namespace

TEST_CASE("operands that span more than 2^32 elements give the same bits as dense ones") {
  const tenon::Device device(tenon::Runtime::create(), "cpu", {{"kernels", "portable"}});
  const tn_tensor_type square = dense(TN_F16, {2, 2});
  const tn_tensor_type rows = dense(TN_F16, {2, 9});
  const tn_tensor_type image = dense(TN_F16, {2, 2, 5, 4});
  const tn_tensor_type angles = dense(TN_F32, {2, 2, 2});
  const tn_tensor_type indices = dense(TN_I32, {2, 9});
  const std::vector<tenon::OperatorDescription> nodes{
      {"add", {rows, rows}},
      {"cast", {rows}, {{"dtype", TN_I8}}},
      {"reduce_sum", {image}, {{"axes", tenon::Dims{0, 2}}}},
      {"argmax", {image}, {{"axis", 0}}},
      {"cumsum", {rows}, {{"axis", 0}, {"reverse", true}}},
      {"sort", {rows}, {{"axis", 0}}},
      {"softmax", {rows}, {{"axis", 0}}},
      {"gather_elements", {rows, indices}},
      {"scatter_elements", {rows, indices, rows}, {{"reduction", "add"}}},
      {"matmul", {square, rows}},
      {"matmul", {image, dense(TN_F16, {2, 1, 4, 3})}},
      {"convolution", {image, dense(TN_F16, {2, 2, 3, 3})}},
      {"max_pool", {image}, {{"kernel", tenon::Dims{2, 2}}}},
      {"rotary", {image, angles, angles}},
      {"attention", {image, image, image}, {{"scale", 0.5}}},
  };
  for (const tenon::OperatorDescription& node : nodes) {
    INFO(node.name);
    const std::vector<uint8_t> expected = run(device, node, false);
    CHECK(expected != std::vector<uint8_t>(expected.size()));
    CHECK(run(device, node, true) == expected);
  }
}
