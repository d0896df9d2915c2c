#include "hal/base/value.h"

#include <algorithm>

#include "hal/base/error.h"

namespace tenon::hal {
namespace {

template <typename Wanted>
std::optional<Wanted> expect(std::optional<Value> value, std::string_view name, const char* kind) {
  if (!value) {
    return std::nullopt;
  }
  if (auto* wanted = std::get_if<Wanted>(&*value)) {
    return std::move(*wanted);
  }
  invalid("the option {} must be {}", name, kind);
}

}  // namespace

Value copy_value(std::string_view name, const tn_value& value) {
  switch (value.kind) {
    case TN_VALUE_INTEGER:
      return value.as.integer;
    case TN_VALUE_REAL:
      return value.as.real;
    case TN_VALUE_TEXT:
      if (value.as.text == nullptr) {
        invalid("the text of {} is null", name);
      }
      return std::string(value.as.text);
    case TN_VALUE_INTEGERS:
      if (value.as.integers == nullptr && value.count != 0) {
        invalid("the {} integers of {} are null", value.count, name);
      }
      return std::vector<int64_t>(value.as.integers, value.as.integers + value.count);
    default:
      invalid("the value of {} has the unknown kind {}", name, value.kind);
  }
}

tn_value view_value(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return {TN_VALUE_INTEGER, 0, {.integer = *integer}};
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return {TN_VALUE_REAL, 0, {.real = *real}};
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return {TN_VALUE_TEXT, 0, {.text = text->c_str()}};
  }
  const auto& integers = std::get<std::vector<int64_t>>(value);
  return {TN_VALUE_INTEGERS, static_cast<uint32_t>(integers.size()), {.integers = integers.data()}};
}

Options::Options(std::span<const tn_named_value> options) {
  for (const tn_named_value& option : options) {
    if (option.name == nullptr) {
      invalid("named value {} has no name", entries_.size());
    }
    if (take(option.name)) {
      invalid("{} is given twice", option.name);
    }
    entries_.emplace_back(option.name, copy_value(option.name, option.value));
  }
}

std::optional<Value> Options::take(std::string_view name) {
  const auto found =
      std::ranges::find_if(entries_, [&](const auto& entry) { return entry.first == name; });
  if (found == entries_.end()) {
    return std::nullopt;
  }
  Value value = std::move(found->second);
  entries_.erase(found);
  return value;
}

std::optional<int64_t> Options::take_integer(std::string_view name) {
  return expect<int64_t>(take(name), name, "an integer");
}

std::optional<std::string> Options::take_text(std::string_view name) {
  return expect<std::string>(take(name), name, "text");
}

bool Options::take_flag(std::string_view name, bool by_default) {
  const int64_t flag = take_integer(name).value_or(by_default ? 1 : 0);
  if (flag != 0 && flag != 1) {
    invalid("the option {} must be 0 or 1, not {}", name, flag);
  }
  return flag == 1;
}

std::vector<tn_named_value> Options::remaining() const {
  std::vector<tn_named_value> views;
  views.reserve(entries_.size());
  for (const auto& [name, value] : entries_) {
    views.push_back({name.c_str(), view_value(value)});
  }
  return views;
}

void Options::refuse_remaining(std::string_view noun) const {
  if (!entries_.empty()) {
    invalid("there is no {} named {}", noun, entries_.front().first);
  }
}

}  // namespace tenon::hal
