// How every benchmark takes and reports its figures: rounds of the subject, interleaved with rounds
// of what it is held against, so that both meet the same machine.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::benchmark {

// Runs one round and gives its rate: more is better.
using Round = std::function<double()>;

struct Spread {
  double lower_quartile;
  double median;
  double upper_quartile;
};

Spread spread_of(std::vector<double> samples);

double seconds_of(const std::function<void()>& work);

// Repeats `work`, which must finish before it returns, for a round's time. Gives calls a second.
double calls_per_second(const std::function<void()>& work);

struct Comparison {
  Spread subject;
  Spread baseline;
  Spread ratio;  // of each round of the subject to the baseline's beside it
};

// Warms both up, then takes turns, with a pause for either's threads to stop spinning.
Comparison compare(const Round& subject, const Round& baseline);

struct Line {
  std::string name;
  std::string unit;              // of both rates
  std::string baseline;          // such as "FMA peak"
  std::optional<double> target;  // the least ratio that the project promises
};

// Prints the figures, and whether the target is met. A miss is no failure: the machine may be busy.
void report(const Line& line, const Comparison& comparison);

// The body of a benchmark's main: gives the exit status, and prints what `body` throws.
int run(const std::function<void()>& body);

}  // namespace tenon::benchmark
