#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tests/conformance/operators/trial.h"
#include "tests/conformance/runner/policy.h"
#include "tests/conformance/runner/selection.h"

namespace tenon::conformance {
namespace {

const std::vector<Case>& catalogue() {
  static const std::vector<Case> cases = all_cases(Runtime::create());
  return cases;
}

bool has(const std::string& pattern) {
  return std::ranges::any_of(catalogue(),
                             [&](const Case& test) { return matches(pattern, test.name); });
}

TEST_CASE("names are distinct, and none is a pattern") {
  std::set<std::string> names;
  for (const Case& test : catalogue()) {
    if (!names.insert(test.name).second || test.name.find_first_of("*?[\\ ") != std::string::npos) {
      FAIL(test.name);
    }
  }
  CHECK(names.size() > 5000);
}

TEST_CASE("every schema has cases in every dtype, and quick ones") {
  std::set<std::string> groups;
  std::set<std::string> quick;
  for (const Case& test : catalogue()) {
    const std::string name(name_part(test.name, 1));
    groups.insert(name + " " + std::string(name_part(test.name, 2)));
    if (test.quick) {
      quick.insert(name);
    }
  }
  for (const schemas::Schema& schema : schemas::read_schemas(Runtime::create())) {
    CAPTURE(schema.name);
    CHECK(quick.contains(schema.name));
    for (const tn_dtype dtype : schemas::main_dtypes(schema)) {
      CHECK(groups.contains(schema.name + " " + dtype_name(dtype)));
    }
  }
}

TEST_CASE("the derivation finds the shapes and attributes that matter") {
  for (const char* name : {
           "operators/adamw_step/f32/in_place/all",
           "operators/adamw_step/f32/in_place/second_moment",
           "operators/add/f16/sizes/scalar",
           "operators/add/i64/sizes/b_is_a_column",
           "operators/add/f32/in_place/transposed_a",
           "operators/add/f32/bindings/shared_b",
           "operators/argmax/f32/values/ties/*last=1",
           "operators/attention/f32+bf16/bad_index/past_end",
           "operators/cast/f64/values/edges/dtype=bf16",
           "operators/convolution/f32/sizes/x.0=70001",
           "operators/convolution/f32/layouts/channels_last",
           "operators/cross_entropy/f32+i32/bad_index/before_start",
           "operators/embedding_backward/f32/bad_index/past_end",
           "operators/gather/f32+i32/values/ordinary/negative_indices=1",
           "operators/linear/f32+f16/bindings/transposed_constants",
           "operators/matmul/f32/sizes/a.2=0",
           "operators/reduce_mean/f32/sizes/x.1=0",
           "operators/rms_norm/f16/values/large/epsilon=12.5",
           "operators/scatter/f16/in_place/data",
       }) {
    CAPTURE(name);
    CHECK(has(name));
  }
  CHECK_FALSE(has("operators/argmax/f32/sizes/x.1=0"));
}

TEST_CASE("every pattern of every profile matches a case") {
  for (const Profile& profile : built_in_profiles()) {
    for (const std::string& pattern : profile.patterns) {
      CAPTURE(pattern);
      CHECK(has(pattern));
    }
  }
}

TEST_CASE("a mistake in a schema's cases is named") {
  const std::string head =
      "name = 'twice'\ninputs = [{ name = 'x', type = 'f32' }]\ntolerance = { kind = 'exact' }\n";
  CHECK(schemas::parse_schema(head + "cases = [{ inputs = { x = [2] } }]").cases.size() == 1);
  CHECK_THROWS_WITH(schemas::parse_schema(head + "cases = [{ inputs = { y = [2] } }]"),
                    "the schema 'twice': a case names the unknown input 'y'");
  CHECK_THROWS_WITH(schemas::parse_schema(head + "cases = [{ input = {} }]"),
                    "the schema 'twice': a case has the unknown key 'input'");
  CHECK_THROWS_WITH(schemas::parse_schema(head + "cases = [{ inputs.x = 2 }]"),
                    doctest::Contains("a shape must be a list"));
  CHECK_THROWS_WITH(schemas::parse_schema(head + "cases = [{ inputs.x = [2], domains.x = [1] }]"),
                    doctest::Contains("a list of two numbers"));
  CHECK_THROWS_WITH(
      schemas::parse_schema(head + "cases = [{ inputs.x = [2], domains.x = [0, '1'] }]"),
      doctest::Contains("must be a number"));
  CHECK_THROWS_WITH(schemas::parse_schema(head), "the schema 'twice': it has no case");
}

TEST_CASE("every 16-bit float survives the trip through a double") {
  for (const tn_dtype dtype : {TN_F16, TN_BF16}) {
    Tensor tensor(dtype, {2});
    size_t changed = 0;
    for (uint64_t bits = 0; bits < 0x10000; ++bits) {
      tensor.set_bits(0, bits);
      tensor.set_real(1, tensor.real(0));
      changed += std::isnan(tensor.real(0)) ? !std::isnan(tensor.real(1)) : tensor.bits(1) != bits;
    }
    CHECK(changed == 0);
  }
  CHECK(round_to(TN_F16, 2049) == 2048);
  CHECK(round_to(TN_F16, 65519) == 65504);
  CHECK(round_to(TN_F16, 65520) == HUGE_VAL);
  CHECK(round_to(TN_F16, 0x3p-25) == 0x1p-23);
  CHECK(round_to(TN_BF16, 1.01171875) == 1.015625);
}

TEST_CASE("a guard shows a write before, between or after the elements") {
  const Device device(Runtime::create(), "reference");
  const Stream stream(device);
  for (const int64_t place : {-1, 0, 4, 7, 8, 20}) {
    CAPTURE(place);
    GuardedBuffer buffer(device, dense(TN_F32, {3}), Layout::stepped, 0xFF);
    buffer.upload(stream);
    const tn_binding binding = buffer.binding().get();
    stream.fill(Memory::share(binding.memory), binding.offset + static_cast<uint64_t>(place), 0, 1);
    CHECK_THROWS(buffer.check_unchanged(stream, "x"));
    const bool is_element = place == 0 || place == 8;
    CHECK((to_status([&] { buffer.read_output(stream, "x"); }) == TN_OK) == is_element);
  }
}

}  // namespace
}  // namespace tenon::conformance
