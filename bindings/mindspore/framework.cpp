#include "bindings/mindspore/framework.h"

namespace tenon::mindspore_plugin {

namespace {

using Factory = ms::kernel::Factory<NativeCpuKernelMod>;

std::map<std::string, Creator>& creators_in(Factory& factory);
std::vector<KernelAttr> signatures_of(const NativeCpuKernelMod& kernel, const std::string& name);

// The factory can replace a kernel, but does not hand out the one that it had. Both functions need
// a private member, which an explicit instantiation is allowed to name.
template <auto creators, auto registered>
struct PrivateMembers {
  friend std::map<std::string, Creator>& creators_in(Factory& factory) { return factory.*creators; }
  friend std::vector<KernelAttr> signatures_of(const NativeCpuKernelMod& kernel,
                                               const std::string& name) {
    return (kernel.*registered)(name);
  }
};
template struct PrivateMembers<&Factory::kernel_mod_creators_,
                               &NativeCpuKernelMod::GetSupportFromOpLib>;

}  // namespace

std::map<std::string, Creator>& kernel_creators() {
  return creators_in(Factory::Instance());
}

std::vector<KernelAttr> registered_signatures(const NativeCpuKernelMod& kernel,
                                              const std::string& name) {
  return signatures_of(kernel, name);
}

}  // namespace tenon::mindspore_plugin
