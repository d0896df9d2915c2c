#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::models {

// A place in a JSON document, which knows its file and its field and names them when it fails.
// A field that is missing and one that is null are both absent.
class Json {
 public:
  // Each of these must hold an object.
  static Json parse(std::string_view text, const std::string& origin);
  static Json read(const std::string& path);

  [[nodiscard]] bool present() const;
  [[nodiscard]] bool is_list() const;

  // The fields of an object, or of an absent one, which has none.
  [[nodiscard]] Json operator[](const std::string& field) const;
  [[nodiscard]] std::vector<std::string> fields() const;
  // The items of a list.
  [[nodiscard]] std::vector<Json> items() const;

  // Each fails if the value is absent or of another kind.
  [[nodiscard]] int64_t integer(int64_t minimum, int64_t maximum) const;
  [[nodiscard]] double number() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string text() const;

  // Each throws "FILE: FIELD is VALUE, but REASON": as a malformed file, or as a valid one that
  // this version cannot serve.
  [[noreturn]] void reject(std::string_view reason) const;
  [[noreturn]] void refuse(std::string_view reason) const;

 private:
  struct Document;

  Json(std::shared_ptr<const Document> document, const nlohmann::json* value, std::string name);
  [[nodiscard]] std::string complaint(std::string_view reason) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_;  // null if the field is missing
  std::string name_;
};

}  // namespace tenon::models
