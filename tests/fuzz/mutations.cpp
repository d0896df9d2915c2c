#include "tests/fuzz/mutations.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace tenon::fuzz {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view word_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

struct Piece {
  size_t start;
  size_t length;

  [[nodiscard]] std::string of(const std::string& text) const { return text.substr(start, length); }
};

// A whole run of `letters` at a random place. It is empty if the text has none from there on.
Piece random_run(const std::string& text, std::string_view letters, Random& random) {
  const size_t inside = text.find_first_of(letters, random.below(text.size() + 1));
  if (inside == std::string::npos) {
    return {text.size(), 0};
  }
  const size_t start = text.find_last_not_of(letters, inside) + 1;
  return {start, std::min(text.find_first_not_of(letters, inside), text.size()) - start};
}

// With its line feed.
Piece random_line(const std::string& text, Random& random) {
  const size_t start = text.rfind('\n', random.below(text.size() + 1)) + 1;
  return {start, std::min(text.find('\n', start), text.size() - 1) + 1 - start};
}

std::string random_value(Random& random) {
  static constexpr std::string_view others[] = {"true", "false", "null",  "[]",
                                                "{}",   "\"\"",  "[[1]]", "1e999"};
  if (random.one_in(4)) {
    return random.one_in(2) ? std::string(random.pick(others))
                            : fmt::format("{}", edge_real(random.below(256)));
  }
  return std::to_string(edge_integer(random.below(256)));
}

}  // namespace

int64_t edge_integer(uint64_t choice) {
  static constexpr int64_t small[] = {0, 1, 2, 3, -1, 4, 5, -2, 6, 7, 8, 9, -3, 16, 17, 33, 65};
  static constexpr int64_t large[] = {
      INT32_MAX,        INT32_MIN,        int64_t{1} << 31,  int64_t{1} << 32, int64_t{1} << 40,
      int64_t{1} << 56, int64_t{1} << 60, int64_t{1} << 62,  INT64_MAX,        INT64_MAX - 1,
      INT64_MIN,        INT64_MIN + 1,    TN_DIM_TOKEN_BASE,
  };
  return choice % 3 == 2 ? large[choice / 3 % std::size(large)] : small[choice % std::size(small)];
}

double edge_real(uint64_t choice) {
  using Limits = std::numeric_limits<double>;
  static constexpr double reals[] = {
      0,
      1,
      -1,
      0.5,
      2.5,
      1e-9,
      1e-40,
      3e9,
      1e19,
      -1e19,
      3e38,
      Limits::infinity(),
      -Limits::infinity(),
      Limits::quiet_NaN(),
  };
  return reals[choice % std::size(reals)];
}

void mutate_bytes(std::string& input, const Seeds& seeds, Random& random) {
  const size_t place = random.below(input.size() + 1);
  const auto byte = static_cast<char>(random.below(256));
  const std::string& donor = random.pick(seeds);
  switch (random.below(8)) {
    case 0:
      input.erase(place, 1 + random.below(8));
      break;
    case 1:
      input.insert(place, 1, byte);
      break;
    case 2: {
      const size_t start = random.below(donor.size());
      input.insert(place, donor, start, random.below(64));
      break;
    }
    case 3:
      input.resize(place);
      break;
    default:
      input.replace(place, 1, 1, byte);
  }
}

void mutate_text(std::string& input, const Seeds& seeds, Random& random) {
  // The nearer a donor is to the input, the more of its words mean something there.
  std::string donor = random.pick(seeds);
  for (int tries = 0; tries < 16 && !donor.starts_with(input.substr(0, 4)); ++tries) {
    donor = random.pick(seeds);
  }
  const Piece line = random_line(input, random);
  const Piece word = random_run(input, word_letters, random);
  const Piece number = random_run(input, digits, random);
  switch (random.below(10)) {
    case 0:
      return mutate_bytes(input, seeds, random);
    case 1:
      input.erase(line.start, line.length);
      break;
    case 2:
      input.insert(line.start, random_line(donor, random).of(donor));
      break;
    case 3:
      input.replace(word.start, word.length, random_value(random));
      break;
    case 4:
    case 5:
    case 6:
      input.replace(word.start, word.length, random_run(donor, word_letters, random).of(donor));
      break;
    default:
      input.replace(number.start, number.length, random_value(random));
  }
}

}  // namespace tenon::fuzz
