// The text files that are built into the program, so that it needs none beside it.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace tenon::conformance {

std::span<const std::pair<std::string_view, std::string_view>> embedded_files();

inline std::string_view embedded_file(std::string_view name) {
  for (const auto& [candidate, text] : embedded_files()) {
    if (candidate == name) {
      return text;
    }
  }
  throw std::logic_error(std::string(name) + " is not built in");
}

}  // namespace tenon::conformance
