#include "tests/conformance/runner/runner.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <list>
#include <optional>

#include "tests/conformance/runner/child.h"

namespace tenon::conformance {
namespace {

using Clock = std::chrono::steady_clock;
using Batch = std::deque<size_t>;  // indices of cases

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

int poll_milliseconds(double seconds) {
  return static_cast<int>(std::clamp(seconds * 1000, 0.0, 60'000.0)) + 1;
}

// What a child says of a case. After a tainted one, it waits to be killed.
struct Reply {
  Result result;
  bool tainted = false;

  [[nodiscard]] Message encode() const {
    return {std::to_string(static_cast<int>(result.outcome)), result.message, result.placement,
            std::to_string(result.seconds), tainted ? "tainted" : ""};
  }

  static Reply decode(const Message& fields) {
    return {{.outcome = static_cast<Outcome>(std::stoi(fields.at(0))),
             .message = fields.at(1),
             .placement = fields.at(2),
             .seconds = std::stod(fields.at(3))},
            !fields.at(4).empty()};
  }
};

Reply run_here(const Case& test, Session& session, uint64_t seed) {
  const Clock::time_point start = Clock::now();
  Context context{.session = session, .random = Random(seed, test.name)};
  Reply reply;
  try {
    test.run(context);
  } catch (const Unsupported& refusal) {
    reply.result = {.outcome = Outcome::unsupported, .message = refusal.what()};
  } catch (const Failure& failure) {
    reply.result = {.outcome = Outcome::fail, .message = failure.what()};
  } catch (const std::exception& error) {
    reply = {{.outcome = Outcome::fail, .message = error.what()}, true};
  }
  reply.result.placement = context.placement;
  reply.result.seconds = seconds_since(start);
  return reply;
}

void serve(Channel& channel, std::span<const Case* const> cases, const RunSettings& settings) {
  Session session(settings.target);
  while (const std::optional<Message> batch = channel.receive()) {
    for (const std::string& index : *batch) {
      const Reply reply = run_here(*cases[std::stoul(index)], session, settings.seed);
      channel.send(reply.encode());
      if (reply.tainted) {
        break;
      }
    }
  }
}

// One operator in one dtype is a batch, so that only one child builds its kernel.
std::deque<Batch> make_batches(std::span<const Case* const> cases) {
  const auto together = [](const Case& left, const Case& right) {
    return !left.own_process && !right.own_process &&
           name_part(left.name, 1) == name_part(right.name, 1) &&
           name_part(left.name, 2) == name_part(right.name, 2);
  };
  std::deque<Batch> batches;
  for (size_t index = 0; index < cases.size(); ++index) {
    if (index == 0 || !together(*cases[index - 1], *cases[index])) {
      batches.emplace_back();
    }
    batches.back().push_back(index);
  }
  return batches;
}

struct Worker {
  explicit Worker(const std::function<void(Channel&)>& body) : child(body) {}

  Child child;
  Batch batch;  // the first is running; with none, the child is exiting
  Clock::time_point since = Clock::now();
  std::optional<Result> held;  // of a case that lasts until the exit
  std::string last_name;
};

class Scheduler {
 public:
  Scheduler(std::span<const Case* const> cases, const RunSettings& settings,
            const std::function<bool(Result)>& report)
      : cases_(cases), settings_(settings), report_(report), waiting_(make_batches(cases)) {}

  void run() {
    while (going_ && (!waiting_.empty() || !workers_.empty())) {
      start_workers();
      const std::vector<pollfd> ready = wait();
      size_t index = 0;
      workers_.remove_if([&](Worker& worker) { return !attend(worker, ready[index++].revents); });
    }
  }

 private:
  [[nodiscard]] const Case& first_of(const Batch& batch) const { return *cases_[batch.front()]; }

  // Cases with huge tensors run one at a time, to leave them the memory.
  [[nodiscard]] bool may_start() const {
    const auto is_large = [&](const Worker& worker) {
      return !worker.batch.empty() && first_of(worker.batch).large;
    };
    return !waiting_.empty() && workers_.size() < settings_.jobs &&
           !(first_of(waiting_.front()).large && std::ranges::any_of(workers_, is_large));
  }

  void start_workers() {
    while (may_start()) {
      workers_.emplace_back([&](Channel& channel) { serve(channel, cases_, settings_); });
      assign(workers_.back(), waiting_.begin());
    }
  }

  void assign(Worker& worker, const std::deque<Batch>::iterator& batch) {
    worker.batch = std::move(*batch);
    waiting_.erase(batch);
    Message indices;
    for (const size_t index : worker.batch) {
      indices.push_back(std::to_string(index));
    }
    worker.child.channel().send(indices);
  }

  [[nodiscard]] double time_limit(const Worker& worker) const {
    return settings_.timeout * (worker.batch.empty() ? 1 : first_of(worker.batch).patience);
  }

  std::vector<pollfd> wait() {
    std::vector<pollfd> descriptors;
    double soonest = settings_.timeout;
    for (Worker& worker : workers_) {
      descriptors.push_back({.fd = worker.child.channel().descriptor(), .events = POLLIN});
      soonest = std::min(soonest, time_limit(worker) - seconds_since(worker.since));
    }
    poll(descriptors.data(), descriptors.size(), poll_milliseconds(soonest));
    return descriptors;
  }

  // Whether the worker lives on.
  bool attend(Worker& worker, int events) {
    Channel& channel = worker.child.channel();
    if (events == 0) {
      if (seconds_since(worker.since) <= time_limit(worker)) {
        return true;
      }
      retire(worker, Outcome::timeout, fmt::format("no answer within {:g} s", time_limit(worker)));
      return false;
    }
    if (!channel.read_more()) {
      const std::string ending = worker.child.reap();
      const bool early = ending.empty() && !worker.batch.empty();
      retire(worker, Outcome::crash, early ? "the process exited in mid-case" : ending);
      return false;
    }
    while (const std::optional<Message> message = channel.take()) {
      if (!accept(worker, Reply::decode(*message))) {
        return false;
      }
    }
    return true;
  }

  bool accept(Worker& worker, Reply reply) {
    const Case& test = first_of(worker.batch);
    worker.batch.pop_front();
    worker.since = Clock::now();
    worker.last_name = test.name;
    reply.result.name = test.name;
    reply.result.large = test.large;
    if (test.own_process && !reply.tainted) {
      worker.held = std::move(reply.result);
      worker.child.channel().finish_sending();
      return true;
    }
    deliver(std::move(reply.result));
    if (reply.tainted) {
      requeue(worker);
      return false;
    }
    if (worker.batch.empty()) {
      const auto next = std::ranges::find_if(
          waiting_, [&](const Batch& batch) { return !first_of(batch).own_process; });
      if (next == waiting_.end()) {
        worker.child.channel().finish_sending();
      } else {
        assign(worker, next);
      }
    }
    return true;
  }

  // `trouble` is empty for a clean exit.
  void retire(Worker& worker, Outcome outcome, const std::string& trouble) {
    Result result{.outcome = outcome, .message = trouble, .seconds = seconds_since(worker.since)};
    if (!worker.batch.empty()) {
      result.name = first_of(worker.batch).name;
      result.large = first_of(worker.batch).large;
      deliver(result);
      worker.batch.pop_front();
      requeue(worker);
    } else if (worker.held) {
      result.name = worker.held->name;
      result.large = worker.held->large;
      result.message = "as the process ended: " + trouble;
      deliver(trouble.empty() ? *worker.held : result);
    } else if (!trouble.empty() && !std::exchange(reported_exit_, true)) {
      result.name = process_exit_name;
      result.message = fmt::format("as the process ended, after {}: {}", worker.last_name, trouble);
      deliver(result);
    }
  }

  void requeue(Worker& worker) {
    if (!worker.batch.empty()) {
      waiting_.push_front(std::move(worker.batch));
    }
  }

  void deliver(Result result) { going_ = going_ && report_(std::move(result)); }

  std::span<const Case* const> cases_;
  const RunSettings& settings_;
  const std::function<bool(Result)>& report_;
  std::deque<Batch> waiting_;
  std::list<Worker> workers_;
  bool going_ = true;
  bool reported_exit_ = false;
};

Message describe_device(Session& session) {
  std::string stage = "cannot open the device: ";
  try {
    const Device& device = session.device();
    stage = "cannot open the oracle: ";
    session.oracle();
    return {device.name(), device.query("driver").text(), device.query("description").text()};
  } catch (const std::exception& error) {
    return {stage + error.what()};
  }
}

}  // namespace

DeviceFacts probe_device(const RunSettings& settings) {
  Child child([&](Channel& channel) {
    Session session(settings.target);
    channel.send(describe_device(session));
    channel.receive();  // the parent ends the wait with a signal
  });
  const Clock::time_point start = Clock::now();
  std::optional<Message> answer;
  while (!(answer = child.channel().take())) {
    const double left = settings.timeout - seconds_since(start);
    if (left < 0) {
      throw std::runtime_error(
          fmt::format("cannot open the device: no answer within {:g} s", settings.timeout));
    }
    pollfd descriptor{.fd = child.channel().descriptor(), .events = POLLIN};
    if (poll(&descriptor, 1, poll_milliseconds(left)) > 0 && !child.channel().read_more()) {
      const std::string ending = child.reap();
      throw std::runtime_error("cannot open the device: " +
                               (ending.empty() ? "the process exited" : ending));
    }
  }
  if (answer->size() == 1) {
    throw std::runtime_error(answer->front());
  }
  return {answer->at(0), answer->at(1), answer->at(2)};
}

void run_cases(std::span<const Case* const> cases, const RunSettings& settings,
               const std::function<bool(Result)>& report) {
  Scheduler(cases, settings, report).run();
}

}  // namespace tenon::conformance
