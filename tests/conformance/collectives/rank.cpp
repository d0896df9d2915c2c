#include "tests/conformance/collectives/rank.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <iostream>
#include <iterator>
#include <optional>

#include "tests/conformance/collectives/job.h"

namespace tenon::conformance {
namespace {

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

std::vector<RankCase> rank_cases() {
  std::vector<RankCase> cases = value_cases();
  std::ranges::move(context_cases(), std::back_inserter(cases));
  return cases;
}

std::string full_name(const RankCase& test, uint32_t rank_count) {
  return fmt::format("collectives/{}/ranks={}", test.name, rank_count);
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
