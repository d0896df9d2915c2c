// Keys that are equal only for things that surely compute the same.
#pragma once

#include "hal/ir/ir.h"

namespace tenon::hal {

// The operator and its attributes.
std::string operation_key(const Node& node);

// A constant of up to `small_bytes` is known by its contents, and a larger one by its identity.
std::string constant_key(Constant& constant, const View& view, int64_t small_bytes);

}  // namespace tenon::hal
