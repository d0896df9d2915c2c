// The collectives level, as the runner sees it and as its ranks do.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <iostream>

#include "tests/conformance/collectives/job.h"
#include "tests/conformance/collectives/rank.h"

namespace tenon::conformance {
namespace {

constexpr uint32_t most_ranks = 4;

std::vector<RankCase> rank_cases() {
  std::vector<RankCase> cases = value_cases();
  std::ranges::move(context_cases(), std::back_inserter(cases));
  return cases;
}

std::string full_name(const RankCase& test, uint32_t rank_count) {
  return fmt::format("collectives/{}/ranks={}", test.name, rank_count);
}

// Starting ranks takes far longer than a case, so cases share them.
Job& job_of(Session& session, uint32_t rank_count) {
  if (session.job == nullptr || session.job->rank_count() != rank_count) {
    session.job = nullptr;
    session.job = std::make_shared<Job>(session.target().launching, rank_count);
  }
  return *session.job;
}

void answer(Verdict verdict, std::string message) {
  std::ranges::replace(message, '\n', ' ');
  fmt::print("{}{}{}\n", verdict_mark, static_cast<char>(verdict), message);
  std::fflush(stdout);
}

// Reaches every rank through the oracle's memory, so that it needs nothing of the device.
class Requests {
 public:
  explicit Requests(Session& session)
      : comm_(session.oracle_runtime(), {},
              {{"timeout_ns", static_cast<int64_t>(TN_WAIT_FOREVER)}}),
        stream_(session.oracle()),
        memory_(session.oracle(), sizeof(Name)) {}

  [[nodiscard]] const Comm& comm() const { return comm_; }

  // Empty at the end.
  [[nodiscard]] std::string next() const {
    Name name{};
    if (comm_.rank() == 0) {
      std::cin.getline(name.data(), name.size());
    }
    stream_.write(memory_, name);
    comm_.broadcast(stream_, memory_, memory_, name.size(), TN_U8, 0);
    stream_.read(memory_, 0, name.data(), name.size());
    return name.data();
  }

 private:
  using Name = std::array<char, 256>;

  Comm comm_;
  Stream stream_;
  Memory memory_;
};

Target target_of_rank(const Target& first, const std::vector<std::string>& peers, uint32_t rank) {
  if (rank == 0 || peers.empty()) {
    return first;
  }
  const std::string& peer = peers[(rank - 1) % peers.size()];
  const auto driver_of = [](const std::string& device) {
    return device.substr(0, device.find(':'));
  };
  const std::string tested = Session(first).device().query("driver").text();
  // The module and the options are for the driver under test.
  return driver_of(peer) == tested ? Target{peer, first.driver, first.options} : Target{peer};
}

void serve_requests(const Requests& requests, const Comm& comm, Session& session, uint64_t seed) {
  const std::vector<RankCase> cases = rank_cases();
  for (std::string name = requests.next(); !name.empty(); name = requests.next()) {
    const auto test = std::ranges::find(
        cases, name, [&](const RankCase& each) { return full_name(each, comm.size()); });
    if (test == cases.end()) {
      throw std::runtime_error(fmt::format("the launcher started {} ranks", comm.size()));
    }
    Context context{.session = session, .random = Random(seed, name)};
    Rank rank(context, comm);
    test->run(rank);
    if (rank.mistake().empty()) {
      answer(Verdict::pass, "");
    } else {
      answer(Verdict::wrong, fmt::format("rank {}, on {}: {}", rank.index, session.device().name(),
                                         rank.mistake()));
    }
  }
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

int serve_as_rank(const Target& target, const std::vector<std::string>& peers, uint64_t seed) {
  std::optional<Requests> requests;
  Comm comm;
  try {
    Session first(target);
    requests.emplace(first);
    Session session(target_of_rank(target, peers, requests->comm().rank()));
    comm = Comm(session.runtime(), session.device());
    serve_requests(*requests, comm, session, seed);
    return 0;
  } catch (const Error& error) {
    // There is no transport, or the driver's own collectives decline these devices.
    const bool is_declined =
        !comm && error.status() == (requests ? TN_ERROR_UNSUPPORTED : TN_ERROR_NOT_FOUND);
    answer(is_declined ? Verdict::unsupported : Verdict::broken, error.what());
  } catch (const std::exception& error) {
    answer(Verdict::broken, error.what());
  }
  return 1;
}

}  // namespace tenon::conformance
