#include "drivers/cpu/team.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

namespace tenon::cpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// How long a helper waits for the next job, inside a region and outside one.
constexpr auto region_patience = 1ms;
constexpr auto idle_patience = 100us;
// A wait longer than this suggests that the awaited thread needs the waiter's processor.
constexpr auto yield_after = 50us;

constexpr size_t cache_line = 64;

class Spinner {
 public:
  // Passes a moment, and tells how long the wait has lasted.
  Clock::duration spin() {
    constexpr int spins_per_clock_reading = 32;
    if (++spins_ < spins_per_clock_reading) {
      relax();
      return waited_;
    }
    spins_ = 0;
    const Clock::time_point now = Clock::now();
    start_ = std::min(start_, now);
    waited_ = now - start_;
    if (waited_ > yield_after) {
      std::this_thread::yield();
    }
    return waited_;
  }

 private:
  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  int spins_ = 0;
  Clock::time_point start_ = Clock::time_point::max();
  Clock::duration waited_{};
};

}  // namespace

// Where one caller at a time posts a job.
class Team::Board {
 public:
  explicit Board(int64_t threads) : threads_(threads) {}

  std::atomic<int64_t> open_regions{0};
  std::atomic<int64_t> helpers{0};  // at work, or summoned and on their way

  bool try_reserve() { return !reserved_.exchange(true, std::memory_order_acquire); }

  // Runs the job from unit `first` on, with whoever helps, and ends the reservation.
  void lead(const Job& job, int64_t first) {
    job_ = job;
    least_range_.store(job.least_range, std::memory_order_relaxed);
    unfinished_.store(job.count - first, std::memory_order_relaxed);
    unclaimed_.store(job.count - first, std::memory_order_release);
    work();
    for (Spinner spinner; unfinished_.load(std::memory_order_acquire) != 0;) {
      spinner.spin();
    }
    reserved_.store(false, std::memory_order_release);
  }

  void help() {
    for (Spinner spinner;;) {
      if (work()) {
        spinner = {};
      }
      const bool in_region = open_regions.load(std::memory_order_relaxed) > 0;
      if (spinner.spin() > (in_region ? region_patience : idle_patience)) {
        break;
      }
    }
    helpers.fetch_sub(1, std::memory_order_relaxed);
  }

 private:
  // Ranges shrink as the job goes on: long ones read memory best, and short ones end together.
  // `job_` is read only while holding a claim, which keeps the next job from being posted.
  bool work() {
    int64_t done = 0;
    int64_t left = unclaimed_.load(std::memory_order_relaxed);
    while (left > 0) {
      const int64_t least = least_range_.load(std::memory_order_relaxed);
      const int64_t size = std::min(left, std::max(least, left / (2 * threads_)));
      if (unclaimed_.compare_exchange_weak(left, left - size, std::memory_order_acquire,
                                           std::memory_order_relaxed)) {
        job_.run(job_.body, job_.count - left, job_.count - left + size);
        done += size;
        left -= size;
      }
    }
    if (done > 0) {
      unfinished_.fetch_sub(done, std::memory_order_release);
    }
    return done > 0;
  }

  const int64_t threads_;
  alignas(cache_line) std::atomic<bool> reserved_{false};
  // One line, so that a helper learns of a job and claims from it in a single transfer.
  alignas(cache_line) std::atomic<int64_t> unclaimed_{0};
  std::atomic<int64_t> unfinished_{0};
  std::atomic<int64_t> least_range_{1};
  Job job_{};
};

class Team::Arena {
 public:
  // oneTBB prints a warning for an arena larger than its limit for the process, which starts at the
  // number of processors. Raising it cannot override a limit that the application has set.
  explicit Arena(int64_t threads) {
    if (threads > process_limit()) {
      raised_limit_.emplace(tbb::global_control::max_allowed_parallelism, threads);
    }
    arena_.initialize(static_cast<int>(std::min(threads, process_limit())));
  }

  int64_t threads() const { return arena_.max_concurrency(); }

  void summon_helpers(const std::shared_ptr<Board>& board, int64_t wanted) {
    while (board->helpers.load(std::memory_order_relaxed) < wanted) {
      arena_.enqueue([board] { board->help(); });
      board->helpers.fetch_add(1, std::memory_order_relaxed);
    }
  }

 private:
  static int64_t process_limit() {
    return static_cast<int64_t>(
        tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  }

  std::optional<tbb::global_control> raised_limit_;
  tbb::task_arena arena_;
};

Team::Team(int64_t threads)
    : arena_(threads > 1 ? std::make_unique<Arena>(threads) : nullptr),
      threads_(arena_ ? arena_->threads() : 1),
      board_(std::make_shared<Board>(threads_)) {}

Team::~Team() = default;

// While another stream's job has the board, the caller works alone and keeps asking.
void Team::share(const Job& job) {
  arena_->summon_helpers(board_, std::min(threads_ - 1, job.count / job.least_range));
  for (int64_t first = 0; first < job.count; first += job.least_range) {
    if (board_->try_reserve()) {
      board_->lead(job, first);
      return;
    }
    job.run(job.body, first, std::min(job.count, first + job.least_range));
  }
}

Team::Region::Region(Team& team) : team_(team) {
  team_.board_->open_regions.fetch_add(1, std::memory_order_relaxed);
}

Team::Region::~Region() {
  team_.board_->open_regions.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace tenon::cpu
