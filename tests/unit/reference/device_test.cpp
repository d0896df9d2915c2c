#include <doctest/doctest.h>

#include <tenon/tenon.hpp>

#include "bindings/schemas/schema.h"

namespace tenon {
namespace {

std::string placement(const Device& device, const OperatorDescription& node) {
  return Operator(device, node).query("node.placement", 0).text();
}

TEST_CASE("every operator has its own loops, and core_only declines just the composites") {
  const Runtime runtime = Runtime::create();
  const Device whole(runtime, "reference");
  const Device core(runtime, "reference", {{"core_only", 1}});
  for (const schemas::Schema& schema : schemas::read_schemas(runtime)) {
    CAPTURE(schema.name);
    for (const tn_dtype dtype : schemas::main_dtypes(schema)) {
      const OperatorDescription node = schemas::plain_node(schema, dtype);
      if (schema.operator_class == "composite") {
        CHECK(placement(whole, node) == "native");
        CHECK(placement(core, node) == "expanded");
      } else {
        const std::string expected = schema.operator_class == "runtime" ? "runtime" : "native";
        CHECK(placement(whole, node) == expected);
        CHECK(placement(core, node) == expected);
      }
    }
  }
}

TEST_CASE("a wrong option is refused by name") {
  const Runtime runtime = Runtime::create();
  CHECK_THROWS_WITH(Device(runtime, "reference", {{"threads", 2}}), doctest::Contains("threads"));
  CHECK_THROWS_WITH(Device(runtime, "reference", {{"core_only", 2}}), doctest::Contains("0 or 1"));
  CHECK_THROWS_WITH(Device(runtime, "reference", {{"core_only", "yes"}}),
                    doctest::Contains("0 or 1"));
}

}  // namespace
}  // namespace tenon
