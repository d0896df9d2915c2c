#include "bindings/cli/onnx/output.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>
#include <vector>

namespace tenon::cli {
namespace {

// Controls, marks of direction, line separators, surrogates, and what lies past Unicode.
constexpr std::array<std::pair<char32_t, char32_t>, 8> unprintable{{
    {0x00, 0x1F},
    {0x7F, 0x9F},
    {0x061C, 0x061C},
    {0x200E, 0x200F},
    {0x2028, 0x202E},
    {0x2066, 0x2069},
    {0xD800, 0xDFFF},
    {0x110000, 0x1FFFFF},
}};

bool is_continuation(char byte) {
  return std::countl_one(static_cast<uint8_t>(byte)) == 1;
}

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

size_t width_of(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

std::string heading(std::string key) {
  for (char& letter : key) {
    letter = letter == '_' ? ' ' : static_cast<char>(std::toupper(letter));
  }
  return key;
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

void note(std::string_view message) {
  std::string line;
  while (!message.empty()) {
    const size_t end = std::min(message.find('\n'), message.size());
    if (!line.empty()) {
      line += line.ends_with(':') ? " " : "; ";
    }
    line += printable(message.substr(0, end));
    message.remove_prefix(std::min(message.find_first_not_of("\n ", end), message.size()));
  }
  // Keeps the order of the two streams where they go to one file.
  std::fflush(stdout);
  std::fprintf(stderr, "tenon: %s\n", line.c_str());
}

void print_json(const Json& document) {
  fmt::print("{}\n", document.dump(2, ' ', true, Json::error_handler_t::replace));
}

std::string cell_text(const Json& value) {
  if (value.is_string()) {
    return printable(value.get_ref<const std::string&>());
  }
  if (value.is_boolean()) {
    return value.get<bool>() ? "yes" : "no";
  }
  if (value.is_number_float()) {
    return fmt::format("{:.6g}", value.get<double>());
  }
  if (value.is_array()) {
    std::string text;
    for (const Json& item : value) {
      text += (text.empty() ? "" : ", ") + cell_text(item);
    }
    return '[' + text + ']';
  }
  return value.is_null() ? "-" : value.dump();
}

void print_table(const Json& items, std::initializer_list<const char*> keys) {
  std::vector<std::string> lines(items.size() + 1);
  for (const char* key : keys) {
    std::vector<std::string> cells{heading(key)};
    size_t width = cells.front().size();
    bool is_numeric = false;
    for (const Json& item : items) {
      cells.push_back(cell_text(item.at(key)));
      width = std::max(width, width_of(cells.back()));
      is_numeric = is_numeric || item.at(key).is_number();
    }
    for (size_t row = 0; row < lines.size(); ++row) {
      const std::string padding(width - width_of(cells[row]), ' ');
      lines[row] += (is_numeric ? padding + cells[row] : cells[row] + padding) + "  ";
    }
  }
  for (const std::string& line : lines) {
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string write_file(const std::string& folder, const std::string& name,
                       std::initializer_list<std::string_view> pieces) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) {
    throw std::system_error(failure, "cannot create the folder " + folder);
  }
  std::string path = std::filesystem::path(folder) / name;
  std::ofstream file(path, std::ios::binary);
  for (const std::string_view piece : pieces) {
    file << piece;
  }
  file.close();
  if (!file) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(), "cannot write " + path);
  }
  return path;
}

}  // namespace tenon::cli
