#include "hal/portable/kernel_library.h"

#include "kernels/portable/planning/planner.h"
#include "kernels/portable/planning/text.h"

namespace tenon::hal {

std::shared_ptr<KernelLibrary> KernelLibrary::open(std::shared_ptr<DriverDevice> device) {
  using Table = tn_kernels_extension;
  const auto extension = device->find_extension<Table>(
      TN_EXTENSION_KERNELS, &Table::get_limits, &Table::destroy_kernel, &Table::launch_kernel);
  if (!extension) {
    return nullptr;
  }
  if (extension->build_kernel == nullptr && extension->find_kernel == nullptr) {
    device->refuse_incomplete(TN_EXTENSION_KERNELS);
  }
  tn_kernel_limits limits{sizeof(limits)};
  device->call(extension->get_limits, &limits);
  return std::make_shared<KernelLibrary>(std::move(device), *extension, limits);
}

KernelLibrary::KernelLibrary(std::shared_ptr<DriverDevice> device,
                             const tn_kernels_extension& extension, const tn_kernel_limits& limits)
    : device_(std::move(device)), extension_(extension), limits_(limits) {}

KernelLibrary::~KernelLibrary() {
  for (const auto& [name, kernel] : kernels_) {
    if (kernel.is_ready_) {
      device_->dispose(extension_.destroy_kernel, kernel.handle_);
    }
  }
}

KernelLibrary::Kernel& KernelLibrary::portable(const std::string& variant) {
  return entry(variant, [variant] { return portable::variant_text(variant); }, true);
}

KernelLibrary::Kernel& KernelLibrary::from_source(const std::string& name,
                                                  std::function<std::string()> text) {
  return entry(name, std::move(text), false);
}

KernelLibrary::Kernel& KernelLibrary::generated(const std::string& source) {
  std::unique_lock lock(mutex_);
  const size_t number =
      generated_numbers_.try_emplace(source, generated_numbers_.size()).first->second;
  lock.unlock();
  // The number stays out of the text, which identifies the kernel in a driver's cache on disk.
  return from_source(fmt::format("fused_{}_f32", number),
                     [source] { return portable::complete_text("fused", "f32", source); });
}

KernelLibrary::Kernel& KernelLibrary::entry(const std::string& name,
                                            std::function<std::string()> text,
                                            bool may_be_prebuilt) {
  if (limits_.dialect_level < TN_DIALECT_LEVEL) {
    unsupported("{} needs level {} of the kernel dialect, and the driver has level {}", name,
                TN_DIALECT_LEVEL, limits_.dialect_level);
  }
  if (limits_.local_memory_size < TN_KERNEL_MAX_SCRATCH_SIZE) {
    unsupported("{} needs {} bytes of local memory, and the device has {}", name,
                TN_KERNEL_MAX_SCRATCH_SIZE, limits_.local_memory_size);
  }
  if (name.ends_with("_f64") && limits_.supports_f64 == 0) {
    unsupported("{} needs f64 arithmetic, which the device lacks", name);
  }

  const std::lock_guard lock(mutex_);
  if (const auto known = kernels_.find(name); known != kernels_.end()) {
    return known->second;
  }
  // The entry is whole before the driver makes a handle, which nothing can then lose.
  std::string own_name = name;
  Kernel& kernel = kernels_[name];
  kernel.name_ = std::move(own_name);
  kernel.text_ = std::move(text);
  try {
    kernel.is_ready_ = may_be_prebuilt && find_prebuilt(name, &kernel.handle_);
    if (!kernel.is_ready_ && !has_compiler()) {
      unsupported("the driver has no compiler, and was built without revision {} of {}",
                  portable::revision(), name);
    }
  } catch (...) {
    kernels_.erase(name);
    throw;
  }
  return kernel;
}

bool KernelLibrary::find_prebuilt(const std::string& variant, tn_driver_kernel** out_kernel) const {
  if (extension_.find_kernel == nullptr) {
    return false;
  }
  try {
    device_->call(extension_.find_kernel, variant.c_str(), portable::revision(), out_kernel);
    return true;
  } catch (const Error& error) {
    if (error.status() != TN_ERROR_NOT_FOUND) {
      throw;
    }
    return false;
  }
}

tn_driver_kernel* KernelLibrary::build(Kernel& kernel) {
  if (kernel.is_ready_) {
    return kernel.handle_;
  }
  const std::lock_guard lock(kernel.build_mutex_);
  if (!kernel.is_ready_) {
    const std::string text = kernel.text_();
    const tn_kernel_source source{sizeof(source), kernel.name_.c_str(), text.c_str()};
    device_->call(extension_.build_kernel, &source, &kernel.handle_);
    ++built_count_;
    kernel.is_ready_ = true;
  }
  return kernel.handle_;
}

void KernelLibrary::launch(tn_driver_stream* stream, const tn_kernel_launch& launch) const {
  device_->call(extension_.launch_kernel, stream, &launch);
}

}  // namespace tenon::hal
