#include "tests/unit/vendor_double/tensors.h"

#include "drivers/reference/plan.h"
#include "tests/unit/vendor_double/machine.h"
#include "tests/unit/vendor_double/memory.h"

namespace tenon::vendor_double {

tn_tensor_type make_type(tn_dtype dtype, std::span<const int64_t> shape,
                         std::span<const int64_t> strides) {
  require(shape.size() <= TN_MAX_RANK, "a rank must be 8 at most");
  tn_tensor_type type{dtype, static_cast<uint32_t>(shape.size()), {}, {}, TN_LAYOUT_STRIDED};
  int64_t dense_stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    type.shape[axis] = shape[axis];
    type.strides[axis] = strides.empty() ? dense_stride : strides[axis];
    dense_stride *= shape[axis];
  }
  return type;
}

uint64_t byte_extent(const tn_tensor_type& type) {
  int64_t last = 0;
  for (uint32_t axis = 0; axis < type.rank; ++axis) {
    require(type.shape[axis] > 0 && type.strides[axis] >= 0,
            "sizes must be positive, and strides not negative");
    last += (type.shape[axis] - 1) * type.strides[axis];
  }
  return (last + 1) * reference::element_size(type.dtype);
}

HostTensor HostTensor::scratch(tn_dtype dtype, std::span<const int64_t> shape) {
  const tn_tensor_type type = make_type(dtype, shape);
  const auto bytes = std::make_shared<std::vector<std::byte>>(byte_extent(type));
  return {type, bytes->data(), bytes};
}

HostTensor HostTensor::on_device(int device, const void* start, const tn_tensor_type& type) {
  return {type, device_bytes(device, start, byte_extent(type)), nullptr};
}

HostTensor HostTensor::broadcast(std::span<const int64_t> wanted) const {
  require(type.rank <= wanted.size(), "the shapes must broadcast");
  const size_t added = wanted.size() - type.rank;
  Sizes strides(wanted.size(), 0);
  for (size_t axis = 0; axis < type.rank; ++axis) {
    const int64_t size = type.shape[axis];
    require(size == 1 || size == wanted[added + axis], "the shapes must broadcast");
    strides[added + axis] = size == 1 ? 0 : type.strides[axis];
  }
  return {make_type(type.dtype, wanted, strides), data, storage};
}

HostTensor HostTensor::permute(std::span<const int64_t> order) const {
  HostTensor permuted = *this;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    permuted.type.shape[axis] = type.shape[order[axis]];
    permuted.type.strides[axis] = type.strides[order[axis]];
  }
  return permuted;
}

HostTensor HostTensor::reversed(const Sizes& axes) const {
  const auto element_size = static_cast<int64_t>(reference::element_size(type.dtype));
  HostTensor result = *this;
  for (const int64_t axis : axes) {
    result.data += (type.shape[axis] - 1) * result.type.strides[axis] * element_size;
    result.type.strides[axis] *= -1;
  }
  return result;
}

HostTensor HostTensor::converted(tn_dtype dtype) const {
  HostTensor result = scratch(dtype, shape());
  result.assign(*this);
  return result;
}

HostTensor HostTensor::as_tf32() const {
  HostTensor result = converted(TN_F32);
  const size_t count = byte_extent(result.type) / sizeof(uint32_t);
  for (uint32_t& bits : std::span(reinterpret_cast<uint32_t*>(result.data), count)) {
    bits &= ~uint32_t{0x1FFF};
  }
  return result;
}

void HostTensor::assign(const HostTensor& source) const {
  require(shape() == source.shape(), "the output must have the result's shape");
  if (type.dtype == source.type.dtype) {
    view().copy_all(source.view());
  } else {
    compute("cast", {source}, {*this}, {{"dtype", int64_t{type.dtype}}});
  }
}

Attribute::Attribute(const char* name, int64_t integer)
    : named{name, {TN_VALUE_INTEGER, 0, {.integer = integer}}} {}

Attribute::Attribute(const char* name, double real)
    : named{name, {TN_VALUE_REAL, 0, {.real = real}}} {}

Attribute::Attribute(const char* name, const char* text)
    : named{name, {TN_VALUE_TEXT, 0, {.text = text}}} {}

Attribute::Attribute(const char* name, const Sizes& integers)
    : named{name,
            {TN_VALUE_INTEGERS,
             static_cast<uint32_t>(integers.size()),
             {.integers = integers.data()}}} {}

namespace {

struct Operands {
  explicit Operands(const std::vector<HostTensor>& tensors) {
    for (const HostTensor& tensor : tensors) {
      types.push_back(tensor.type);
      addresses.push_back(tensor.data);
    }
  }

  std::vector<tn_tensor_type> types;
  std::vector<std::byte*> addresses;
};

}  // namespace

void compute(const char* name, const std::vector<HostTensor>& inputs,
             const std::vector<HostTensor>& outputs, std::initializer_list<Attribute> attributes) {
  const Operands sources(inputs);
  const Operands targets(outputs);
  std::vector<tn_named_value> values;
  for (const Attribute& attribute : attributes) {
    values.push_back(attribute.named);
  }
  const tn_driver_node node{
      .size = sizeof node,
      .name = name,
      .inputs = sources.types.data(),
      .outputs = targets.types.data(),
      .attributes = values.data(),
      .input_count = static_cast<uint32_t>(inputs.size()),
      .output_count = static_cast<uint32_t>(outputs.size()),
      .attribute_count = static_cast<uint32_t>(values.size()),
  };
  try {
    reference::Plan(node).run(sources.addresses, targets.addresses);
  } catch (const driver::Failure& failure) {
    require(false, failure.what());
  }
}

}  // namespace tenon::vendor_double
