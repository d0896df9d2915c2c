#include "bindings/schemas/schema.h"

#include <algorithm>

namespace tenon::schemas {
namespace {

template <typename Items>
auto find_named(Items& items, std::string_view name) {
  const auto found =
      std::ranges::find_if(items, [&](const auto& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

// What chooses the dtype of an operator whose inputs do not, or null.
const Attribute* dtype_attribute(const Schema& schema) {
  const Attribute* attribute = find_named(schema.attributes, "dtype");
  return attribute != nullptr && attribute->type == "dtype" ? attribute : nullptr;
}

}  // namespace

std::vector<Schema> read_schemas(const Runtime& runtime) {
  std::vector<Schema> schemas;
  const uint64_t count = runtime.count("schema");
  for (uint64_t index = 0; index < count; ++index) {
    schemas.push_back(parse_schema(runtime.query("schema.text", index).text()));
  }
  return schemas;
}

const TypeVariable* main_variable(const Schema& schema) {
  for (const Operand& input : schema.inputs) {
    if (const TypeVariable* variable = find_named(schema.types, input.type)) {
      return variable;
    }
  }
  return nullptr;
}

std::vector<tn_dtype> main_dtypes(const Schema& schema) {
  if (const TypeVariable* variable = main_variable(schema)) {
    return variable->dtypes;
  }
  const Attribute* attribute = dtype_attribute(schema);
  if (attribute == nullptr) {
    return {dtype_from_name(schema.outputs.at(0).type)};
  }
  std::vector<tn_dtype> dtypes;
  for (const Value& choice : attribute->choices) {
    dtypes.push_back(static_cast<tn_dtype>(choice.integer()));
  }
  return dtypes;
}

Typing plain_typing(const Schema& schema, tn_dtype dtype) {
  Typing typing;
  for (const TypeVariable& variable : schema.types) {
    const bool follows = &variable == main_variable(schema) || variable.dtypes.empty();
    typing[variable.name] = follows ? dtype : variable.dtypes.back();
  }
  return typing;
}

tn_dtype operand_dtype(const Operand& operand, const Typing& typing) {
  const auto found = typing.find(operand.type);
  return found == typing.end() ? dtype_from_name(operand.type) : found->second;
}

void set_value(NamedValues& values, const std::string& name, const Value& value) {
  if (NamedValue* named = find_named(values, name)) {
    named->value = value;
  } else {
    values.push_back({name, value});
  }
}

const Value* attribute_value(const Schema& schema, const NamedValues& given,
                             std::string_view name) {
  if (const NamedValue* named = find_named(given, name)) {
    return &named->value;
  }
  const Attribute* attribute = find_named(schema.attributes, name);
  return attribute != nullptr && attribute->default_value ? &*attribute->default_value : nullptr;
}

OperatorDescription node_of(const Schema& schema, const Case& chosen, tn_dtype dtype) {
  const Typing typing = plain_typing(schema, dtype);
  OperatorDescription node{
      .name = schema.name, .attributes = chosen.attributes, .version = schema.version};
  for (const CaseInput& input : chosen.inputs) {
    node.inputs.resize(std::max(node.inputs.size(), input.operand));
    node.inputs.push_back(dense(operand_dtype(schema.inputs[input.operand], typing), input.shape));
  }
  if (main_variable(schema) == nullptr && dtype_attribute(schema) != nullptr) {
    set_value(node.attributes, "dtype", dtype);
  }
  return node;
}

OperatorDescription plain_node(const Schema& schema, tn_dtype dtype) {
  return node_of(schema, schema.cases.at(0), dtype);
}

}  // namespace tenon::schemas
