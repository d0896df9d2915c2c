// An operator's definition, as docs/schemas.md describes it.
#pragma once

#include <tenon/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "hal/ir/dim.h"

namespace tenon::hal {

class Builder;
class Inference;
struct UserKernels;

// Integers are static Dims, so that one type serves the attributes that may be symbolic too.
using Attribute = std::variant<Dim, double, std::string, Shape>;

enum class AttributeType : uint8_t {
  integer,
  integers,
  flag,
  real,
  choice,
  dtype,
  axis,
  axes,
  dim,
  dims
};

struct AttributeSpec {
  std::string name;
  AttributeType type;
  std::optional<Attribute> default_value;
  std::optional<int64_t> fill;
  std::vector<std::string> choices;
  std::vector<tn_dtype> dtypes;
};

struct TypeVariable {
  std::string name;
  std::vector<tn_dtype> dtypes;
  std::string widens_to;  // another variable, in place of `dtypes`
};

struct OperandSpec {
  std::string name;
  std::string type;  // a variable, a dtype, or an attribute that holds one
  bool is_optional = false;
  bool is_variadic = false;
  std::optional<size_t> overwritten_by;  // for an input: the output that may take its place
};

// An input whose values select from another, or count up to an attribute, and can therefore be out
// of range.
struct IndexSpec {
  size_t input = 0;
  size_t target = 0;
  std::optional<int64_t> axis;  // of the target, in place of the node's attribute `axis`
  bool holds_lengths = false;
  std::string extent_attribute;     // in place of a target
  std::string exception_attribute;  // holds a value that is allowed too
};

enum class OperatorClass : uint8_t { core, composite, runtime, collective };

// Checks a node and gives the shapes of its outputs.
using ShapeRule = std::function<std::vector<Shape>(Inference&)>;
// Rebuilds a node from other operators.
using Expansion = std::function<void(Builder&)>;

struct Schema {
  std::string name;
  uint32_t version = 1;
  OperatorClass operator_class = OperatorClass::core;
  std::vector<TypeVariable> types;
  std::vector<OperandSpec> inputs;
  std::vector<OperandSpec> outputs;
  std::vector<AttributeSpec> attributes;
  std::optional<size_t> updated_input;
  std::optional<IndexSpec> indices;
  std::optional<double> identity;
  std::string shape_rule_name;
  std::function<std::string()> text;

  ShapeRule infer;
  Expansion expand;                                 // may be empty
  std::shared_ptr<const UserKernels> user_kernels;  // only for a registered operator

  // The spec of a node's input `index`, which may be past the last if that is variadic.
  const OperandSpec& input(size_t index) const {
    return inputs[std::min(index, inputs.size() - 1)];
  }

  std::optional<size_t> find_attribute(std::string_view attribute_name) const;
};

// Reads a file of schemas, leaving their functions empty. Throws if it is malformed.
std::vector<Schema> parse_schemas(std::string_view text);

}  // namespace tenon::hal
