// What a language model makes `opencl` compile: in a first process, with empty caches; for a new
// prompt length; and in a second process. Each process is this program again, given the model.
#include <fmt/core.h>
#include <tenon/model.h>

#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <tenon/tenon.hpp>

#include "tests/benchmarks/fresh_process.h"
#include "tests/benchmarks/measure.h"
#include "tests/models/seeded_checkpoint.h"

namespace tenon::benchmark {
namespace {

void feed_prompt(tn_model* model, size_t length) {
  tn_sequence* sequence = nullptr;
  check(tn_sequence_create(model, nullptr, 0, &sequence));
  const std::unique_ptr<tn_sequence, decltype(&tn_sequence_release)> owner(sequence,
                                                                           tn_sequence_release);
  const std::vector<int64_t> tokens(length, 1);
  std::vector<float> logits(testing::ModelShape().vocabulary);
  check(tn_sequence_feed(sequence, tokens.data(), length, logits.data(), 1));
}

void use_model(const std::string& process, const char* folder) {
  const Runtime runtime = Runtime::create();
  const Device device(runtime, "opencl");
  const auto measure = [&](const std::string& name, bool may_compile,
                           const std::function<void()>& work) {
    const int64_t before = device.query("kernels.compiled").integer();
    const double seconds = seconds_of(work);
    const int64_t compiled = device.query("kernels.compiled").integer() - before;
    fmt::print("{} process, {}: {} kernels compiled, {:.3f} s\n", process, name, compiled, seconds);
    if ((compiled > 0) != may_compile) {
      throw std::runtime_error(may_compile ? "the cache was not empty"
                                           : "it should compile nothing");
    }
  };

  std::unique_ptr<tn_model, decltype(&tn_model_release)> model(nullptr, tn_model_release);
  measure("loading and a prompt of 7", process == "first", [&] {
    tn_model* loaded = nullptr;
    check(tn_model_load(runtime.get(), device.get(), folder, nullptr, 0, &loaded));
    model.reset(loaded);
    feed_prompt(loaded, 7);
  });
  measure("every other length up to 48", false, [&] {
    for (int64_t length = 1; length <= testing::ModelShape().context; ++length) {
      feed_prompt(model.get(), length);
    }
  });
}

void run_both_processes() {
  const testing::TemporaryFolder model;
  testing::SeededCheckpoint({}).write(model.path());
  const testing::TemporaryFolder caches;
  setenv("TENON_CACHE_DIR", caches.path().c_str(), 1);
  setenv("POCL_CACHE_DIR", caches.path().c_str(), 1);
  for (const char* process : {"first", "second"}) {
    run_fresh_process({process, model.path().string()});
  }
}

}  // namespace
}  // namespace tenon::benchmark

int main(int count, char** words) {
  namespace benchmark = tenon::benchmark;
  return benchmark::run([&] {
    if (count == 3) {
      benchmark::use_model(words[1], words[2]);
    } else {
      benchmark::run_both_processes();
    }
  });
}
