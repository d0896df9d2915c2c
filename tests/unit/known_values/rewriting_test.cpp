// Graphs that tempt a compiler into a wrong rewrite.
#include "tests/unit/known_values/target.h"

namespace tenon::known_values {
namespace {

TEST_CASE("explicit padding counts in the average that follows it") {
  Program program;
  const tn_tensor_id padded = program.node("pad", {program.input(filled(TN_F32, {1, 1, 3}, 3))},
                                           {{"pads_begin", {0, 0, 1}}, {"pads_end", {0, 0, 1}}});
  const tn_tensor_id pooled =
      program.node("average_pool", {padded}, {{"kernel", {3}}, {"count_padding", false}});
  CHECK(program.run(pooled) == f32({1, 1, 3}, {2, 3, 2}).within(1e-6));
}

TEST_CASE("a norm keeps its own epsilon when a product follows it") {
  Program program;
  const tn_tensor_id norm =
      program.node("rms_norm", {program.input(f32({2}, {3, 4}))}, {{"epsilon", 12.5}});
  const tn_tensor_id scaled = program.node("mul", {norm, program.input(f32({2}, {1, 2}))});
  CHECK(program.run(scaled) == f32({2}, {0.6, 1.6}).within(1e-6));
}

TEST_CASE("a narrowing cast survives the cast back") {
  Program program;
  const tn_tensor_id narrowed = program.cast(program.input(f32({2}, {70000, 2049})), TN_F16);
  CHECK(program.run(program.cast(narrowed, TN_F32)) == f32({2}, {infinity, 2048}));
}

}  // namespace
}  // namespace tenon::known_values
