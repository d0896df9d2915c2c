// A node's attributes: conversion from the ABI, checks, and the canonical form.
#pragma once

#include "hal/base/value.h"
#include "hal/ir/schema.h"

namespace tenon::hal {

using NamedAttributes = std::vector<std::pair<std::string, Attribute>>;

// Checks only the kind of value. An integer serves for a real, and a name for a dtype.
Attribute to_attribute(const AttributeSpec& spec, const Value& value);
// The value that a driver or a callback sees. The attribute must be static.
Value to_value(const Attribute& attribute);
Attribute evaluate(const Attribute& attribute, std::span<const int64_t> symbols);

// Checks what needs no operands: flags, choices and dtypes.
void check_attribute(const AttributeSpec& spec, const Attribute& attribute);

// Every attribute of the schema, in its order, with defaults filled in and axes counted from the
// front of a first input of that rank.
std::vector<Attribute> canonical_attributes(const Schema& schema, const NamedAttributes& given,
                                            size_t rank);
bool is_default(const AttributeSpec& spec, const Attribute& canonical, size_t rank);

}  // namespace tenon::hal
