// `tenon bench`: the time to load a model and to run it, and where that time goes.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "bindings/cli/onnx/commands.h"
#include "bindings/cli/onnx/output.h"

namespace tenon::cli {
namespace {

// Without --runs: long enough to outlast a passing load, and enough runs to have quartiles.
constexpr double default_milliseconds = 2000;
constexpr size_t fewest_runs = 5;
constexpr size_t most_runs = 10000;
// Shares settle sooner than a total does.
constexpr size_t most_profiled_runs = 20;
constexpr size_t shown_steps = 5;

class Stopwatch {
 public:
  [[nodiscard]] double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

double time_run(const Session& session, const Inputs& inputs) {
  const Stopwatch watch;
  inputs.run(session);
  return watch.milliseconds();
}

void warm_up(const Session& session, const Inputs& inputs, const BenchRequest& request) {
  for (int64_t run = 0; run < request.warm_up; ++run) {
    inputs.run(session);
  }
}

std::vector<double> time_runs(const Session& session, const Inputs& inputs,
                              const BenchRequest& request) {
  const size_t fewest = request.runs.value_or(fewest_runs);
  const size_t most = request.runs.value_or(most_runs);
  std::vector<double> times;
  const Stopwatch watch;
  while (times.size() < fewest ||
         (times.size() < most && watch.milliseconds() < default_milliseconds)) {
    times.push_back(time_run(session, inputs));
  }
  return times;
}

double quantile(const std::vector<double>& sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], position - static_cast<double>(below));
}

Json spread_of(std::vector<double> times) {
  std::ranges::sort(times);
  return {
      {"minimum", times.front()},       {"lower_quartile", quantile(times, 0.25)},
      {"median", quantile(times, 0.5)}, {"upper_quartile", quantile(times, 0.75)},
      {"maximum", times.back()},
  };
}

// One step, or all the steps of one operator and placement.
struct Cost {
  std::string operator_name;
  std::string placement;
  std::string label;
  std::string members;
  int64_t steps = 0;
  int64_t nanoseconds = 0;
};

// An operator's counters only grow, and a run may launch an operator that the last one did not.
class Counters {
 public:
  // What each step of the latest run has added since the last call.
  std::vector<Cost> read(const Session& session) {
    std::vector<Cost> costs;
    std::map<tn_operator*, Reading> current;
    for (const Part& part : session.parts()) {
      const auto [entry, is_new] = current.emplace(part.op.get(), Reading{.op = part.op});
      if (!is_new) {
        continue;
      }
      std::vector<int64_t>& earlier = previous_[part.op.get()].totals;
      earlier.resize(part.op.count("step"));
      for (uint64_t step = 0; step < earlier.size(); ++step) {
        const auto text = [&](const char* name) { return part.op.query(name, step).text(); };
        const int64_t total = part.op.query("step.nanoseconds", step).integer();
        entry->second.totals.push_back(total);
        costs.push_back({text("step.operator"), text("step.placement"), text("step.label"),
                         text("step.members"), 1, total - earlier[step]});
      }
    }
    previous_ = std::move(current);
    return costs;
  }

 private:
  struct Reading {
    Operator op;  // held, so that no other takes its address
    std::vector<int64_t> totals;
  };
  std::map<tn_operator*, Reading> previous_;
};

// Each step's total over the runs.
std::vector<Cost> profile(const Session& session, const Inputs& inputs, size_t runs) {
  Counters counters;
  counters.read(session);
  std::vector<Cost> totals;
  for (size_t run = 0; run < runs; ++run) {
    inputs.run(session);
    std::vector<Cost> costs = counters.read(session);
    if (run > 0 && costs.size() != totals.size()) {
      fail("the model takes other steps from run to run, so they cannot be timed");
    }
    for (size_t step = 0; step < totals.size(); ++step) {
      costs[step].nanoseconds += totals[step].nanoseconds;
    }
    totals = std::move(costs);
  }
  return totals;
}

std::vector<Cost> by_operator(const std::vector<Cost>& steps) {
  std::map<std::pair<std::string, std::string>, size_t> positions;
  std::vector<Cost> sums;
  for (const Cost& step : steps) {
    const auto [entry, is_new] =
        positions.emplace(std::pair(step.operator_name, step.placement), sums.size());
    if (is_new) {
      sums.push_back({step.operator_name, step.placement});
    }
    ++sums[entry->second].steps;
    sums[entry->second].nanoseconds += step.nanoseconds;
  }
  return sums;
}

// The dearest first, in milliseconds for one run.
Json describe(std::vector<Cost> costs, size_t runs, bool are_steps) {
  std::ranges::sort(costs, std::greater(), &Cost::nanoseconds);
  double total = 0;
  for (const Cost& cost : costs) {
    total += static_cast<double>(cost.nanoseconds);
  }
  Json items = Json::array();
  for (const Cost& cost : costs) {
    const auto nanoseconds = static_cast<double>(cost.nanoseconds);
    Json item{{"operator", cost.operator_name}, {"placement", cost.placement}};
    if (are_steps) {
      item["label"] = cost.label;
      item["members"] = cost.members;
    } else {
      item["steps"] = cost.steps;
    }
    item["ms"] = std::round(nanoseconds / static_cast<double>(runs) / 1e2) / 1e4;
    item["percent"] = total > 0 ? std::round(1000 * nanoseconds / total) / 10 : 0;
    items.push_back(std::move(item));
  }
  return items;
}

void print_report(const Json& report) {
  const Json& times = report.at("run_ms");
  const auto time = [&](const char* key) { return times.at(key).get<double>(); };
  fmt::print("Target     {}\n", cell_text(report.at("target")));
  fmt::print("Load       {:.3f} ms\n", report.at("load_ms").get<double>());
  fmt::print("First run  {:.3f} ms\n", report.at("first_run_ms").get<double>());
  fmt::print("Median     {:.3f} ms, of {} runs after {} more to warm up\n", time("median"),
             cell_text(report.at("runs")), cell_text(report.at("warm_up")));
  fmt::print("Spread     half from {:.3f} to {:.3f} ms, all from {:.3f} to {:.3f} ms\n",
             time("lower_quartile"), time("upper_quartile"), time("minimum"), time("maximum"));

  fmt::print("\nTime by operator, in {} other runs that wait after every step:\n",
             cell_text(report.at("profiled_runs")));
  print_table(report.at("operators"), {"operator", "placement", "steps", "ms", "percent"});
  Json slowest = Json::array();
  for (size_t step = 0; step < std::min(shown_steps, report.at("steps").size()); ++step) {
    slowest.push_back(report.at("steps").at(step));
  }
  fmt::print("\nThe slowest steps:\n");
  print_table(slowest, {"operator", "ms", "percent", "label", "members"});
}

}  // namespace

void bench_model(const ModelRequest& model, const BenchRequest& request) {
  const Setup setup(model.driver, model.target);
  Json report{{"format", 1}, {"device", setup.device.name()}, {"target", setup.description}};

  const Stopwatch loading;
  std::optional<Session> session(std::in_place, setup, model.path);
  report["load_ms"] = loading.milliseconds();
  const Inputs inputs(*session, model.inputs);
  report["first_run_ms"] = time_run(*session, inputs);
  warm_up(*session, inputs, request);
  const std::vector<double> times = time_runs(*session, inputs, request);
  report["warm_up"] = request.warm_up;
  report["runs"] = times.size();
  report["run_ms"] = spread_of(times);

  // Waiting after every step slows a run, so another session does it, once this one's weights are
  // gone.
  session.emplace(setup, model.path, NamedValues{{"profile", 1}});
  inputs.run(*session);
  warm_up(*session, inputs, request);
  const size_t profiled_runs = std::min(times.size(), most_profiled_runs);
  const std::vector<Cost> steps = profile(*session, inputs, profiled_runs);
  report["profiled_runs"] = profiled_runs;
  report["operators"] = describe(by_operator(steps), profiled_runs, false);
  report["steps"] = describe(steps, profiled_runs, true);

  if (model.as_json) {
    print_json(report);
  } else {
    print_report(report);
  }
}

}  // namespace tenon::cli
