// What a user gave tn_runtime_register_operator.
#pragma once

#include <tenon/custom.h>

#include <string>

namespace tenon::hal {

struct UserKernels {
  UserKernels() = default;
  UserKernels(const UserKernels&) = delete;
  UserKernels& operator=(const UserKernels&) = delete;
  ~UserKernels() {
    if (definition.release != nullptr) {
      definition.release(definition.user);
    }
  }

  tn_operator_definition definition{};  // its texts were only borrowed, and are null here
  std::string attribute_names;          // all of them, as KernelSource::Declaration lists them
  std::string kernel_source;            // empty if there is none
};

}  // namespace tenon::hal
