#include "bindings/torch/tensors.h"

#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <torch/library.h>

#include "bindings/torch/allocator.h"
#include "bindings/torch/devices.h"

namespace tenon::pytorch {
namespace {

at::Tensor over_storage(c10::Storage storage, at::ScalarType dtype) {
  return at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
      c10::scalarTypeToTypeMeta(dtype));
}

c10::DeviceIndex check_factory(at::IntArrayRef sizes, std::optional<at::Device> device,
                               std::optional<bool> pin_memory) {
  at::detail::check_size_nonnegative(sizes);
  TORCH_CHECK(!pin_memory.value_or(false), "only CPU tensors can be pinned");
  return index_of(device.value_or(device_type));
}

at::Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> given_dtype,
                 std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
                 std::optional<bool> pin_memory, std::optional<at::MemoryFormat> format) {
  const c10::DeviceIndex index = check_factory(sizes, device, pin_memory);
  const at::ScalarType dtype = c10::dtype_or_default(given_dtype);
  const size_t size = at::detail::computeStorageNbytesContiguous(sizes, c10::elementSize(dtype));
  at::Tensor tensor = over_storage(new_storage(index, size, "aten::empty"), dtype);
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  if (format) {
    tensor.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  }
  return tensor;
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                         std::optional<at::ScalarType> dtype, std::optional<at::Layout> /*layout*/,
                         std::optional<at::Device> device, std::optional<bool> pin_memory) {
  return new_tensor(check_factory(sizes, device, pin_memory),
                    {c10::dtype_or_default(dtype), sizes.vec(), strides.vec()},
                    "aten::empty_strided");
}

const at::Tensor& resize(const at::Tensor& self, at::IntArrayRef sizes,
                         std::optional<at::MemoryFormat> format) {
  at::detail::check_size_nonnegative(sizes);
  if (self.sizes() != sizes) {
    lay_out(self, sizes, c10::contiguous_strides(sizes), "aten::resize_");
  }
  if (format) {
    TORCH_CHECK(format != at::MemoryFormat::Preserve, "resize_ cannot preserve a memory format");
    self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  }
  return self;
}

at::Tensor& set_view(at::Tensor& self, c10::Storage storage, int64_t offset, at::IntArrayRef sizes,
                     at::IntArrayRef strides) {
  at::native::checkSetStorage(self, std::move(storage), offset, sizes, strides);
  self.unsafeGetTensorImpl()->set_storage_offset(offset);
  const c10::DimVector dense = c10::contiguous_strides(sizes);
  lay_out(self, sizes, strides.empty() ? at::IntArrayRef(dense) : strides, "aten::set_");
  return self;
}

at::Tensor& set_empty(at::Tensor& self) {
  return set_view(self, new_storage(self.device().index(), 0, "aten::set_"), 0, {0}, {});
}

// Lets Module.to move a parameter in place, which keeps tied weights tied and optimisers valid.
bool can_exchange_data(const at::Tensor& self, const at::Tensor& other) {
  const auto is_plain = [](const at::Tensor& tensor) {
    return tensor.key_set().has(c10::DispatchKey::Dense) && !tensor.is_nested() &&
           (tensor.is_privateuseone() || tensor.is_cpu() || tensor.is_cuda());
  };
  return self.key_set() == other.key_set() || (is_plain(self) && is_plain(other));
}

// Work in flight holds its memory, on whichever stream it is.
void record_stream(at::Tensor& /*self*/, c10::Stream /*stream*/) {}

}  // namespace

at::Tensor new_tensor(c10::DeviceIndex device, const Layout& layout, std::string_view what) {
  const size_t size = at::detail::computeStorageNbytes(layout.sizes, layout.strides,
                                                       c10::elementSize(layout.dtype));
  at::Tensor tensor = over_storage(new_storage(device, size, what), layout.dtype);
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(layout.sizes, layout.strides);
  return tensor;
}

void lay_out(const at::Tensor& tensor, at::IntArrayRef sizes, at::IntArrayRef strides,
             std::string_view what) {
  const size_t size =
      at::detail::computeStorageNbytes(sizes, strides, tensor.itemsize(), tensor.storage_offset());
  if (size > tensor.storage().nbytes()) {
    resize_storage(tensor.storage(), size, what);
  }
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("resize_", resize);
  library.impl("set_", set_empty);
  library.impl("set_.source_Storage_storage_offset", set_view);
  library.impl("_has_compatible_shallow_copy_type", can_exchange_data);
  library.impl("record_stream", record_stream);

  // PyTorch's own versions of these read no element.
  library.impl("set_.source_Storage",
               static_cast<at::Tensor& (*)(at::Tensor&, c10::Storage)>(at::native::set_));
  library.impl("set_.source_Tensor", at::native::set_tensor_);
  library.impl("is_set_to", at::native::is_set_to);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("unfold", at::native::unfold);
  library.impl("view_as_real", at::native::view_as_real);
  library.impl("view_as_complex", at::native::view_as_complex);
}

}  // namespace tenon::pytorch
