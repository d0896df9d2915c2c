#include "tests/models/harness.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <random>

namespace tenon::testing {

const Runtime& runtime() {
  static const Runtime shared = Runtime::create();
  return shared;
}

Device open_device(const NamedValues& options) {
  return Device(runtime(), std::getenv("TENON_DEVICE") == nullptr ? "cpu" : "", options);
}

TestModel::TestModel(const std::filesystem::path& folder, const NamedValues& options,
                     const Device& device) {
  load(folder, options, device);
}

// The model's mappings outlive the files' names.
TestModel::TestModel(const SeededCheckpoint& checkpoint, const NamedValues& options,
                     const Device& device) {
  const TemporaryFolder folder;
  checkpoint.write(folder.path());
  load(folder.path(), options, device);
}

void TestModel::load(const std::filesystem::path& folder, const NamedValues& options,
                     const Device& device) {
  tn_model* model = nullptr;
  check(tn_model_load(runtime().get(), device.get(), folder.c_str(), to_c(options).data(),
                      count_of(options), &model));
  model_.reset(model, tn_model_release);
}

Value TestModel::query(const char* name) const {
  tn_value value{};
  check(tn_model_query(get(), name, &value));
  return Value::from_c(value);
}

TestSequence::TestSequence(const TestModel& model, const NamedValues& options)
    : vocabulary_(model.query("vocabulary").integer()) {
  tn_sequence* sequence = nullptr;
  check(tn_sequence_create(model.get(), to_c(options).data(), count_of(options), &sequence));
  sequence_.reset(sequence, tn_sequence_release);
}

Value TestSequence::query(const char* name) const {
  tn_value value{};
  check(tn_sequence_query(get(), name, &value));
  return Value::from_c(value);
}

Logits TestSequence::feed(const Tokens& tokens, uint64_t logit_rows) {
  Logits logits(logit_rows * vocabulary_, std::numeric_limits<float>::quiet_NaN());
  check(tn_sequence_feed(get(), tokens.data(), tokens.size(), logits.data(), logit_rows));
  return logits;
}

Tokens seeded_tokens(size_t count, uint32_t seed) {
  std::mt19937 generator(seed);
  Tokens tokens(count);
  for (int64_t& token : tokens) {
    token = static_cast<int64_t>(generator()) % ModelShape().vocabulary;
  }
  return tokens;
}

double relative_error(const Logits& actual, const Logits& expected) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size() || expected.empty()) {
    return infinity;
  }
  double error = 0;
  double largest = 0;
  for (size_t index = 0; index < expected.size(); ++index) {
    const double difference = std::abs(double{actual[index]} - expected[index]);
    if (std::isnan(difference)) {
      return infinity;
    }
    error = std::max(error, difference);
    largest = std::max(largest, std::abs(double{expected[index]}));
  }
  return error / largest;
}

}  // namespace tenon::testing
