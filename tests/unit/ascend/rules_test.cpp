// Each rule of the double can fail. These cases call it directly, and wrongly.
#include <algorithm>
#include <thread>

#include "tests/unit/ascend/fixture.h"
#include "tests/unit/vendor_double/death.h"

namespace tenon::testing {
namespace {

namespace aclnn = ascend::aclnn;
using ascend::CopyKind;
using ascend::DataType;
using ascend::Format;
using ascend::Result;
using Sizes = std::vector<int64_t>;

struct Caller : AscendDouble, Neighbour {
  ~Caller() {
    std::ranges::for_each(tensors, descriptors.destroy_tensor);
    std::ranges::for_each(lists, descriptors.destroy_array);
  }

  ascend::Tensor* tensor(size_t offset, const Sizes& shape, DataType type = DataType::f32,
                         Format format = Format::any, Sizes strides = {}) {
    if (strides.empty()) {
      strides.assign(shape.size(), 1);
      for (size_t axis = shape.size() - 1; axis > 0; --axis) {
        strides[axis - 1] = strides[axis] * shape[axis];
      }
    }
    return tensors.emplace_back(descriptors.create_tensor(shape.data(), shape.size(), type,
                                                          strides.data(), 0, format, shape.data(),
                                                          shape.size(), at(offset)));
  }

  const ascend::IntArray* list(const Sizes& integers) {
    return lists.emplace_back(descriptors.create_array(integers.data(), integers.size()));
  }

  template <typename... Parameters>
  Result prepare(aclnn::Operator<Parameters...> op, std::type_identity_t<Parameters>... arguments) {
    const std::string name = std::string(op.name) + "GetWorkspaceSize";
    second_phase = reinterpret_cast<aclnn::Run*>(api.library.find(op.name));
    auto* first_phase =
        reinterpret_cast<typename decltype(op)::Prepare*>(api.library.find(name.c_str()));
    return first_phase(arguments..., &workspace_size, &executor);
  }

  Result run(void* workspace = nullptr, uint64_t room = 0) {
    const Result result = second_phase(workspace, room, executor, stream);
    return result == Result::success ? api.synchronize_stream(stream) : result;
  }

  ascend::DescriptorApi descriptors;
  std::vector<ascend::Tensor*> tensors;
  std::vector<const ascend::IntArray*> lists;
  aclnn::Run* second_phase = nullptr;
  uint64_t workspace_size = 0;
  ascend::Executor* executor = nullptr;
};

TEST_CASE_FIXTURE(Caller, "a broken rule, or the host's touch of device memory, ends the process") {
  const auto freeing = [&](void* start) { return [=, this] { api.free(start); }; };
  CHECK_FALSE(kills_the_process(freeing(memory)));
  CHECK(kills_the_process(freeing(at(64))));
  CHECK(kills_the_process([&] { *static_cast<volatile char*>(memory) = 0; }));
}

TEST_CASE_FIXTURE(Caller, "a thread needs a context, and it must be that of the handle") {
  CHECK_BREAKS(std::jthread([&] { api.free(memory); }), "a context must be current");
  std::jthread([&] {
    const Neighbour other(1);
    CHECK_BREAKS(api.free(memory), "of that kind and device");
    CHECK_BREAKS(api.destroy_stream(stream), "must belong to the thread's device");
    CHECK(api.synchronize_stream(stream) != Result::success);
  }).join();
}

TEST_CASE_FIXTURE(Caller, "the context of a device that was reset must not be set") {
  ascend::Context own = nullptr;
  ascend::Context gone = nullptr;
  api.get_context(&own);
  Neighbour(1).api.get_context(&gone);
  CHECK_BREAKS(api.set_context(gone), "a device that was reset");
  api.set_context(own);
}

TEST_CASE_FIXTURE(Caller, "a device takes the process's overflow mode whenever it is set") {
  {
    const Neighbour other(1);
    api.set_overflow_mode(ascend::OverflowMode::saturate);
  }
  api.set_device(device);
  ascend::Stream saturating = nullptr;
  CHECK_BREAKS(api.create_stream(&saturating), "would saturate");
  api.reset_device(device);
}

TEST_CASE_FIXTURE(Caller, "work runs only when it is waited for, and copies must be aligned") {
  CHECK(api.copy(at(192), 128, at(0), 128, CopyKind::within_device, stream) == Result::success);
  CHECK(broken_rules() == "");
  CHECK_BREAKS(api.synchronize_stream(stream), "must lie in one live allocation");
  CHECK_BREAKS(api.copy(at(96), 4, at(0), 4, CopyKind::within_device, stream), "multiples of 64");
  CHECK_BREAKS(api.copy_now(at(96), 4, at(0), 4, CopyKind::to_host), "the kind of a copy");
}

TEST_CASE_FIXTURE(Caller, "a tensor needs aligned storage, and a tail of 32 bytes") {
  prepare(aclnn::neg, tensor(0, {8}), tensor(size - 64, {8}));
  CHECK(run() == Result::success);
  prepare(aclnn::neg, tensor(0, {9}), tensor(size - 64, {9}));
  CHECK_BREAKS(run(), "with its padding");
  prepare(aclnn::neg, tensor(4, {1}), tensor(64, {1}));
  CHECK_BREAKS(run(), "storage must be aligned");
}

TEST_CASE_FIXTURE(Caller, "the workspace must be large enough, and apart from the operands") {
  const auto prepare_transposed = [&] {
    prepare(aclnn::neg, tensor(0, {2, 2}, DataType::f32, Format::any, {1, 2}), tensor(64, {2, 2}));
  };
  prepare_transposed();
  REQUIRE(workspace_size == 16);
  CHECK(run(at(128), 16) == Result::success);
  prepare_transposed();
  CHECK_BREAKS(run(at(128), 15), "as large as the first phase said");
  prepare_transposed();
  CHECK_BREAKS(run(at(64), 16), "must overlap no operand");
}

TEST_CASE_FIXTURE(Caller, "an executor runs once, unless it was made repeatable") {
  prepare(aclnn::neg, tensor(0, {1}), tensor(64, {1}));
  CHECK(run() == Result::success);
  CHECK_BREAKS(run(), "must run only once");

  prepare(aclnn::neg, tensor(0, {1}), tensor(64, {1}));
  CHECK_BREAKS(descriptors.destroy_executor(executor), "Repeatable must come first");
  descriptors.make_repeatable(executor);
  CHECK(run() == Result::success);
  CHECK(run() == Result::success);
  descriptors.destroy_executor(executor);
}

TEST_CASE_FIXTURE(Caller, "descriptors must outlive the second phase") {
  const ascend::Tensor* x = tensor(0, {1});
  prepare(aclnn::neg, x, tensor(64, {1}));
  descriptors.destroy_tensor(x);
  std::erase(tensors, x);
  CHECK_BREAKS(run(), "a descriptor must live");
}

TEST_CASE_FIXTURE(Caller, "layouts are checked") {
  CHECK_BREAKS(tensor(0, {2}, DataType::f32, Format::any, {-1}), "strides not negative");
  CHECK_BREAKS(tensor(0, {2}, DataType::f32, Format::any, {2}), "must lie in its storage");
  std::erase(tensors, nullptr);

  ascend::Tensor* transposed = tensor(64, {2, 2}, DataType::f32, Format::any, {1, 2});
  CHECK_BREAKS(prepare(aclnn::matmul, tensor(0, {2, 2}), tensor(0, {2, 2}), transposed, 0),
               "output must be dense");
  CHECK_BREAKS(
      prepare(aclnn::convolution, tensor(0, {1, 1, 1}), tensor(0, {1, 1, 1}), nullptr, list({1}),
              list({0}), list({1}), false, list({0}), 1, tensor(64, {1, 1, 1}), 0),
      "the format must be NCL");
  ascend::Tensor* repeated = tensor(64, {2, 1, 2}, DataType::i32, Format::any, {3, 1, 0});
  CHECK_BREAKS(
      prepare(aclnn::scatter, tensor(0, {2, 3, 2}), 1, repeated, tensor(128, {2, 1, 2}), 1),
      "must not be broadcast");
  prepare(aclnn::softmax, tensor(0, {2}), 0, tensor(0, {2}));
  CHECK_BREAKS(run(), "may write over its input");
}

TEST_CASE_FIXTURE(Caller, "a missing dtype is refused with a text, and a bad index is misuse") {
  CHECK(prepare(aclnn::erf, tensor(0, {1}, DataType::i32), tensor(64, {1}, DataType::i32)) ==
        Result::invalid_parameter);
  CHECK(api.take_error_text() == doctest::Contains("i32, which is not in the dtype support list"));
  CHECK(api.take_error_text() == nullptr);
  // New memory holds the index -1.
  prepare(aclnn::gather, tensor(0, {2}), 0, tensor(64, {1}, DataType::i32), tensor(128, {1}));
  CHECK_BREAKS(run(), "the index -1 is out of range");
}

TEST_CASE_FIXTURE(Caller, "events need their flags") {
  ascend::Event event = nullptr;
  api.create_event(&event, 0);
  CHECK_BREAKS(api.synchronize_event(event), "must have been recorded");
  api.record_event(event, stream);
  CHECK_BREAKS(api.wait_event(stream, event), "ACL_EVENT_SYNC");
  float milliseconds = 0;
  CHECK_BREAKS(api.elapsed(&milliseconds, event, event), "ACL_EVENT_TIME_LINE");
  api.destroy_event(event);
}

TEST_CASE_FIXTURE(Caller, "teardown has an order, and leaks are seen") {
  CHECK(vendor_double::live_objects() == "1 context, 1 device memory, 1 stream");
  api.copy(at(64), 4, at(0), 4, CopyKind::within_device, stream);
  CHECK_BREAKS(api.destroy_stream(stream), "must be synchronized before it is destroyed");
  CHECK_BREAKS(api.reset_device(device), "must be destroyed first");
}

TEST_CASE_FIXTURE(AscendDouble, "a descriptor that outlives the last device is a leak") {
  const ascend::DescriptorApi descriptors;
  const int64_t one = 1;
  const ascend::IntArray* leaked = descriptors.create_array(&one, 1);
  CHECK_BREAKS(Neighbour(), "every array must be destroyed first");
  descriptors.destroy_array(leaked);
}

}  // namespace
}  // namespace tenon::testing
