#include "hal/base/text.h"

#include <nlohmann/json.hpp>

namespace tenon::hal {

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string valid_utf8(std::string_view text) {
  auto valid = nlohmann::json::parse(json_string(text)).get<std::string>();
  for (const std::string_view forbidden : {"\uFFFE", "\uFFFF"}) {
    for (size_t at = valid.find(forbidden); at != std::string::npos;
         at = valid.find(forbidden, at)) {
      valid.replace(at, forbidden.size(), "\uFFFD");
    }
  }
  return valid;
}

}  // namespace tenon::hal
