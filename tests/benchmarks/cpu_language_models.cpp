// Seeded language models on `cpu`: decoding against memory bandwidth, prompts against the FMA peak,
// and peak memory against its budget. Given a folder and a format of weights, it measures only
// memory: that is how it gets a fresh process for each such figure.
#include <fmt/core.h>

#include <fstream>
#include <stdexcept>

#include "tests/benchmarks/fresh_process.h"
#include "tests/benchmarks/loaded_model.h"
#include "tests/benchmarks/machine_limits.h"
#include "tests/benchmarks/measure.h"
#include "tests/models/seeded_checkpoint.h"

namespace tenon::benchmark {
namespace {

constexpr int64_t prompt_tokens = 128;
constexpr int64_t long_context = 2048;
constexpr double decoding_target = 0.75;

double peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kilobytes = 0; word == "VmHWM:" && status >> kilobytes) {
      return 1024 * kilobytes;
    }
  }
  throw std::runtime_error("/proc/self/status gives no peak resident size");
}

void report_memory(const std::string& folder, const std::string& weights) {
  constexpr int64_t decoded_tokens = 32;
  const Runtime runtime = Runtime::create();
  LoadedModel model(runtime, Device(runtime, "cpu"), folder, weights,
                    prompt_tokens + decoded_tokens);
  model.feed(prompt_tokens);
  for (int64_t step = 0; step < decoded_tokens; ++step) {
    model.feed(1);
  }
  const double peak = peak_resident_bytes() / 1e6;
  const double weight_size = static_cast<double>(model.weight_bytes()) / 1e6;
  const double budget = 1.25 * weight_size + static_cast<double>(model.cache_bytes()) / 1e6 + 100;
  fmt::print("{:<46} {:6.0f} MB for {:.0f} MB of weights; budget {:.0f} MB {}\n",
             fmt::format("  {} peak memory", weights), peak, weight_size, budget,
             peak <= budget ? "met" : "MISSED");
}

// The work that no implementation can avoid. Both models' heads are their token tables.
class Work {
 public:
  explicit Work(const testing::SeededCheckpoint& checkpoint) : shape_(checkpoint.shape) {
    for (const auto& [name, tensor] : checkpoint.tensors) {
      const bool in_layer =
          name.find(".h.") != std::string::npos || name.find(".layers.") != std::string::npos;
      if (in_layer && tensor.shape.size() == 2) {
        layer_weights_ += static_cast<int64_t>(tensor.count());
      }
    }
  }

  // Every matrix and the cache, read once.
  double decoding_gigabytes(tn_dtype weights, int64_t context) const {
    const int64_t cached = 2 * shape_.layers * shape_.key_heads * shape_.head_size * context;
    return 1e-9 * static_cast<double>((layer_weights_ + head_weights()) * dtype_size(weights) +
                                      cached * sizeof(float));
  }

  // The matrix products alone. Past the last layer's queries, keys and values, only the last token
  // is needed.
  double prompt_gigaflops() const {
    const int64_t qkv = shape_.hidden * (shape_.heads + 2 * shape_.key_heads) * shape_.head_size;
    const int64_t last_only = layer_weights_ / shape_.layers - qkv;
    return 2e-9 * static_cast<double>(prompt_tokens * (layer_weights_ - last_only) + last_only +
                                      head_weights());
  }

 private:
  int64_t head_weights() const { return shape_.vocabulary * shape_.hidden; }

  testing::ModelShape shape_;
  int64_t layer_weights_ = 0;
};

class Suite {
 public:
  void measure(const std::string& name, const testing::ModelShape& shape) const {
    fmt::print("{}, {} threads\n", name, threads_);
    const testing::SeededCheckpoint checkpoint(shape);
    const testing::TemporaryFolder folder;
    // As in the published GPT-2, the data is not aligned, so none of it can be used in place.
    checkpoint.write(folder.path(), {.misalignment = 3});
    const Work work(checkpoint);
    for (const tn_dtype weights : {TN_F32, TN_F16, TN_BF16}) {
      const bool also_long = weights == TN_F32 && shape.context > long_context;
      run_fresh_process({folder.path().string(), dtype_name(weights)});
      LoadedModel model(runtime_, device_, folder.path(), dtype_name(weights),
                        (also_long ? long_context : prompt_tokens) + 1);
      measure_prompt(model, work, weights);
      measure_decoding(model, work, weights, prompt_tokens);
      if (also_long) {
        measure_decoding(model, work, weights, long_context);
      }
    }
  }

 private:
  void measure_prompt(LoadedModel& model, const Work& work, tn_dtype weights) const {
    const auto prompt = [&] {
      model.rewind(0);
      model.feed(prompt_tokens);
    };
    report({fmt::format("  {} prompt of {}", dtype_name(weights), prompt_tokens), "tokens/s",
            "what the FMA peak allows"},
           compare([&] { return prompt_tokens * calls_per_second(prompt); },
                   [&] { return prompt_tokens * fma_peak(threads_) / work.prompt_gigaflops(); }));
  }

  void measure_decoding(LoadedModel& model, const Work& work, tn_dtype weights,
                        int64_t context) const {
    model.rewind(0);
    model.feed(context);
    const auto step = [&] {
      model.rewind(context);
      model.feed(1);
    };
    const double gigabytes = work.decoding_gigabytes(weights, context);
    report({fmt::format("  {} decoding after {}, {:.0f} MB a token", dtype_name(weights), context,
                        1000 * gigabytes),
            "tokens/s", "what the bandwidth allows",
            weights == TN_F32 ? std::optional(decoding_target) : std::nullopt},
           compare([&] { return calls_per_second(step); },
                   [&] { return bandwidth_.measure() / gigabytes; }));
  }

  Runtime runtime_ = Runtime::create();
  Device device_{runtime_, "cpu"};
  int64_t threads_ = device_.query("threads").integer();
  MemoryBandwidth bandwidth_{threads_};
};

}  // namespace
}  // namespace tenon::benchmark

int main(int argc, char** argv) {
  return tenon::benchmark::run([&] {
    if (argc == 3) {
      tenon::benchmark::report_memory(argv[1], argv[2]);
      return;
    }
    const tenon::benchmark::Suite suite;
    suite.measure("GPT-2's shape", tenon::testing::gpt2_shape());
    suite.measure("SmolLM2-135M's shape", tenon::testing::smollm2_shape());
  });
}
