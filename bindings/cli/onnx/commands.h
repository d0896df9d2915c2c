// The subcommands for ONNX models. Each prints its results to stdout and throws on failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bindings/cli/onnx/inputs.h"
#include "bindings/cli/onnx/session.h"

namespace tenon::cli {

// What all four take.
struct ModelRequest {
  std::string path;
  std::string driver;  // a module or a manifest to load, or empty
  Target target;
  InputRequest inputs;
  bool as_json = false;
};

struct RunRequest {
  std::vector<std::string> values;  // empty for the model's outputs
  std::string folder;               // empty to write no files
};

void run_model(const ModelRequest& model, const RunRequest& request);

struct BenchRequest {
  int64_t warm_up = 3;
  std::optional<int64_t> runs;
};

void bench_model(const ModelRequest& model, const BenchRequest& request);

struct ExplainRequest {
  std::string folder;  // empty to draw nothing
  std::vector<std::string> stages;
  bool lists_steps = false;
};

void explain_model(const ModelRequest& model, const ExplainRequest& request);

struct CompareRequest {
  // By default, the model as it is written.
  Target baseline{.device = "cpu", .skipped_passes = {"all"}};
  std::optional<double> tolerance;
  int64_t megabytes = 1024;  // of intermediate values at once
};

// Throws, after its report, if an output diverges.
void compare_model(const ModelRequest& model, const CompareRequest& request);

}  // namespace tenon::cli
