// Logits against the oracle. The suite "any device" is also run on other devices than cpu.
#include <doctest/doctest.h>

#include <string>

#include "tests/models/harness.h"
#include "tests/models/oracle.h"
#include "tests/unit/common/warnings.h"

namespace tenon::testing {
namespace {

// A prompt, single steps, and another run of tokens, with the logits of every position.
Logits converse(TestSequence& sequence, const Tokens& tokens) {
  Logits logits;
  auto next = tokens.begin();
  for (const int count : {7, 1, 1, 3}) {
    const Logits more = sequence.feed_all({next, next + count});
    logits.insert(logits.end(), more.begin(), more.end());
    next += count;
  }
  return logits;
}

double error_of(const ModelShape& shape, tn_dtype weights = TN_F32, const char* cache = "f32") {
  const SeededCheckpoint checkpoint(shape);
  const TestModel model(checkpoint, {{"weights", dtype_name(weights)}});
  CHECK(model.query("host_nodes").text().empty());
  TestSequence sequence(model, {{"cache", cache}});
  const Tokens tokens = seeded_tokens(12);
  return relative_error(converse(sequence, tokens),
                        oracle_logits(checkpoint, tokens, {.matrices = weights}));
}

TEST_CASE("GPT-2 gives the oracle's logits" * doctest::test_suite("any device")) {
  CHECK(error_of({.architecture = "gpt2"}) < f32_tolerance);
}

TEST_CASE("Llama gives the oracle's logits" * doctest::test_suite("any device")) {
  CHECK(error_of({.architecture = "llama", .tied = false, .dtype = TN_BF16}) < f32_tolerance);
}

TEST_CASE("Qwen2 with f16 weights gives the oracle's logits" * doctest::test_suite("any device")) {
  CHECK(error_of({.architecture = "qwen2"}, TN_F16) < f32_tolerance);
}

TEST_CASE("an f16 cache costs only its rounding" * doctest::test_suite("any device")) {
  const double error = error_of({}, TN_F32, "f16");
  CHECK(error < f16_cache_tolerance);
  CHECK(error > f32_tolerance);
}

TEST_CASE("every grouping of heads works") {
  for (const int64_t key_heads : {1, 2, 4}) {
    CAPTURE(key_heads);
    CHECK(error_of({.key_heads = key_heads}) < f32_tolerance);
  }
}

TEST_CASE("head_dim is trusted, even where the heads do not divide the hidden size") {
  CHECK(error_of({.hidden = 22, .heads = 3, .key_heads = 1, .head_size = 10}) < f32_tolerance);
}

TEST_CASE("Llama's optional biases are applied") {
  CHECK(error_of({.biases = true}) < f32_tolerance);
}

TEST_CASE("sizes that fill whole vectors and tiles work") {
  CHECK(error_of(
            {.vocabulary = 256, .hidden = 128, .intermediate = 192, .heads = 2, .key_heads = 1}) <
        f32_tolerance);
}

TEST_CASE("every stored dtype converts to every dtype of weights") {
  for (const std::string architecture : {"gpt2", "qwen2"}) {
    for (const tn_dtype stored : {TN_F32, TN_F16, TN_BF16}) {
      for (const tn_dtype weights : {TN_F32, TN_F16, TN_BF16}) {
        INFO(architecture, ": ", dtype_name(stored), " as ", dtype_name(weights));
        CHECK(error_of({.architecture = architecture, .dtype = stored}, weights) < f32_tolerance);
      }
    }
  }
}

TEST_CASE("a model reports what it is") {
  const SeededCheckpoint checkpoint({.architecture = "qwen2"});
  int64_t matrices = 0;
  int64_t vectors = 0;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    (tensor.shape.size() == 2 ? matrices : vectors) += static_cast<int64_t>(tensor.count());
  }
  const TestModel model(checkpoint, {{"weights", "bf16"}});
  CHECK(model.query("architecture").text() == "qwen2");
  CHECK(model.query("vocabulary").integer() == 67);
  CHECK(model.query("context").integer() == 48);
  CHECK(model.query("weights").text() == "bf16");
  CHECK(model.query("parameters").integer() == matrices + vectors);
  CHECK(model.query("weight_bytes").integer() == (2 * matrices) + (4 * vectors));
}

TEST_CASE("bf16 as f16 warns of the range, and a weight past it is refused by name") {
  const SeededCheckpoint checkpoint({.tied = false, .dtype = TN_BF16});
  const Warnings warnings;
  const TestModel fits(checkpoint, {{"weights", "f16"}});
  CHECK(warnings.mention("from bf16 to f16, whose range"));

  for (const char* name : {"model.layers.1.mlp.up_proj.weight", "model.embed_tokens.weight"}) {
    SeededCheckpoint large = checkpoint;
    large.tensors.at(name).spread = 1e5;
    check_refused([&] { const TestModel model(large, {{"weights", "f16"}}); }, TN_ERROR_UNSUPPORTED,
                  {name, "range of f16"});
  }
}

}  // namespace
}  // namespace tenon::testing
