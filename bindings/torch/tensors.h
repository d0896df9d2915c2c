// The operators that only allocate, or describe memory anew: factories, views and resizing.
#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

namespace tenon::pytorch {

struct Layout {
  at::ScalarType dtype;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
};

// These two name `what` if memory is exhausted.
at::Tensor new_tensor(c10::DeviceIndex device, const Layout& layout, std::string_view what);
// Grows the storage if it must.
void lay_out(const at::Tensor& tensor, at::IntArrayRef sizes, at::IntArrayRef strides,
             std::string_view what);

}  // namespace tenon::pytorch
