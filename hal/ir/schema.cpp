#include "hal/ir/schema.h"

#include <cmath>
#include <sstream>

#include "hal/base/dtype.h"
#include "hal/base/toml_table.h"
#include "hal/ir/attributes.h"

namespace tenon::hal {
namespace {

constexpr int64_t schema_format = 1;

template <typename Result>
Result choose(std::string_view key, std::string_view text,
              std::initializer_list<std::pair<std::string_view, Result>> choices) {
  for (const auto& [name, result] : choices) {
    if (name == text) {
      return result;
    }
  }
  malformed("{} cannot be \"{}\"", key, text);
}

std::vector<std::string> texts(const toml::table& table, std::string_view key) {
  std::vector<std::string> found;
  for (const auto* item : list_key<toml::value<std::string>>(table, key)) {
    found.push_back(item->get());
  }
  return found;
}

bool is_in_group(tn_dtype dtype, std::string_view group) {
  const bool is_signed = TN_DTYPE_CODE(dtype) == TN_CODE_INT;
  const bool is_unsigned = TN_DTYPE_CODE(dtype) == TN_CODE_UINT;
  if (const std::optional<tn_dtype> named = parse_dtype(group)) {
    return dtype == *named;
  }
  return choose<bool>("a dtype", group,
                      {{"any", true},
                       {"number", dtype != TN_BOOL},
                       {"float", is_float(dtype)},
                       {"integer", is_signed || is_unsigned},
                       {"signed", is_signed},
                       {"unsigned", is_unsigned},
                       {"index", dtype == TN_I32 || dtype == TN_I64}});
}

std::vector<tn_dtype> dtypes_in(const std::vector<std::string>& groups) {
  std::vector<tn_dtype> dtypes;
  for (const std::string& group : groups) {
    std::ranges::copy_if(all_dtypes(), std::back_inserter(dtypes),
                         [&](tn_dtype dtype) { return is_in_group(dtype, group); });
  }
  return dtypes;
}

std::vector<TypeVariable> parse_types(const toml::table& table) {
  std::vector<TypeVariable> variables;
  if (!table.contains("types")) {
    return variables;
  }
  const toml::table* types = table["types"].as_table();
  if (types == nullptr) {
    malformed("types must be a table");
  }
  for (const auto& [name, definition] : *types) {
    TypeVariable& variable = variables.emplace_back(std::string(name.str()));
    if (const toml::table* relation = definition.as_table()) {
      refuse_unknown_keys(*relation, {"widens_to"});
      variable.widens_to = required_key<std::string>(*relation, "widens_to");
      if (!(*types)[variable.widens_to].is_array()) {
        malformed("{} widens to {}, which lists no dtypes", variable.name, variable.widens_to);
      }
    } else {
      variable.dtypes = dtypes_in(texts(*types, name.str()));
      if (variable.dtypes.empty()) {
        malformed("{} lists no dtypes", variable.name);
      }
    }
  }
  return variables;
}

Value parse_default(const toml::table& table) {
  const toml::node& node = *table.get("default");
  if (node.is_array()) {
    std::vector<int64_t> integers;
    for (const auto* item : list_key<toml::value<int64_t>>(table, "default")) {
      integers.push_back(item->get());
    }
    return integers;
  }
  if (node.is_floating_point()) {
    return node.value_or(0.0);
  }
  if (node.is_boolean()) {
    return int64_t{node.value_or(false)};
  }
  return node.is_string() ? Value(node.value_or(std::string()))
                          : Value(required_key<int64_t>(table, "default"));
}

AttributeSpec parse_attribute(const toml::table& table) {
  refuse_unknown_keys(table, {"name", "type", "summary", "default", "fill", "choices"});
  using enum AttributeType;
  AttributeSpec spec{
      .name = required_key<std::string>(table, "name"),
      .type = choose<AttributeType>("an attribute's type", required_key<std::string>(table, "type"),
                                    {{"integer", integer},
                                     {"integers", integers},
                                     {"flag", flag},
                                     {"real", real},
                                     {"choice", choice},
                                     {"dtype", dtype},
                                     {"axis", axis},
                                     {"axes", axes},
                                     {"dim", dim},
                                     {"dims", dims}}),
      .fill = optional_key<int64_t>(table, "fill"),
      .choices = texts(table, "choices"),
  };
  if (spec.type == dtype) {
    spec.dtypes = dtypes_in(spec.choices.empty() ? std::vector<std::string>{"any"} : spec.choices);
  }
  if (table.contains("choices") && spec.type != choice && spec.type != dtype) {
    malformed("{} has choices, and only a choice or a dtype may", spec.name);
  }
  if (spec.fill && (spec.type != integers || table.contains("default"))) {
    malformed("{} has a fill, and only a list of integers with no default may", spec.name);
  }
  if (spec.fill) {
    spec.default_value = Shape();
  } else if (table.contains("default")) {
    spec.default_value = to_attribute(spec, parse_default(table));
    check_attribute(spec, *spec.default_value);
  }
  return spec;
}

size_t input_named(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema.inputs, name, &OperandSpec::name);
  if (found == schema.inputs.end()) {
    malformed("there is no input named {}", name);
  }
  return found - schema.inputs.begin();
}

OperandSpec parse_operand(const Schema& schema, const toml::table& table) {
  OperandSpec spec{
      .name = required_key<std::string>(table, "name"),
      .type = required_key<std::string>(table, "type"),
      .is_optional = optional_key<bool>(table, "optional").value_or(false),
      .is_variadic = optional_key<bool>(table, "variadic").value_or(false),
  };
  const std::optional<size_t> attribute = schema.find_attribute(spec.type);
  const bool is_variable = std::ranges::count(schema.types, spec.type, &TypeVariable::name) != 0;
  if (!is_variable && !parse_dtype(spec.type) &&
      !(attribute && schema.attributes[*attribute].type == AttributeType::dtype)) {
    malformed("the type of {}, {}, is no variable, dtype or dtype attribute", spec.name, spec.type);
  }
  return spec;
}

bool has_attribute(const Schema& schema, std::string_view name, AttributeType type) {
  const std::optional<size_t> index = schema.find_attribute(name);
  return index && schema.attributes[*index].type == type;
}

std::optional<IndexSpec> parse_indices(const Schema& schema, size_t input,
                                       const toml::table& table) {
  if (table.contains("indexes") && table.contains("counts")) {
    malformed("an input may have indexes or counts, but not both");
  }
  if (!table.contains("indexes") && (table.contains("axis") || table.contains("except"))) {
    malformed("only an input with indexes may have axis or except");
  }
  if (const auto counted = optional_key<std::string>(table, "counts")) {
    return IndexSpec{
        .input = input, .target = input_named(schema, *counted), .axis = 1, .holds_lengths = true};
  }
  const auto target = optional_key<std::string>(table, "indexes");
  if (!target) {
    return std::nullopt;
  }
  IndexSpec spec{.input = input,
                 .axis = optional_key<int64_t>(table, "axis"),
                 .exception_attribute = optional_key<std::string>(table, "except").value_or("")};
  if (table.contains("except") &&
      !has_attribute(schema, spec.exception_attribute, AttributeType::integer)) {
    malformed("except must name an integer attribute, and names {}", spec.exception_attribute);
  }
  if (has_attribute(schema, *target, AttributeType::dim)) {
    spec.extent_attribute = *target;
    return spec;
  }
  spec.target = input_named(schema, *target);
  if (!spec.axis && !has_attribute(schema, "axis", AttributeType::axis) &&
      !has_attribute(schema, "axis", AttributeType::integer)) {
    malformed("an input that indexes another needs the attribute axis, or an axis of its own");
  }
  return spec;
}

void allow_overwriting(Schema& schema, std::string_view input, size_t output) {
  std::optional<size_t>& writer = schema.inputs[input_named(schema, input)].overwritten_by;
  if (writer.value_or(output) != output) {
    malformed("two outputs overwrite {}", input);
  }
  writer = output;
}

// Dtypes are checked in the inputs' order, so the wider one must be known by then.
void require_wide_input(const Schema& schema, const OperandSpec& input) {
  const auto variable = std::ranges::find(schema.types, input.type, &TypeVariable::name);
  if (variable == schema.types.end() || variable->widens_to.empty()) {
    return;
  }
  const auto is_wide = [&](const OperandSpec& earlier) {
    return earlier.type == variable->widens_to && !earlier.is_optional;
  };
  if (std::ranges::none_of(schema.inputs, is_wide)) {
    malformed("{} must come after a required input of the type {}, which its own widens to",
              input.name, variable->widens_to);
  }
}

void parse_operands(const toml::table& table, Schema& schema) {
  const std::vector<const toml::table*> inputs = list_key<toml::table>(table, "inputs");
  for (const toml::table* input : inputs) {
    refuse_unknown_keys(*input, {"name", "type", "optional", "variadic", "domain", "finite",
                                 "indexes", "axis", "except", "counts"});
    schema.inputs.push_back(parse_operand(schema, *input));
    if (input_named(schema, schema.inputs.back().name) != schema.inputs.size() - 1) {
      malformed("two inputs are named {}", schema.inputs.back().name);
    }
    require_wide_input(schema, schema.inputs.back());
    const bool may_be_variadic =
        input == inputs.back() && schema.operator_class == OperatorClass::runtime;
    if (schema.inputs.back().is_variadic && !may_be_variadic) {
      malformed("only the last input of a runtime operator may be variadic");
    }
  }
  for (const toml::table* output : list_key<toml::table>(table, "outputs")) {
    refuse_unknown_keys(*output, {"name", "type", "overwrites"});
    if (const auto input = optional_key<std::string>(*output, "overwrites")) {
      allow_overwriting(schema, *input, schema.outputs.size());
    }
    schema.outputs.push_back(parse_operand(schema, *output));
  }
  if (schema.outputs.empty()) {
    malformed("it has no outputs");
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (std::optional<IndexSpec> indices = parse_indices(schema, index, *inputs[index])) {
      if (schema.indices) {
        malformed("only one input may have indexes or counts");
      }
      if (schema.find_attribute("negative_indices") &&
          !has_attribute(schema, "negative_indices", AttributeType::flag)) {
        malformed("negative_indices must be a flag");
      }
      schema.indices = std::move(indices);
    }
  }
  for (const std::string& name : texts(table, "in_place")) {
    allow_overwriting(schema, name, 0);
  }
  if (const auto updated = optional_key<std::string>(table, "updates")) {
    schema.updated_input = input_named(schema, *updated);
  }
}

void parse_operator(toml::table table, Schema& schema) {
  refuse_unknown_keys(
      table, {"name", "version", "summary", "notes", "class", "shape", "types", "inputs", "outputs",
              "attributes", "in_place", "updates", "identity", "tolerance", "cases"});
  const int64_t version = optional_key<int64_t>(table, "version").value_or(1);
  if (version < 1 || version > INT32_MAX) {
    malformed("{} is no version", version);
  }
  schema.version = static_cast<uint32_t>(version);
  table.insert("version", version);
  using enum OperatorClass;
  schema.operator_class = choose<OperatorClass>(
      "class", required_key<std::string>(table, "class"),
      {{"core", core}, {"composite", composite}, {"runtime", runtime}, {"collective", collective}});
  schema.shape_rule_name = optional_key<std::string>(table, "shape").value_or("");
  schema.types = parse_types(table);
  for (const toml::table* attribute : list_key<toml::table>(table, "attributes")) {
    AttributeSpec spec = parse_attribute(*attribute);
    if (schema.find_attribute(spec.name)) {
      malformed("two attributes are named {}", spec.name);
    }
    schema.attributes.push_back(std::move(spec));
  }
  parse_operands(table, schema);
  if (const auto identity = optional_key<std::string>(table, "identity")) {
    schema.identity =
        choose<double>("identity", *identity,
                       {{"zero", 0}, {"one", 1}, {"lowest", -HUGE_VAL}, {"highest", HUGE_VAL}});
  }
  schema.text = [resolved = std::make_shared<const toml::table>(std::move(table))] {
    std::ostringstream text;
    text << *resolved << '\n';
    return text.str();
  };
}

// The operator's own keys over those of the templates that it is like.
toml::table resolve_templates(toml::table table, const toml::table& file) {
  constexpr int deepest = 8;
  for (int depth = 0; const auto like = optional_key<std::string>(table, "like"); ++depth) {
    const toml::table* parent = file["template"][*like].as_table();
    if (parent == nullptr || depth == deepest) {
      malformed("the template {} is missing, or is like itself", *like);
    }
    table.erase("like");
    // toml++ copies a constant string in a noexcept function, which an empty heap would end.
    toml::table inherited = *parent;
    for (auto&& [key, value] : inherited) {
      table.insert(key, std::move(value));
    }
  }
  return table;
}

}  // namespace

std::optional<size_t> Schema::find_attribute(std::string_view attribute_name) const {
  const auto found = std::ranges::find(attributes, attribute_name, &AttributeSpec::name);
  return found == attributes.end() ? std::nullopt
                                   : std::optional<size_t>(found - attributes.begin());
}

std::vector<Schema> parse_schemas(std::string_view text) {
  const toml::table file = parse_toml(text);
  if (const auto format = required_key<int64_t>(file, "format"); format != schema_format) {
    unsupported("its format is {}, and this Tenon reads format {}", format, schema_format);
  }
  refuse_unknown_keys(file, {"format", "template", "operator"});
  std::vector<Schema> schemas;
  for (const toml::table* table : list_key<toml::table>(file, "operator")) {
    Schema& schema = schemas.emplace_back();
    schema.name = required_key<std::string>(*table, "name");
    try {
      parse_operator(resolve_templates(*table, file), schema);
    } catch (const Error& error) {
      malformed("{}: {}", schema.name, error.what());
    }
  }
  return schemas;
}

}  // namespace tenon::hal
