// A model that a static object holds. The check runs after main, so this is a program of its own.
#include <doctest/doctest.h>

#include <cstdlib>

#include "tests/models/harness.h"

namespace tenon::testing {
namespace {

struct Late {
  TestModel model;

  ~Late() {
    tn_value value{};
    if (tn_model_query(model.get(), "end_tokens", &value) != TN_OK || value.count != 3 ||
        value.as.integers[0] != 1 || value.as.integers[2] != 3) {
      std::_Exit(EXIT_FAILURE);
    }
  }
};

TEST_CASE("a static object may query its model after main") {
  SeededCheckpoint checkpoint({});
  checkpoint.config["eos_token_id"] = "[1, 2, 3]";
  static Late late{TestModel(checkpoint)};
  CHECK(late.model.query("end_tokens").integers() == Tokens{1, 2, 3});
}

}  // namespace
}  // namespace tenon::testing
