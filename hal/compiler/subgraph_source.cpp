#include "hal/compiler/subgraph_source.h"

#include <algorithm>
#include <deque>

#include "hal/base/dtype.h"
#include "hal/compiler/node_description.h"
#include "hal/device/fault_codes.h"
#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

// Its attribute holds each symbolic size in the body, so a subgraph is compiled again only when a
// symbol changes that it depends on.
const Schema& subgraph_schema() {
  static const auto* const schema = new Schema{
      .name = "subgraph",
      .inputs = {{.name = "operands", .is_variadic = true}},
      .outputs = {{.name = "results", .is_variadic = true}},
      .attributes = {{.name = "sizes", .type = AttributeType::dims}},
  };
  return *schema;
}

// In the same order for every copy of the graph.
void for_each_symbolic_size(Ir& ir, const std::function<void(Dim&)>& visit) {
  const auto visit_all = [&](std::span<Dim> dims) {
    for (Dim& dim : dims) {
      if (!dim.is_static()) {
        visit(dim);
      }
    }
  };
  for (Tensor& tensor : ir.tensors) {
    visit_all(tensor.shape);
  }
  for (Node& node : ir.nodes) {
    std::ranges::for_each(node.operand_shapes, visit_all);
    for (Attribute& attribute : node.attributes) {
      if (auto* dim = std::get_if<Dim>(&attribute)) {
        visit_all({dim, 1});
      } else if (auto* dims = std::get_if<Shape>(&attribute)) {
        visit_all(*dims);
      }
    }
  }
}

// So that no driver has to clamp a bound, or count it from the back.
void resolve_slice(const Ir& ir, Node& node) {
  if (node.schema->name == "slice") {
    const Dim& length = ir.tensors[node.inputs[0]].shape[node.integer("axis")];
    node.attributes[node.schema->find_attribute("start").value()] = slice_range(node, length).start;
  }
}

template <typename ViewOf>
OperandViews operands_of(const Node& node, const ViewOf& view_of) {
  OperandViews operands;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    operands.inputs.push_back(view_of(node.inputs[index]).broadcast_to(node.operand_shapes[index]));
  }
  for (const TensorId output : node.outputs) {
    operands.outputs.push_back(view_of(output));
  }
  return operands;
}

// A request counts its tensors from 0, where a graph keeps TN_NO_TENSOR.
uint32_t index_of(TensorId id) {
  return id == TN_NO_TENSOR ? TN_SUBGRAPH_NO_TENSOR : id - 1;
}

std::vector<uint32_t> indices_of(std::vector<TensorId> ids, size_t count) {
  ids.resize(count, TN_NO_TENSOR);
  std::ranges::transform(ids, ids.begin(), index_of);
  return ids;
}

// The one kernel of one group. Plans are cached by the address of their source, so each keeps this
// alive, lest another group be given its address.
class SubgraphSource final : public KernelSource,
                             public std::enable_shared_from_this<SubgraphSource> {
 public:
  SubgraphSource(const SubgraphCompiler& compiler, Ir body)
      : compiler_(compiler), body_(std::move(body)) {}

  std::string_view placement() const override { return compiler_.placement(); }

  std::optional<Declaration> find(const Schema& /*schema*/) const override {
    return Declaration{"sizes", static_cast<uint32_t>(body_.inputs.size()), 0};
  }

  std::shared_ptr<const Plan> create_plan(const Schema& /*schema*/,
                                          const tn_driver_node& group) override {
    Ir body = body_;
    const int64_t* next_size = group.attributes[0].value.as.integers;
    for_each_symbolic_size(body, [&](Dim& size) { size = *next_size++; });

    const std::vector<View> views = lay_out(body, group);
    SubgraphRequest request = describe_tensors(body, views);
    request.label = group.label;
    std::deque<NodeDescription> descriptions;
    for (const Node& node : body.nodes) {
      const Declaration declaration = find_declaration(compiler_, node);
      descriptions.emplace_back(node, declaration, find_attributes(declaration.attributes, node),
                                operands_of(node, [&](TensorId id) { return views[id]; }),
                                std::span<const int64_t>());
      request.members.push_back({&descriptions.back().get(),
                                 indices_of(node.inputs, declaration.input_count),
                                 indices_of(node.outputs, node.outputs.size()),
                                 takes_indices(node) ? fault_code(node.title()) : 0});
    }

    std::shared_ptr<const Plan> plan = compiler_.compile(request, shared_from_this());
    if (plan->info().checks_indices == 0 && std::ranges::any_of(body.nodes, takes_indices)) {
      fail(TN_ERROR_DRIVER, "{} promised to check the indices in a subgraph, and its plan does not",
           compiler_.device().info().name);
    }
    return plan;
  }

 private:
  // By tensor.
  static std::vector<View> lay_out(const Ir& body, const tn_driver_node& group) {
    std::vector<View> views;
    for (const Tensor& tensor : body.tensors) {
      if (is_empty(tensor.shape)) {
        unsupported("a tensor inside it is empty");
      }
      views.push_back(tensor.constant ? *tensor.constant_view : View::dense(tensor));
    }
    const auto bind = [&](const std::vector<Port>& ports, const tn_tensor_type* types) {
      for (size_t index = 0; index < ports.size(); ++index) {
        views[ports[index].tensor].strides = to_shape({types[index].strides, types[index].rank});
      }
    };
    bind(body.inputs, group.inputs);
    bind(body.outputs, group.outputs);
    return views;
  }

  static SubgraphRequest describe_tensors(const Ir& body, const std::vector<View>& views) {
    SubgraphRequest request{};
    for (size_t id = 1; id < views.size(); ++id) {
      const View& view = views[id];
      const auto offset = static_cast<uint64_t>(view.offset.value() * element_size(view.dtype));
      request.tensors.push_back({view.evaluate({}), body.tensors[id].constant.get(), offset});
    }
    for (const Port& port : body.inputs) {
      request.inputs.push_back(index_of(port.tensor));
    }
    for (const Port& port : body.outputs) {
      request.outputs.push_back(index_of(port.tensor));
    }
    return request;
  }

  const SubgraphCompiler& compiler_;  // the device's, which outlives whatever can ask for a plan
  Ir body_;
};

}  // namespace

const SubgraphCompiler* find_subgraph_compiler(const Device& device) {
  for (const std::unique_ptr<KernelSource>& source : device.kernel_sources()) {
    if (const auto* compiler = dynamic_cast<const SubgraphCompiler*>(source.get())) {
      return compiler;
    }
  }
  return nullptr;
}

std::optional<tn_subgraph_terms> offer_node(const SubgraphCompiler& compiler, const Ir& ir,
                                            const Node& node) {
  Node resolved = node;
  resolve_slice(ir, resolved);
  const KernelSource::Declaration declaration = find_declaration(compiler, resolved);
  const std::vector<size_t> attributes = find_attributes(declaration.attributes, resolved);
  const std::vector<int64_t> symbols = largest_symbols(ir);
  const OperandViews operands =
      operands_of(node, [&](TensorId id) { return View::dense(ir.tensors[id]); });
  if (!has_elements(operands, symbols)) {
    return std::nullopt;
  }
  const NodeDescription description(resolved, declaration, attributes, operands, symbols);
  description.require_support(compiler.device());
  return compiler.offer(description.get());
}

bool takes_indices(const Node& node) {
  const std::optional<IndexSpec>& indices = node.schema->indices;
  return indices && node.inputs[indices->input] != TN_NO_TENSOR;
}

Placement place_subgraph(Device& device, const SubgraphCompiler& compiler, const Ir& ir,
                         Node& group) {
  Ir body = *group.body;
  for (Node& node : body.nodes) {
    resolve_slice(body, node);
  }
  Shape sizes;
  for_each_symbolic_size(body, [&](const Dim& size) { sizes.push_back(size); });
  group.schema = &subgraph_schema();
  group.attributes = {std::move(sizes)};

  const auto source = std::make_shared<SubgraphSource>(compiler, std::move(body));
  return {.source = source.get(), .probe = probe(device, *source, ir, group), .own_source = source};
}

}  // namespace tenon::hal
