// The dtypes that a kernel claims. MindSpore casts other operands to those of a signature, if it
// can.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "bindings/mindspore/framework.h"

namespace tenon::mindspore_plugin {

struct Signatures {
  std::vector<KernelAttr> all;
  std::set<ms::TypeId> added;  // dtypes of results that MindSpore's own kernel cannot give
};

// Those of MindSpore's own kernel, and their like for 16-bit floats, which it would cast to f32.
Signatures signatures_beside(NativeCpuKernelMod& own, const std::string& name);

// For an operator that MindSpore defines, but has no CPU kernel for.
Signatures signatures_by_definition(const std::string& name);

}  // namespace tenon::mindspore_plugin
