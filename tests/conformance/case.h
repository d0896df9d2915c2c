// What the levels give the runner: named cases, and the ways in which one can end.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tenon/tenon.hpp>
#include <vector>

#include "tests/conformance/data/random.h"

namespace tenon::conformance {

class Job;

// How the collectives level starts its ranks.
struct Launching {
  std::string launcher = "mpirun --oversubscribe --bind-to none --allow-run-as-root";
  std::vector<std::string> arguments;  // of this program
};

// Which device to test.
struct Target {
  std::string device;
  std::string driver;  // the path of a module or a manifest
  NamedValues options;
  Launching launching;
  bool models_may_fall_back = false;
};

// The devices of one child process. Each opens on first use.
class Session {
 public:
  explicit Session(Target target) : target_(std::move(target)) {}

  const Runtime& runtime();
  const Device& device();
  // Another opening of the same device, with a pool of its own.
  Device open_device(const NamedValues& more_options = {});

  // The oracle has its own runtime, so that the driver under test cannot hide it.
  const Runtime& oracle_runtime();
  const Device& oracle();

  [[nodiscard]] const Target& target() const { return target_; }

  std::shared_ptr<Job> job;  // the ranks that the last case of collectives left running

 private:
  Target target_;
  Runtime runtime_;
  Device device_;
  Runtime oracle_runtime_;
  Device oracle_;
};

struct Context {
  Session& session;
  Random random;          // seeded by the run's seed and the case's name
  std::string placement;  // a case may say where its operator ran
};

// A case passes by returning. Any other exception than these is a failure after which the process
// is not trusted with another case.

// A wrong result that harmed nothing else.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The device declined what it is free to decline.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Case {
  // "operators/NAME/DTYPES/...", "models/NAME/DTYPES", "runtime/TOPIC/..." or
  // "collectives/TOPIC/.../ranks=N".
  std::string name;
  std::function<void(Context&)> run;
  bool quick = true;
  bool large = false;
  bool own_process = false;  // it needs a fresh process, whose exit is part of the case
  int patience = 1;          // a multiple of the time-out
};

// Part `index` of a case's name, between slashes.
std::string_view name_part(std::string_view name, size_t index);

// A refusal becomes Unsupported. Without passes, the device is given exactly the graph's nodes.
Operator compile_or_decline(const Graph& graph, const Device& device, bool with_passes = false,
                            bool with_fallback = false);

std::vector<Case> runtime_cases();
std::vector<Case> operator_cases(const Runtime& runtime);
std::vector<Case> model_cases();
std::vector<Case> collective_cases();
// The four levels, in that order. Loads no driver.
std::vector<Case> all_cases(const Runtime& runtime);

}  // namespace tenon::conformance
