// Options and properties: the owning form of tn_value.
#pragma once

#include <tenon/types.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tenon::hal {

using Value = std::variant<int64_t, double, std::string, std::vector<int64_t>>;

// Copies a caller's value, naming it if it is malformed.
Value copy_value(std::string_view name, const tn_value& value);
// Points into `value`.
tn_value view_value(const Value& value);

// A caller's named values. Each is taken by the code that understands it.
class Options {
 public:
  Options() = default;
  explicit Options(std::span<const tn_named_value> options);

  std::optional<Value> take(std::string_view name);
  std::optional<int64_t> take_integer(std::string_view name);
  std::optional<std::string> take_text(std::string_view name);
  bool take_flag(std::string_view name, bool by_default = false);

  // What nothing took. It points into this object.
  std::vector<tn_named_value> remaining() const;
  void refuse_remaining(std::string_view noun = "option") const;

 private:
  std::vector<std::pair<std::string, Value>> entries_;
};

}  // namespace tenon::hal
