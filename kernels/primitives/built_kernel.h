// The portable kernels as a driver sees them after building them ahead of time with the host's
// compiler. kernels/portable/meson.build has the recipe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

struct tn_context;  // the target's header defines it

namespace tenon::kernels {

struct BuiltKernel {
  // Runs the block that `context` names. `scratch` is aligned to 8 and may hold anything.
  void (*run)(const tn_context& context, const void* arguments, void* scratch);
  size_t argument_size;
  size_t scratch_size;
};

// Null if there is no such variant, or if this build is of another revision.
const BuiltKernel* find_built_kernel(std::string_view variant, uint32_t revision);

}  // namespace tenon::kernels
