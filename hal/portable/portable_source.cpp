#include "hal/portable/portable_source.h"

#include <array>

#include "hal/base/dtype.h"
#include "hal/ir/schema.h"
#include "hal/ir/user_kernels.h"
#include "hal/portable/kernel_library.h"
#include "kernels/portable/planning/fused.h"
#include "kernels/portable/planning/text.h"
#include "kernels/portable/planning/tile_program.h"

#include "hal/device/driver_plan.h"

namespace tenon::hal {
namespace {

using portable::Recipe;

class RecipePlan final : public Plan {
 public:
  // There is a kernel for each launch.
  RecipePlan(std::shared_ptr<KernelLibrary> library, Recipe recipe,
             std::vector<KernelLibrary::Kernel*> kernels)
      : library_(std::move(library)), recipe_(std::move(recipe)), kernels_(std::move(kernels)) {
    info_.workspace_size = recipe_.workspace_size;
    info_.checks_indices = recipe_.checks_indices ? 1 : 0;
  }

  void launch(tn_driver_stream* stream, const tn_driver_launch& launch) const override {
    for (size_t index = 0; index < kernels_.size(); ++index) {
      const portable::Launch& step = recipe_.launches[index];
      std::array<tn_driver_binding, TN_KERNEL_MAX_BUFFERS> buffers{};
      for (size_t buffer = 0; buffer < step.buffers.size(); ++buffer) {
        buffers.at(buffer) = step.buffers[buffer].in(launch);
      }
      const tn_kernel_launch call{
          .size = sizeof(call),
          .kernel = library_->build(*kernels_[index]),
          .label = launch.label,
          .block_count = step.block_count,
          .buffers = buffers.data(),
          .arguments = step.arguments.data(),
          .buffer_count = static_cast<uint32_t>(step.buffers.size()),
          .argument_size = static_cast<uint32_t>(step.arguments.size() * sizeof(uint64_t)),
          .fault = launch.fault,
          .fault_code = launch.fault_code,
          .reports_faults = info_.checks_indices,
      };
      library_->launch(stream, call);
    }
  }

 private:
  std::shared_ptr<KernelLibrary> library_;
  Recipe recipe_;
  std::vector<KernelLibrary::Kernel*> kernels_;
};

void check_custom_launch(const tn_custom_launch& launch) {
  if (launch.number != TN_F32 && launch.number != TN_F64 && launch.number != TN_I64 &&
      launch.number != TN_U64) {
    invalid("plan_kernel gave the number {}, not f32, f64, i64 or u64", dtype_name(launch.number));
  }
  if (launch.block_count == 0 || launch.block_count > INT64_MAX) {
    invalid("plan_kernel gave {} blocks", launch.block_count);
  }
  if (launch.argument_size == 0 || launch.argument_size > TN_KERNEL_MAX_ARGUMENT_SIZE ||
      launch.argument_size % sizeof(uint64_t) != 0) {
    invalid("plan_kernel gave {} bytes of arguments, not a multiple of 8 from 8 to {}",
            launch.argument_size, TN_KERNEL_MAX_ARGUMENT_SIZE);
  }
}

// One launch, whose variant is only its number.
Recipe plan_user_kernel(const tn_operator_definition& definition, const tn_driver_node& node) {
  if (node.input_count + node.output_count > TN_KERNEL_MAX_BUFFERS) {
    unsupported("a kernel takes at most {} operands, not {}", TN_KERNEL_MAX_BUFFERS,
                node.input_count + node.output_count);
  }
  const tn_custom_node custom{sizeof(custom),      node.inputs,      node.outputs,
                              node.attributes,     node.input_count, node.output_count,
                              node.attribute_count};
  std::vector<uint64_t> arguments(TN_KERNEL_MAX_ARGUMENT_SIZE / sizeof(uint64_t));
  tn_custom_launch launch{.size = sizeof(launch), .arguments = arguments.data()};
  call_foreign([&] { return definition.plan_kernel(definition.user, &custom, &launch); });
  check_custom_launch(launch);
  arguments.resize(launch.argument_size / sizeof(uint64_t));

  using Buffer = portable::Place;
  std::vector<Buffer> buffers;
  for (uint32_t index = 0; index < node.output_count; ++index) {
    buffers.push_back({Buffer::Kind::output, index});
  }
  for (uint32_t index = 0; index < node.input_count; ++index) {
    buffers.push_back(node.inputs[index].dtype == 0 ? Buffer{}
                                                    : Buffer{Buffer::Kind::input, index});
  }
  return {.launches = {{dtype_name(launch.number), launch.block_count, buffers, arguments}},
          .checks_indices = launch.checks_indices != 0};
}

class PortableSource final : public KernelSource {
 public:
  explicit PortableSource(std::shared_ptr<KernelLibrary> library) : library_(std::move(library)) {}

  std::string_view placement() const override { return "portable"; }
  int64_t built_count() const override { return library_->built_count(); }

  std::optional<Declaration> find(const Schema& schema) const override {
    if (const auto& user = schema.user_kernels) {
      if (user->kernel_source.empty() || !library_->has_compiler()) {
        return std::nullopt;
      }
      return Declaration{user->attribute_names, static_cast<uint32_t>(schema.inputs.size()), 0};
    }
    if (schema.name == portable::fused_operator.name) {
      return Declaration{portable::fused_operator.attributes, portable::fused_operator.input_count};
    }
    return find_in_table(portable::operators(), schema);
  }

  std::shared_ptr<const Plan> create_plan(const Schema& schema,
                                          const tn_driver_node& node) override {
    if (schema.user_kernels) {
      return create_user_plan(schema, node);
    }
    try {
      const bool is_fused = schema.name == portable::fused_operator.name;
      return is_fused ? create_fused_plan(node) : create_portable_plan(portable::plan(node));
    } catch (const portable::Unsupported& refusal) {
      unsupported("{}", refusal.what());
    }
  }

 private:
  std::shared_ptr<const Plan> create_fused_plan(const tn_driver_node& node) {
    if (!library_->has_compiler()) {
      return create_portable_plan(portable::plan_interpreted(node));
    }
    auto [recipe, source] = portable::plan_generated(node);
    return std::make_shared<RecipePlan>(library_, std::move(recipe),
                                        std::vector{&library_->generated(source)});
  }

  std::shared_ptr<const Plan> create_portable_plan(Recipe recipe) {
    std::vector<KernelLibrary::Kernel*> kernels;
    for (const portable::Launch& launch : recipe.launches) {
      kernels.push_back(&library_->portable(launch.variant));
    }
    return std::make_shared<RecipePlan>(library_, std::move(recipe), std::move(kernels));
  }

  // Builds at once, since a user's source may well be wrong and compiling is when they would know.
  std::shared_ptr<const Plan> create_user_plan(const Schema& schema, const tn_driver_node& node) {
    Recipe recipe = plan_user_kernel(schema.user_kernels->definition, node);
    const std::string number = recipe.launches.front().variant;
    KernelLibrary::Kernel& kernel = library_->from_source(
        fmt::format("{}_v{}_{}", schema.name, schema.version, number),
        [name = schema.name, number, source = schema.user_kernels->kernel_source] {
          return portable::complete_text(name, number, source);
        });
    library_->build(kernel);
    return std::make_shared<RecipePlan>(library_, std::move(recipe), std::vector{&kernel});
  }

  std::shared_ptr<KernelLibrary> library_;
};

}  // namespace

std::unique_ptr<KernelSource> make_portable_source(std::shared_ptr<DriverDevice> device) {
  std::shared_ptr<KernelLibrary> library = KernelLibrary::open(std::move(device));
  return library == nullptr ? nullptr : std::make_unique<PortableSource>(std::move(library));
}

}  // namespace tenon::hal
