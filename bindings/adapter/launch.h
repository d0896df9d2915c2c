// Launching on a framework's tensors, which are known by address and may overlap.
#pragma once

#include <cstdint>
#include <span>
#include <tenon/tenon.hpp>

namespace tenon::adapter {

struct Place {
  Memory memory;
  uint64_t offset = 0;
};

// Throws NOT_FOUND unless the address is inside live memory of that device.
Place find_place(const Device& device, const void* address);

struct Operand {
  tn_binding binding;
  uint64_t size;    // the bytes that it spans; 0 will do if nothing that is written can overlap it
  bool is_written;  // an output, or state
  uint64_t before = 0;  // how many of those bytes negative strides put before the binding
};

// A launch may not read what it writes through another binding, so such an input is copied first.
void launch(const Operator& compiled, const Device& device, const Stream& stream,
            std::span<const Operand> inputs, std::span<const Operand> outputs);

// Gives what work() does. A bad index is thrown once, and leaves the stream usable.
template <typename Work>
auto recovering(const Stream& stream, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.status() == TN_ERROR_OUT_OF_RANGE) {
      stream.clear_error();
    }
    throw;
  }
}

}  // namespace tenon::adapter
