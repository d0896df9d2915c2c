#include "hal/ir/attributes.h"

#include <algorithm>

#include "hal/base/dtype.h"
#include "hal/base/error.h"

namespace tenon::hal {
namespace {

using enum AttributeType;

template <typename Wanted>
const Wanted& expect(const AttributeSpec& spec, const Value& value, const char* kind) {
  const auto* wanted = std::get_if<Wanted>(&value);
  if (wanted == nullptr) {
    invalid("the attribute {} must be {}", spec.name, kind);
  }
  return *wanted;
}

int64_t canonical_axis(const AttributeSpec& spec, const Dim& given, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  const int64_t number = given.value();
  if (number < -count || number >= count) {
    invalid("{} {} is out of range for rank {}", spec.name, number, rank);
  }
  return number < 0 ? number + count : number;
}

Shape canonical_axes(const AttributeSpec& spec, const Shape& given, size_t rank) {
  std::vector<int64_t> numbers;
  for (const Dim& entry : given) {
    numbers.push_back(canonical_axis(spec, entry, rank));
  }
  std::ranges::sort(numbers);
  if (std::ranges::adjacent_find(numbers) != numbers.end()) {
    invalid("{} {} names an axis twice", spec.name, to_text(given));
  }
  return to_shape(numbers);
}

Attribute canonical(const AttributeSpec& spec, const Attribute& attribute, size_t rank) {
  if (spec.type == axis) {
    return Dim(canonical_axis(spec, std::get<Dim>(attribute), rank));
  }
  return spec.type == axes ? canonical_axes(spec, std::get<Shape>(attribute), rank) : attribute;
}

}  // namespace

Attribute to_attribute(const AttributeSpec& spec, const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  const auto* number = std::get_if<int64_t>(&value);
  if (spec.type == dtype && text != nullptr) {
    const std::optional<tn_dtype> named = parse_dtype(*text);
    if (!named) {
      invalid("the attribute {} is \"{}\", which is no dtype", spec.name, *text);
    }
    return Dim(*named);
  }
  switch (spec.type) {
    case real:
      return number != nullptr ? static_cast<double>(*number)
                               : expect<double>(spec, value, "a number");
    case choice:
      return expect<std::string>(spec, value, "text");
    case integers:
    case axes:
    case dims:
      return to_shape(expect<std::vector<int64_t>>(spec, value, "a list of integers"));
    default:
      return Dim(expect<int64_t>(spec, value, "an integer"));
  }
}

Value to_value(const Attribute& attribute) {
  if (const auto* number = std::get_if<Dim>(&attribute)) {
    return number->value();
  }
  if (const auto* list = std::get_if<Shape>(&attribute)) {
    std::vector<int64_t> numbers(list->size());
    std::ranges::transform(*list, numbers.begin(), &Dim::value);
    return numbers;
  }
  if (const auto* text = std::get_if<std::string>(&attribute)) {
    return *text;
  }
  return std::get<double>(attribute);
}

Attribute evaluate(const Attribute& attribute, std::span<const int64_t> symbols) {
  if (const auto* number = std::get_if<Dim>(&attribute)) {
    return Dim(number->evaluate(symbols));
  }
  const auto* list = std::get_if<Shape>(&attribute);
  return list == nullptr ? attribute : Attribute(evaluate(*list, symbols));
}

void check_attribute(const AttributeSpec& spec, const Attribute& attribute) {
  if (spec.type == flag) {
    if (const auto& number = std::get<Dim>(attribute); number != 0 && number != 1) {
      invalid("the attribute {} must be 0 or 1, not {}", spec.name, number);
    }
  } else if (spec.type == choice) {
    const auto& text = std::get<std::string>(attribute);
    if (std::ranges::count(spec.choices, text) == 0) {
      invalid("the attribute {} is \"{}\", not one of: {}", spec.name, text,
              fmt::join(spec.choices, ", "));
    }
  } else if (spec.type == dtype) {
    const int64_t number = std::get<Dim>(attribute).value();
    if (std::ranges::count(spec.dtypes, number) == 0) {
      invalid("the attribute {} cannot be {}", spec.name,
              dtype_name(static_cast<tn_dtype>(number)));
    }
  }
}

std::vector<Attribute> canonical_attributes(const Schema& schema, const NamedAttributes& given,
                                            size_t rank) {
  std::vector<Attribute> attributes;
  for (const AttributeSpec& spec : schema.attributes) {
    const auto found = std::ranges::find(given, spec.name, &NamedAttributes::value_type::first);
    if (found == given.end() && !spec.default_value) {
      invalid("the attribute {} is required", spec.name);
    }
    const Attribute& attribute = found == given.end() ? *spec.default_value : found->second;
    check_attribute(spec, attribute);
    attributes.push_back(canonical(spec, attribute, rank));
  }
  return attributes;
}

bool is_default(const AttributeSpec& spec, const Attribute& canonical, size_t rank) {
  if (spec.fill) {
    const auto& list = std::get<Shape>(canonical);
    return std::ranges::count(list, Dim(*spec.fill)) == std::ssize(list);
  }
  if (spec.default_value && spec.type == axis) {
    const Dim& given = std::get<Dim>(canonical);
    const Dim& usual = std::get<Dim>(*spec.default_value);
    return given == usual || given == usual + static_cast<int64_t>(rank);
  }
  return spec.default_value == canonical;
}

}  // namespace tenon::hal
