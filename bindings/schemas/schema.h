// The operator schemas, as a client of the public ABI reads them. docs/schemas.md has the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tenon/tenon.hpp>
#include <vector>

namespace tenon::schemas {

struct Range {
  double low = 0;
  double high = 0;
};

struct TypeVariable {
  std::string name;
  std::vector<tn_dtype> dtypes;
  std::string widens_to;  // another variable, in place of `dtypes`
};

struct Operand {
  std::string name;
  std::string type;  // a variable, a dtype, or an attribute that holds one
  bool optional = false;
  bool variadic = false;
  std::optional<Range> domain;
  bool finite = false;
  std::string indexes;          // an input, or an attribute that holds a dimension
  std::optional<int64_t> axis;  // of that input, in place of the attribute `axis`
  std::string except;           // an attribute that holds one more valid index
  std::string counts;
  std::string overwrites;
};

struct Attribute {
  std::string name;
  std::string type;
  std::optional<Value> default_value;
  std::vector<Value> choices;  // all that a choice or a dtype may be
};

struct Tolerance {
  std::string kind;
  double ulps = 0;
  std::string length;  // an expression for the number of terms in a result, or empty for 1
  std::map<std::string, std::string> cancels;  // by output: the size of terms that may cancel
};

struct CaseInput {
  size_t operand = 0;  // into Schema::inputs; the parts of a variadic input share one
  Dims shape;
  std::optional<Range> domain;
  std::string pattern;
  bool constant = false;
  bool repeated = false;
};

struct Case {
  std::string name;
  std::vector<CaseInput> inputs;  // those that are given, in the schema's order
  NamedValues attributes;
  std::vector<tn_dtype> dtypes;  // empty for all
  bool quick = false;
};

struct Schema {
  std::string name;
  uint32_t version = 1;
  std::string operator_class;
  std::string shape_rule;
  std::vector<TypeVariable> types;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::vector<Attribute> attributes;
  std::vector<std::string> in_place;
  std::string updates;
  Tolerance tolerance;
  std::vector<Case> cases;
};

// The dtype of each type variable.
using Typing = std::map<std::string, tn_dtype>;

// Both throw INVALID_DATA for a schema that they cannot read.
Schema parse_schema(std::string_view text);
std::vector<Schema> read_schemas(const Runtime& runtime);

// The dtypes that an operator is listed under: those of its first input with a type variable, or
// else those that its attribute "dtype" may take.
std::vector<tn_dtype> main_dtypes(const Schema& schema);

// The variable that main_dtypes describes, or nothing.
const TypeVariable* main_variable(const Schema& schema);

// Gives the main variable and those that widen to it `dtype`, and each other its last choice.
Typing plain_typing(const Schema& schema, tn_dtype dtype);

// For an operand whose type is a variable or a dtype.
tn_dtype operand_dtype(const Operand& operand, const Typing& typing);

// Replaces the value of that name, or adds it.
void set_value(NamedValues& values, const std::string& name, const Value& value);

// The value that `given` has for an attribute, or else its default, or else nothing.
const Value* attribute_value(const Schema& schema, const NamedValues& given, std::string_view name);

// A case of the schema, or its first, with dense operands, in one of its main dtypes.
OperatorDescription node_of(const Schema& schema, const Case& chosen, tn_dtype dtype);
OperatorDescription plain_node(const Schema& schema, tn_dtype dtype);

}  // namespace tenon::schemas
