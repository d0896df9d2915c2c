#include "drivers/cambricon/enumerators.h"

#include <doctest/doctest.h>

namespace tenon::cambricon {
namespace {

TEST_CASE("enumerators count on from the last value, through comments and attributes") {
  const Enumerators found = read_enumerators(R"(
    #define MAJOR 2  /* the version */
    /* enum { HIDDEN = 9 }; */
    typedef enum {
      FIRST,  /*!< With a comma, a } and a # in its comment. */
      HEX = 0x1f,  // = 3,
      NEXT DEPRECATED("use HEX, or = FIRST"),
      ALIAS = HEX,
      BELOW = -2,
      LAST,
    } kind_t;
    enum named { ONLY = 010 };
    void use(enum named value);)");
  CHECK(found == Enumerators{{"MAJOR", 2},
                             {"FIRST", 0},
                             {"HEX", 31},
                             {"NEXT", 32},
                             {"ALIAS", 31},
                             {"BELOW", -2},
                             {"LAST", -1},
                             {"ONLY", 8}});
}

TEST_CASE("a value that would take a compiler is left out, never guessed") {
  const Enumerators found = read_enumerators(R"(
    #define SUM (1 + 2)
    #define CALL(x) 1
    enum { SHIFTED = 1 << 3, AFTER, KNOWN = 4, HUGE = 0x1ffffffff, FOREIGN = ELSEWHERE, THEN };
    enum { BEFORE,
    #if FEATURE
      OPTIONAL,
    #endif
      UNCERTAIN };)");
  CHECK(found == Enumerators{{"KNOWN", 4}, {"BEFORE", 0}});
}

TEST_CASE("a header that is cut anywhere gives no name a wrong count") {
  constexpr std::string_view header = "enum { A, /* x */ B(\"y\"), C = A, };\n#define D 1\n";
  const Enumerators whole = read_enumerators(header);
  REQUIRE(whole.size() == 4);
  for (size_t length = 0; length < header.size(); ++length) {
    for (const auto& [name, value] : read_enumerators(header.substr(0, length))) {
      CHECK(whole.at(name) == value);
    }
  }
}

}  // namespace
}  // namespace tenon::cambricon
