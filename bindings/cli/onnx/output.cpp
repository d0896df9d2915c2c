#include "bindings/cli/onnx/output.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>
#include <vector>

#include "bindings/console/files.h"

namespace tenon::cli {
namespace {

size_t width_of(std::string_view text) {
  return text.size() - std::ranges::count_if(text, console::is_continuation);
}

std::string heading(std::string key) {
  for (char& letter : key) {
    letter = letter == '_' ? ' ' : static_cast<char>(std::toupper(letter));
  }
  return key;
}

}  // namespace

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
  console::write_whole_file(path, pieces);
  return path;
}

}  // namespace tenon::cli
