#include "hal/device/kernel_sources.h"
#include "hal/ir/schema.h"
#include "hal/ir/user_kernels.h"

namespace tenon::hal {
namespace {

class HostFunctionPlan final : public Plan {
 public:
  HostFunctionPlan(std::shared_ptr<DriverDevice> device, std::shared_ptr<const UserKernels> kernels,
                   const tn_driver_node& node)
      : device_(std::move(device)),
        kernels_(std::move(kernels)),
        inputs_(node.inputs, node.inputs + node.input_count),
        outputs_(node.outputs, node.outputs + node.output_count),
        attribute_values_({node.attributes, node.attribute_count}),
        attributes_(attribute_values_.remaining()) {}

  void launch(tn_driver_stream* /*stream*/, const tn_driver_launch& launch) const override {
    const tn_custom_node node{
        .size = sizeof(node),
        .inputs = inputs_.data(),
        .outputs = outputs_.data(),
        .attributes = attributes_.data(),
        .input_count = static_cast<uint32_t>(inputs_.size()),
        .output_count = static_cast<uint32_t>(outputs_.size()),
        .attribute_count = static_cast<uint32_t>(attributes_.size()),
    };
    const std::vector<void*> inputs = addresses({launch.inputs, inputs_.size()});
    const std::vector<void*> outputs = addresses({launch.outputs, outputs_.size()});
    const tn_operator_definition& definition = kernels_->definition;
    call_foreign([&] {
      return definition.run_on_host(definition.user, &node, inputs.data(), outputs.data());
    });
  }

 private:
  std::vector<void*> addresses(std::span<const tn_driver_binding> bindings) const {
    std::vector<void*> found(bindings.size());
    for (size_t index = 0; index < bindings.size(); ++index) {
      if (const tn_driver_binding& binding = bindings[index]; binding.buffer != nullptr) {
        void* start = device_->ask(device_->extensions().host_memory.host_address, binding.buffer);
        found[index] = static_cast<std::byte*>(start) + binding.offset;
      }
    }
    return found;
  }

  std::shared_ptr<DriverDevice> device_;
  std::shared_ptr<const UserKernels> kernels_;
  std::vector<tn_tensor_type> inputs_;
  std::vector<tn_tensor_type> outputs_;
  Options attribute_values_;
  std::vector<tn_named_value> attributes_;
};

class HostFunctionSource final : public KernelSource {
 public:
  explicit HostFunctionSource(std::shared_ptr<DriverDevice> device) : device_(std::move(device)) {}

  std::string_view placement() const override { return "host"; }

  std::optional<Declaration> find(const Schema& schema) const override {
    if (schema.user_kernels == nullptr || schema.user_kernels->definition.run_on_host == nullptr) {
      return std::nullopt;
    }
    return Declaration{schema.user_kernels->attribute_names,
                       static_cast<uint32_t>(schema.inputs.size()), 0};
  }

  std::shared_ptr<const Plan> create_plan(const Schema& schema,
                                          const tn_driver_node& node) override {
    return std::make_shared<HostFunctionPlan>(device_, schema.user_kernels, node);
  }

 private:
  std::shared_ptr<DriverDevice> device_;
};

}  // namespace

std::unique_ptr<KernelSource> make_host_function_source(std::shared_ptr<DriverDevice> device) {
  if (!device->is_host_addressable() || device->has_streams()) {
    return nullptr;
  }
  return std::make_unique<HostFunctionSource>(std::move(device));
}

}  // namespace tenon::hal
