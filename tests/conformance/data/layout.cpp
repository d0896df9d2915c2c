#include "tests/conformance/data/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>

namespace tenon::conformance {
namespace {

// Several vectors of the widest machine, so that an overrun lands inside the guard.
constexpr int64_t least_guard_size = 512;

// Calls `visit(dense_offset, strided_offset, size)`, in bytes, for each run of adjacent elements.
template <typename Visit>
void for_each_run(const tn_tensor_type& type, const Dims& strides, const Visit& visit) {
  Dims shape = shape_of(type);
  const auto element = static_cast<int64_t>(dtype_size(type.dtype));
  const auto total = static_cast<int64_t>(dense_size(type));
  int64_t run = element;
  while (!shape.empty() && strides[shape.size() - 1] * element == run) {
    run *= shape.back();
    shape.pop_back();
  }
  Dims place(shape.size());
  int64_t offset = 0;
  for (int64_t done = 0; done < total; done += run) {
    visit(done, offset * element, static_cast<size_t>(run));
    for (size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++place[axis] < shape[axis]) {
        break;
      }
      offset -= strides[axis] * shape[axis];
      place[axis] = 0;
    }
  }
}

void scatter(const Tensor& tensor, const Dims& strides, uint8_t* origin) {
  for_each_run(tensor.type(), strides, [&](int64_t from, int64_t to, size_t size) {
    std::memcpy(origin + to, tensor.bytes().data() + from, size);
  });
}

Tensor gather(const tn_tensor_type& type, const Dims& strides, const uint8_t* origin) {
  Tensor tensor(type.dtype, shape_of(type));
  for_each_run(type, strides, [&](int64_t to, int64_t from, size_t size) {
    std::memcpy(tensor.bytes().data() + to, origin + from, size);
  });
  return tensor;
}

// The dimensions, outermost first.
std::vector<size_t> dimension_order(Layout layout, size_t rank) {
  std::vector<size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (layout == Layout::transposed && rank >= 2) {
    std::swap(order[rank - 2], order[rank - 1]);
  } else if (layout == Layout::channels_last && rank >= 2) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  return order;
}

}  // namespace

Dims strides_for(Layout layout, const Dims& shape) {
  const std::vector<size_t> order = dimension_order(layout, shape.size());
  const int64_t gap = layout == Layout::padded ? 3 : 0;
  Dims strides(shape.size());
  int64_t stride = layout == Layout::stepped ? 2 : 1;
  for (size_t depth = shape.size(); depth-- > 0;) {
    const size_t axis = order[depth];
    strides[axis] = layout == Layout::reversed ? -stride : stride;
    stride = (stride * std::max<int64_t>(shape[axis], 1)) + gap;
  }
  if (!shape.empty() && layout == Layout::broadcast) {
    strides.front() = 0;
  } else if (!shape.empty() && layout == Layout::splat) {
    strides.back() = 0;
  }
  return strides;
}

Tensor as_stored(const Tensor& tensor, Layout layout) {
  if (layout != Layout::broadcast && layout != Layout::splat) {
    return tensor;
  }
  return gather(tensor.type(), strides_for(layout, tensor.shape()), tensor.bytes().data());
}

Tensor transposed(const Tensor& tensor) {
  Dims shape = tensor.shape();
  std::swap(shape[shape.size() - 2], shape.back());
  Tensor result(tensor.dtype(), shape);
  scatter(tensor, strides_for(Layout::transposed, tensor.shape()), result.bytes().data());
  return result;
}

GuardedBuffer::GuardedBuffer(const Device& device, const tn_tensor_type& type, Layout layout,
                             uint8_t poison)
    : type_(type), strides_(strides_for(layout, shape_of(type))) {
  const auto element = static_cast<int64_t>(dtype_size(type.dtype));
  const int64_t guard = std::max(least_guard_size, device.query("alignment").integer());
  int64_t before = layout == Layout::offset ? 1 : 0;
  int64_t after = element_count(type) == 0 ? 0 : 1;
  for (uint32_t axis = 0; axis < type.rank && element_count(type) != 0; ++axis) {
    (strides_[axis] < 0 ? before : after) += std::abs(strides_[axis]) * (type.shape[axis] - 1);
  }
  origin_ = static_cast<uint64_t>(guard + (before * element));
  image_.assign(origin_ + static_cast<uint64_t>((after * element) + guard), poison);
  memory_ = Memory(device, image_.size());
}

void GuardedBuffer::upload(const Stream& stream, const Tensor* contents) {
  if (contents != nullptr) {
    scatter(*contents, strides_, &image_[origin_]);
  }
  stream.write(memory_, image_);
}

Tensor GuardedBuffer::read_output(const Stream& stream, const std::string& what) {
  const Bytes found = stream.read<uint8_t>(memory_);
  Tensor tensor = gather(type_, strides_, &found[origin_]);
  scatter(tensor, strides_, &image_[origin_]);
  compare(found, "memory outside " + what + " was written");
  return tensor;
}

void GuardedBuffer::check_unchanged(const Stream& stream, const std::string& what) const {
  compare(stream.read<uint8_t>(memory_), what + " or its surroundings changed");
}

void GuardedBuffer::compare(const Bytes& found, const std::string& complaint) const {
  if (found == image_) {
    return;
  }
  const auto [wrong, right] = std::ranges::mismatch(found, image_);
  throw std::runtime_error(fmt::format(
      "{}: the byte at {} from its first element went from {:#04x} to {:#04x} (its elements take "
      "{} bytes)",
      complaint, (wrong - found.begin()) - static_cast<int64_t>(origin_), *right, *wrong,
      dense_size(type_)));
}

}  // namespace tenon::conformance
