// Strict reading of the TOML that people write: a wrong type or an unknown key is an error.
#pragma once

#include <toml++/toml.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "common/text_limits.h"
#include "hal/base/error.h"

namespace tenon::hal {

template <typename... Args>
[[noreturn]] void malformed(fmt::format_string<Args...> format, Args&&... args) {
  fail(TN_ERROR_INVALID_DATA, format, std::forward<Args>(args)...);
}

inline toml::table parse_toml(std::string_view text) {
  if (const std::string excess = text_limits::toml_excess(text); !excess.empty()) {
    malformed("it {}", excess);
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    malformed("line {}: {}", error.source().begin.line, error.description());
  }
}

template <typename T>
std::optional<T> optional_key(const toml::table& table, std::string_view key) {
  const toml::node* node = table.get(key);
  if (node == nullptr) {
    return std::nullopt;
  }
  if (!node->is<T>()) {
    const char* kind = std::is_same_v<T, bool> ? "true or false" : "an integer";
    malformed("{} must be {}", key, std::is_same_v<T, std::string> ? "text" : kind);
  }
  return node->value_exact<T>();
}

template <typename T>
T required_key(const toml::table& table, std::string_view key) {
  std::optional<T> value = optional_key<T>(table, key);
  if (!value) {
    malformed("{} is missing", key);
  }
  return *std::move(value);
}

// The items of a list of tables or of toml::value<T>; none if the key is missing.
template <typename Item>
std::vector<const Item*> list_key(const toml::table& table, std::string_view key) {
  std::vector<const Item*> items;
  const toml::node* node = table.get(key);
  if (node == nullptr) {
    return items;
  }
  if (!node->is_array()) {
    malformed("{} must be a list", key);
  }
  for (const toml::node& item : *node->as_array()) {
    if (!item.is<Item>()) {
      malformed("item {} of {} has the wrong type", items.size(), key);
    }
    items.push_back(item.as<Item>());
  }
  return items;
}

inline void refuse_unknown_keys(const toml::table& table,
                                std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : table) {
    if (std::ranges::find(known, key.str()) == known.end()) {
      malformed("the key {} is unknown", key.str());
    }
  }
}

}  // namespace tenon::hal
