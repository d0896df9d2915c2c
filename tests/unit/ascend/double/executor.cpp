// The double's libnnopbase: descriptors and executors.
#include "tests/unit/ascend/double/executor.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "drivers/common/dtypes.h"
#include "tests/unit/vendor_double/memory.h"

namespace tenon::ascend_double {
namespace {

using driver::element_size;
using vendor_double::byte_extent;
using vendor_double::destroy;

constexpr int invalid_parameter = 161002;
constexpr int inner_error = 561000;

struct TensorDescriptor : vendor_double::Object {
  Operand operand;
};

struct ScalarDescriptor : vendor_double::Object {
  HostTensor value;
};

struct ListDescriptor : vendor_double::Object {
  Sizes integers;
};

struct Range {
  bool overlaps(Range other) const { return begin < other.end && other.begin < end; }

  const std::byte* begin;
  const std::byte* end;
};

Range range_of(const Operand& operand) {
  const std::byte* first = operand.storage + operand.offset;
  return {first, first + byte_extent(operand.type)};
}

// Views with gaps may interleave, so only those without any are known to collide.
bool collide(const Operand& a, const Operand& b) {
  return a.is_dense() && b.is_dense() && range_of(a).overlaps(range_of(b));
}

template <typename Descriptor>
Handle make(const char* function, const char* kind, const std::function<void(Descriptor&)>& fill) {
  Descriptor* made = nullptr;
  enter(function, [&] {
    Descriptor filled;
    fill(filled);
    filled.kind = kind;
    made = vendor_double::create<Descriptor>(kind);
    *made = filled;
  });
  return made;
}

}  // namespace

tn_dtype dtype_of(DataType type) {
  static const auto* const dtypes = new std::map<int, tn_dtype>{
      {0, TN_F32}, {1, TN_F16}, {2, TN_I8},   {3, TN_I32},   {4, TN_U8},
      {6, TN_I16}, {9, TN_I64}, {11, TN_F64}, {12, TN_BOOL}, {27, TN_BF16}};
  require(dtypes->contains(static_cast<int>(type)), "a data type must be one that the chip has");
  return dtypes->at(static_cast<int>(type));
}

void expect(bool holds, const std::string& text) {
  if (!holds) {
    throw vendor_double::Refusal{invalid_parameter, "EZ1001: " + text};
  }
}

bool Operand::is_dense() const {
  const tn_tensor_type dense = vendor_double::make_type(type.dtype, shape());
  for (int64_t axis = 0; axis < rank(); ++axis) {
    if (type.shape[axis] > 1 && type.strides[axis] != dense.strides[axis]) {
      return false;
    }
  }
  return true;
}

HostTensor Operand::host() const {
  if (!*this) {
    return {};
  }
  const uint64_t touched = whole_blocks(storage_size) + block_size;
  return {type, vendor_double::device_bytes(device, storage, touched) + offset, nullptr};
}

Operand Call::input(Handle tensor, Dtypes allowed) {
  Operand operand = vendor_double::use<TensorDescriptor>(tensor).operand;
  const tn_dtype dtype = operand.type.dtype;
  expect(std::ranges::count(allowed, dtype) > 0,
         fmt::format("The tensor is {}, which is not in the dtype support list.",
                     driver::dtype_name(dtype)));
  operand.device = device;
  descriptors_.push_back(tensor);
  return inputs_.emplace_back(operand);
}

Operand Call::optional_input(Handle tensor, Dtypes allowed) {
  return tensor == nullptr ? Operand{} : input(tensor, allowed);
}

Operand Call::updated(Handle tensor, Dtypes allowed) {
  outputs_.push_back(input(tensor, allowed));
  inputs_.pop_back();
  return outputs_.back();
}

Operand Call::output(Handle tensor, tn_dtype dtype, const Sizes& shape) {
  const Operand operand = updated(tensor, {dtype});
  require(operand.shape() == shape, fmt::format("the output must have the shape {}", shape));
  return operand;
}

Operand Call::dense_output(Handle tensor, tn_dtype dtype, const Sizes& shape) {
  const Operand operand = output(tensor, dtype, shape);
  require(operand.is_dense(), "this operator's output must be dense");
  return operand;
}

Sizes Call::list(Handle array) {
  descriptors_.push_back(array);
  return vendor_double::use<ListDescriptor>(array).integers;
}

HostTensor Call::scalar(Handle scalar) {
  descriptors_.push_back(scalar);
  return vendor_double::use<ScalarDescriptor>(scalar).value;
}

// aclnn makes a dense copy of each operand that is not dense.
uint64_t Call::workspace_size() const {
  uint64_t size = scratch_size;
  for (const std::vector<Operand>* operands : {&inputs_, &outputs_}) {
    for (const Operand& operand : *operands) {
      const tn_tensor_type dense = vendor_double::make_type(operand.type.dtype, operand.shape());
      size += operand.is_dense() ? 0 : byte_extent(dense);
      size += settings().workspace_grows && operand.storage != nullptr ? block_size : 0;
    }
  }
  return size;
}

void Call::run(void* workspace, uint64_t size, Handle stream) const {
  const uint64_t needed = workspace_size();
  require(size >= needed && (needed == 0 || workspace != nullptr),
          "the workspace must be as large as the first phase said");
  require(is_aligned(workspace, block_size), "the workspace must be aligned to 32 bytes");
  for (Handle descriptor : descriptors_) {
    require(vendor_double::objects().contains(descriptor),
            "a descriptor must live until the second phase is called");
  }
  const auto* start = static_cast<const std::byte*>(workspace);
  for (const std::vector<Operand>* operands : {&inputs_, &outputs_}) {
    for (const Operand& operand : *operands) {
      require(operand.storage != nullptr && is_aligned(operand.storage, block_size),
              "a tensor's storage must be aligned to 32 bytes");
      require(needed == 0 || !range_of(operand).overlaps({start, start + needed}),
              "the workspace must overlap no operand");
    }
  }
  for (const Operand& output : outputs_) {
    for (const Operand& input : inputs_) {
      const bool is_same = range_of(input).begin == range_of(output).begin;
      require(!collide(input, output) || (may_be_in_place && is_same),
              "only an elementwise operator may write over its input");
    }
  }
  enqueue_kernel(stream, [=, device = device, work = work] {
    if (needed > 0) {
      const uint64_t touched = whole_blocks(needed) + block_size;
      std::memset(vendor_double::device_bytes(device, workspace, touched), 0xFF, needed);
    }
    work();
  });
}

int prepare(const FirstPhase& phase, const std::function<void(Call&)>& describe) {
  return enter(phase.function, [&] {
    Call call;
    call.kind = "executor";
    call.device = current_device();
    call.name = phase.function;
    describe(call);
    *phase.workspace_size = call.workspace_size();
    Call* executor = vendor_double::create<Call>(call.kind);
    *executor = std::move(call);
    *phase.executor = executor;
  });
}

// The executor is used up even if the call fails.
int run(const char* function, void* workspace, uint64_t size, Handle executor, Handle stream) {
  Call call;
  const int code = enter_clean_up("the second phase", [&] {
    require(vendor_double::objects().contains(executor),
            "an executor that is not repeatable must run only once");
    call = vendor_double::use<Call>(executor, current_device());
    if (!call.is_repeatable) {
      destroy<Call>(executor);
    }
  });
  return code != 0 ? code : enter(function, [&] {
    require(call.name == std::string(function) + "GetWorkspaceSize",
            "an executor must run in the operator that made it");
    call.run(workspace, size, stream);
  });
}

int64_t checked_axis(const Operand& operand, int64_t axis) {
  expect(axis >= -operand.rank() && axis < operand.rank(), "The dim is out of range.");
  return axis < 0 ? axis + operand.rank() : axis;
}

void write_statistics(Call& call, std::initializer_list<Handle> tensors, const Sizes& shape) {
  for (Handle tensor : tensors) {
    call.work = [statistic = call.dense_output(tensor, TN_F32, shape), rest = call.work] {
      const reference::Tensor view = statistic.host().view();
      view.store_all(std::vector<double>(view.indices().count(), NAN));
      rest();
    };
  }
}

void require_image(const Operand& operand) {
  require((operand.rank() == 3 && operand.format == Format::ncl) ||
              (operand.rank() == 4 && operand.format == Format::nchw) ||
              (operand.rank() == 5 && operand.format == Format::ncdhw),
          "the format must be NCL, NCHW or NCDHW, as the rank is");
}

Sizes broadcast_shape(const std::vector<Operand>& operands) {
  Sizes result;
  for (const Operand& operand : operands) {
    Sizes shape = operand.shape();
    const size_t rank = std::max(shape.size(), result.size());
    shape.insert(shape.begin(), rank - shape.size(), 1);
    result.insert(result.begin(), rank - result.size(), 1);
    for (size_t axis = 0; axis < rank; ++axis) {
      require(shape[axis] == result[axis] || std::min(shape[axis], result[axis]) == 1,
              "the shapes must broadcast");
      result[axis] = std::max(shape[axis], result[axis]);
    }
  }
  return result;
}

// NOLINTBEGIN(readability-identifier-naming)

DOUBLE_EXPORT Handle aclCreateTensor(const int64_t* shape, uint64_t rank, DataType type,
                                     const int64_t* strides, int64_t offset, Format format,
                                     const int64_t* storage_shape, uint64_t storage_rank,
                                     void* storage) {
  return make<TensorDescriptor>(__func__, "tensor", [&](TensorDescriptor& tensor) {
    const tn_dtype dtype = dtype_of(type);
    require(offset >= 0, "an offset must not be negative");
    tensor.operand = {
        .type = vendor_double::make_type(dtype, {shape, rank}, {strides, rank}),
        .format = format,
        .storage = static_cast<const std::byte*>(storage),
        .storage_size = byte_extent(vendor_double::make_type(dtype, {storage_shape, storage_rank})),
        .offset = static_cast<uint64_t>(offset * element_size(dtype)),
    };
    require(tensor.operand.offset + byte_extent(tensor.operand.type) <= tensor.operand.storage_size,
            "a view must lie in its storage");
  });
}

DOUBLE_EXPORT Handle aclCreateScalar(void* value, DataType type) {
  return make<ScalarDescriptor>(__func__, "scalar", [&](ScalarDescriptor& scalar) {
    scalar.value = HostTensor::scratch(dtype_of(type), {});
    std::memcpy(scalar.value.data, value, element_size(dtype_of(type)));
  });
}

DOUBLE_EXPORT Handle aclCreateIntArray(const int64_t* integers, uint64_t count) {
  return make<ListDescriptor>(__func__, "array", [&](ListDescriptor& list) {
    list.integers.assign(integers, integers + count);
  });
}

DOUBLE_EXPORT int aclDestroyTensor(Handle tensor) {
  return enter_clean_up(__func__, [&] { destroy<TensorDescriptor>(tensor); });
}

DOUBLE_EXPORT int aclDestroyScalar(Handle scalar) {
  return enter_clean_up(__func__, [&] { destroy<ScalarDescriptor>(scalar); });
}

DOUBLE_EXPORT int aclDestroyIntArray(Handle array) {
  return enter_clean_up(__func__, [&] { destroy<ListDescriptor>(array); });
}

// The real one refuses a copy between equal addresses, which two null ones are.
DOUBLE_EXPORT int aclSetAclOpExecutorRepeatable(Handle executor) {
  return enter_clean_up(__func__, [&] {
    auto& call = vendor_double::use<Call>(executor);
    call.was_offered_reuse = true;
    if (call.name == "aclnnInplaceCopyGetWorkspaceSize") {
      throw vendor_double::Refusal{inner_error, "The executor cannot be made repeatable."};
    }
    call.is_repeatable = true;
  });
}

DOUBLE_EXPORT int aclDestroyAclOpExecutor(Handle executor) {
  return enter_clean_up(__func__, [&] {
    require(vendor_double::use<Call>(executor).was_offered_reuse,
            "aclSetAclOpExecutorRepeatable must come first");
    destroy<Call>(executor);
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::ascend_double
