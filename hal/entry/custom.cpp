// Operators that users register.
#include <tenon/custom.h>

#include <algorithm>

#include "hal/base/dtype.h"
#include "hal/entry/boundary.h"
#include "hal/ir/builder.h"
#include "hal/ir/graph.h"
#include "hal/ir/inference.h"
#include "hal/ir/user_kernels.h"

namespace tenon::hal {
namespace {

// A node as a user's callback sees it, in a graph that holds only its inputs.
class CallbackNode {
 public:
  CallbackNode(const Registry& registry, Builder& builder)
      : graph_(make_ref<Graph>(Ref<Object>(), registry, builder.ir())) {
    const Node& node = builder.node();
    values_.reserve(node.attributes.size());
    for (size_t index = 0; index < node.attributes.size(); ++index) {
      const Value& value = values_.emplace_back(graph_->to_tokens(node.attributes[index]));
      attributes_.push_back({node.schema->attributes[index].name.c_str(), view_value(value)});
    }
    node_ = {
        .size = sizeof(node_),
        .operator_name = node.schema->name.c_str(),
        .label = node.label.c_str(),
        .inputs = builder.input_ids().data(),
        .attributes = attributes_.data(),
        .input_count = static_cast<uint32_t>(node.inputs.size()),
        .attribute_count = static_cast<uint32_t>(attributes_.size()),
        .version = node.schema->version,
    };
  }

  template <typename Function, typename Result>
  void call(Function function, void* user, Result* results) const {
    const size_t input_count = graph_->ir().inputs.size();
    const size_t symbol_count = graph_->ir().symbols.size();
    call_foreign(
        [&] { return function(user, to_handle<tn_graph>(graph_.get()), &node_, results); });
    const Ir& ir = graph_->ir();
    const auto is_state = [](const Port& port) { return port.update != TN_NO_TENSOR; };
    if (ir.inputs.size() != input_count || ir.symbols.size() != symbol_count ||
        !ir.outputs.empty() || std::ranges::any_of(ir.inputs, is_state)) {
      invalid("a callback may add only constants and nodes to its graph");
    }
  }

  Graph& graph() const { return *graph_; }

 private:
  Ref<Graph> graph_;
  std::vector<Value> values_;
  std::vector<tn_named_value> attributes_;
  tn_node node_{};
};

std::vector<Shape> infer_with(const Registry& registry, Inference& inference) {
  const Schema& schema = *inference.node().schema;
  const tn_operator_definition& definition = schema.user_kernels->definition;
  Builder builder(inference.ir(), inference.node());
  const CallbackNode node(registry, builder);
  std::vector<tn_tensor_type> types(schema.outputs.size());
  node.call(definition.infer, definition.user, types.data());

  std::vector<Shape> shapes;
  for (tn_tensor_type& type : types) {
    type.dtype = TN_U8;  // the schema gives the real one
    shapes.push_back(
        read_type(type, [&](int64_t entry) { return node.graph().to_dim(entry); }).shape);
  }
  return shapes;
}

// A built-in rule counts on the attributes of the built-in schemas that name it.
ShapeRule borrowed(ShapeRule rule) {
  return [rule = std::move(rule)](Inference& inference) {
    try {
      return rule(inference);
    } catch (const std::bad_variant_access&) {
      invalid("an attribute has another type than the shape rule {} takes",
              inference.node().schema->shape_rule_name);
    }
  };
}

void expand_with(const Registry& registry, Builder& builder) {
  const Schema& schema = *builder.node().schema;
  const tn_operator_definition& definition = schema.user_kernels->definition;
  const CallbackNode node(registry, builder);
  std::vector<TensorId> outputs(schema.outputs.size());
  node.call(definition.expand, definition.user, outputs.data());

  builder.ir() = node.graph().ir();
  for (const TensorId output : outputs) {
    const TensorType& promised = builder.next_output();
    if (const TensorType& given = builder.ir().tensor(output); given != promised) {
      invalid("its expansion gave {} for an output that is {}", given.text(), promised.text());
    }
    builder.output({builder.ir(), output});
  }
}

Schema read_user_schema(std::string_view text) {
  std::vector<Schema> schemas;
  try {
    schemas = parse_schemas(text);
  } catch (const Error& error) {
    throw error.within("the schema");
  }
  if (schemas.size() != 1) {
    fail(TN_ERROR_INVALID_DATA, "the schema defines {} operators, not one", schemas.size());
  }
  const std::string& name = schemas[0].name;
  const size_t dot = name.find('.');
  if (dot == 0 || dot >= name.size() - 1 || name.starts_with("tenon.") ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") != std::string::npos) {
    invalid("the name \"{}\" is not \"prefix.name\" in lower case, with a prefix of your own",
            name);
  }
  if (schemas[0].operator_class == OperatorClass::runtime ||
      schemas[0].operator_class == OperatorClass::collective) {
    invalid("{}: only built-in operators may have the class runtime or collective", name);
  }
  return std::move(schemas[0]);
}

void register_operator(Registry& registry, tn_operator_definition definition) {
  Schema schema = read_user_schema(require_text(definition.schema, "the schema"));
  if (definition.infer != nullptr) {
    schema.infer = [&registry](Inference& inference) { return infer_with(registry, inference); };
  } else if (ShapeRule rule = builtin_shape_rule(schema.shape_rule_name)) {
    schema.infer = borrowed(std::move(rule));
  } else {
    invalid("{}: it needs an infer function, or a shape that names a built-in rule", schema.name);
  }
  if (definition.expand != nullptr) {
    schema.expand = [&registry](Builder& builder) { expand_with(registry, builder); };
  }

  const auto kernels = std::make_shared<UserKernels>();
  if (const char* source = std::exchange(definition.kernel_source, nullptr)) {
    kernels->kernel_source = source;
  }
  if (kernels->kernel_source.empty() != (definition.plan_kernel == nullptr)) {
    invalid("{}: kernel_source and plan_kernel must be given together", schema.name);
  }
  for (const AttributeSpec& attribute : schema.attributes) {
    kernels->attribute_names += attribute.name + " ";
  }
  // The user keeps what `release` would free until the registration has succeeded.
  const auto release = std::exchange(definition.release, nullptr);
  definition.schema = nullptr;
  kernels->definition = definition;
  schema.user_kernels = kernels;
  registry.add(std::move(schema));
  kernels->definition.release = release;
}

}  // namespace

extern "C" {

TN_EXPORT tn_status tn_runtime_register_operator(tn_runtime* runtime,
                                                 const tn_operator_definition* definition) {
  return guarded([&] {
    Runtime& checked = unwrap<Runtime>(runtime, "the runtime");
    register_operator(checked.registry(), read_request(definition, "tn_operator_definition"));
  });
}

}  // extern "C"
}  // namespace tenon::hal
