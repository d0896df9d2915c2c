// A device's threads: whoever calls, and helpers from a oneTBB arena.
//
// Starting a oneTBB task costs microseconds, as much as many a kernel. So helpers stay, spinning
// for a bounded time, and claim pieces of each job as the caller posts it. A helper that has not
// arrived claims nothing, so nobody waits for it.
#pragma once

#include <cstdint>
#include <memory>

namespace tenon::cpu {

class Arena;

class Team {
 public:
  // There are fewer threads than asked for only if the application has limited oneTBB.
  explicit Team(int64_t threads);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int64_t threads() const { return threads_; }

  // Calls body(first, last) on ranges that together cover 0 to `count` once, and returns when all
  // are done. The ranges differ from call to call, so no result may depend on them. `unit_cost` is
  // the rough number of bytes that one unit moves, or of processor cycles times 16: it is positive,
  // and keeps small work on the caller. `body` must not throw. Several threads may call at once.
  template <typename Body>
  void for_ranges(int64_t count, int64_t unit_cost, const Body& body) {
    if (threads_ == 1 || count == 1 || count <= least_shared_cost / unit_cost) {
      body(int64_t{0}, count);
      return;
    }
    const auto run = [](const void* erased, int64_t first, int64_t last) noexcept {
      (*static_cast<const Body*>(erased))(first, last);
    };
    share({run, &body, count, 1 + least_range_cost / unit_cost});
  }

  // While one lives, more jobs are coming, and helpers wait longer for them.
  class Region {
   public:
    explicit Region(Team& team);
    ~Region();
    Region(const Region&) = delete;
    Region& operator=(const Region&) = delete;

   private:
    Team& team_;
  };

 private:
  // Sharing a job moves a few cache lines between cores, which takes about a microsecond.
  static constexpr int64_t least_shared_cost = int64_t{128} << 10;
  static constexpr int64_t least_range_cost = int64_t{32} << 10;

  struct Job {
    void (*run)(const void* body, int64_t first, int64_t last) noexcept;
    const void* body;
    int64_t count;
    int64_t least_range;
  };
  class Board;
  class Directory;

  void summon_helpers(int64_t wanted) noexcept;
  void share(const Job& job);

  std::unique_ptr<Arena> arena_;
  int64_t threads_;
  std::shared_ptr<Board> board_;  // a helper may outstay the team
  uint64_t number_;               // of the board, in the directory
};

}  // namespace tenon::cpu
