#pragma once

#include <tenon/types.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tenon::models {

// The options of a C call. Names that are unknown or repeated, and values of the wrong kind, fail.
class Options {
 public:
  Options(const tn_named_value* options, uint32_t count,
          std::initializer_list<std::string_view> known);

  [[nodiscard]] std::optional<int64_t> integer(std::string_view name) const;
  [[nodiscard]] std::optional<double> real(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;

 private:
  [[nodiscard]] const tn_value* find(std::string_view name) const;

  std::span<const tn_named_value> options_;
};

}  // namespace tenon::models
