// What the commands print and write. Names come from models, so none reaches a terminal as it is.
#pragma once

#include <fmt/core.h>

#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "bindings/console/text.h"

namespace tenon::cli {

using console::printable;
using Json = nlohmann::ordered_json;

// A command line that is wrong whatever the model is.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename Failure = std::runtime_error, typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Failure(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Writes one line to stderr, however many the message has.
void note(std::string_view message);

// As ASCII. A number that is not finite becomes null.
void print_json(const Json& document);

// A value as a table shows it.
std::string cell_text(const Json& value);

// A row for each object in `items`, and a column for each key, under the key in capitals.
void print_table(const Json& items, std::initializer_list<const char*> keys);

// Creates `folder` if it is missing, and gives the file's path.
std::string write_file(const std::string& folder, const std::string& name,
                       std::initializer_list<std::string_view> pieces);

}  // namespace tenon::cli
