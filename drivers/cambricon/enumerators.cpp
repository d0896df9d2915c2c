#include "drivers/cambricon/enumerators.h"

#include <algorithm>
#include <cctype>
#include <climits>
#include <cstdlib>
#include <optional>
#include <span>
#include <vector>

namespace tenon::cambricon {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_word_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

// The text starts with an opening as long as `end`.
void skip_past(std::string_view& text, std::string_view end) {
  const size_t found = text.find(end, end.size());
  text.remove_prefix(found == std::string_view::npos ? text.size() : found + end.size());
}

// Words and single signs, without comments or strings. A directive ends in the token "\n".
std::vector<std::string_view> tokenize(std::string_view text) {
  std::vector<std::string_view> tokens;
  bool is_in_directive = false;
  while (!text.empty()) {
    const char first = text.front();
    if (text.starts_with("/*")) {
      skip_past(text, "*/");
    } else if (first == '"') {
      skip_past(text, "\"");
    } else if (text.starts_with("//")) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else if (std::isspace(static_cast<unsigned char>(first)) != 0 &&
               !(first == '\n' && is_in_directive)) {
      text.remove_prefix(1);
    } else {
      const size_t word = std::ranges::find_if_not(text, is_word_character) - text.begin();
      tokens.push_back(text.substr(0, std::max<size_t>(word, 1)));
      text.remove_prefix(tokens.back().size());
      is_in_directive = first == '#' || (is_in_directive && first != '\n');
    }
  }
  return tokens;
}

// Understands a literal or an earlier name, with or without a minus.
std::optional<int> evaluate(Tokens tokens, const Enumerators& known) {
  const bool is_negative = tokens.size() == 2 && tokens[0] == "-";
  if (tokens.size() != 1 && !is_negative) {
    return std::nullopt;
  }
  const std::string word(tokens.back());
  char* end = nullptr;
  int64_t value = std::strtoll(word.c_str(), &end, 0);
  if (const auto found = known.find(word); found != known.end()) {
    value = found->second;
  } else if (*end != '\0') {
    return std::nullopt;
  }
  // So that the next enumerator fits too.
  if (std::abs(value) >= INT_MAX) {
    return std::nullopt;
  }
  return static_cast<int>(is_negative ? -value : value);
}

Tokens before(Tokens tokens, std::string_view end) {
  return {tokens.begin(), std::ranges::find(tokens, end)};
}

// An attribute's arguments may hold commas.
Tokens first_enumerator(Tokens body) {
  int depth = 0;
  const auto is_separator = [&](std::string_view token) {
    depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
    return depth == 0 && token == ",";
  };
  return {body.begin(), std::ranges::find_if(body, is_separator)};
}

void read_body(Tokens body, Enumerators& known) {
  // What follows a directive may depend on it.
  body = before(body, "#");
  std::optional<int> value = 0;
  while (!body.empty()) {
    const Tokens entry = first_enumerator(body);
    body = body.subspan(std::min(entry.size() + 1, body.size()));
    if (const size_t name_length = before(entry, "=").size(); name_length < entry.size()) {
      value = evaluate(entry.subspan(name_length + 1), known);
    }
    if (value && !entry.empty()) {
      known.emplace(entry[0], *value);
      value = *value < INT_MAX ? std::optional(*value + 1) : std::nullopt;
    }
  }
}

}  // namespace

Enumerators read_enumerators(std::string_view header) {
  const std::vector<std::string_view> tokens = tokenize(header);
  Enumerators known;
  for (Tokens rest(tokens); rest.size() > 3; rest = rest.subspan(1)) {
    if (rest[0] == "enum" && (rest[1] == "{" || rest[2] == "{")) {
      const Tokens opened = rest.subspan(rest[1] == "{" ? 2 : 3);
      if (const Tokens body = before(opened, "}"); body.size() < opened.size()) {
        read_body(body, known);
      }
    } else if (rest[0] == "#" && rest[1] == "define") {
      if (const std::optional<int> value = evaluate(before(rest.subspan(3), "\n"), known)) {
        known.emplace(rest[2], *value);
      }
    }
  }
  return known;
}

}  // namespace tenon::cambricon
