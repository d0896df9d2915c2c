#include "hal/device/subgraph_compiler.h"

#include "hal/base/trace.h"
#include "hal/device/driver_plan.h"
#include "hal/ir/constant.h"

namespace tenon::hal {
namespace {

// Owns what a tn_subgraph points to, beyond the request.
class SubgraphDescription {
 public:
  explicit SubgraphDescription(const SubgraphRequest& request) : request_(request) {
    tensors_.reserve(request.tensors.size());
    for (const SubgraphRequest::Tensor& tensor : request.tensors) {
      const uint64_t id = tensor.constant == nullptr ? 0 : tensor.constant->id();
      tensors_.push_back({sizeof(tn_subgraph_tensor), tensor.type, id, tensor.constant_offset});
      tensor_addresses_.push_back(&tensors_.back());
    }
    nodes_.reserve(request.members.size());
    for (const SubgraphRequest::Member& member : request.members) {
      nodes_.push_back({sizeof(tn_subgraph_node), member.node, member.inputs.data(),
                        member.outputs.data(), member.fault_code});
      node_addresses_.push_back(&nodes_.back());
    }
    subgraph_ = {
        .size = sizeof(subgraph_),
        .label = request.label,
        .tensors = tensor_addresses_.data(),
        .nodes = node_addresses_.data(),
        .inputs = request.inputs.data(),
        .outputs = request.outputs.data(),
        .tensor_count = static_cast<uint32_t>(tensors_.size()),
        .node_count = static_cast<uint32_t>(nodes_.size()),
        .input_count = static_cast<uint32_t>(request.inputs.size()),
        .output_count = static_cast<uint32_t>(request.outputs.size()),
        .read_constant = read_constant,
        .context = this,
    };
  }
  SubgraphDescription(const SubgraphDescription&) = delete;
  SubgraphDescription& operator=(const SubgraphDescription&) = delete;

  const tn_subgraph& get() const { return subgraph_; }

 private:
  static tn_status read_constant(const tn_subgraph* subgraph, uint32_t tensor,
                                 const void** out_data) {
    return guarded(
        [&] { *out_data = static_cast<SubgraphDescription*>(subgraph->context)->map(tensor); });
  }

  const std::byte* map(uint32_t index) {
    if (index >= request_.tensors.size() || request_.tensors[index].constant == nullptr) {
      fail(TN_ERROR_DRIVER, "tensor {} of the subgraph is read, and is no constant", index);
    }
    const SubgraphRequest::Tensor& tensor = request_.tensors[index];
    if (tensor.constant != mapped_) {
      // One at a time, so that a model is never whole in host memory too.
      mapped_ = nullptr;
      bytes_ = nullptr;
      bytes_ = tensor.constant->map();
      mapped_ = tensor.constant;
    }
    return bytes_.get() + tensor.constant_offset;
  }

  const SubgraphRequest& request_;
  std::vector<tn_subgraph_tensor> tensors_;
  std::vector<const tn_subgraph_tensor*> tensor_addresses_;
  std::vector<tn_subgraph_node> nodes_;
  std::vector<const tn_subgraph_node*> node_addresses_;
  tn_subgraph subgraph_{};
  const Constant* mapped_ = nullptr;
  std::shared_ptr<const std::byte> bytes_;
};

// A subgraph's plan that is launched as its one node is, with a binding even for an input that is
// left out.
class LoneNodePlan final : public Plan {
 public:
  LoneNodePlan(std::shared_ptr<const Plan> plan, std::vector<uint32_t> given_inputs)
      : plan_(std::move(plan)), given_inputs_(std::move(given_inputs)) {
    info_ = plan_->info();
  }

  void launch(tn_driver_stream* stream, const tn_driver_launch& launch) const override {
    std::vector<tn_driver_binding> inputs;
    inputs.reserve(given_inputs_.size());
    for (const uint32_t index : given_inputs_) {
      inputs.push_back(launch.inputs[index]);
    }
    tn_driver_launch compacted = launch;
    compacted.inputs = inputs.data();
    plan_->launch(stream, compacted);
  }

 private:
  std::shared_ptr<const Plan> plan_;
  std::vector<uint32_t> given_inputs_;
};

}  // namespace

std::unique_ptr<SubgraphCompiler> SubgraphCompiler::open(std::shared_ptr<DriverDevice> device) {
  const auto extension = device->find_extension<tn_subgraphs_extension>(
      TN_EXTENSION_SUBGRAPHS, &tn_subgraphs_extension::offer_node,
      &tn_subgraphs_extension::compile);
  if (!extension) {
    return nullptr;
  }
  if (extension->operators == nullptr && extension->operator_count != 0) {
    device->refuse_incomplete(TN_EXTENSION_SUBGRAPHS);
  }
  return std::make_unique<SubgraphCompiler>(std::move(device), *extension);
}

std::optional<KernelSource::Declaration> SubgraphCompiler::find(const Schema& schema) const {
  return find_in_table({extension_.operators, extension_.operator_count}, schema);
}

std::shared_ptr<const Plan> SubgraphCompiler::create_plan(const Schema& /*schema*/,
                                                          const tn_driver_node& node) {
  // The copies that the runtime adds were never placed, so nothing has offered them yet.
  offer(node);
  SubgraphRequest request{.label = node.label};
  const auto add_tensor = [&](const tn_tensor_type& type, std::vector<uint32_t>& bound) {
    request.tensors.push_back({type});
    return bound.emplace_back(static_cast<uint32_t>(request.tensors.size() - 1));
  };
  SubgraphRequest::Member member{&node, std::vector(node.input_count, TN_SUBGRAPH_NO_TENSOR)};
  std::vector<uint32_t> given_inputs;
  for (uint32_t index = 0; index < node.input_count; ++index) {
    if (node.inputs[index].dtype != 0) {
      member.inputs[index] = add_tensor(node.inputs[index], request.inputs);
      given_inputs.push_back(index);
    }
  }
  for (const tn_tensor_type& type : std::span(node.outputs, node.output_count)) {
    member.outputs.push_back(add_tensor(type, request.outputs));
  }
  request.members.push_back(std::move(member));
  return std::make_shared<LoneNodePlan>(compile(request, nullptr), std::move(given_inputs));
}

tn_subgraph_terms SubgraphCompiler::offer(const tn_driver_node& node) const {
  tn_subgraph_terms terms{sizeof(terms)};
  device_->call(extension_.offer_node, &node, &terms);
  return terms;
}

std::shared_ptr<const Plan> SubgraphCompiler::compile(const SubgraphRequest& request,
                                                      std::shared_ptr<const void> owner) const {
  const TraceSpan span("compile", "subgraph", device_->info().name, request.label);
  // Reading a constant changes it, through its context.
  SubgraphDescription description(request);  // NOLINT(misc-const-correctness)
  return std::make_shared<DriverPlan>(device_, extension_.compile, description.get(),
                                      std::move(owner));
}

}  // namespace tenon::hal
