// An ONNX model on a device, as the command line describes one.
#pragma once

#include <tenon/onnx.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tenon/cpp/device.hpp>
#include <tenon/cpp/operator.hpp>
#include <vector>

namespace tenon::cli {

// Where a model runs, and how it is compiled.
struct Target {
  std::string device;  // empty for the default
  std::string kernels;
  std::optional<int64_t> threads;
  std::string precision = "O0";
  std::string precision_dtype = "f16";
  std::vector<std::string> lowered;
  std::vector<std::string> kept;
  std::vector<std::string> skipped_passes;
  bool allows_fallback = false;
};

// An open device, with the options for a session on it.
struct Setup {
  // A `driver` (optional) is loaded, and its device is the default.
  Setup(const std::string& driver, const Target& target);

  Runtime runtime;
  Device device;
  NamedValues options;
  std::string description;  // such as "cpu at O2 in f16"
};

struct Results {
  std::shared_ptr<tn_results> owner;
  std::vector<tn_host_tensor> tensors;
};

// An operator that a session launches.
struct Part {
  Operator op;
  Dims symbols;
  std::string reason;  // why the graph was cut after it
};

class Session {
 public:
  Session(const Setup& setup, const std::string& path, const NamedValues& more_options = {});

  [[nodiscard]] Value query(const std::string& name) const;
  [[nodiscard]] Value query(const std::string& name, uint64_t index) const;
  [[nodiscard]] uint64_t count(const std::string& list) const;

  // For a property that has a line for each of several names.
  [[nodiscard]] std::vector<std::string> lines(const std::string& name, uint64_t index) const;

  // Those of the latest run.
  [[nodiscard]] std::vector<Part> parts() const;

  // With no `names`, gives the model's outputs.
  Results run(std::span<const tn_host_tensor> inputs,
              const std::vector<std::string>& names = {}) const;

 private:
  std::shared_ptr<tn_session> session_;
};

}  // namespace tenon::cli
