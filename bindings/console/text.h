// Text that comes from a model, a driver or a path, made fit for a terminal or a report.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::console {

// Whether the byte is within a character of UTF-8, and not its first.
inline bool is_continuation(char byte) {
  return std::countl_one(static_cast<uint8_t>(byte)) == 1;
}

// With \xNN for each byte that is not UTF-8, or that could steer a terminal or reorder a line.
std::string printable(std::string_view text);

// The same, but it keeps newlines.
std::string printable_lines(std::string_view text);

}  // namespace tenon::console
