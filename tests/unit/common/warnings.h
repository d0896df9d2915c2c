#pragma once

#include <tenon/tenon.h>

#include <string>
#include <string_view>

namespace tenon::testing {

// Collects the warnings that are logged while it lives.
class Warnings {
 public:
  Warnings() { tn_set_logger(TN_LOG_WARNING, append, &text_); }
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { tn_set_logger(TN_LOG_WARNING, nullptr, nullptr); }

  // One on each line.
  [[nodiscard]] const std::string& text() const { return text_; }

  [[nodiscard]] bool mention(std::string_view phrase) const {
    return text_.find(phrase) != std::string::npos;
  }

 private:
  static void append(void* text, int32_t /*level*/, const char* message) {
    static_cast<std::string*>(text)->append(message).append("\n");
  }

  mutable std::string text_;  // the logger writes it, also in a const object
};

}  // namespace tenon::testing
