#include "tests/benchmarks/measure.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <thread>

namespace tenon::benchmark {
namespace {

constexpr int rounds = 41;              // so that the median and the quartiles are samples
constexpr double round_seconds = 0.04;  // short, so that a pair of rounds meets the same load
constexpr std::chrono::milliseconds pause{3};

double after_pause(const Round& round) {
  std::this_thread::sleep_for(pause);
  return round();
}

}  // namespace

Spread spread_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  const size_t last = samples.size() - 1;
  return {samples.at(last / 4), samples.at(last / 2), samples.at(last - last / 4)};
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double calls_per_second(const std::function<void()>& work) {
  double seconds = 0;
  double calls = 0;
  while (seconds < round_seconds) {
    seconds += seconds_of(work);
    ++calls;
  }
  return calls / seconds;
}

Comparison compare(const Round& subject, const Round& baseline) {
  subject();
  baseline();
  std::vector<double> subjects;
  std::vector<double> baselines;
  std::vector<double> ratios;
  for (int round = 0; round < rounds; ++round) {
    baselines.push_back(after_pause(baseline));
    subjects.push_back(after_pause(subject));
    ratios.push_back(subjects.back() / baselines.back());
  }
  return {spread_of(subjects), spread_of(baselines), spread_of(ratios)};
}

void report(const Line& line, const Comparison& comparison) {
  const Spread& ratio = comparison.ratio;
  fmt::print("{:<46} {:6.1f} {} [{:.1f}, {:.1f}] = {:.0f}% [{:.0f}, {:.0f}] of {} ({:.1f})",
             line.name, comparison.subject.median, line.unit, comparison.subject.lower_quartile,
             comparison.subject.upper_quartile, 100 * ratio.median, 100 * ratio.lower_quartile,
             100 * ratio.upper_quartile, line.baseline, comparison.baseline.median);
  if (line.target) {
    fmt::print("; target {:.0f}% {}", 100 * *line.target,
               ratio.median >= *line.target ? "met" : "MISSED");
  }
  fmt::print("\n");
  std::fflush(stdout);
}

int run(const std::function<void()>& body) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "the benchmark failed: {}\n", error.what());
    return 1;
  }
}

}  // namespace tenon::benchmark
