// Fails the allocations of each scenario in turn: an even sample, or with TENON_ALLOCATION_STEP=1
// every one.
#include <doctest/doctest.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <optional>
#include <thread>

#include "tests/models/seeded_checkpoint.h"
#include "tests/unit/robustness/scenarios.h"

namespace tenon::testing {
namespace {

using heap::Shortage;
using Scenario = std::function<void()>;

int64_t step_for(int64_t allocations, int64_t sample_size) {
  const char* step = std::getenv("TENON_ALLOCATION_STEP");
  return step != nullptr ? std::stoll(step) : allocations / sample_size + 1;
}

struct Outcome {
  tn_status status = TN_OK;
  int64_t leaked_blocks = 0;
  std::array<char, 256> message{};  // off the heap, whose blocks are being counted
};

// On a thread of its own, so that what Tenon keeps for each thread is freed too.
Outcome run_failing(const Scenario& scenario, int64_t number, Shortage shortage) {
  Outcome outcome;
  const int64_t blocks_before = heap::live_blocks();
  std::thread([&] {
    heap::fail_at(number, shortage);
    outcome.status = to_status(scenario);
    heap::end_shortage();
    std::string_view(tn_error_message()).copy(outcome.message.data(), outcome.message.size() - 1);
  }).join();
  outcome.leaked_blocks = heap::live_blocks() - blocks_before;
  return outcome;
}

// A driver that cannot record an event loses its device, whose work then keeps its memory for good.
// Only sim needs the heap for that.
bool is_lost_for_want_of_an_event(std::string_view device, const Outcome& outcome,
                                  Shortage shortage) {
  return device == "sim" && shortage == Shortage::lasting && outcome.status == TN_ERROR_DEVICE_LOST;
}

void fail_each_allocation(std::string_view device, const Scenario& scenario, int64_t sample_size) {
  // The first run also makes what the process keeps for good.
  for (int run = 0; run < 2; ++run) {
    const Outcome outcome = run_failing(scenario, 0, Shortage::once);
    REQUIRE_MESSAGE(outcome.status == TN_OK, std::string(outcome.message.data()));
  }
  const int64_t total = heap::allocations();
  const int64_t refusals_before = refusals;
  for (const Shortage shortage : {Shortage::once, Shortage::lasting}) {
    for (int64_t number = 1; number <= total; number += step_for(total, sample_size)) {
      Outcome outcome = run_failing(scenario, number, shortage);
      // A leak comes again, and what the process makes for good on a new path does not.
      if (outcome.status == TN_OK && outcome.leaked_blocks > 0) {
        outcome = run_failing(scenario, number, shortage);
      }
      if ((outcome.status != TN_OK || outcome.leaked_blocks > 0) &&
          !is_lost_for_want_of_an_event(device, outcome, shortage)) {
        FAIL_CHECK("allocation ", number, " of ", total, ", shortage ", shortage, ": ",
                   outcome.leaked_blocks, " blocks leak, and the status is ", outcome.status, ": ",
                   std::string(outcome.message.data()), "\n", heap::failure_stack());
      }
    }
  }
  MESSAGE(total, " allocations, ", refusals - refusals_before, " refusals");
  CHECK(refusals > refusals_before);
}

Device open_quiet(const Runtime& runtime, const std::string& name) {
  return insist([&] {
    return name == "cpu" ? Device(runtime, name, {{"threads", 1}})
                         : Device(runtime, name, {{"jitter_us", 0}});
  });
}

// Runs `use` on a new device, which must get all of its memory back.
template <typename Use>
void on_new_device(const Runtime& runtime, const std::string& name, const Use& use) {
  const Device device = open_quiet(runtime, name);
  use(device);
  heap::end_shortage();
  if (device.query("memory.in_use").integer() != 0) {
    throw std::logic_error("the pool counts memory that nothing holds");
  }
}

// Gives the scenario's count of allocations if it succeeded.
std::optional<int64_t> run_in_child(const Scenario& scenario, int64_t number) {
  constexpr unsigned seconds_of_a_hang = 60;
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(seconds_of_a_hang);
    const Outcome outcome = run_failing(scenario, number, Shortage::once);
    const int64_t total = heap::allocations();
    if (outcome.status != TN_OK) {
      std::fprintf(stderr, "%s\n%s", outcome.message.data(), heap::failure_stack().c_str());
      _exit(1);
    }
    _exit(write(ends[1], &total, sizeof(total)) == sizeof(total) ? 0 : 1);
  }
  close(ends[1]);
  int64_t total = 0;
  const bool has_ended_well = read(ends[0], &total, sizeof(total)) == sizeof(total);
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return has_ended_well ? std::optional(total) : std::nullopt;
}

void fail_each_allocation_of_a_new_process(const Scenario& scenario, int64_t sample_size) {
  const int64_t total = run_in_child(scenario, 0).value_or(0);
  REQUIRE(total > 0);
  MESSAGE(total, " allocations");
  for (int64_t number = 1; number <= total; number += step_for(total, sample_size)) {
    CHECK_MESSAGE(run_in_child(scenario, number).has_value(), "allocation ", number);
  }
}

}  // namespace

// It comes first, while this process has not used Tenon. The shortage does not last, since toml++
// ends the process if it has no memory to describe an error.
TEST_CASE("a shortage while the process first loads its drivers and schemas passes") {
  constexpr int64_t every_one = INT64_MAX;
  fail_each_allocation_of_a_new_process(open_cpu, every_one);
  fail_each_allocation_of_a_new_process(start_up, 80);
}

TEST_CASE("runtimes and devices outlast a failure of any allocation") {
  fail_each_allocation("cpu", start_up, 200);
}

TEST_CASE("streams, events and memory outlast a failure of any allocation") {
  const Runtime runtime = Runtime::create();
  for (const std::string name : {"cpu", "sim"}) {
    CAPTURE(name);
    fail_each_allocation(name, [&] { on_new_device(runtime, name, use_streams); }, 400);
  }
}

TEST_CASE("graphs outlast a failure of any allocation") {
  const Runtime runtime = Runtime::create();
  const auto use = [&](const Device& device) { use_graph(runtime, device); };
  for (const std::string name : {"cpu", "sim"}) {
    CAPTURE(name);
    fail_each_allocation(name, [&] { on_new_device(runtime, name, use); }, 200);
  }
}

TEST_CASE("a language model outlasts a failure of any allocation") {
  const TemporaryFolder folder;
  SeededCheckpoint({.layers = 1}).write(folder.path());
  const Runtime runtime = Runtime::create();
  const auto expected = use_language_model(runtime, open_quiet(runtime, "cpu"), folder.path());
  const auto use = [&](const Device& device) {
    if (use_language_model(runtime, device, folder.path()) != expected) {
      throw std::logic_error("the logits differ");
    }
  };
  fail_each_allocation("cpu", [&] { on_new_device(runtime, "cpu", use); }, 100);
}

TEST_CASE("an ONNX session outlasts a failure of any allocation") {
  const std::string model = tiny_onnx_model();
  const Runtime runtime = Runtime::create();
  const auto use = [&](const Device& device) { use_onnx_session(runtime, device, model); };
  fail_each_allocation("cpu", [&] { on_new_device(runtime, "cpu", use); }, 200);
}

TEST_CASE("every scenario outlasts a failure of any of the driver's allocations") {
  const TemporaryFolder folder;
  SeededCheckpoint({.layers = 1}).write(folder.path());
  const Runtime runtime = Runtime::create();
  const Device observer(runtime, "sim");
  const auto count_live = [&] {
    int64_t live = 0;
    for (const std::string kind : {"devices", "buffers", "pinned", "plans", "streams", "events"}) {
      live += observer.query("sim.process." + kind).integer();
    }
    return live;
  };
  const int64_t live_before = count_live();
  const int64_t refusals_before = refusals;
  // Over twice what the scenarios ask of the pool, since pinned memory and streams count too.
  constexpr int64_t most_allocations = 80;
  for (int64_t number = 1; number <= most_allocations; ++number) {
    CAPTURE(number);
    {
      const Device device(runtime, "sim", {{"fail_allocation", number}, {"jitter_us", 0}});
      use_streams(device);
      use_graph(runtime, device);
      use_language_model(runtime, device, folder.path());
      use_onnx_session(runtime, device, tiny_onnx_model());
      CHECK(device.query("memory.in_use").integer() == 0);
      CHECK(device.query("memory.allocations").integer() < most_allocations / 2);
    }
    CHECK(count_live() == live_before);
  }
  CHECK(refusals > refusals_before);
}

TEST_CASE("a thread that cannot start is a shortage of memory") {
  const Runtime runtime = Runtime::create();
  const Device cpu = open_quiet(runtime, "cpu");
  const Device sim = open_quiet(runtime, "sim");
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, size_t{1} << 60);
  pthread_setattr_default_np(&impossible);
  CHECK(to_status([&] { Stream(cpu, {{"asynchronous", 1}}); }) == TN_ERROR_OUT_OF_MEMORY);
  CHECK(to_status([&] { Stream(sim, {}); }) == TN_ERROR_OUT_OF_MEMORY);
  pthread_setattr_default_np(&usual);
  use_streams(cpu);
  use_streams(sim);
}

}  // namespace tenon::testing
