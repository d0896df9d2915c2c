// A tensor as a plan knows it: a view at some offset from an address that only a launch gives.
#pragma once

#include <tenon/types.h>

#include <span>
#include <vector>

#include "drivers/ascend/api.h"
#include "drivers/common/node.h"

namespace tenon::ascend {

using driver::NodeView;
using Sizes = std::vector<int64_t>;

struct Value {
  enum class Base : uint8_t { none, input, output, workspace };

  // A scalar becomes a tensor of one element, since several operators take no rank of 0. An input
  // that is left out has no base.
  static Value input(const NodeView& node, size_t index);
  static Value output(const NodeView& node, size_t index = 0);

  explicit operator bool() const { return base != Base::none; }
  int64_t rank() const { return std::ssize(shape); }
  int64_t count() const;
  bool is_dense() const { return strides == dense_strides(shape); }
  static Sizes dense_strides(const Sizes& shape);

  // Declines the node unless this is dense. The runtime then asks again with operands that are.
  Value reshaped(const Sizes& wanted) const;
  // Along each axis of size 1.
  Value broadcast(const Sizes& wanted) const;
  // The reverse.
  Value without_repeats() const;
  // With the strides of a dense tensor along each axis of size 1.
  Value tidied() const;
  // One place of the axis, which stays.
  Value narrowed(int64_t axis, int64_t place) const;
  Value swapped(int64_t axis, int64_t other) const;
  // With the format that names its dimensions as a batch, channels and 1 to 3 more.
  Value as_image() const;

  Base base = Base::none;
  size_t index = 0;    // of the input or the output
  int64_t offset = 0;  // in bytes
  tn_dtype dtype = 0;
  Sizes shape;
  Sizes strides;
  Format format = Format::any;
};

// The shape that aclnn broadcasts these to. They have one rank, or one element.
Sizes common_shape(std::span<const Value> values);

// Undoes the runtime's broadcasting along the first `axes`, as far as aclnn's own will redo it. A
// stride of 0 would make it expand the operand in its workspace.
void shrink_repeats(std::span<Value> values, int64_t axes);

DataType data_type(tn_dtype dtype);

}  // namespace tenon::ascend
