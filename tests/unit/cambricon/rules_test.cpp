// Each rule of the double can fail. These cases call it directly, and wrongly.
#include <thread>

#include "tests/unit/cambricon/fixture.h"
#include "tests/unit/cambricon/include/cnnl.h"
#include "tests/unit/vendor_double/death.h"

namespace tenon::testing {
namespace {

using cambricon::DataType;
using cambricon::Descriptor;
using cambricon::Direction;
using cambricon::Status;

struct Caller : Neuware {
  ~Caller() {
    for (const Descriptor descriptor : descriptors) {
      cnnl.destroy_tensor(descriptor);
    }
  }

  Descriptor tensor(const std::vector<int>& shape, int dtype = CNNL_DTYPE_FLOAT,
                    const std::vector<int>& strides = {}) {
    Descriptor& descriptor = descriptors.emplace_back();
    cnnl.create_tensor(&descriptor);
    const auto layout = static_cast<cambricon::Layout>(CNNL_LAYOUT_ARRAY);
    const int rank = static_cast<int>(shape.size());
    if (strides.empty()) {
      cnnl.set_tensor(descriptor, layout, static_cast<DataType>(dtype), rank, shape.data());
    } else {
      cnnl.set_strided_tensor(descriptor, layout, static_cast<DataType>(dtype), rank, shape.data(),
                              strides.data());
    }
    return descriptor;
  }

  Status exponentiate(Descriptor type, size_t offset = 0) const {
    return cnnl.exp(handle, type, at(offset), type, at(64));
  }

  // An address for a workspace, of any size that these cases need.
  std::byte* aligned() const { return at(576 - (reinterpret_cast<uintptr_t>(memory) % 64)); }

  static constexpr size_t room = 256;
  std::vector<Descriptor> descriptors;
};

TEST_CASE_FIXTURE(Caller, "a thread must set a device, and use only that device's objects") {
  void* start = nullptr;
  std::jthread([&] { CHECK_BREAKS(cnrt.allocate(&start, 8), "must have set a device"); }).join();
  CHECK_BREAKS(cnrt.copy(at(0), at(8), 8, queue, Direction::host_to_device), "direction");
  cnrt.set_device(1);
  CHECK_BREAKS(exponentiate(tensor({1})), "the thread's device");
  CHECK_BREAKS(cnrt.synchronize_queue(queue), "the thread's device");
  CHECK_BREAKS(cnrt.free(memory), "of that kind and device");
}

TEST_CASE_FIXTURE(Caller, "a handle serves one queue, and goes before it") {
  cambricon::Queue other = nullptr;
  cambricon::Handle unset = nullptr;
  cnrt.create_queue(&other);
  cnnl.create(&unset);
  CHECK_BREAKS(cnnl.set_queue(handle, other), "one stream");
  CHECK_BREAKS(cnnl.exp(unset, tensor({1}), at(0), tensor({1}), at(8)), "given a stream");
  CHECK_BREAKS(cnrt.destroy_queue(queue), "before its stream");
  cnnl.destroy(unset);
  cnrt.destroy_queue(other);
  CHECK_BREAKS(cnrt.synchronize_queue(other), "must be live");
}

TEST_CASE_FIXTURE(Caller, "a tensor must have sizes, a dtype and a layout that CNNL takes") {
  CHECK_BREAKS(tensor({1 << 16, 1 << 16}), "an int counts");
  CHECK_BREAKS(tensor({2}, CNNL_DTYPE_FLOAT, {0}), "must be positive");
  CHECK_BREAKS(tensor({1}, CNNL_LAYOUT_ARRAY), "of the right enum");
  CHECK_BREAKS(exponentiate(tensor({1}, CNNL_DTYPE_INT32)), "a dtype that");
  CHECK_BREAKS(exponentiate(tensor({2}, CNNL_DTYPE_FLOAT, {2})), "no strides");
  CHECK_BREAKS(exponentiate(tensor({1}), 2), "aligned to its element");
  settings().generation = 3;
  CHECK_BREAKS(exponentiate(tensor({1}, CNNL_DTYPE_BFLOAT16)), "MLU500");
  const Descriptor array = tensor({1, 1, 1, 1});
  CHECK_BREAKS(cnnl.batch_norm(handle, nullptr, nullptr, array, at(0), tensor({1}), nullptr,
                               nullptr, at(8), at(16), 0, array, at(24)),
               "the layout that");
}

TEST_CASE_FIXTURE(Caller, "a workspace must be as large as was asked for, and aligned") {
  const Descriptor type = tensor({1});
  size_t size = 0;
  cnnl.copy_size(handle, type, type, &size);
  REQUIRE(size > 0);
  CHECK(cnnl.copy(handle, type, at(0), type, at(8), aligned(), size) == Status::success);
  CHECK_BREAKS(cnnl.copy(handle, type, at(0), type, at(8), aligned(), size - 1), "asked for");
  CHECK_BREAKS(cnnl.copy(handle, type, at(0), type, at(8), aligned() + 8, size), "must be aligned");
  cnrt.synchronize_queue(queue);
}

TEST_CASE_FIXTURE(Caller,
                  "a kernel must stay inside its memory, and work in place only if it can") {
  exponentiate(tensor({memory_size}));
  CHECK_BREAKS(cnrt.synchronize_queue(queue), "one live allocation");
  put(0, int32_t{-1});
  cnnl.take_slices(handle, 0, tensor({2}), at(8), tensor({1}, CNNL_DTYPE_INT32), at(0), tensor({1}),
                   at(16));
  CHECK_BREAKS(cnrt.synchronize_queue(queue), "index");
  const Descriptor rows = tensor({1, 1, 2});
  CHECK_BREAKS(cnnl.softmax(handle, static_cast<cambricon::SoftmaxAlgorithm>(CNNL_SOFTMAX_ACCURATE),
                            static_cast<cambricon::SoftmaxMode>(CNNL_SOFTMAX_MODE_LOW_DIMENSION),
                            nullptr, rows, at(0), nullptr, rows, at(0)),
               "must not be the output");
}

TEST_CASE_FIXTURE(Caller, "a comparison of i64 sees only 32 bits") {
  const Descriptor wide = tensor({1}, CNNL_DTYPE_INT64);
  put(0, int64_t{1} << 32);
  put(8, int64_t{0});
  cnnl.logic(handle, static_cast<cambricon::LogicKind>(CNNL_LOGIC_OP_EQ), wide, at(0), wide, at(8),
             aligned(), room, tensor({1}, CNNL_DTYPE_BOOL), at(16));
  CHECK(take<uint8_t>(at(16)) == 1);
}

TEST_CASE_FIXTURE(Caller, "a product loses precision unless it is told not to") {
  cambricon::Product defaults = nullptr;
  cambricon::ProductAlgorithm algorithm = nullptr;
  cnnl.create_product(&defaults);
  cnnl.create_algorithm(&algorithm);
  const auto multiply = [&, one = 1.0F, zero = 0.0F](int dtype) {
    const Descriptor type = tensor({1, 1, 1}, dtype);
    return cnnl.multiply(handle, defaults, algorithm, &one, type, at(0), type, at(8), &zero, type,
                         at(16), aligned(), room);
  };
  put(0, past_tf32);
  put(8, 1.0F);
  multiply(CNNL_DTYPE_FLOAT);
  CHECK(take<float>(at(16)) == 1);
  CHECK_BREAKS(multiply(CNNL_DTYPE_HALF), "sums are kept in f32");
  cnnl.destroy_algorithm(algorithm);
  cnnl.destroy_product(defaults);
}

TEST_CASE_FIXTURE(PlainDouble, "what outlives the last handle is a leak") {
  const cambricon::OperatorApi cnnl{{"TENON_CNNL_LIBRARY", {}, "the double"}};
  Descriptor leaked = nullptr;
  cnnl.create_tensor(&leaked);
  CHECK_BREAKS(open(), "every TensorDescriptor must be destroyed");
  cnnl.destroy_tensor(leaked);
}

TEST_CASE_FIXTURE(Caller, "a broken rule ends a process that is not collecting them") {
  CHECK(kills_the_process([&] { exponentiate(tensor({1}), 2); }));
  CHECK_FALSE(kills_the_process([&] { exponentiate(tensor({1})); }));
}

}  // namespace
}  // namespace tenon::testing
