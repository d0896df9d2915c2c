// Runs one input of a target under a memory cap, for a test's assertion.
#pragma once

#include <doctest/doctest.h>

#include "tests/fuzz/memory_cap.h"
#include "tests/fuzz/onnx_notation.h"
#include "tests/fuzz/target.h"

namespace tenon::fuzz {

// Why the input is refused, or "".
inline doctest::String refusal(const Target& target, const std::string& input) {
  const MemoryCap cap;
  return try_input(target, input).c_str();
}

inline doctest::String onnx_refusal(const std::string& notation) {
  return refusal(onnx_target, onnx_model(notation));
}

}  // namespace tenon::fuzz
