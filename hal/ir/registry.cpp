#include "hal/ir/registry.h"

#include <algorithm>
#include <map>

#include "hal/base/error.h"
#include "hal/operators/families.h"

namespace tenon::hal {

// The build embeds the files of api/schemas.
std::span<const std::pair<std::string_view, std::string_view>> schema_files();

namespace {

using SchemaMap = std::multimap<std::string, Schema, std::less<>>;

// Like the schemas, this is never destroyed, so that static destructors can still use it.
const Definitions& definitions() {
  static const auto* const all = new Definitions(define_builtin_operators());
  return *all;
}

// These are known to be valid, but toml++ takes a shortage of memory for a malformed number.
std::vector<Schema> parse_builtin(std::string_view text) {
  try {
    return parse_schemas(text);
  } catch (const Error&) {
    return parse_schemas(text);
  }
}

SchemaMap read_builtin_schemas() {
  SchemaMap schemas;
  for (const auto& [file, text] : schema_files()) {
    for (Schema& schema : parse_builtin(text)) {
      schema.infer = definitions().shape_rules.at(schema.shape_rule_name);
      if (schema.operator_class == OperatorClass::composite) {
        schema.expand = definitions().expansions.at(schema.name);
      }
      std::string name = schema.name;
      schemas.emplace(std::move(name), std::move(schema));
    }
  }
  return schemas;
}

const SchemaMap& builtin_schemas() {
  static const auto* const schemas = new SchemaMap(read_builtin_schemas());
  return *schemas;
}

}  // namespace

const Schema& builtin_schema(std::string_view name) {
  const auto [first, end] = builtin_schemas().equal_range(name);
  if (first == end) {
    fail(TN_ERROR_INTERNAL, "there is no built-in operator named {}", name);
  }
  return first->second;
}

ShapeRule builtin_shape_rule(std::string_view name) {
  const auto found = definitions().shape_rules.find(name);
  return found == definitions().shape_rules.end() ? nullptr : found->second;
}

const Schema& Registry::find(std::string_view name, uint32_t version) const {
  bool is_name_known = false;
  for (auto [entry, end] = builtin_schemas().equal_range(name); entry != end; ++entry) {
    if (entry->second.version == version) {
      return entry->second;
    }
    is_name_known = true;
  }
  const std::lock_guard lock(mutex_);
  for (const Schema& schema : registered_) {
    if (schema.name == name && schema.version == version) {
      return schema;
    }
    is_name_known = is_name_known || schema.name == name;
  }
  if (is_name_known) {
    fail(TN_ERROR_NOT_FOUND, "the operator {} has no version {}", name, version);
  }
  fail(TN_ERROR_NOT_FOUND, "there is no operator named \"{}\"{}", name,
       name.starts_with("comm.") ? "; a collective is added by tn_graph_add_collective" : "");
}

std::vector<const Schema*> Registry::list() const {
  std::vector<const Schema*> schemas;
  for (const auto& [name, schema] : builtin_schemas()) {
    schemas.push_back(&schema);
  }
  const std::lock_guard lock(mutex_);
  for (const Schema& schema : registered_) {
    schemas.push_back(&schema);
  }
  std::ranges::sort(schemas, {},
                    [](const Schema* schema) { return std::tie(schema->name, schema->version); });
  return schemas;
}

void Registry::add(Schema schema) {
  const std::lock_guard lock(mutex_);
  for (const Schema& earlier : registered_) {
    if (earlier.name == schema.name && earlier.version == schema.version) {
      invalid("version {} of {} is already registered", schema.version, schema.name);
    }
  }
  registered_.push_back(std::move(schema));
}

}  // namespace tenon::hal
