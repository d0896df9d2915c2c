#include "drivers/cpu/team.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "drivers/cpu/arena.h"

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

// Where one caller at a time posts a job. Each thread starts on a share of its own, which keeps its
// reads sequential and its data in its own caches, and then takes what is left of the others'.
class Team::Board {
 public:
  explicit Board(int64_t threads) : shares_(threads) {}

  std::atomic<int64_t> open_regions{0};
  std::atomic<int64_t> helpers{0};  // at work, or summoned and on their way

  bool try_reserve() { return !reserved_.exchange(true, std::memory_order_acquire); }

  // Offers the job from unit `first` on. It takes a reservation, and `finish` must follow.
  void post(const Job& job, int64_t first) {
    unfinished_.store(job.count - first, std::memory_order_relaxed);
    auto shares_left = static_cast<int64_t>(shares_.size());
    for (Share& share : shares_) {
      const int64_t size = (job.count - first + shares_left - 1) / shares_left;
      first += size;
      --shares_left;
      share.job = job;
      share.end = first;
      share.least_range.store(job.least_range, std::memory_order_relaxed);
      share.unclaimed.store(size, std::memory_order_release);
    }
    ++jobs_posted_;
  }

  // Works on the posted job until it is done, and ends the reservation.
  void finish() {
    work(0);
    for (Spinner spinner; unfinished_.load(std::memory_order_acquire) != 0;) {
      spinner.spin();
    }
    reserved_.store(false, std::memory_order_release);
  }

  void help(size_t seat) {
    uint64_t seen = 0;
    const auto take_new_job = [&] {
      const uint64_t posted = jobs_posted_.load();
      const bool is_new = std::exchange(seen, posted) != posted;
      if (is_new) {
        work(seat);
      }
      return is_new;
    };
    for (Spinner spinner; spinner.spin() < patience();) {
      if (take_new_job()) {
        spinner = {};
      }
    }
    // A caller posts and then counts the helpers, so either it misses this one and summons another,
    // or this one sees its job.
    --helpers;
    take_new_job();
  }

 private:
  // The plain members are read only while holding a claim, which keeps the next job from being
  // posted. They share a line with the count, so one transfer tells a helper all.
  struct alignas(cache_line) Share {
    std::atomic<int64_t> unclaimed{0};
    std::atomic<int64_t> least_range{1};
    int64_t end = 0;
    Job job{};
  };

  Clock::duration patience() const {
    return open_regions.load(std::memory_order_relaxed) > 0 ? region_patience : idle_patience;
  }

  void work(size_t seat) {
    int64_t done = 0;
    for (size_t step = 0; step < shares_.size(); ++step) {
      done += drain(shares_[(seat + step) % shares_.size()]);
    }
    if (done > 0) {
      unfinished_.fetch_sub(done, std::memory_order_release);
    }
  }

  // Ranges shrink as a share runs out, so that the threads end together.
  static int64_t drain(Share& share) {
    int64_t done = 0;
    int64_t left = share.unclaimed.load(std::memory_order_relaxed);
    while (left > 0) {
      const int64_t least = share.least_range.load(std::memory_order_relaxed);
      const int64_t size = std::min(left, std::max(least, left / 2));
      if (share.unclaimed.compare_exchange_weak(left, left - size, std::memory_order_acquire,
                                                std::memory_order_relaxed)) {
        share.job.run(share.job.body, share.end - left, share.end - left + size);
        done += size;
        left = share.unclaimed.load(std::memory_order_relaxed);
      }
    }
    return done;
  }

  std::vector<Share> shares_;
  alignas(cache_line) std::atomic<bool> reserved_{false};
  alignas(cache_line) std::atomic<uint64_t> jobs_posted_{0};
  std::atomic<int64_t> unfinished_{0};
};

// The boards of the teams that exist. A summons may be answered after its team is gone, or never,
// so it owns nothing and only names a board. The lock also shows a thread sanitizer the ordering
// that oneTBB gives.
class Team::Directory {
 public:
  // Never destroyed, so that teams work in static destructors.
  static Directory& instance() {
    static auto* const directory = new Directory();
    return *directory;
  }

  uint64_t add(const std::shared_ptr<Board>& board) {
    const std::lock_guard lock(mutex_);
    boards_.emplace(++last_number_, board);
    return last_number_;
  }

  void remove(uint64_t number) {
    const std::lock_guard lock(mutex_);
    boards_.erase(number);
  }

  std::shared_ptr<Board> find(uint64_t number) {
    const std::lock_guard lock(mutex_);
    const auto found = boards_.find(number);
    return found == boards_.end() ? nullptr : found->second;
  }

 private:
  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Board>> boards_;
  uint64_t last_number_ = 0;
};

Team::Team(int64_t threads)
    : arena_(threads > 1 ? std::make_unique<Arena>(threads) : nullptr),
      threads_(arena_ ? arena_->threads() : 1),
      board_(std::make_shared<Board>(threads_)),
      number_(Directory::instance().add(board_)) {}

Team::~Team() {
  Directory::instance().remove(number_);
}

void Team::summon_helpers(int64_t wanted) noexcept {
  const auto answer = [](uint64_t number, size_t seat) {
    if (const std::shared_ptr<Board> board = Directory::instance().find(number)) {
      board->help(seat);
    }
  };
  try {
    for (int64_t present = board_->helpers; present < wanted; ++present) {
      arena_->enqueue(answer, number_);
      ++board_->helpers;
    }
  } catch (const std::exception&) {
    // The job is posted and must be finished, which the threads that there are can do.
  }
}

// While another stream's job has the board, the caller works alone and keeps asking.
void Team::share(const Job& job) {
  for (int64_t first = 0; first < job.count; first += job.least_range) {
    if (board_->try_reserve()) {
      board_->post(job, first);
      summon_helpers(std::min(threads_ - 1, job.count / job.least_range));
      board_->finish();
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
