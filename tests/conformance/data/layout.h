// The ways in which the kit lays a tensor out in memory, between guard bytes.
#pragma once

#include <cstdint>
#include <string>

#include "tests/conformance/data/tensor.h"

namespace tenon::conformance {

enum class Layout : uint8_t {
  dense,
  offset,         // dense, one element past an aligned address
  padded,         // with a gap after each row and each matrix
  stepped,        // every other element
  transposed,     // the last two dimensions swapped
  channels_last,  // dimension 1 innermost
  reversed,       // negative strides
  broadcast,      // a zero stride along the first dimension
  splat,          // a zero stride along the last dimension
};

Dims strides_for(Layout layout, const Dims& shape);

// What reads back after `tensor` is stored in a layout. Only zero strides change it.
Tensor as_stored(const Tensor& tensor, Layout layout);

// With the last two dimensions swapped.
Tensor transposed(const Tensor& tensor);

// Device memory for one operand. Every byte that is no element holds `poison`.
class GuardedBuffer {
 public:
  GuardedBuffer(const Device& device, const tn_tensor_type& type, Layout layout, uint8_t poison);

  // Writes the poison, and the elements if there are any to give.
  void upload(const Stream& stream, const Tensor* contents = nullptr);

  [[nodiscard]] Binding binding() const { return {memory_, origin_}; }

  // Both throw if the device wrote where it must not. `what` names the operand.
  Tensor read_output(const Stream& stream, const std::string& what);
  void check_unchanged(const Stream& stream, const std::string& what) const;

 private:
  void compare(const Bytes& found, const std::string& complaint) const;

  tn_tensor_type type_;
  Dims strides_;
  uint64_t origin_;  // of the element at index zero, in bytes
  Bytes image_;      // what the memory should hold
  Memory memory_;
};

}  // namespace tenon::conformance
