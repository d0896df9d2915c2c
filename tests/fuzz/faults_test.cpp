// Small inputs that could crash Tenon, stall it, exhaust its memory or get an obscure refusal.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/fuzz/refusal.h"

namespace tenon::fuzz {
namespace {

using doctest::Contains;

doctest::String schema_refusal(std::string_view types, std::string_view attributes,
                               std::string_view size = "2") {
  constexpr const char* text = R"(schema
format = 1
[[operator]]
name = "zz.shaped"
class = "core"
shape = "reshape"
types.T = [{}]
inputs = [{{ name = "x", type = "T" }}]
outputs = [{{ name = "y", type = "T" }}]
attributes = [{}]
tolerance.kind = "exact"
cases = [{{ inputs.x = [{}] }}])";
  return refusal(small_files_target, fmt::format(text, types, attributes, size));
}

TEST_CASE("a user's schema must be sound, and fit the shape rule that it borrows") {
  const std::string shape = "{ name = 'shape', type = 'dims', default = [2] }";
  CHECK(schema_refusal("'f32'", shape) == "");
  CHECK(schema_refusal("'f32'", "{ name = 'shape', type = 'real', default = 2.0 }") ==
        Contains("another type than the shape rule reshape takes"));
  CHECK(schema_refusal("'f32'", shape + "," + shape) == Contains("two attributes are named shape"));
  CHECK(schema_refusal("", shape) == Contains("T lists no dtypes"));
  CHECK(schema_refusal("'f32'", shape, "1e19") == Contains("must be an integer"));
}

TEST_CASE("a schema that registers has dtypes for the tools to try") {
  const auto refusal_with = [](std::string_view type) {
    constexpr const char* text = R"(schema
format = 1
[[operator]]
name = "zz.typed"
class = "core"
shape = "same"
types = {{ T = ["f32"], W = {{ widens_to = "T" }} }}
inputs = [{{ name = "x", type = "{}" }}]
outputs = [{{ name = "y", type = "f32" }}]
attributes = [{{ name = "dtype", type = "real", default = 1.0 }}]
tolerance.kind = "exact"
cases = [{{ inputs.x = [2] }}])";
    return refusal(small_files_target, fmt::format(text, type));
  };
  CHECK(refusal_with("f32") == "");
  CHECK(refusal_with("W") == Contains("after a required input of the type T"));
}

TEST_CASE("planning a convolution takes no memory in step with its weights") {
  CHECK(onnx_refusal("Conv f32[1,1,4294967296] f32[2,1,4294967296]") == "");
  CHECK(onnx_refusal("Conv f32[1,1099511627776,3] f32[2,1099511627776,3]") == "");
  CHECK(onnx_refusal("ConvTranspose f32[1,1099511627776,3] f32[1099511627776,2,3]") == "");
}

TEST_CASE("strides that would overflow reach no driver") {
  const auto plan_copy = [](int64_t stride) {
    return Operator(shared_cpu(), {"copy", {strided(TN_U8, {2, 2}, {1, stride})}});
  };
  CHECK_NOTHROW(plan_copy(int64_t{1} << 60));
  CHECK_THROWS_WITH(plan_copy(int64_t{1} << 62), Contains("more than the limit of 2^61 bytes"));
  CHECK_THROWS_WITH(plan_copy(INT64_MAX), Contains("overflows"));
}

TEST_CASE("the long axes of an empty tensor take no time") {
  CHECK(onnx_refusal("NonMaxSuppression f32[1000000,0,4]{} f32[1000000,1000000,0]{}") == "");
}

}  // namespace
}  // namespace tenon::fuzz
