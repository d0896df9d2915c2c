#include <fmt/format.h>

#include <map>

#include "tests/conformance/reports/report.h"

namespace tenon::conformance {
namespace {

std::string totals(const Tally& tally) {
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", tally.total(),
                     tally[Outcome::fail] + tally[Outcome::unexpected_pass],
                     tally[Outcome::crash] + tally[Outcome::timeout],
                     tally[Outcome::unsupported] + tally[Outcome::expected_failure]);
}

std::string verdict(const Report& report, const Result& result) {
  if (result.outcome == Outcome::pass) {
    return "";
  }
  if (!is_bad(result.outcome)) {
    const std::string waiver = result.waiver.empty() ? "" : " (waived: " + result.waiver + ")";
    return fmt::format(R"(<skipped message="{}"/>)", escaped(result.message + waiver));
  }
  const bool error = result.outcome == Outcome::crash || result.outcome == Outcome::timeout;
  return fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", error ? "error" : "failure",
                     name_of(result.outcome), escaped(result.message),
                     escaped(report.replay(result.name)));
}

}  // namespace

std::string to_junit(const Report& report) {
  std::vector<Result> results = report.results;
  if (report.tally().bad() == 0 && !report.complaint().empty()) {
    // A reader of JUnit sees only cases, and must not take an empty run for a good one.
    results.push_back({std::string(empty_run_name), Outcome::fail, report.complaint()});
  }
  struct Suite {
    Tally tally;
    std::string cases;
  };
  std::map<std::string, Suite> suites;
  Tally all;
  for (const Result& result : results) {
    const std::string name =
        fmt::format("{}.{}", name_part(result.name, 0), name_part(result.name, 1));
    Suite& suite = suites[name];
    suite.tally.add(result.outcome);
    all.add(result.outcome);
    suite.cases +=
        fmt::format("<testcase classname=\"{}\" name=\"{}\" time=\"{:.4f}\">{}</testcase>\n",
                    escaped(name), escaped(result.name), result.seconds, verdict(report, result));
  }
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  xml += fmt::format("<testsuites name=\"tenon conformance on {}\" {} time=\"{:.3f}\">\n",
                     escaped(report.device.name), totals(all), report.seconds);
  for (const auto& [name, suite] : suites) {
    xml += fmt::format("<testsuite name=\"{}\" {}>\n{}</testsuite>\n", escaped(name),
                       totals(suite.tally), suite.cases);
  }
  return xml + "</testsuites>\n";
}

}  // namespace tenon::conformance
