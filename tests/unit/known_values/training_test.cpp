// Gradients, losses, dropout and loss scaling.
#include <algorithm>
#include <cmath>

#include "tests/unit/known_values/target.h"

namespace tenon::known_values {
namespace {

Array flag(bool value) {
  return array(TN_BOOL, {}, {value ? 1.0L : 0.0L});
}

Array scalar(Number value) {
  return f32({}, {value});
}

TEST_CASE("an embedding's gradient adds up repeated ids and leaves out the padding row") {
  CHECK(run("embedding_backward", {f32({4, 1}, {1, 2, 4, 8}), i64({4}, {1, 1, 2, 0})},
            {{"rows", 3}, {"padding_index", 0}}) == f32({3, 1}, {0, 3, 4}));
}

TEST_CASE("an ignored label is neither counted nor used as an index") {
  const Array logits = filled(TN_F32, {2, 4}, 0);
  const Array labels = i64({2}, {2, -100});
  CHECK(run("cross_entropy", {logits, labels}) == f32({2}, {1.38629, 0}).within(1e-5));
  CHECK(run("cross_entropy_backward", {logits, labels, f32({2}, {1, 1})}) ==
        f32({2, 4}, {0.25, 0.25, -0.75, 0.25, 0, 0, 0, 0}).within(1e-6));
}

TEST_CASE("batch norm gives the biased variance, from which either running rule follows") {
  const Node norm{"batch_norm_training", {f32({4, 1}, {0, 2, 4, 10})}};
  CHECK(run_for_output(norm, 1) == f32({1}, {4}).within(1e-6));
  // From 1, with a weight of 0.1, this gives 2.3 as it is and 2.76667 times 4 / 3.
  CHECK(run_for_output(norm, 2) == f32({1}, {14}).within(1e-5));
}

TEST_CASE("a large mean does not cancel a batch's variance") {
  const Node norm{"batch_norm_training", {f32({5, 1}, {30000, 30001, 30002, 30003, 30004})}};
  CHECK(run_for_output(norm, 2) == f32({1}, {2}).within(1e-5));
}

TEST_CASE("batch norm's gradients take x and gradient in different orders") {
  const Array channels_last = f32({4}, {0, 10, 2, 30}).view({1, 2, 1, 2}, {4, 1, 4, 2});
  const Node backward{
      "batch_norm_backward",
      {channels_last, f32({1, 2, 1, 2}, {1, 2, 3, 5}), f32({2}, {1, 20}), f32({2}, {1, 0.1})}};
  CHECK(run_for_output(backward, 1) == f32({2}, {1, 2}).within(1e-5));
  CHECK(run_for_output(backward, 2) == f32({2}, {3, 8}));
}

TEST_CASE("a norm's gradients are right when only some are wanted") {
  const Node backward{"layer_norm_backward", {f32({1, 2}, {0, 2}), f32({1, 2}, {1, 2})}};
  CHECK(run_for_output(backward, 1) == f32({2}, {-1, 2}).within(2e-5));
  CHECK(run_for_output(backward, 2) == f32({2}, {1, 2}));
}

TEST_CASE("a norm's gradient may be written over the one that it comes from") {
  Program program;
  const tn_tensor_id gradient = program.input(f32({2}, {1, 0}));
  const tn_tensor_id x = program.input(f32({2}, {3, 4}));
  const auto results = program.outputs("rms_norm_backward", {x, gradient}, {{"epsilon", 0.0}});
  CHECK(program.run_over_first_input(results[0]) == f32({2}, {0.18102, -0.13576}).within(1e-5));
}

TEST_CASE("a weight's gradient sums a batch past 65535") {
  const Array ones = filled(TN_F32, {65536, 1, 1, 1}, 1);
  CHECK(run("convolution_backward_weight", {ones, ones}, {{"kernel", {1, 1}}}) ==
        f32({1, 1, 1, 1}, {65536}));
}

TEST_CASE("a query that sees no key has a gradient of zero") {
  const Node backward{
      "attention_backward",
      {filled(TN_F32, {1, 2, 1, 1}, 0), f32({1, 2, 1, 1}, {1, 3}), f32({1, 2, 1, 1}, {2, 4}),
       filled(TN_F32, {1, 2, 1, 1}, 1), array(TN_BOOL, {2, 2}, {1, 1, 0, 0})},
      {{"scale", 1.0}}};
  CHECK(run_for_output(backward, 0) == f32({1, 2, 1, 1}, {1, 0}).within(1e-6));
  CHECK(run_for_output(backward, 1) == f32({1, 2, 1, 1}, {0, 0}));
  CHECK(run_for_output(backward, 2) == f32({1, 2, 1, 1}, {0.5, 0.5}).within(1e-6));
}

TEST_CASE("dropout repeats its mask for the same state") {
  const Array state = array(TN_I64, {2}, {7, 11});
  const Node forward{"dropout", {filled(TN_F32, {1024}, 1), state}, {{"probability", 0.5}}};
  std::vector<Number> expected = run("random", {state}, {{"shape", Dims{1024}}}).numbers();
  for (Number& number : expected) {
    number = number >= 0.5 ? 2 : 0;
  }
  CHECK(run_for_output(forward, 0) == f32({1024}, expected));
  CHECK(run_for_output(forward, 0) == f32({1024}, expected));
}

TEST_CASE("an overflow in f16 is flagged, skips the step and lowers the scale") {
  const Array large = array(TN_F16, {1}, {60000});
  const Array gradient = run("add", {large, large});
  const Array overflowed = run_for_output({"unscale", {gradient, scalar(0.5), flag(false)}}, 1);
  CHECK(overflowed == flag(true));

  const Array parameter = array(TN_F16, {1}, {3});
  const Node step{
      "sgd_step",
      {parameter, parameter, gradient, scalar(0.1), scalar(0.9), scalar(0), overflowed}};
  CHECK(run_for_output(step, 0) == parameter);
  CHECK(run_for_output(step, 1) == parameter);

  const Node update{"update_loss_scale", {scalar(1024), array(TN_I32, {}, {7}), overflowed}};
  CHECK(run_for_output(update, 0) == scalar(512));
  CHECK(run_for_output(update, 1) == array(TN_I32, {}, {0}));
}

TEST_CASE("the loss scale does not grow to infinity") {
  const Array scale = scalar(std::ldexp(1.0L, 127));
  const Node update{
      "update_loss_scale", {scale, array(TN_I32, {}, {0}), flag(false)}, {{"interval", 1}}};
  CHECK(run_for_output(update, 0) == scale);
}

TEST_CASE("a scale is not narrowed to the gradient's dtype") {
  const Node unscale{"unscale", {array(TN_F16, {1}, {0x1p-10}), scalar(131072), flag(false)}};
  CHECK(run_for_output(unscale, 0) == array(TN_F16, {1}, {128}));
}

}  // namespace
}  // namespace tenon::known_values
