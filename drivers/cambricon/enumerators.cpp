#include "drivers/cambricon/enumerators.h"

#include <algorithm>
#include <cctype>
#include <climits>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

namespace tenon::cambricon {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_word_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

void skip_comment(std::string_view& text) {
  const size_t end = text.find("*/", 2);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 2);
}

// A string or a character. It ends with its line at the latest.
void skip_quotation(std::string_view& text) {
  size_t end = 1;
  while (end < text.size() && text[end] != text[0] && text[end] != '\n') {
    end += text[end] == '\\' ? 2 : 1;
  }
  const bool is_closed = end < text.size() && text[end] == text[0];
  text.remove_prefix(is_closed ? end + 1 : std::min(end, text.size()));
}

// Words and signs, without comments or strings. A directive ends in the token "\n".
std::vector<std::string_view> tokenize(std::string_view text) {
  std::vector<std::string_view> tokens;
  bool is_in_directive = false;
  while (!text.empty()) {
    const char first = text.front();
    if (text.starts_with("/*")) {
      skip_comment(text);
    } else if (first == '"' || first == '\'') {
      skip_quotation(text);
    } else if (text.starts_with("//")) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else if (std::isspace(static_cast<unsigned char>(first)) != 0 &&
               !(first == '\n' && is_in_directive)) {
      text.remove_prefix(1);
    } else {
      const size_t word = std::ranges::find_if_not(text, is_word_character) - text.begin();
      const size_t sign = text.starts_with("<<") ? 2 : 1;
      tokens.push_back(text.substr(0, std::max(word, sign)));
      text.remove_prefix(tokens.back().size());
      is_in_directive = first == '#' || (is_in_directive && first != '\n');
    }
  }
  return tokens;
}

Tokens before(Tokens tokens, std::string_view end) {
  return {tokens.begin(), std::ranges::find(tokens, end)};
}

Tokens before_outside_brackets(Tokens tokens, std::string_view end) {
  int depth = 0;
  const auto is_end = [&](std::string_view token) {
    depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
    return depth == 0 && token == end;
  };
  return {tokens.begin(), std::ranges::find_if(tokens, is_end)};
}

std::optional<int> as_int(int64_t value) {
  return std::in_range<int>(value) ? std::optional(static_cast<int>(value)) : std::nullopt;
}

// A literal, or an earlier name.
std::optional<int> evaluate_word(const std::string& word, const Enumerators& known) {
  if (const auto found = known.find(word); found != known.end()) {
    return found->second;
  }
  char* end = nullptr;
  const int64_t value = std::strtoll(word.c_str(), &end, 0);
  const bool is_literal =
      end != word.c_str() && std::string_view(end).find_first_not_of("uUlL") == std::string::npos;
  return is_literal ? as_int(value) : std::nullopt;
}

std::optional<int> combine(std::string_view sign, std::optional<int> a, std::optional<int> b) {
  if (!a || !b) {
    return std::nullopt;
  }
  if (sign == "<<") {
    return *b >= 0 && *b < CHAR_BIT * int{sizeof(int)} ? as_int(int64_t{*a} << *b) : std::nullopt;
  }
  return sign == "|" ? *a | *b : as_int(int64_t{*a} + *b);
}

std::optional<int> evaluate(Tokens tokens, const Enumerators& known) {
  // From the loosest sign to the tightest.
  for (const std::string_view sign : {"|", "<<", "+"}) {
    const Tokens left = before_outside_brackets(tokens, sign);
    if (left.size() == tokens.size()) {
      continue;
    }
    // Only a shift depends on which of two is done first.
    const Tokens right = tokens.subspan(left.size() + 1);
    if (sign == "<<" && before_outside_brackets(right, sign).size() < right.size()) {
      return std::nullopt;
    }
    return combine(sign, evaluate(left, known), evaluate(right, known));
  }
  if (tokens.size() > 1 && tokens.front() == "-") {
    const std::optional<int> value = evaluate(tokens.subspan(1), known);
    return value ? as_int(-int64_t{*value}) : std::nullopt;
  }
  if (tokens.size() > 2 && tokens.front() == "(" && tokens.back() == ")") {
    return evaluate(tokens.subspan(1, tokens.size() - 2), known);
  }
  return tokens.size() == 1 ? evaluate_word(std::string(tokens[0]), known) : std::nullopt;
}

// Two branches of an #if may each define a name, and then they must agree.
void define(std::string_view name, std::optional<int> value, Enumerators& known) {
  std::optional<int>& entry = known.emplace(name, value).first->second;
  if (entry != value) {
    entry.reset();
  }
}

void read_body(Tokens body, Enumerators& known) {
  std::optional<int> value = 0;
  int open_conditions = 0;
  while (!body.empty()) {
    // An attribute's arguments may hold commas.
    const Tokens entry = before_outside_brackets(body, ",");
    if (const size_t start = before(entry, "#").size(); start + 1 < entry.size()) {
      // What follows a directive may depend on it, until a value is given outside any condition.
      const std::string_view directive = entry[start + 1];
      open_conditions +=
          static_cast<int>(directive.starts_with("if")) - static_cast<int>(directive == "endif");
      body = body.subspan(start);
      body = body.subspan(std::min(before(body, "\n").size() + 1, body.size()));
      value.reset();
      continue;
    }
    body = body.subspan(std::min(entry.size() + 1, body.size()));
    if (const size_t name_length = before(entry, "=").size(); name_length < entry.size()) {
      value = open_conditions > 0 ? std::nullopt : evaluate(entry.subspan(name_length + 1), known);
    }
    if (!entry.empty()) {
      define(entry[0], value, known);
      value = combine("+", value, 1);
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
      define(rest[2], evaluate(before(rest.subspan(3), "\n"), known), known);
    }
  }
  for (const std::string_view token : tokens) {
    known.emplace(token, std::nullopt);
  }
  return known;
}

}  // namespace tenon::cambricon
