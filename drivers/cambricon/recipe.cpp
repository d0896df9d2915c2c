#include "drivers/cambricon/recipe.h"

#include <algorithm>
#include <climits>

#include "drivers/common/dtypes.h"

namespace tenon::cambricon {
namespace {

// CNNL states no rule. Its other clients give it workspaces straight from their allocators.
constexpr uint64_t workspace_alignment = 128;

uint64_t round_up(uint64_t size) {
  return (size + workspace_alignment - 1) / workspace_alignment * workspace_alignment;
}

std::vector<Tensor> tensors_of(std::span<const tn_tensor_type> types, Place::Base base) {
  std::vector<Tensor> tensors;
  for (const tn_tensor_type& type : types) {
    const Place place{base, tensors.size()};
    if (type.dtype == 0) {
      tensors.emplace_back();
    } else if (type.rank == 0) {
      tensors.push_back(Tensor::dense(type.dtype, {1}, place));
    } else {
      tensors.push_back({type.dtype, Sizes(type.shape, type.shape + type.rank),
                         Sizes(type.strides, type.strides + type.rank), place});
    }
  }
  return tensors;
}

std::vector<DeviceAddress> addresses_of(const tn_driver_binding* bindings, size_t count) {
  std::vector<DeviceAddress> addresses(count);
  std::ranges::transform(std::span(bindings, count), addresses.begin(), driver::address);
  return addresses;
}

}  // namespace

int to_int(int64_t number) {
  if (number > INT_MAX) {
    unsupported("CNNL counts in 32 bits, and {} is too large", number);
  }
  return static_cast<int>(number);
}

std::vector<int> to_ints(std::span<const int64_t> numbers) {
  std::vector<int> narrow(numbers.size());
  std::ranges::transform(numbers, narrow.begin(), to_int);
  return narrow;
}

std::string_view spelling(tn_dtype dtype) {
  static constexpr std::pair<tn_dtype, std::string_view> spellings[] = {
      {TN_BOOL, "BOOL"}, {TN_I8, "INT8"},       {TN_U8, "UINT8"},
      {TN_I16, "INT16"}, {TN_I32, "INT32"},     {TN_I64, "INT64"},
      {TN_F16, "HALF"},  {TN_BF16, "BFLOAT16"}, {TN_F32, "FLOAT"},
  };
  for (const auto& [known, text] : spellings) {
    if (known == dtype) {
      return text;
    }
  }
  unsupported("CNNL has no {}", driver::dtype_name(dtype));
}

DataType data_type(tn_dtype dtype) {
  return named(fmt::format("CNNL_DTYPE_{}", spelling(dtype)));
}

Recipe::Recipe(Device& device, const NodeView& node)
    : device_(device),
      inputs_(tensors_of(node.inputs(), Place::Base::input)),
      outputs_(tensors_of(node.outputs(), Place::Base::output)) {}

Scratch Recipe::reserve(size_t size) {
  if (size == 0) {
    return {};
  }
  const Place place{Place::Base::workspace, 0, static_cast<int64_t>(reserved_)};
  reserved_ += round_up(size);
  return {place, size};
}

Tensor Recipe::temporary(tn_dtype dtype, const Sizes& shape) {
  Tensor tensor = Tensor::dense(dtype, shape, {});
  tensor.place = reserve(to_int(tensor.count()) * driver::element_size(dtype)).place;
  return tensor;
}

Tensor Recipe::apart_from_output(const Tensor& tensor) {
  if (tensor.place.base == Place::Base::input && tensor.dtype == output().dtype &&
      tensor.count() == output().count()) {
    const size_t size = tensor.span() * driver::element_size(tensor.dtype);
    refuges_.push_back({tensor.place.index, reserve(size)});
  }
  return tensor;
}

Operand Recipe::describe(const Tensor& tensor, std::string_view layout) {
  if (tensor.dtype == 0) {
    return {};
  }
  to_int(std::max(tensor.count(), tensor.span()));  // declines one that CNNL cannot index
  const auto descriptor = make<Descriptor>(cnnl().create_tensor, cnnl().destroy_tensor);
  const std::vector<int> shape = to_ints(tensor.shape);
  if (tensor.is_dense()) {
    call(cnnl().set_tensor, descriptor, named(layout), data_type(tensor.dtype), tensor.rank(),
         shape.data());
    return {descriptor, tensor.place};
  }
  // A dimension of size 1 may come with any stride.
  Sizes strides = tensor.strides;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    strides[axis] = shape[axis] == 1 ? 1 : strides[axis];
  }
  call(cnnl().set_strided_tensor, descriptor, named(layout), data_type(tensor.dtype), tensor.rank(),
       shape.data(), to_ints(strides).data());
  return {descriptor, tensor.place};
}

uint64_t Recipe::workspace_size() const {
  return reserved_ == 0 ? 0 : reserved_ + workspace_alignment;
}

void* Recipe::Bases::locate(Place place) const {
  switch (place.base) {
    case Place::Base::input:
      return driver::pointer(inputs[place.index] + place.offset);
    case Place::Base::output:
      return driver::pointer(outputs[place.index] + place.offset);
    case Place::Base::workspace:
      return driver::pointer(workspace + place.offset);
    case Place::Base::nowhere:
      break;
  }
  return nullptr;
}

void Recipe::enqueue(const tn_driver_launch& launch, driver::VendorStream& stream) const {
  Bases bases{
      .handle = static_cast<DeviceQueue&>(stream).operators(),
      .inputs = addresses_of(launch.inputs, inputs_.size()),
      .outputs = addresses_of(launch.outputs, outputs_.size()),
      .workspace = round_up(driver::address(launch.workspace)),
  };
  for (const auto& [input, room] : refuges_) {
    if (bases.inputs[input] == bases.outputs[0]) {
      bases.inputs[input] = bases.workspace + room.place.offset;
      stream.copy(bases.inputs[input], bases.outputs[0], room.size);
    }
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& step : steps_) {
    step(bases);
  }
}

}  // namespace tenon::cambricon
