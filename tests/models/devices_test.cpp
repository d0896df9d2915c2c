// Devices that lack something, or fail, as the simulated NPU plays them.
#include <doctest/doctest.h>

#include <string>

#include "tests/models/harness.h"
#include "tests/models/oracle.h"

namespace tenon::testing {
namespace {

double error_of(TestSequence sequence, const SeededCheckpoint& checkpoint) {
  const Tokens tokens = seeded_tokens(5);
  return relative_error(sequence.feed_all(tokens), oracle_logits(checkpoint, tokens));
}

TEST_CASE("a device without bf16 runs a bf16 checkpoint, but cannot hold it as bf16") {
  const Device device(runtime(), "sim", {{"profile", "kunlun"}});
  const SeededCheckpoint checkpoint({.dtype = TN_BF16});
  CHECK(error_of(TestSequence(TestModel(checkpoint, {}, device)), checkpoint) < f32_tolerance);
  check_refused([&] { const TestModel model(checkpoint, {{"weights", "bf16"}}, device); },
                TN_ERROR_UNSUPPORTED, {"has no bf16"});
}

TEST_CASE("nodes run on the host only when that is allowed, and are then listed") {
  const TemporaryFolder folder;
  const std::string profile = folder.path() / "no_f16.toml";
  write_file(profile, "format = 1\nmissing_dtypes = [\"f16\"]\n");
  const Device device(runtime(), "sim", {{"profile", profile}});
  const SeededCheckpoint checkpoint({});

  const TestModel strict(checkpoint, {}, device);
  check_refused([&] { const TestSequence sequence(strict, {{"cache", "f16"}}); },
                TN_ERROR_UNSUPPORTED, {"cast", "fallback"});
  CHECK(error_of(TestSequence(strict), checkpoint) < f32_tolerance);

  const TestModel lenient(checkpoint, {{"fallback", true}}, device);
  CHECK(lenient.query("host_nodes").text().empty());
  CHECK(error_of(TestSequence(lenient, {{"cache", "f16"}}), checkpoint) < f16_cache_tolerance);
  CHECK(lenient.query("host_nodes").text().find("cast in layer 1 attention: ") !=
        std::string::npos);
}

TEST_CASE("a step that the device fails can be taken again") {
  const SeededCheckpoint checkpoint({});
  const Tokens tokens = seeded_tokens(40);
  const Logits expected = oracle_logits(checkpoint, tokens);
  for (const char* fault : {"fail_launch", "fail_submission"}) {
    INFO(std::string(fault));
    // Loading takes fewer calls than this, and the steps together take more.
    const Device device(runtime(), "sim", {{fault, 500}});
    TestSequence sequence(TestModel(checkpoint, {}, device));
    Logits logits(expected.size());
    int failures = 0;
    for (size_t step = 0; step < tokens.size(); ++step) {
      float* row = &logits[step * checkpoint.shape.vocabulary];
      if (tn_sequence_feed(sequence.get(), &tokens[step], 1, row, 1) != TN_OK) {
        ++failures;
        check(tn_sequence_feed(sequence.get(), &tokens[step], 1, row, 1));
      }
    }
    CHECK(failures == 1);
    CHECK(relative_error(logits, expected) < f32_tolerance);
  }
}

}  // namespace
}  // namespace tenon::testing
