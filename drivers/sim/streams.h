// In-order queues that run on threads of their own, with seeded delays. They know nothing of the
// rest of the simulator, so any driver that computes on the host can be made asynchronous with
// them.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "drivers/common/errors.h"
#include "drivers/sim/random.h"

namespace tenon::sim {

// How long a stream idles before each piece of work.
struct Pace {
  uint64_t seed = 0;
  std::chrono::microseconds delay{0};   // always
  std::chrono::microseconds jitter{0};  // now and then, up to this much more
};

// A point in a stream's work.
class Marker {
 public:
  struct Arrival {
    std::chrono::steady_clock::time_point time;
    std::optional<driver::Failure> failure;  // the first since the stream's previous marker
  };

  bool reached() const;
  Arrival wait() const;

 private:
  friend class Stream;
  void reach(Arrival arrival);

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::optional<Arrival> arrival_;
};

class Stream {
 public:
  // Work fails by throwing. What it captured is destroyed before any later marker is reached.
  using Work = std::function<void()>;

  explicit Stream(const Pace& pace);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();  // finishes what is queued

  void submit(Work work);
  std::shared_ptr<const Marker> mark();
  bool idle() const;

 private:
  struct Command {
    Work work;
    std::shared_ptr<Marker> marker;
  };

  void push(Command command);
  std::optional<Command> next();
  void pause();
  void perform(Work work);
  void serve();

  // Made in advance, since a message takes memory.
  const driver::Failure out_of_memory_{TN_ERROR_OUT_OF_MEMORY, "the host is out of memory"};

  // These three belong to the stream's thread.
  Pace pace_;
  Random random_;
  std::optional<driver::Failure> failure_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Command> queue_;
  size_t unfinished_ = 0;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace tenon::sim
