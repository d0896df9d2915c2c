// Releases in any order, the end of the process, and fork.
#include <algorithm>
#include <array>
#include <optional>

#include "tests/conformance/runner/child.h"
#include "tests/conformance/runtime/bench.h"

namespace tenon::conformance {
namespace {

// Everything that a small program holds, with work in flight.
struct Holdings {
  explicit Holdings(Bench& bench)
      : device(Session(bench.session().target()).open_device()),
        stream(Bench::stream_on(device)),
        memory(device, size),
        event(device) {
    stream.fill(memory, 0, 7, size);
    for (int copy = 0; copy < 8; ++copy) {
      stream.copy(memory, 0, memory, size / 2, size / 2);
    }
    stream.record(event);
  }

  static constexpr uint64_t size = uint64_t{1} << 20;
  Device device;
  Stream stream;
  Memory memory;
  Event event;
};

void releases_in_any_order(Bench& bench) {
  const Buffer bystander = bench.buffer();
  std::array<size_t, 4> order = {0, 1, 2, 3};
  do {
    Holdings held(bench);
    const std::array<std::function<void()>, 4> releases = {
        [&] { held.device = Device(); }, [&] { held.stream = Stream(); },
        [&] { held.memory = Memory(); }, [&] { held.event = Event(); }};
    for (const size_t which : order) {
      releases.at(which)();
    }
  } while (std::ranges::next_permutation(order).found);
  require_contents(Stream(bench.device()), bystander.memory, bystander.bytes,
                   "after other openings of the device were closed");
}

void children_outlive_their_device(Bench& bench) {
  Holdings held(bench);
  held.device = Device();
  held.event.synchronize();
  require_contents(held.stream, held.memory, Bytes(Holdings::size, 7),
                   "after the device and its runtime were released");
}

void releasing_a_stream_waits(Bench& bench) {
  const Buffer buffer = bench.buffer();
  {
    const Stream stream = bench.stream();
    bench.delay(stream);
    stream.fill(buffer.memory, 0, 7, odd_size);
  }
  require_contents(bench.stream(), buffer.memory, Bytes(odd_size, 7), "a released stream's work");
}

// The owner is made before the driver loads, so it is destroyed after the driver's own statics.
void static_owner_releases_at_exit(Bench& bench) {
  static std::optional<Holdings> owner;
  Kernel(bench).check_that_it_works(Stream(bench.device()));
  owner.emplace(bench);
  owner->stream.synchronize();
}

// A forked child either works or says at once that it cannot, and the parent goes on.
void check_fork(Bench& bench) {
  const auto work = [&] { Kernel(bench).check_that_it_works(Stream(bench.device())); };
  Child child([&](Channel& channel) {
    const tn_status status = to_status([&] {
      // The oracle may refuse to run in the child too, so the device is asked first.
      bench.buffer();
      try {
        work();
      } catch (const Unsupported&) {
        // The parent finds the same below.
      }
    });
    channel.send({status == TN_OK || status == TN_ERROR_FORKED ? "" : tn_error_message()});
    channel.receive();
  });
  const std::optional<Message> answer = child.channel().receive();
  if (!answer) {
    throw Failure("a forked child did not answer: " + child.reap());
  }
  require(answer->front().empty(), "in a forked child: " + answer->front());
  work();
}

void fork_after_listing_devices(Bench& bench) {
  require(bench.session().runtime().count("device") != 0, "no device is listed");
  check_fork(bench);
}

void fork_after_work(Bench& bench) {
  Kernel(bench, "matmul").check_that_it_works(Stream(bench.device()));
  check_fork(bench);
}

}  // namespace

std::vector<RuntimeCase> teardown_cases() {
  return {
      {"teardown/releases_in_any_order", releases_in_any_order},
      {"teardown/children_outlive_their_device", children_outlive_their_device},
      {"teardown/releasing_a_stream_waits", releasing_a_stream_waits},
      {.name = "teardown/static_owner_releases_at_exit",
       .run = static_owner_releases_at_exit,
       .own_process = true},
      {.name = "teardown/fork_after_listing_devices",
       .run = fork_after_listing_devices,
       .own_process = true},
      {.name = "teardown/fork_after_work", .run = fork_after_work, .own_process = true},
  };
}

}  // namespace tenon::conformance
