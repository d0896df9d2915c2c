// Strided tensors for a double's operators, which compute with the reference driver's loops.
#pragma once

#include <tenon/types.h>

#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "drivers/reference/tensor.h"

namespace tenon::vendor_double {

using Sizes = std::vector<int64_t>;

// Without strides, it is dense.
tn_tensor_type make_type(tn_dtype dtype, std::span<const int64_t> shape,
                         std::span<const int64_t> strides = {});
// From the first byte of the first element to the last of the last. No stride may be negative.
uint64_t byte_extent(const tn_tensor_type& type);

// A view of bytes that the host can touch. It owns those that `scratch` made.
struct HostTensor {
  static HostTensor scratch(tn_dtype dtype, std::span<const int64_t> shape);
  // Requires that the tensor lies in one allocation of the device.
  static HostTensor on_device(int device, const void* start, const tn_tensor_type& type);

  Sizes shape() const { return {type.shape, type.shape + type.rank}; }
  reference::Tensor view() const { return {type, data}; }

  // Requires that it broadcasts to the shape, as in NumPy.
  HostTensor broadcast(std::span<const int64_t> wanted) const;
  // Dimension i of the result is dimension order[i] of this.
  HostTensor permute(std::span<const int64_t> order) const;
  // Along these axes, the last element comes first.
  HostTensor reversed(const Sizes& axes) const;
  // A dense copy, converted as `cast` does.
  HostTensor converted(tn_dtype dtype) const;
  // A dense f32 copy with only the ten bits of fraction that TF32 has.
  HostTensor as_tf32() const;
  // Converts as `cast` does. The source has this shape.
  void assign(const HostTensor& source) const;

  tn_tensor_type type{};  // a dtype of 0 for an optional input that is left out
  std::byte* data = nullptr;
  std::shared_ptr<void> storage;
};

// An attribute of one of Tenon's operators. It borrows its text or its list.
struct Attribute {
  Attribute(const char* name, int64_t integer);
  Attribute(const char* name, int integer) : Attribute(name, int64_t{integer}) {}
  Attribute(const char* name, double real);
  Attribute(const char* name, const char* text);
  Attribute(const char* name, const Sizes& integers);

  tn_named_value named;
};

// Runs one of Tenon's operators. The node must be in the canonical form of docs/schemas.md, with
// every attribute and every input. A bad index is a broken rule.
void compute(const char* name, const std::vector<HostTensor>& inputs,
             const std::vector<HostTensor>& outputs,
             std::initializer_list<Attribute> attributes = {});

}  // namespace tenon::vendor_double
