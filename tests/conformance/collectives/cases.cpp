// The collectives level, as the runner sees it: each case is a request to a job.
#include <fmt/format.h>

#include <memory>
#include <utility>

#include "tests/conformance/collectives/job.h"
#include "tests/conformance/collectives/rank.h"

namespace tenon::conformance {
namespace {

constexpr uint32_t most_ranks = 4;

// Starting ranks takes far longer than a case, so cases share them.
Job& job_of(Session& session, uint32_t rank_count) {
  if (session.job == nullptr || session.job->rank_count() != rank_count) {
    session.job = nullptr;
    session.job = std::make_shared<Job>(session.target().launching, rank_count);
  }
  return *session.job;
}

}  // namespace

std::vector<Case> collective_cases() {
  const std::vector<RankCase> tests = rank_cases();
  std::vector<Case> cases;
  for (uint32_t ranks = 1; ranks <= most_ranks; ++ranks) {
    const auto add = [&](const std::string& name, const std::function<void(Session&)>& body) {
      const auto run = [body](Context& context) {
        context.placement = "runtime";
        body(context.session);
      };
      cases.push_back({.name = name, .run = run, .quick = false});
    };
    for (const RankCase& test : tests) {
      if (const std::string name = full_name(test, ranks); ranks >= test.least_ranks) {
        add(name, [name, ranks](Session& session) { job_of(session, ranks).run(name); });
      }
    }
    add(fmt::format("collectives/exit/clean/ranks={}", ranks),
        [first = full_name(tests.front(), ranks), ranks](Session& session) {
          job_of(session, ranks).run(first);
          std::exchange(session.job, nullptr)->finish();
        });
  }
  return cases;
}

}  // namespace tenon::conformance
