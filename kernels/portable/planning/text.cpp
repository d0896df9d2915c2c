#include "kernels/portable/planning/text.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <stdexcept>
#include <utility>

#include "kernels/portable/variants.h"

namespace tenon::portable {

std::span<const std::pair<std::string_view, std::string_view>> embedded_text();

namespace {

const std::string_view* find_file(std::string_view name) {
  for (const auto& [file, text] : embedded_text()) {
    if (file == name) {
      return &text;
    }
  }
  return nullptr;
}

// Joins files into one text, since a device's compiler may have no file system.
class Joiner {
 public:
  explicit Joiner(std::string start) : text_(std::move(start)) {}

  // False if there is no such file.
  bool include(std::string_view file) {
    const std::string_view* source = find_file(file);
    if (source != nullptr && std::ranges::find(included_, file) == included_.end()) {
      included_.push_back(file);
      append(file, *source);
    }
    return source != nullptr;
  }

  void append(std::string_view name, std::string_view source) {
    mark(name, 1);
    for (int number = 1; !source.empty(); ++number) {
      const std::string_view line = source.substr(0, source.find('\n'));
      source.remove_prefix(std::min(source.size(), line.size() + 1));
      if (include(included_file(line))) {
        mark(name, number + 1);
      } else {
        text_.append(line).push_back('\n');
      }
    }
  }

  std::string finish() { return std::move(text_); }

 private:
  static std::string_view included_file(std::string_view line) {
    if (!line.starts_with("#include \"kernels/")) {
      return {};
    }
    const std::string_view path = line.substr(0, line.rfind('"'));
    return path.substr(path.rfind('/') + 1);
  }

  void mark(std::string_view name, int line) {
    text_ += "#line " + std::to_string(line) + " \"" + std::string(name) + "\"\n";
  }

  std::string text_;
  std::vector<std::string_view> included_;
};

}  // namespace

std::vector<std::string_view> variant_names() {
#define NAME(variant) #variant,
  return {TN_FOR_EACH_VARIANT(NAME)};
#undef NAME
}

std::string variant_text(std::string_view variant) {
  const size_t separator = variant.rfind('_');
  const std::string file = std::string(variant.substr(0, separator)) + ".h";
  const std::string_view* source = find_file(file);
  if (separator == std::string_view::npos || source == nullptr) {
    throw std::invalid_argument("there is no portable kernel " + std::string(variant));
  }
  return complete_text(file, variant.substr(separator + 1), *source);
}

std::string complete_text(std::string_view name, std::string_view number, std::string_view source) {
  std::string definition = "#define TN_NUMBER_";
  for (const char letter : number) {
    definition += static_cast<char>(std::toupper(letter));
  }
  Joiner joiner(definition + "\n");
  joiner.include("primitives.h");
  joiner.append(name, source);
  return joiner.finish();
}

}  // namespace tenon::portable
