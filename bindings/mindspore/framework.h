// MindSpore's interface for CPU kernels.
#pragma once

// The header of MindSpore's actors finds its logger only with USE_GLOG, and with that the logger
// wants glog's headers, which the wheel lacks.
// clang-format off
#include <utils/log_adapter.h>
#define USE_GLOG
#include <kernel/cpu/cpu_kernel.h>
// clang-format on

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tenon::mindspore_plugin {

namespace ms = ::mindspore;
using ms::kernel::KernelAttr;
using ms::kernel::NativeCpuKernelMod;
using Creator = std::function<std::shared_ptr<NativeCpuKernelMod>()>;

// What MindSpore's factory holds, by the name of each operator.
std::map<std::string, Creator>& kernel_creators();

// The signatures that were registered from Python, for a kernel that lists none itself.
std::vector<KernelAttr> registered_signatures(const NativeCpuKernelMod& kernel,
                                              const std::string& name);

}  // namespace tenon::mindspore_plugin
