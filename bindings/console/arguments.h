// Checks for what CLI11 would accept and read as something else.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <string>

namespace tenon::console {

// For an option's `transform`. It reads decimal digits, where CLI11 would take 010 for 8.
template <typename Integer>
CLI::Validator whole_number(Integer least, Integer most) {
  const auto normalize = [=](std::string& word) -> std::string {
    Integer number{};
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, number);
    if (error != std::errc() || stop != end || number < least || number > most) {
      return fmt::format("'{}' is not a whole number from {} to {}", word, least, most);
    }
    word = std::to_string(number);
    return "";
  };
  return {normalize, ""};
}

// For the options declared so far. An empty value, as a shell gives for a variable that is not set,
// would pass for an option that was left out.
inline void refuse_empty_values(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (option->get_items_expected_min() > 0) {
      option->check([](const std::string& word) {
        return std::string(word.empty() ? "the value is empty" : "");
      });
    }
  }
}

}  // namespace tenon::console
