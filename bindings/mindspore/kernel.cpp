#include "bindings/mindspore/kernel.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "bindings/mindspore/arguments.h"
#include "bindings/mindspore/executor.h"
#include "bindings/mindspore/framework.h"
#include "bindings/mindspore/rules/table.h"
#include "bindings/mindspore/signatures.h"

namespace tenon::mindspore_plugin {
namespace {

using KernelTensors = std::vector<ms::kernel::KernelTensor*>;

// An operator that has a rule.
class Takeover {
 public:
  // `create_own` is empty if MindSpore has no CPU kernel for it.
  Takeover(const Rule& rule, Creator create_own, Usage& usage)
      : rule(rule), create_own(std::move(create_own)), usage(usage) {}

  // They are listed late, since MindSpore may register more until an operator is used.
  const Signatures& signatures() {
    std::call_once(listed_, [this] {
      signatures_ = create_own ? signatures_beside(*create_own(), usage.name)
                               : signatures_by_definition(usage.name);
    });
    return signatures_;
  }

  const Rule& rule;
  const Creator create_own;
  Usage& usage;
  std::atomic<bool> has_warned = false;

 private:
  std::once_flag listed_;
  Signatures signatures_;
};

// It decides at each launch, since only then is every argument sure to have a value.
class Kernel final : public NativeCpuKernelMod {
 public:
  explicit Kernel(std::shared_ptr<Takeover> takeover) : takeover_(std::move(takeover)) {}

  std::vector<KernelAttr> GetOpSupport() override { return takeover_->signatures().all; }

  bool Init(const KernelTensors& /*inputs*/, const KernelTensors& /*outputs*/) override {
    attributes_ = attributes_of(*primitive_);
    return true;
  }

  using NativeCpuKernelMod::Launch;
  bool Launch(const KernelTensors& inputs, const KernelTensors& /*workspace*/,
              const KernelTensors& outputs) override {
    const ms::TypeId result = outputs.at(0)->dtype_id();
    const bool has_own = takeover_->create_own && !takeover_->signatures().added.contains(result);
    // Arithmetic on counters and indices is not worth a journey to the device.
    if (has_own && !adapter::is_float(dtype_of(result))) {
      return launch_own(inputs, outputs);
    }
    const std::optional<std::string> reason = launch_on_device(inputs, outputs);
    if (!reason) {
      ++takeover_->usage.device_launches;
      return true;
    }
    const std::string refusal = kernel_name_ + " cannot run on Tenon's device: " + *reason;
    if (!has_own) {
      MS_LOG(EXCEPTION) << refusal << ". MindSpore has no CPU kernel for it in "
                        << ms::TypeIdToString(result) << '.';
    }
    if (is_strict) {
      MS_LOG(EXCEPTION) << refusal << ". Strict mode keeps it from MindSpore's own kernel.";
    }
    if (!takeover_->has_warned.exchange(true)) {
      MS_LOG(WARNING) << refusal << ". MindSpore's own kernel runs such calls.";
    }
    return launch_own(inputs, outputs);
  }

 private:
  // Gives the reason if it did not.
  std::optional<std::string> launch_on_device(const KernelTensors& inputs,
                                              const KernelTensors& outputs) {
    if (attributes_.contains("batch_rank")) {
      return "vmap has given it a batch of calls";
    }
    Invocation invocation{kernel_name_, attributes_};
    try {
      for (ms::kernel::KernelTensor* input : inputs) {
        invocation.arguments.push_back(argument_of(*input));
      }
      for (const ms::kernel::KernelTensor* output : outputs) {
        invocation.results.push_back(tensor_of(*output));
      }
    } catch (const Error& error) {
      return error.what();
    }
    try {
      return execute(takeover_->rule, invocation);
    } catch (const Error& error) {
      MS_LOG(EXCEPTION) << kernel_name_ << " failed on Tenon: " << error.what();
    }
  }

  bool launch_own(const KernelTensors& inputs, const KernelTensors& outputs) {
    if (own_ == nullptr) {
      const std::shared_ptr<NativeCpuKernelMod> created = takeover_->create_own();
      created->SetThreadPool(pool_);
      if (!created->KernelMod::Init(primitive_, inputs, outputs)) {
        return false;
      }
      own_ = created;
    }
    if (own_->Resize(inputs, outputs) == ms::kernel::KRET_RESIZE_FAILED) {
      return false;
    }
    std::deque<std::vector<std::byte>> buffers;
    std::deque<ms::kernel::KernelTensor> scratch;
    KernelTensors workspace;
    for (const size_t size : own_->GetWorkspaceSizeList()) {
      void* const data = buffers.emplace_back(std::max<size_t>(size, 1)).data();
      workspace.push_back(&scratch.emplace_back(
          std::make_shared<ms::device::DeviceAddress>(data, size, ms::device::DeviceType::kCPU)));
    }
    ++takeover_->usage.host_launches;
    return own_->Launch(inputs, workspace, outputs, nullptr);
  }

  std::shared_ptr<Takeover> takeover_;
  Attributes attributes_;
  std::shared_ptr<NativeCpuKernelMod> own_;
};

std::deque<Usage>* replace_creators() {
  auto* const usages = new std::deque<Usage>;  // never destroyed, since the factory outlives us
  std::map<std::string, Creator>& creators = kernel_creators();
  for (const auto& [name, rule] : rules()) {
    creators.try_emplace(name);
  }
  for (auto& [name, creator] : creators) {
    const auto rule = rules().find(name);
    Usage& usage = usages->emplace_back(name, rule != rules().end());
    if (usage.has_rule) {
      const auto takeover = std::make_shared<Takeover>(rule->second, creator, usage);
      creator = [takeover] { return std::make_shared<Kernel>(takeover); };
    } else {
      creator = [&usage, create_own = creator] {
        usage.was_asked_for = true;
        return create_own();
      };
    }
  }
  return usages;
}

}  // namespace

const std::deque<Usage>& take_over_kernels() {
  static const std::deque<Usage>* const usages = replace_creators();
  return *usages;
}

}  // namespace tenon::mindspore_plugin
