#include "bindings/paddle/kernel.h"

#include <algorithm>
#include <string>

#include "bindings/paddle/devices.h"

namespace tenon::paddlepaddle {
namespace {

bool takes_the_same(const phi::KernelArgsDef& ours, const phi::KernelArgsDef& theirs) {
  const auto same_type = [](const auto& left, const auto& right) {
    return left.type_index == right.type_index;
  };
  return std::ranges::equal(ours.input_defs(), theirs.input_defs(), same_type) &&
         std::ranges::equal(ours.attribute_defs(), theirs.attribute_defs(), same_type) &&
         std::ranges::equal(ours.output_defs(), theirs.output_defs(), same_type);
}

// Null if Paddle has no plain kernel of that name for its CPU.
const phi::KernelArgsDef* arguments_on_cpu(const char* name) {
  const phi::KernelNameMap& all = phi::KernelFactory::Instance().kernels();
  if (const auto found = all.find(name); found != all.end()) {
    for (const auto& [key, kernel] : found->second) {
      if (key.backend() == phi::Backend::CPU && key.layout() == phi::DataLayout::ALL_LAYOUT) {
        return &kernel.args_def();
      }
    }
  }
  return nullptr;
}

}  // namespace

void add_kernel(const char* name, phi::KernelArgsParseFn parse, const phi::Kernel& kernel) {
  const phi::Backend backend = paddle::experimental::StringToBackend(device_type);
  const phi::KernelArgsDef* theirs = arguments_on_cpu(name);
  for (const phi::DataType dtype : shared_dtypes()) {
    const phi::KernelKey key(backend, phi::DataLayout::ALL_LAYOUT, dtype);
    phi::Kernel typed = kernel;
    phi::KernelArgsDef& ours = *typed.mutable_args_def();
    parse(key, &ours);
    if (theirs == nullptr || !takes_the_same(ours, *theirs)) {
      const std::string message = "this release of Paddle calls the kernel " + std::string(name) +
                                  " in another way, so Tenon leaves it out";
      tn_log(TN_LOG_WARNING, message.c_str());
      return;
    }
    // The dtype of an output is the one that Paddle infers, whatever chose the kernel.
    for (phi::TensorArgDef& output : ours.output_defs()) {
      output.SetDataType(phi::DataType::UNDEFINED);
    }
    phi::CustomKernelMap::Instance().RegisterCustomKernel(name, key, typed);
  }
}

}  // namespace tenon::paddlepaddle
