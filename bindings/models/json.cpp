#include "bindings/models/json.h"

#include <algorithm>
#include <cmath>
#include <istream>
#include <nlohmann/json.hpp>
#include <utility>

#include "bindings/models/foreign_files.h"
#include "bindings/models/mapping.h"
#include "bindings/models/report.h"
#include "common/text_limits.h"

namespace tenon::models {
namespace {

// Each value keeps the names of those around it, for messages.
constexpr size_t longest_shown = 240;
// The lists that are read hold a tensor's sizes, the end tokens, or a word for each layer.
constexpr size_t longest_list = 1 << 14;

// Messages are UTF-8 and short, whatever the file holds.
std::string printable(std::string_view text) {
  std::string shown(text.substr(0, longest_shown));
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return shown;
}

std::string show(const nlohmann::json* value) {
  if (value == nullptr) {
    return "missing";
  }
  if (value->is_structured()) {
    return value->is_array() ? "a list" : "an object";
  }
  return printable(value->dump(-1, ' ', /*ensure_ascii=*/true));
}

class TextBuffer : public std::streambuf {
 public:
  explicit TextBuffer(std::string_view text) {
    char* start = const_cast<char*>(text.data());  // a stream that only reads never writes
    setg(start, start, start + text.size());
  }

  [[nodiscard]] size_t position() const { return gptr() - eback(); }
};

// The library's destructor allocates for a container that is not empty, and so ends a process that
// is out of memory. This empties each first. While a child is visited, its place holds the way
// back.
void dismantle(nlohmann::json& current) {
  nlohmann::json parent;
  while (true) {
    if (current.is_structured() && !current.empty()) {
      nlohmann::json child = std::exchange(current.back(), std::move(parent));
      parent = std::exchange(current, std::move(child));
    } else if (parent.is_null()) {
      return;
    } else {
      current = std::exchange(parent, nullptr);
      parent = std::move(current.back());
      current.erase(std::prev(current.end()));
    }
  }
}

}  // namespace

struct Json::Document {
  explicit Document(std::string name) : origin(std::move(name)) {}
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document() { dismantle(root); }

  std::string origin;
  nlohmann::json root;
};

Json::Json(std::shared_ptr<const Document> document, const nlohmann::json* value, std::string name)
    : document_(std::move(document)), value_(value), name_(std::move(name)) {}

Json Json::parse(std::string_view text, const std::string& origin) {
  if (const std::string excess = text_limits::json_excess(text); !excess.empty()) {
    fail(TN_ERROR_INVALID_DATA, "{} {}", origin, excess);
  }
  // Only a stream is read straight into a value of ours, which is then ours to take apart.
  const auto document = std::make_shared<Document>(origin);
  nlohmann::json& root = document->root;
  TextBuffer buffer(text);
  try {
    std::istream stream(&buffer);
    stream >> root;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();  // "[the library's code] the cause"
    fail(TN_ERROR_INVALID_DATA, "{} is not valid JSON: {}", origin,
         printable(cause.substr(cause.find(' ') + 1)));
  }
  if (const size_t rest = text.find_first_not_of(" \t\r\n", buffer.position());
      rest != std::string_view::npos && text[rest] != '\0' && root.is_object()) {
    fail(TN_ERROR_INVALID_DATA, "{} is not valid JSON: more follows its object, at byte {}", origin,
         rest);
  }
  if (!root.is_object()) {
    fail(TN_ERROR_INVALID_DATA, "{} holds {}, not a JSON object", origin, show(&root));
  }
  return {document, &document->root, ""};
}

Json Json::read(const std::string& path) {
  const Mapping file(path);
  try {
    return parse(file.bytes(), path);
  } catch (const Error&) {
    refuse_foreign_file(path, file.bytes());
    throw;
  }
}

bool Json::present() const {
  return value_ != nullptr && !value_->is_null();
}

bool Json::is_list() const {
  return present() && value_->is_array();
}

Json Json::operator[](const std::string& field) const {
  const nlohmann::json* found = nullptr;
  if (present()) {
    if (!value_->is_object()) {
      reject("must be an object");
    }
    const auto entry = value_->find(field);
    found = entry == value_->end() ? nullptr : &*entry;
  }
  const std::string shown = field.size() > longest_shown ? printable(field) : field;
  return {document_, found, name_.empty() ? shown : name_ + "." + shown};
}

std::vector<std::string> Json::fields() const {
  std::vector<std::string> names;
  if (present()) {
    if (!value_->is_object()) {
      reject("must be an object");
    }
    for (const auto& entry : value_->items()) {
      names.push_back(entry.key());
    }
  }
  return names;
}

std::vector<Json> Json::items() const {
  if (!is_list()) {
    reject("must be a list");
  }
  if (value_->size() > longest_list) {
    reject(fmt::format("the limit of a list is {} items", longest_list));
  }
  std::vector<Json> list;
  for (const nlohmann::json& item : *value_) {
    list.push_back({document_, &item, fmt::format("{}[{}]", name_, list.size())});
  }
  return list;
}

int64_t Json::integer(int64_t minimum, int64_t maximum) const {
  // Some writers have only one kind of number, and give 768 as 768.0. Doubles are exact up to 2^53.
  if (present() && value_->is_number()) {
    const auto real = value_->get<double>();
    if (std::abs(real) < 0x1p53 && real == std::trunc(real)) {
      const auto whole = static_cast<int64_t>(real);
      if (whole >= minimum && whole <= maximum) {
        return whole;
      }
    }
  }
  reject(fmt::format("must be a whole number from {} to {}", minimum, maximum));
}

double Json::number() const {
  if (!present() || !value_->is_number()) {
    reject("must be a number");
  }
  return value_->get<double>();
}

bool Json::flag() const {
  if (!present() || !value_->is_boolean()) {
    reject("must be true or false");
  }
  return value_->get<bool>();
}

std::string Json::text() const {
  if (!present() || !value_->is_string()) {
    reject("must be text");
  }
  return value_->get<std::string>();
}

std::string Json::complaint(std::string_view reason) const {
  return fmt::format("{}: {} is {}, but {}", document_->origin, name_, show(value_), reason);
}

void Json::reject(std::string_view reason) const {
  throw Error(TN_ERROR_INVALID_DATA, complaint(reason));
}

void Json::refuse(std::string_view reason) const {
  throw Error(TN_ERROR_UNSUPPORTED, complaint(reason));
}

}  // namespace tenon::models
