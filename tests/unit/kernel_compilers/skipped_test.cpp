// The environment takes something away from TENON_TEST_DRIVER, and TENON_TEST_REASON names it.
#include <doctest/doctest.h>

#include <cstdlib>

#include "tests/unit/common/errors.h"
#include "tests/unit/common/operators.h"

namespace tenon::testing {
namespace {

TEST_CASE("a driver that lacks what it needs is skipped with the reason, and the others work") {
  const char* driver = std::getenv("TENON_TEST_DRIVER");
  const char* reason = std::getenv("TENON_TEST_REASON");
  REQUIRE((driver != nullptr && reason != nullptr));
  CHECK(reason_for_skipping(driver).c_str() == doctest::Contains(reason));
  const Runtime runtime = Runtime::create();
  CHECK_FAILS(Device(runtime, driver), TN_ERROR_NOT_FOUND, reason);
  CHECK(one_plus_two(Device(runtime)) == 3);
}

}  // namespace
}  // namespace tenon::testing
