// What an operator's properties say of its program.
#pragma once

#include "hal/compiler/program.h"

namespace tenon::hal {

int64_t constant_bytes(const Program& program);

// A field of the list "step".
std::optional<Value> step_property(const Program& program, std::string_view name, size_t index);

}  // namespace tenon::hal
