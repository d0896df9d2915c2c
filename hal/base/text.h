// Names come from models and drivers, so they may hold any bytes.
#pragma once

#include <string>
#include <string_view>

namespace tenon::hal {

// A JSON string, quotes and all. What is not UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

// With U+FFFD for what is not UTF-8, and for the two characters past it, which XML forbids.
std::string valid_utf8(std::string_view text);

}  // namespace tenon::hal
