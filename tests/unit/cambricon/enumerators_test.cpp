#include "drivers/cambricon/enumerators.h"

#include <doctest/doctest.h>

namespace tenon::cambricon {
namespace {

using Values = std::map<std::string, int>;

Values values_in(std::string_view header) {
  Values values;
  for (const auto& [name, value] : read_enumerators(header)) {
    if (value) {
      values.emplace(name, *value);
    }
  }
  return values;
}

TEST_CASE("enumerators count on from the last value, through comments and attributes") {
  const Values found = values_in(R"(
    #define MAJOR 2  /* the version */
    /* enum { HIDDEN = 9 }; */
    typedef enum {
      FIRST,  /*!< With a comma, a } and a # in its comment. */
      HEX = 0x1f,  // = 3,
      NEXT DEPRECATED("use \"HEX, or = FIRST", '"'),
      ALIAS = HEX,
      BELOW = -2,
      LAST,
    } kind_t;
    enum named { ONLY = 010 };
    void use(enum named value);)");
  CHECK(found == Values{{"MAJOR", 2},
                        {"FIRST", 0},
                        {"HEX", 31},
                        {"NEXT", 32},
                        {"ALIAS", 31},
                        {"BELOW", -2},
                        {"LAST", -1},
                        {"ONLY", 8}});
}

TEST_CASE("flags and sums have the values that a compiler gives them") {
  const Values found = values_in(R"(
    #define BASE (100)
    enum { A = 1U << 3, B, C = A | 1 << 1 + 1, D = (A | 1) + -BASE, E = -(1 + 2) };)");
  CHECK(found == Values{{"BASE", 100}, {"A", 8}, {"B", 9}, {"C", 12}, {"D", -91}, {"E", -3}});
}

TEST_CASE("a value that would take a compiler is never guessed, but its name is seen") {
  constexpr std::string_view header = R"(
    #define CALL(x) 1
    enum { PRODUCT = 2 * 3, AFTER, KNOWN = 4, HUGE = 0x1ffffffff, FOREIGN = ELSEWHERE, THEN };
    enum { TWICE_SHIFTED = 1 << 1 << 2, FAR = 1 << 40, DIFFERENCE = -1 - 1 };
    LIST(WRAPPED)  /* COMMENT */
    enum { BEFORE,
    #if FEATURE
      OPTIONAL = 7,
    #endif
      UNCERTAIN, CERTAIN = 9 };
    #if FEATURE
    enum { AGREED, DISPUTED };
    #else
    enum { AGREED, DISPUTED = 2 };
    #endif
  )";
  CHECK(values_in(header) == Values{{"KNOWN", 4}, {"BEFORE", 0}, {"CERTAIN", 9}, {"AGREED", 0}});
  const Enumerators seen = read_enumerators(header);
  for (const char* name : {"PRODUCT", "AFTER", "WRAPPED", "OPTIONAL", "UNCERTAIN", "DISPUTED"}) {
    CHECK(seen.contains(name));
  }
  CHECK_FALSE(seen.contains("COMMENT"));
}

TEST_CASE("a header that is cut anywhere gives no name a wrong count") {
  constexpr std::string_view header = "enum { A, /* x */ B(\"y\"), C = A, };\n#define D 1\n";
  const Values whole = values_in(header);
  REQUIRE(whole.size() == 4);
  for (size_t length = 0; length < header.size(); ++length) {
    for (const auto& [name, value] : values_in(header.substr(0, length))) {
      CHECK(whole.at(name) == value);
    }
  }
}

}  // namespace
}  // namespace tenon::cambricon
