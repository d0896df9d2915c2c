// The loader's path has CANN's four operator libraries, with one operator in each.
#include <dlfcn.h>
#include <doctest/doctest.h>

#include "tests/unit/common/errors.h"
#include "tests/unit/common/operators.h"

namespace tenon::testing {
namespace {

bool is_loaded(const char* library) {
  return dlopen(library, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

TEST_CASE("libopapi.so is loaded only for an operator that the split libraries lack") {
  const Device device(Runtime::create(), "ascend");
  const tn_tensor_type one = dense(TN_F32, {1});
  const auto applied = [&](const char* name, float x) {
    return evaluate<float>(device, {name, {one}}, {{x}})[0];
  };
  CHECK(applied("neg", 2) == -2);
  CHECK(applied("relu", -2) == 0);
  CHECK(applied("exp", 0) == 1);
  CHECK_FALSE(is_loaded("libopapi.so"));

  CHECK(applied("abs", -2) == 2);
  CHECK(is_loaded("libopapi.so"));
  CHECK_FAILS(Operator(device, {"erf", {one}}), TN_ERROR_UNSUPPORTED, "does not export aclnnErf");
}

}  // namespace
}  // namespace tenon::testing
