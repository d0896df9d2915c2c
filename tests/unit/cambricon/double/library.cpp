// The double's libcnnl: handles, tensor descriptors, and the rules that every operator shares.
#include "tests/unit/cambricon/double/library.h"

#include <algorithm>
#include <climits>
#include <cstring>

#include "tests/unit/vendor_double/memory.h"

namespace tenon::cambricon_double {
namespace {

using vendor_double::plain::LibraryHandle;

// What an allocator would give.
constexpr uintptr_t workspace_alignment = 64;

bool has_dense_strides(const tn_tensor_type& type) {
  const tn_tensor_type dense = vendor_double::make_type(type.dtype, {type.shape, type.rank});
  return std::ranges::equal(type.strides, dense.strides);
}

// A tensor that is left out has a dtype of 0.
using Bound = std::pair<tn_tensor_type, Ref>;

Bound check_operand(const Operand& operand) {
  if (operand.address == nullptr) {
    require(operand.may_be_null, "a required tensor must not be null");
    return {};
  }
  const tn_tensor_type& type = type_of(operand.descriptor);
  require(std::ranges::count(operand.dtypes, type.dtype) > 0,
          "a tensor must have a dtype that the function takes");
  require(type.dtype != TN_BF16 || series() >= 5, "bf16 needs the MLU500 series");
  require(use<TensorDescriptor>(operand.descriptor).layout == operand.layout,
          "a tensor must have the layout that the function takes");
  require(operand.may_be_strided || has_dense_strides(type), "this function takes no strides");
  require(reinterpret_cast<uintptr_t>(operand.address) % reference::element_size(type.dtype) == 0,
          "an address must be aligned to its element");
  return {type, operand.address};
}

std::vector<Bound> check_operands(const std::vector<Operand>& operands) {
  std::vector<Bound> bound(operands.size());
  std::ranges::transform(operands, bound.begin(), check_operand);
  return bound;
}

Tensors locate_all(int device, const std::vector<Bound>& bound) {
  Tensors tensors;
  for (const auto& [type, address] : bound) {
    tensors.push_back(type.dtype == 0 ? HostTensor{}
                                      : HostTensor::on_device(device, address, type));
  }
  return tensors;
}

void set_descriptor(Ref descriptor, int layout, int data_type, std::span<const int> shape,
                    std::span<const int> strides) {
  auto& tensor = use<TensorDescriptor>(descriptor);
  require(tensor.type.dtype == 0, "a descriptor must be set only once");
  require(!shape.empty(), "a rank must be at least 1");
  const auto is_positive = [](int number) { return number > 0; };
  require(std::ranges::all_of(shape, is_positive) && std::ranges::all_of(strides, is_positive),
          "sizes and strides must be positive");
  const auto rank = look_up<size_t>(layout, {{CNNL_LAYOUT_ARRAY, shape.size()},
                                             {CNNL_LAYOUT_NHWC, 4},
                                             {CNNL_LAYOUT_HWCN, 4},
                                             {CNNL_LAYOUT_NDHWC, 5}});
  require(rank == shape.size(), "a rank must be that of the layout");
  const tn_tensor_type type =
      vendor_double::make_type(dtype_of(data_type), Sizes(shape.begin(), shape.end()),
                               Sizes(strides.begin(), strides.end()));
  require(vendor_double::byte_extent(type) / reference::element_size(type.dtype) <= INT_MAX,
          "a tensor must span no more elements than an int counts");
  tensor.layout = layout;
  tensor.type = type;
}

}  // namespace

tn_dtype dtype_of(int data_type) {
  static const auto* const dtypes = new std::map<int, tn_dtype>{
      {CNNL_DTYPE_HALF, TN_F16},  {CNNL_DTYPE_FLOAT, TN_F32}, {CNNL_DTYPE_BFLOAT16, TN_BF16},
      {CNNL_DTYPE_INT8, TN_I8},   {CNNL_DTYPE_UINT8, TN_U8},  {CNNL_DTYPE_INT16, TN_I16},
      {CNNL_DTYPE_INT32, TN_I32}, {CNNL_DTYPE_INT64, TN_I64}, {CNNL_DTYPE_BOOL, TN_BOOL},
  };
  return look_up(data_type, *dtypes);
}

const tn_tensor_type& type_of(Ref descriptor) {
  const tn_tensor_type& type = use<TensorDescriptor>(descriptor).type;
  require(type.dtype != 0, "a descriptor must have been set");
  return type;
}

Operand strided(Operand operand) {
  operand.may_be_strided = true;
  return operand;
}

Operand in_place(Operand operand) {
  operand.may_be_output = true;
  return operand;
}

Operand optional(Operand operand) {
  operand.may_be_null = true;
  return operand;
}

// It varies with the tensor, and is sometimes 0.
size_t workspace_size(Ref descriptor) {
  return vendor_double::byte_extent(type_of(descriptor)) % 7 * 33;
}

int answer_size(const char* function, Ref handle, Ref descriptor, size_t* size) {
  return enter(function, [&] {
    use<LibraryHandle>(handle, current_device());
    *size = workspace_size(descriptor);
  });
}

void launch(Ref handle, const std::vector<Operand>& inputs, const std::vector<Operand>& outputs,
            const Workspace& workspace, Kernel kernel) {
  for (const Operand& input : inputs) {
    require(input.may_be_output || input.address != outputs[0].address,
            "this input must not be the output");
  }
  if (workspace.sized_by != nullptr) {
    require(workspace.size >= workspace_size(workspace.sized_by),
            "the workspace must have the size that was asked for");
    require(reinterpret_cast<uintptr_t>(workspace.address) % workspace_alignment == 0,
            "the workspace must be aligned");
  }
  const int device = current_device();
  const auto work = [=, kernel = std::move(kernel), sources = check_operands(inputs),
                     targets = check_operands(outputs)] {
    if (workspace.size > 0) {
      std::memset(vendor_double::device_bytes(device, workspace.address, workspace.size), 0xFF,
                  workspace.size);
    }
    kernel(locate_all(device, sources), locate_all(device, targets));
  };
  vendor_double::plain::enqueue_kernel(device, handle, work);
}

void require_unscaled(Ref alpha, Ref beta) {
  require(alpha == nullptr && beta == nullptr, "alpha and beta are reserved, and must be null");
}

void require_same_dtype(Ref first, Ref second) {
  require(type_of(first).dtype == type_of(second).dtype, "these tensors must share a dtype");
}

void Attributes::set(int attribute, Ref value, size_t size, size_t expected_size) {
  require(size == expected_size, "an attribute must have the size of its type");
  values[attribute] = 0;
  std::memcpy(&values[attribute], value, size);
}

int Attributes::get(int attribute, int otherwise) const {
  return values.contains(attribute) ? values.at(attribute) : otherwise;
}

// NOLINTBEGIN(readability-identifier-naming)

DOUBLE_EXPORT const char* cnnlGetErrorString(int status) {
  return status == 7 ? "CNNL_STATUS_NOT_SUPPORTED" : "CNNL_STATUS_FROM_THE_TEST_DOUBLE";
}

DOUBLE_EXPORT void cnnlGetLibVersion(int* major, int* minor, int* patch) {
  *major = CNNL_MAJOR;
  *minor = CNNL_MINOR;
  *patch = 0;
}

DOUBLE_EXPORT int cnnlCreate(Ref* handle) {
  return enter(__func__, [&] {
    *handle = vendor_double::create<LibraryHandle>("CNNL handle", current_device());
  });
}

DOUBLE_EXPORT int cnnlDestroy(Ref handle) {
  return enter_clean_up(__func__, [&] {
    use<LibraryHandle>(handle, current_device());
    vendor_double::destroy<LibraryHandle>(handle);
    vendor_double::plain::require_no_leak_after<LibraryHandle>();
  });
}

DOUBLE_EXPORT int cnnlSetQueue(Ref handle, Ref queue) {
  return enter(__func__,
               [&] { vendor_double::plain::set_stream(current_device(), handle, queue); });
}

CREATE_AND_DESTROY(TensorDescriptor, cnnlCreateTensorDescriptor, cnnlDestroyTensorDescriptor)

DOUBLE_EXPORT int cnnlSetTensorDescriptor(Ref descriptor, int layout, int data_type, int rank,
                                          const int* shape) {
  return enter(__func__,
               [&] { set_descriptor(descriptor, layout, data_type, {shape, shape + rank}, {}); });
}

DOUBLE_EXPORT int cnnlSetTensorDescriptorEx(Ref descriptor, int layout, int data_type, int rank,
                                            const int* shape, const int* strides) {
  return enter(__func__, [&] {
    set_descriptor(descriptor, layout, data_type, {shape, shape + rank}, {strides, strides + rank});
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cambricon_double
