// Finds a variant by its name.
#include "kernels/portable/variants.h"
#include "kernels/primitives/built_kernel.h"

using tn_i64 = int64_t;
using tn_u64 = uint64_t;
#include "kernels/portable/arguments.h"

namespace tenon::kernels {

#define DECLARE(name) const BuiltKernel* name();
TN_FOR_EACH_VARIANT(DECLARE)

const BuiltKernel* find_built_kernel(std::string_view variant, uint32_t revision) {
  if (revision != TN_PORTABLE_REVISION) {
    return nullptr;
  }
#define MATCH(name)       \
  if (variant == #name) { \
    return name();        \
  }
  TN_FOR_EACH_VARIANT(MATCH)
  return nullptr;
}

}  // namespace tenon::kernels
