#include "drivers/ascend/recipe.h"

#include <algorithm>

#include "drivers/common/dtypes.h"

namespace tenon::ascend {
namespace {

// A piece of the workspace that leaves the next one aligned.
uint64_t padded(uint64_t size) {
  return size == 0 ? 0 : (size + tail_padding + alignment - 1) / alignment * alignment;
}

template <typename Descriptor>
Descriptor* keep(std::vector<const Descriptor*>& kept, Descriptor* made) {
  if (made == nullptr) {
    throw std::bad_alloc();
  }
  kept.push_back(made);
  return made;
}

// aclnn has no other documented way to be rid of an executor that will not run. Some cannot be
// made repeatable, and are destroyed all the same.
void discard(Executor* executor) {
  succeeds(descriptor_api().make_repeatable(executor));
  attempt([&] { call(descriptor_api().destroy_executor, executor); });
}

// Only these are surely about the arguments. A missing kernel package gives 561003 or 561103, and
// the second stands for any other failure of an inner step too.
bool is_refusal(Result result) {
  return result == Result::invalid_parameter || result == Result::no_tiling;
}

}  // namespace

Arguments::~Arguments() {
  std::ranges::for_each(tensors_, descriptor_api().destroy_tensor);
  std::ranges::for_each(scalars_, descriptor_api().destroy_scalar);
  std::ranges::for_each(arrays_, descriptor_api().destroy_array);
}

DeviceAddress Arguments::address_of(const Value& value) const {
  if (launch_ == nullptr) {
    return 0;
  }
  if (value.base == Value::Base::workspace) {
    return driver::address(launch_->workspace) + value.offset;
  }
  const auto* operands = value.base == Value::Base::input ? launch_->inputs : launch_->outputs;
  return driver::address(operands[value.index]) + value.offset;
}

// Storage must be aligned and the operands of `copy` are not, so the view starts at an offset.
Tensor* Arguments::operator()(const Value& value) {
  if (!value) {
    return nullptr;
  }
  const DeviceAddress address = address_of(value);
  const uint64_t excess = address % alignment;
  const auto offset = static_cast<int64_t>(excess / driver::element_size(value.dtype));
  int64_t storage_length = offset + 1;
  for (int64_t axis = 0; axis < value.rank(); ++axis) {
    storage_length += (value.shape[axis] - 1) * value.strides[axis];
  }
  return keep(tensors_, descriptor_api().create_tensor(value.shape.data(), value.shape.size(),
                                                       data_type(value.dtype), value.strides.data(),
                                                       offset, value.format, &storage_length, 1,
                                                       driver::pointer(address - excess)));
}

const Scalar* Arguments::operator()(Number number) {
  constexpr DataType types[] = {DataType::i32, DataType::i64, DataType::f64};
  void* bytes = std::visit([](auto& held) -> void* { return &held; }, number);
  return keep(scalars_, descriptor_api().create_scalar(bytes, types[number.index()]));
}

const IntArray* Arguments::operator()(const Sizes& integers) {
  return keep(arrays_, descriptor_api().create_array(integers.data(), integers.size()));
}

Value Recipe::temporary(tn_dtype dtype, const Sizes& shape) {
  const auto offset = static_cast<int64_t>(temporaries_size_);
  Value value{Value::Base::workspace, 0, offset, dtype, shape, Value::dense_strides(shape)};
  temporaries_size_ += padded(value.count() * driver::element_size(dtype));
  return value;
}

void Recipe::add_call(Call call) {
  Arguments arguments(nullptr);
  Prepared prepared;
  const Result result = call.prepare(arguments, prepared);
  check(result, call.prepare_name, is_refusal(result) ? TN_ERROR_UNSUPPORTED : TN_ERROR_DRIVER);
  discard(prepared.executor);
  calls_workspace_size_ = std::max(calls_workspace_size_, padded(prepared.workspace_size));
  calls_.push_back(std::move(call));
}

void Recipe::enqueue(const tn_driver_launch& launch, driver::VendorStream& stream) const {
  for (const Call& call : calls_) {
    Arguments arguments(&launch);
    Prepared prepared;
    check(call.prepare(arguments, prepared), call.prepare_name);
    if (padded(prepared.workspace_size) > calls_workspace_size_) {
      run_with_own_workspace(call, prepared, stream);
      continue;
    }
    void* workspace = prepared.workspace_size == 0
                          ? nullptr
                          : driver::pointer(driver::address(launch.workspace) + temporaries_size_);
    check(call.run(workspace, prepared.workspace_size, prepared.executor, handle_of(stream)),
          call.name);
  }
}

// Nothing promises that a call needs as little with its addresses as it did without them.
void Recipe::run_with_own_workspace(const Call& call, Prepared prepared,
                                    driver::VendorStream& stream) {
  const auto release = [](void* memory) { succeeds(runtime_api().free(memory)); };
  std::unique_ptr<void, decltype(release)> workspace;
  try {
    workspace.reset(get<void*>(runtime_api().allocate, padded(prepared.workspace_size),
                               PagePolicy::huge_first));
  } catch (const driver::Failure&) {
    discard(prepared.executor);
    throw;
  }
  const Result result =
      call.run(workspace.get(), prepared.workspace_size, prepared.executor, handle_of(stream));
  stream.synchronize();
  check(result, call.name);
}

}  // namespace tenon::ascend
