// The limits of JSON and TOML, checked before a library parses the text: those recurse over what is
// nested, and take far more memory for a value than its text does. docs/limits.md states them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace tenon::text_limits {

inline constexpr size_t deepest = 64;
// The index of a checkpoint has one for each tensor, and the largest have 200,000.
inline constexpr size_t most_values = size_t{1} << 22;
// That of the safetensors format.
inline constexpr size_t largest_json = 100'000'000;
inline constexpr size_t largest_toml = size_t{1} << 20;

// Just past the string that opens at `start`. TOML's may open with three quotes.
inline size_t string_end(std::string_view text, size_t start) {
  const char quote = text[start];
  const bool is_long = text.substr(start, 3) == std::string(3, quote);
  const std::string closing(is_long ? 3 : 1, quote);
  size_t place = start + closing.size();
  while (place < text.size() && !text.substr(place).starts_with(closing)) {
    place += quote == '"' && text[place] == '\\' ? 2 : 1;
  }
  return is_long ? text.find_first_not_of(quote, place) : place + 1;
}

// What is past a limit, as in "is nested past the limit of 64 levels", or "" if nothing is.
// Whether the text is well formed is left to its parser.
inline std::string excess(std::string_view text, const char* language, size_t largest) {
  if (text.size() > largest) {
    return "has more than the limit of " + std::to_string(largest) + " bytes of " + language;
  }
  size_t brackets = 0;
  size_t dots = 0;  // in TOML, each dot of a key opens a table
  size_t values = 0;
  for (size_t place = 0; place < text.size();) {
    const char letter = text[place];
    if (letter == '"' || letter == '\'' || letter == '#') {
      place = letter == '#' ? text.find('\n', place) : string_end(text, place);
      continue;
    }
    const bool opens = letter == '[' || letter == '{';
    brackets += opens ? 1 : 0;
    brackets -= brackets > 0 && (letter == ']' || letter == '}') ? 1 : 0;
    dots = letter == ',' || letter == '=' || letter == '\n' ? 0 : dots + (letter == '.' ? 1 : 0);
    values += opens || letter == ',' ? 1 : 0;
    if (std::max(brackets, dots) > deepest) {
      return "is nested past the limit of " + std::to_string(deepest) + " levels";
    }
    if (values > most_values) {
      return "has more values than the limit of " + std::to_string(most_values);
    }
    ++place;
  }
  return "";
}

inline std::string json_excess(std::string_view text) {
  return excess(text, "JSON", largest_json);
}

inline std::string toml_excess(std::string_view text) {
  return excess(text, "TOML", largest_toml);
}

}  // namespace tenon::text_limits
