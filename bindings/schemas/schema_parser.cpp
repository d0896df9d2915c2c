// Reads a schema's TOML. libtenon has checked all but the tolerance and the cases.
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <initializer_list>

#include "bindings/schemas/schema.h"

namespace tenon::schemas {
namespace {

using View = toml::node_view<const toml::node>;

[[noreturn]] void reject(const std::string& message) {
  throw Error(TN_ERROR_INVALID_DATA, message);
}

void check_keys(View table, std::initializer_list<std::string_view> known, std::string_view what) {
  if (!table.is_table()) {
    reject(fmt::format("{} is missing or not a table", what));
  }
  for (const auto& [key, value] : *table.as_table()) {
    if (std::ranges::find(known, key.str()) == known.end()) {
      reject(fmt::format("{} has the unknown key '{}'", what, key.str()));
    }
  }
}

std::vector<View> items(View list) {
  std::vector<View> views;
  if (const toml::array* array = list.as_array()) {
    for (const toml::node& item : *array) {
      views.emplace_back(item);
    }
  }
  return views;
}

std::vector<std::string> keys(View table) {
  std::vector<std::string> names;
  if (table.is_table()) {
    for (const auto& [key, value] : *table.as_table()) {
      names.emplace_back(key.str());
    }
  }
  return names;
}

std::string text(View view) {
  return view.value_or(std::string());
}

std::vector<std::string> texts(View list) {
  std::vector<std::string> result;
  for (const View item : items(list)) {
    result.push_back(text(item));
  }
  return result;
}

int64_t integer(View view) {
  if (!view.is_integer()) {
    reject("a size or an attribute must be an integer, and is not");
  }
  return view.as_integer()->get();
}

double real(View view) {
  if (!view.is_number()) {
    reject("a bound, a tolerance or an attribute must be a number, and is not");
  }
  return view.is_integer() ? static_cast<double>(integer(view)) : view.as_floating_point()->get();
}

Dims integers(View list) {
  if (!list.is_array()) {
    reject("a shape must be a list, and is not");
  }
  Dims result;
  for (const View item : items(list)) {
    result.push_back(integer(item));
  }
  return result;
}

std::optional<Range> range(View view) {
  if (!view) {
    return std::nullopt;
  }
  if (items(view).size() != 2) {
    reject("a domain must be a list of two numbers, and is not");
  }
  return Range{real(view[0]), real(view[1])};
}

bool belongs(tn_dtype dtype, std::string_view group) {
  const uint32_t code = TN_DTYPE_CODE(dtype);
  const std::map<std::string_view, bool> groups = {
      {"any", true},
      {"number", code != TN_CODE_BOOL},
      {"float", code == TN_CODE_FLOAT || code == TN_CODE_BFLOAT},
      {"integer", code == TN_CODE_INT || code == TN_CODE_UINT},
      {"signed", code == TN_CODE_INT},
      {"unsigned", code == TN_CODE_UINT},
      {"index", dtype == TN_I32 || dtype == TN_I64},
  };
  const auto found = groups.find(group);
  return found == groups.end() ? dtype == dtype_from_name(group) : found->second;
}

std::vector<tn_dtype> expand_dtypes(const std::vector<std::string>& groups) {
  std::vector<tn_dtype> dtypes;
  for (const tn_dtype dtype : all_dtypes) {
    if (std::ranges::any_of(groups, [&](const auto& group) { return belongs(dtype, group); })) {
      dtypes.push_back(dtype);
    }
  }
  return dtypes;
}

Value parse_value(View view, std::string_view type) {
  if (type == "dtype") {
    return dtype_from_name(text(view));
  }
  if (type == "real") {
    return real(view);
  }
  if (view.is_string()) {
    return text(view);
  }
  if (view.is_array()) {
    return integers(view);
  }
  if (view.is_boolean()) {
    return view.value_or(false);
  }
  return integer(view);
}

std::vector<Operand> parse_operands(View list) {
  std::vector<Operand> operands;
  for (const View item : items(list)) {
    operands.push_back({.name = text(item["name"]),
                        .type = text(item["type"]),
                        .optional = item["optional"].value_or(false),
                        .variadic = item["variadic"].value_or(false),
                        .domain = range(item["domain"]),
                        .finite = item["finite"].value_or(false),
                        .indexes = text(item["indexes"]),
                        .axis = item["axis"].value_exact<int64_t>(),
                        .except = text(item["except"]),
                        .counts = text(item["counts"]),
                        .overwrites = text(item["overwrites"])});
  }
  return operands;
}

Attribute parse_attribute(View item) {
  Attribute attribute{.name = text(item["name"]), .type = text(item["type"])};
  if (item["default"]) {
    attribute.default_value = parse_value(item["default"], attribute.type);
  }
  const std::vector<std::string> choices = texts(item["choices"]);
  if (attribute.type == "dtype") {
    const auto dtypes = expand_dtypes(choices.empty() ? std::vector<std::string>{"any"} : choices);
    attribute.choices = std::vector<Value>(dtypes.begin(), dtypes.end());
  } else {
    attribute.choices = std::vector<Value>(choices.begin(), choices.end());
  }
  return attribute;
}

std::vector<CaseInput> parse_case_inputs(View item, const Schema& schema) {
  const std::vector<std::string> constants = texts(item["constants"]);
  const std::vector<std::string> repeats = texts(item["repeat"]);
  for (const auto& names :
       {keys(item["inputs"]), keys(item["domains"]), keys(item["patterns"]), constants, repeats}) {
    for (const std::string& name : names) {
      if (std::ranges::find(schema.inputs, name, &Operand::name) == schema.inputs.end()) {
        reject(fmt::format("a case names the unknown input '{}'", name));
      }
    }
  }
  std::vector<CaseInput> inputs;
  for (size_t index = 0; index < schema.inputs.size(); ++index) {
    const Operand& operand = schema.inputs[index];
    const View given = item["inputs"][operand.name];
    if (!given) {
      continue;
    }
    const std::optional<Range> domain = range(item["domains"][operand.name]);
    for (const View shape : operand.variadic ? items(given) : std::vector<View>{given}) {
      inputs.push_back({.operand = index,
                        .shape = integers(shape),
                        .domain = domain ? domain : operand.domain,
                        .pattern = text(item["patterns"][operand.name]),
                        .constant = std::ranges::count(constants, operand.name) != 0,
                        .repeated = std::ranges::count(repeats, operand.name) != 0});
    }
  }
  return inputs;
}

Case parse_case(View item, const Schema& schema) {
  check_keys(item,
             {"name", "inputs", "attributes", "domains", "patterns", "constants", "repeat",
              "dtypes", "quick"},
             "a case");
  Case parsed{.name = text(item["name"]),
              .inputs = parse_case_inputs(item, schema),
              .dtypes = expand_dtypes(texts(item["dtypes"])),
              .quick = item["quick"].value_or(false)};
  for (const std::string& name : keys(item["attributes"])) {
    const auto attribute = std::ranges::find(schema.attributes, name, &Attribute::name);
    if (attribute == schema.attributes.end()) {
      reject(fmt::format("a case names the unknown attribute '{}'", name));
    }
    parsed.attributes.push_back({name, parse_value(item["attributes"][name], attribute->type)});
  }
  return parsed;
}

Schema parse_table(View root) {
  const View tolerance = root["tolerance"];
  check_keys(tolerance, {"kind", "ulps", "length", "cancels"}, "the tolerance");
  Schema schema{.name = text(root["name"]),
                .version = root["version"].value_or(1U),
                .operator_class = text(root["class"]),
                .shape_rule = text(root["shape"]),
                .inputs = parse_operands(root["inputs"]),
                .outputs = parse_operands(root["outputs"]),
                .in_place = texts(root["in_place"]),
                .updates = text(root["updates"]),
                .tolerance = {.kind = text(tolerance["kind"]),
                              .ulps = tolerance["ulps"] ? real(tolerance["ulps"]) : 0,
                              .length = text(tolerance["length"])}};
  for (const std::string& output : keys(tolerance["cancels"])) {
    schema.tolerance.cancels[output] = text(tolerance["cancels"][output]);
  }
  for (const std::string& name : keys(root["types"])) {
    const View variable = root["types"][name];
    schema.types.push_back({name, expand_dtypes(texts(variable)), text(variable["widens_to"])});
  }
  for (const View item : items(root["attributes"])) {
    schema.attributes.push_back(parse_attribute(item));
  }
  for (const View item : items(root["cases"])) {
    schema.cases.push_back(parse_case(item, schema));
  }
  if (schema.cases.empty()) {
    reject("it has no case");
  }
  return schema;
}

}  // namespace

Schema parse_schema(std::string_view text) {
  toml::table table;
  try {
    table = toml::parse(text);
    return parse_table(View(table));
  } catch (const std::runtime_error& error) {
    reject(fmt::format("the schema '{}': {}", table["name"].value_or(""), error.what()));
  }
}

}  // namespace tenon::schemas
