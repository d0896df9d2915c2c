// Reads an input's bytes as the decisions of a program. A zero always takes the ordinary way, and
// so does an input that has run out.
#pragma once

#include <cstdint>
#include <iterator>
#include <string_view>

#include "tests/fuzz/mutations.h"

namespace tenon::fuzz {

class Choices {
 public:
  explicit Choices(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool is_spent() const { return bytes_.empty(); }

  uint8_t byte() {
    const uint8_t first = is_spent() ? 0 : bytes_.front();
    bytes_.remove_prefix(is_spent() ? 0 : 1);
    return first;
  }

  size_t below(size_t bound) { return byte() % bound; }
  bool strays() { return byte() >= 192; }

  template <typename Items>
  auto& pick(Items& items) {
    return items[below(std::size(items))];
  }

  // `usual`, unless the input strays.
  int64_t around(int64_t usual) {
    const uint8_t choice = byte();
    return choice < 64 ? usual : edge_integer(choice);
  }

 private:
  std::string_view bytes_;
};

}  // namespace tenon::fuzz
