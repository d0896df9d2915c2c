#include "bindings/console/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tenon::console {
namespace {

// Controls, marks of direction, line separators, surrogates, what XML forbids, and what lies
// past Unicode.
constexpr std::array<std::pair<char32_t, char32_t>, 9> unprintable{{
    {0x00, 0x1F},
    {0x7F, 0x9F},
    {0x061C, 0x061C},
    {0x200E, 0x200F},
    {0x2028, 0x202E},
    {0x2066, 0x2069},
    {0xD800, 0xDFFF},
    {0xFFFE, 0xFFFF},
    {0x110000, 0x1FFFFF},
}};

// The bytes of the character that `text` starts with, or 0 if it is malformed or unprintable.
size_t printable_length(std::string_view text) {
  // The least code that needs each length: a smaller one is a control character's disguise.
  constexpr std::array<char32_t, 5> least_code{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text.front());
  const size_t ones = std::countl_one(lead);
  const size_t length = std::max<size_t>(ones, 1);
  if (ones == 1 || length >= least_code.size() || length > text.size()) {
    return 0;
  }
  char32_t code = lead & (0x7FU >> ones);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) {
      return 0;
    }
    code = code << 6 | (byte & 0x3F);
  }
  const auto holds_code = [&](const auto& range) {
    return range.first <= code && code <= range.second;
  };
  return code < least_code[length] || std::ranges::any_of(unprintable, holds_code) ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length == 0) {
      shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
    }
    shown += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

std::string printable_lines(std::string_view text) {
  std::string shown;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    shown += printable(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return shown + printable(text);
}

}  // namespace tenon::console
