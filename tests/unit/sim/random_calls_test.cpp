// Four threads on four streams make seeded random calls and releases while failures are injected.
// Whatever a stream reads without reporting a failure must match a model kept on the host.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <tenon/tenon.hpp>
#include <thread>

#include "drivers/sim/random.h"

namespace tenon {
namespace {

constexpr int thread_count = 4;
constexpr int steps_per_thread = 400;
constexpr size_t slots_per_thread = 5;
constexpr int64_t longest_tensor = 96;
// A wait that lasts this long is a hang.
constexpr uint64_t patience_ns = 60'000'000'000;

using Values = std::vector<uint32_t>;

// i32 memory, with what it holds once the work submitted so far is done.
struct Tracked {
  Memory memory;
  Values values;
};

struct Parcel {
  Tracked tensor;
  Event ready;
};

// Adds a scalar, reverses through an index input and doubles, so that a launch has intermediates,
// a symbolic size, a staged scalar, a packed or uploaded constant and indices to check.
Operator make_operator(const Runtime& runtime, const Device& device) {
  Graph graph(runtime);
  const int64_t length = graph.symbol("length", 1, longest_tensor);
  const tn_tensor_id x = graph.input("x", dense(TN_I32, {length}));
  const tn_tensor_id addend = graph.input("addend", dense(TN_I32, {}));
  const tn_tensor_id indices = graph.input("indices", dense(TN_I32, {length}));
  const int32_t two = 2;
  const tn_tensor_id picked = graph.node("gather", {graph.node("add", {x, addend}), indices});
  graph.output("y", graph.node("mul", {picked, graph.constant(Constant(dense(TN_I32, {}), &two))}));
  return graph.compile(device);
}

// What the threads have in common.
struct Exchange {
  std::mutex mutex;
  Operator shared_operator;
  std::vector<Parcel> parcels;
};

struct Tally {
  int comparisons = 0;
  int injected_failures = 0;
  int bad_indices = 0;
  bool lost = false;
};

class Worker {
 public:
  Worker(Runtime runtime, Device device, Exchange& exchange, uint64_t seed)
      : runtime_(std::move(runtime)),
        device_(std::move(device)),
        exchange_(&exchange),
        random_(seed) {}

  Tally run() {
    static constexpr std::array steps{
        &Worker::allocate, &Worker::allocate, &Worker::release, &Worker::write,
        &Worker::fill,     &Worker::copy,     &Worker::launch,  &Worker::launch,
        &Worker::send,     &Worker::receive,  &Worker::compare, &Worker::compare_through_pinned,
        &Worker::disturb,
    };
    for (int step = 0; step < steps_per_thread && !tally_.lost; ++step) {
      try {
        if (!stream_) {
          stream_ = Stream(device_);
        }
        if (std::exchange(needs_clearing_, false)) {
          stream_.clear_error();
        }
        (this->*steps[random_.below(steps.size())])();
      } catch (const Error& error) {
        recover(error);
      }
    }
    return tally_;
  }

 private:
  Tracked& any_slot() { return slots_[random_.below(slots_.size())]; }

  // A slot that holds a tensor.
  Tracked& any_tensor() {
    Tracked& slot = any_slot();
    if (!slot.memory) {
      slot = upload(draw_values(1 + random_.below(longest_tensor)));
    }
    return slot;
  }

  Values draw_values(size_t count) {
    Values values(count);
    std::ranges::generate(values, [&] { return static_cast<uint32_t>(random_.next()); });
    return values;
  }

  Memory new_memory(size_t count) {
    tn_stream* ordered_on = random_.chance(0.5) ? stream_.get() : nullptr;
    return {device_, count * sizeof(uint32_t), TN_MEMORY_DEVICE, ordered_on};
  }

  Tracked upload(Values values) {
    Memory memory = new_memory(values.size());
    stream_.write(memory, values);
    return {std::move(memory), std::move(values)};
  }

  void allocate() { any_slot() = upload(draw_values(1 + random_.below(longest_tensor))); }
  void release() { any_slot() = {}; }

  void write() {
    Tracked& tensor = any_tensor();
    const size_t start = random_.below(tensor.values.size());
    const Values values = draw_values(1 + random_.below(tensor.values.size() - start));
    stream_.write(tensor.memory, values, start * sizeof(uint32_t));
    std::ranges::copy(values, &tensor.values[start]);
  }

  void fill() {
    Tracked& tensor = any_tensor();
    const auto bytes = std::as_writable_bytes(std::span(tensor.values));
    const size_t start = random_.below(bytes.size());
    const size_t size = 1 + random_.below(bytes.size() - start);
    const auto byte = static_cast<uint8_t>(random_.next());
    stream_.fill(tensor.memory, start, byte, size);
    std::ranges::fill(bytes.subspan(start, size), std::byte{byte});
  }

  void copy() {
    Tracked& target = any_tensor();
    const Tracked& source = any_tensor();
    if (&target == &source) {
      return;
    }
    const size_t from = random_.below(source.values.size());
    const size_t count = std::min(source.values.size() - from, target.values.size());
    stream_.copy(target.memory, 0, source.memory, from * sizeof(uint32_t),
                 count * sizeof(uint32_t));
    std::copy_n(&source.values[from], count, target.values.begin());
  }

  Operator shared_operator() {
    const std::lock_guard lock(exchange_->mutex);
    if (!exchange_->shared_operator) {
      exchange_->shared_operator = make_operator(runtime_, device_);
    }
    return exchange_->shared_operator;
  }

  void launch() {
    const Tracked& x = any_tensor();
    const size_t count = x.values.size();
    const auto addend = static_cast<uint32_t>(random_.next());
    Values indices(count);
    Tracked y{new_memory(count), Values(count)};
    for (size_t i = 0; i < count; ++i) {
      indices[i] = static_cast<uint32_t>(random_.below(count));
      y.values[i] = 2 * (x.values[indices[i]] + addend);
    }
    const bool bad_index = random_.chance(0.05);
    if (bad_index) {
      indices.back() = static_cast<uint32_t>(count);
    }
    shared_operator().launch(stream_, {x.memory, Binding::scalar(&addend), upload(indices).memory},
                             {y.memory}, {static_cast<int64_t>(count)});
    if (bad_index) {
      stream_.synchronize(patience_ns);
      FAIL_CHECK("a bad index went unreported");
    }
    any_slot() = std::move(y);
  }

  // Hands a tensor, with its work still in flight, to whichever thread takes it.
  void send() {
    Parcel parcel{std::exchange(any_tensor(), {}), Event(device_)};
    stream_.record(parcel.ready);
    const std::lock_guard lock(exchange_->mutex);
    exchange_->parcels.push_back(std::move(parcel));
  }

  void receive() {
    std::unique_lock lock(exchange_->mutex);
    if (exchange_->parcels.empty()) {
      return;
    }
    Parcel parcel = std::move(exchange_->parcels.back());
    exchange_->parcels.pop_back();
    lock.unlock();
    stream_.wait(parcel.ready);
    if (random_.chance(0.5)) {
      stream_.record(parcel.ready);  // which must not change the wait
    }
    any_slot() = std::move(parcel.tensor);
  }

  void expect(const Tracked& tensor, std::span<const uint32_t> actual) {
    CHECK(std::ranges::equal(actual, tensor.values));
    ++tally_.comparisons;
  }

  void compare() {
    const Tracked& tensor = any_tensor();
    expect(tensor, stream_.read<uint32_t>(tensor.memory));
  }

  void compare_through_pinned() {
    const Tracked& tensor = any_tensor();
    const Memory pinned(device_, tensor.memory.size(), TN_MEMORY_PINNED);
    const Event done(device_);
    stream_.copy(pinned, 0, tensor.memory, 0, pinned.size());
    stream_.record(done);
    done.synchronize(patience_ns);
    expect(tensor, pinned.host_span<uint32_t>());
  }

  // Pulls away something that work in flight may still depend on.
  void disturb() {
    const uint64_t choice = random_.below(3);
    if (choice == 0) {
      device_.trim();
    } else if (choice == 1) {
      const std::lock_guard lock(exchange_->mutex);
      exchange_->shared_operator = {};
    } else {
      const Stream successor(device_);
      const Event handover(device_);
      stream_.record(handover);
      successor.wait(handover);
      stream_ = successor;
    }
  }

  // What work wrote after a failure is unspecified, so the thread starts afresh.
  void recover(const Error& error) {
    const std::string message = error.what();
    if (error.status() == TN_ERROR_DEVICE_LOST) {
      tally_.lost = true;
    } else if (error.status() == TN_ERROR_OUT_OF_RANGE) {
      ++tally_.bad_indices;
    } else {
      CHECK_MESSAGE(message.find("injected") != std::string::npos, message);
      ++tally_.injected_failures;
    }
    slots_ = {};
    needs_clearing_ = true;
  }

  Runtime runtime_;
  Device device_;
  Exchange* exchange_;
  sim::Random random_;
  Stream stream_;
  bool needs_clearing_ = false;
  std::array<Tracked, slots_per_thread> slots_;
  Tally tally_;
};

// The caller's handles go first, so whichever thread ends last closes the device.
Tally run_threads(const std::string& profile, uint64_t seed, NamedValues options) {
  options.push_back({"profile", profile});
  options.push_back({"seed", seed});
  Exchange exchange;
  std::array<Tally, thread_count> tallies;
  std::vector<std::jthread> threads;
  {
    const Runtime runtime = Runtime::create();
    const Device device(runtime, "sim", options);
    for (int index = 0; index < thread_count; ++index) {
      threads.emplace_back([&, runtime, device, index] {
        INFO("profile ", profile, ", seed ", seed, ", thread ", index);
        tallies[index] = Worker(runtime, device, exchange, seed * thread_count + index).run();
      });
    }
  }
  threads.clear();

  Tally total;
  for (const Tally& tally : tallies) {
    total.comparisons += tally.comparisons;
    total.injected_failures += tally.injected_failures;
    total.bad_indices += tally.bad_indices;
    total.lost |= tally.lost;
  }
  return total;
}

void check_nothing_is_left() {
  const Device witness(Runtime::create(), "sim:1");
  CHECK(witness.query("sim.process.devices").integer() == 1);
  for (const std::string count :
       {"buffers", "pinned", "plans", "kernels", "streams", "events", "breaches"}) {
    CAPTURE(count);
    CHECK(witness.query("sim.process." + count).integer() ==
          witness.query("sim." + count).integer());
  }
}

// TENON_TEST_SEEDS asks for more, for a soak.
void for_each_setting(void (*body)(const std::string& profile, uint64_t seed)) {
  const char* asked = std::getenv("TENON_TEST_SEEDS");
  const uint64_t seed_count = asked == nullptr ? 2 : std::stoull(asked);
  for (const std::string profile : {"generic", "ascend", "cambricon", "kunlun"}) {
    for (uint64_t seed = 1; seed <= seed_count; ++seed) {
      INFO("profile ", profile, ", seed ", seed);
      body(profile, seed);
      check_nothing_is_left();
    }
  }
}

TEST_CASE("four threads of random calls agree with the host and leak nothing") {
  for_each_setting([](const std::string& profile, uint64_t seed) {
    const Tally tally = run_threads(profile, seed, {});
    CHECK(tally.comparisons > 100);
    CHECK(tally.injected_failures == 0);
    CHECK_FALSE(tally.lost);
  });
}

TEST_CASE("a new stream or a timing event waits while busy work holds all the device's events") {
  const Device device(Runtime::create(), "sim", {{"profile", "ascend"}, {"delay_us", 5000}});
  const Stream stream(device);
  const Memory memory(device, 128);
  const Event event(device);
  const auto take_every_event = [&] {
    for (int round = 0; round < 32; ++round) {
      stream.copy(memory, 0, memory, 64, 64);
    }
    for (int round = 0; round < 16; ++round) {
      stream.copy(memory, 0, memory, 64, 64);
      stream.record(event);
    }
  };
  take_every_event();
  CHECK_NOTHROW(Stream(device).synchronize());
  take_every_event();
  CHECK_NOTHROW(stream.record(Event(device, {{"timing", 1}})));
}

TEST_CASE("four threads recover from failed allocations, transfers and launches") {
  for_each_setting([](const std::string& profile, uint64_t seed) {
    const Tally tally = run_threads(profile, seed,
                                    {{"fail_allocation", 0.1},
                                     {"fail_submission", 0.005},
                                     {"fail_transfer", 0.005},
                                     {"fail_launch", 0.01}});
    CHECK(tally.comparisons > 100);
    CHECK(tally.injected_failures > 0);
    CHECK_FALSE(tally.lost);
  });
}

TEST_CASE("four threads learn that the device is lost, and can release everything") {
  for_each_setting([](const std::string& profile, uint64_t seed) {
    CHECK(run_threads(profile, seed, {{"lose_device", 100 + seed * 37 % 400}}).lost);
  });
}

}  // namespace
}  // namespace tenon
