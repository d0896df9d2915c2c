// Bad handles, pointers and options.
#include <doctest/doctest.h>

#include <string>

#include "tests/models/harness.h"
#include "tests/unit/common/warnings.h"

namespace tenon::testing {
namespace {

void check_status(tn_status status, tn_status expected, std::string_view phrase) {
  check_refused([status] { check(status); }, expected, {phrase});
}

template <typename Target, typename Source>
Target* as(Source* handle) {
  return reinterpret_cast<Target*>(handle);
}

struct Loaded {
  Device device = open_device();
  SeededCheckpoint checkpoint{ModelShape()};
  TestModel model{checkpoint, {}, device};
  TestSequence sequence{model};
  tn_value value{};
  int64_t token = 1;
  float logit = 0;
};

TEST_CASE_FIXTURE(Loaded, "null handles and handles of another kind are refused") {
  constexpr tn_status bad = TN_ERROR_INVALID_HANDLE;
  tn_model* no_model = model.get();
  check_status(tn_model_load(nullptr, device.get(), ".", nullptr, 0, &no_model), bad,
               "runtime is null");
  CHECK(no_model == nullptr);
  check_status(tn_model_load(runtime().get(), nullptr, ".", nullptr, 0, &no_model), bad,
               "device is null");
  check_status(
      tn_model_load(as<tn_runtime>(device.get()), device.get(), ".", nullptr, 0, &no_model), bad,
      "runtime is a handle of another kind");
  check_status(
      tn_model_load(runtime().get(), as<tn_device>(model.get()), ".", nullptr, 0, &no_model), bad,
      "device is a handle of another kind");

  tn_sequence* no_sequence = sequence.get();
  check_status(tn_sequence_create(nullptr, nullptr, 0, &no_sequence), bad, "model is null");
  CHECK(no_sequence == nullptr);
  check_status(tn_model_query(as<tn_model>(device.get()), "context", &value), bad, "not a model");
  check_status(tn_sequence_feed(as<tn_sequence>(model.get()), &token, 1, nullptr, 0), bad,
               "not a sequence");
  check_status(tn_sequence_rewind(nullptr, 0), bad, "sequence is null");
  check_status(tn_sequence_query(nullptr, "length", &value), bad, "sequence is null");
  check_status(tn_sampler_sample(as<tn_sampler>(sequence.get()), &logit, 1, &token), bad,
               "not a sampler");
  CHECK(tn_query(model.get(), "name", &value) == bad);
}

TEST_CASE_FIXTURE(Loaded, "releasing null, or through the wrong function, does no harm") {
  const Warnings warnings;
  tn_model_release(nullptr);
  tn_sequence_release(nullptr);
  tn_sampler_release(nullptr);
  CHECK_FALSE(warnings.mention("not released"));
  tn_model_release(as<tn_model>(sequence.get()));
  tn_sequence_release(as<tn_sequence>(device.get()));
  CHECK(warnings.mention("not released"));
  CHECK(sequence.feed({1}).size() == 67);
}

TEST_CASE_FIXTURE(Loaded, "null pointers are named") {
  constexpr tn_status bad = TN_ERROR_INVALID_ARGUMENT;
  tn_model* no_model = nullptr;
  tn_sequence* no_sequence = nullptr;
  check_status(tn_model_load(runtime().get(), device.get(), nullptr, nullptr, 0, &no_model), bad,
               "folder");
  check_status(tn_model_load(runtime().get(), device.get(), ".", nullptr, 0, nullptr), bad,
               "out_model");
  check_status(tn_model_query(model.get(), nullptr, &value), bad, "name");
  check_status(tn_model_query(model.get(), "context", nullptr), bad, "out_value");
  check_status(tn_sequence_create(model.get(), nullptr, 1, &no_sequence), bad, "options");
  check_status(tn_sequence_feed(sequence.get(), nullptr, 1, nullptr, 0), bad, "tokens");
  check_status(tn_sequence_feed(sequence.get(), &token, 1, nullptr, 1), bad, "out_logits");
  check_status(tn_sampler_create(nullptr, 0, nullptr), bad, "out_sampler");
}

TEST_CASE_FIXTURE(Loaded, "bad options and properties are named") {
  constexpr tn_status bad = TN_ERROR_INVALID_ARGUMENT;
  const auto load = [this](const NamedValues& options) {
    return [this, options] { const TestModel refused(checkpoint, options); };
  };
  const auto create = [this](const NamedValues& options) {
    return [this, options] { const TestSequence refused(model, options); };
  };
  check_refused(load({{"weights", "q5"}}), TN_ERROR_INVALID_ARGUMENT, {"q5", "bf16, q8 or q4"});
  check_refused(load({{"weights", "float"}}), bad, {"float"});
  check_refused(load({{"weights", 16}}), bad, {"'weights' must be text"});
  check_refused(load({{"weight", "f16"}}), bad, {"unknown option 'weight'", "weights"});
  check_refused(create({{"cache", "bf16"}}), bad, {"bf16", "f32 or f16"});
  check_refused(create({{"capacity", 1.5}}), bad, {"'capacity' must be an integer"});
  check_refused(create({{"capacity", 1}, {"capacity", 2}}), bad, {"given twice"});
  check_status(tn_model_query(model.get(), "colour", &value), TN_ERROR_NOT_FOUND, "colour");
  check_status(tn_sequence_query(sequence.get(), "colour", &value), TN_ERROR_NOT_FOUND, "colour");
}

TEST_CASE("a model that does not fit is refused, and leaves the device usable") {
  const Device device = open_device({{"memory_limit", 1 << 20}});
  const SeededCheckpoint large({.hidden = 256, .intermediate = 512});
  check_refused([&] { const TestModel model(large, {}, device); }, TN_ERROR_OUT_OF_MEMORY,
                {"limit"});
  CHECK(device.query("memory.in_use").integer() == 0);
  CHECK(TestSequence(TestModel(SeededCheckpoint({}), {}, device)).feed({1}).size() == 67);
}

}  // namespace
}  // namespace tenon::testing
