#include "drivers/common/shared_library.h"

#include <doctest/doctest.h>

#include <cstdlib>

namespace tenon::driver {
namespace {

using doctest::Contains;

constexpr const char* variable = "TENON_TEST_LIBRARY";
constexpr const char* package = "acme-sdk";

TEST_CASE("the first library that loads gives its functions") {
  const SharedLibrary library(variable, {"libtenon-absent.so.2", "libm.so.6"}, package);
  const Symbol<"hypot", double(double, double)> hypot(library);
  CHECK(hypot(3, 4) == 5);
  CHECK_THROWS_WITH(library.find("absent"), Contains("libm.so.6 does not export absent"));
}

TEST_CASE("an optional function that is absent fails only when it is wanted, with the reason") {
  const SharedLibrary library(variable, {"libm.so.6"}, package);
  const OptionalSymbol<"hypot", double(double, double)> hypot(library);
  const OptionalSymbol<"absent", double(double)> absent(library);
  CHECK(hypot(3, 4) == 5);
  CHECK_FALSE(absent.exists());
  CHECK_THROWS_WITH(absent.require(), Contains("libm.so.6 does not export absent"));
  CHECK_THROWS_WITH(absent(1), Contains("libm.so.6 does not export absent"));
}

TEST_CASE("a missing library is reported with each name tried and the way to supply it") {
  for (const char* part :
       {"libtenon-absent.so.2: ", "libtenon-absent.so.1: ", "install acme-sdk", variable}) {
    CHECK_THROWS_WITH(
        SharedLibrary(variable, {"libtenon-absent.so.2", "libtenon-absent.so.1"}, package),
        Contains(part));
  }
}

TEST_CASE("a library named by the environment is the only one tried") {
  setenv(variable, "libm.so.6", 1);
  CHECK(SharedLibrary(variable, {"libtenon-absent.so.1"}, package).find("hypot") != nullptr);
  setenv(variable, "/absent/libm.so", 1);
  CHECK_THROWS_WITH(SharedLibrary(variable, {"libm.so.6"}, package), Contains("/absent/libm.so"));
  unsetenv(variable);
}

}  // namespace
}  // namespace tenon::driver
