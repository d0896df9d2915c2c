// Long use: 40,000 launches, or as many as TENON_LAUNCHES says.
#include <doctest/doctest.h>
#include <unistd.h>

#include <barrier>
#include <fstream>
#include <future>
#include <random>
#include <thread>

#include "tests/unit/hal/gate.h"
#include "tests/unit/robustness/heap.h"

namespace tenon::testing {
namespace {

constexpr int64_t width = 16;
// More sizes than an operator keeps plans for.
constexpr int64_t most_rows = 40;

int64_t resident_bytes() {
  int64_t size = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> size >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

// A device with the operators that its threads share.
struct Workshop {
  explicit Workshop(const std::string& name, const NamedValues& options = {})
      : rig(name, options),
        add(rig.device, {"add", {f32({1}), f32({})}}, {{"in_place", 0}}),
        gather(rig.device, {"gather", {f32({width}), dense(TN_I32, {1})}}) {
    Graph graph(rig.runtime);
    const tn_tensor_id x = graph.input("x", f32({graph.symbol("rows", 1, most_rows), width}));
    const Floats ones(width * width, 1);
    const tn_tensor_id weight = graph.constant(Constant(f32({width, width}), ones.data()));
    graph.output("y", graph.node("softmax", {graph.node("matmul", {x, weight})}));
    layer = graph.compile(rig.device);
  }

  Rig rig;
  Operator add;
  Operator gather;
  Operator layer;
};

class Launcher {
 public:
  Launcher(const Workshop& workshop, int number)
      : workshop_(workshop),
        device_(workshop.rig.device),
        options_{{"asynchronous", number % 2}},
        stream_(device_, options_),
        input_(workshop.rig.upload(Floats(most_rows * width, 1))),
        counter_(workshop.rig.upload({0})),
        random_(number) {
    workshop.rig.stream.synchronize();
  }

  void launch_one() {
    const float one = 1;
    const int32_t index = 3;
    const auto rows = static_cast<int64_t>(random_() % most_rows) + 1;
    const Memory output(device_, rows * width * sizeof(float), TN_MEMORY_DEVICE, stream_.get());
    const uint32_t percentile = random_() % 100;
    if (percentile < 50) {
      workshop_.add.launch(stream_, {counter_, Binding::scalar(&one)}, {});
      ++additions_;
    } else if (percentile < 75) {
      workshop_.gather.launch(stream_, {input_, Binding::scalar(&index)}, {output});
    } else if (percentile < 98) {
      workshop_.layer.launch(stream_, {input_}, {output}, {rows});
    } else if (percentile < 99) {
      Operator(device_, {"exp", {f32({rows})}}).launch(stream_, {input_}, {output});
    } else {
      change_stream();
      workshop_.layer.launch(stream_, {input_}, {output}, {rows});
    }
  }

  bool has_counted_every_addition() const {
    return stream_.read<float>(counter_) == Floats{static_cast<float>(additions_)};
  }

 private:
  void change_stream() {
    const Stream next(device_, options_);
    const Event event(device_);
    stream_.record(event);
    next.wait(event);
    stream_ = next;
  }

  const Workshop& workshop_;
  Device device_;
  NamedValues options_;
  Stream stream_;
  Memory input_;
  Memory counter_;
  std::minstd_rand random_;
  int64_t additions_ = 0;
};

}  // namespace

TEST_CASE("mixed launches from eight threads keep memory flat") {
  constexpr int thread_count = 8;
  constexpr int round_count = 5;
  const char* launches = std::getenv("TENON_LAUNCHES");
  const int64_t total = launches != nullptr ? std::stoll(launches) : 40'000;
  const Workshop cpu("cpu");
  const Workshop sim("sim", {{"jitter_us", 0}});

  std::vector<int64_t> heap_bytes;
  std::vector<int64_t> resident;
  std::barrier end_of_round(thread_count, [&]() noexcept {
    heap_bytes.push_back(heap::live_bytes());
    resident.push_back(resident_bytes());
  });
  std::atomic<int> miscounts{0};
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int number = 0; number < thread_count; ++number) {
    threads.emplace_back([&, number] {
      Launcher launcher(number < 6 ? cpu : sim, number);
      for (int round = 0; round < round_count; ++round) {
        for (int64_t launch = 0; launch < total / thread_count / round_count; ++launch) {
          launcher.launch_one();
        }
        miscounts += launcher.has_counted_every_addition() ? 0 : 1;
        end_of_round.arrive_and_wait();
      }
    });
  }
  threads.clear();

  MESSAGE("after the first round and the last: ", heap_bytes.front(), " and ", heap_bytes.back(),
          " bytes on the heap, ", resident.front(), " and ", resident.back(), " resident");
  CHECK(miscounts == 0);
  // The pools cache as much as was ever in flight, which depends on timing. A leak of the smallest
  // block in each launch would be 0.8 MB in the short run, and 19 MB in the long one.
  CHECK(heap_bytes.back() - heap_bytes.front() < 640 << 10);
#ifndef __SANITIZE_ADDRESS__  // It holds on to what is freed.
  CHECK(resident.back() - resident.front() < 8 << 20);
#endif
}

TEST_CASE("a thread that never waits cannot queue work without bound") {
  const Rig rig("reference", {}, {{"asynchronous", 1}});
  const Memory memory = rig.upload({1, 2});
  constexpr int copy_count = 20'000;
  constexpr int most_behind = 8192;
  std::atomic<int> submitted{0};
  Gate gate(rig);
  const std::future<void> submitter = std::async(std::launch::async, [&] {
    for (; submitted < copy_count; ++submitted) {
      rig.stream.copy(memory, 0, memory, 4, 4);
    }
  });
  // The gate is one of the commands. Without this wait, a slow submitter would pass unbounded.
  while (submitted < most_behind - 1) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  CHECK(submitter.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout);
  CHECK(submitted <= most_behind);
  gate.open();
  submitter.wait();
  CHECK(submitted == copy_count);
  CHECK(rig.read(memory) == Floats{2, 2});
}

}  // namespace tenon::testing
