// The sharing of work among threads.
#include <doctest/doctest.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <latch>
#include <thread>
#include <vector>

#include "drivers/cpu/processors.h"
#include "drivers/cpu/team.h"

namespace tenon::cpu {
namespace {

using namespace std::chrono_literals;

constexpr int64_t large_cost = 1 << 20;

// Plain counters, so that a thread sanitizer sees any unordered access.
bool covers_each_unit_once(Team& team, int64_t count, int64_t cost) {
  std::vector<int> visits(count);
  team.for_ranges(count, cost, [&](int64_t first, int64_t last) {
    std::for_each(&visits[first], visits.data() + last, [](int& visit) { ++visit; });
  });
  return std::ranges::count(visits, 1) == count;
}

// Checks that every thread of the team comes to hold a unit at the same time.
void gather_everyone(Team& team) {
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  std::atomic<int64_t> arrived{0};
  team.for_ranges(team.threads(), large_cost, [&](int64_t /*first*/, int64_t /*last*/) {
    for (++arrived; arrived < team.threads() && std::chrono::steady_clock::now() < deadline;) {
      std::this_thread::sleep_for(10us);
    }
  });
  REQUIRE(std::chrono::steady_clock::now() < deadline);
}

TEST_CASE("every unit runs once, whatever the threads and the cost") {
  for (const int64_t threads : {1, 2, 5}) {
    Team team(threads);
    const Team::Region region(team);
    for (const int64_t count : {1, 2, 7, 1000, 100003}) {
      for (const int64_t cost : {int64_t{1}, int64_t{5000}, large_cost}) {
        CHECK(covers_each_unit_once(team, count, cost));
      }
    }
  }
}

TEST_CASE("small work stays on the caller, in one range") {
  Team team(4);
  std::vector<std::thread::id> runners;
  team.for_ranges(100, 8, [&](int64_t, int64_t) { runners.push_back(std::this_thread::get_id()); });
  CHECK((runners == std::vector{std::this_thread::get_id()}));
}

TEST_CASE("all the threads join in, even more than there are processors") {
  const int64_t threads = usable_processors() + 2;
  Team team(threads);
  REQUIRE(team.threads() == threads);
  gather_everyone(team);
}

TEST_CASE("a job that comes just as the helper gives up waiting still gets help") {
  Team team(2);
  for (auto gap = 0us; gap < 300us; gap += 3us) {
    gather_everyone(team);
    std::this_thread::sleep_for(gap);
  }
}

TEST_CASE("a limit that the application gave oneTBB is kept") {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 2);
  CHECK(Team(8).threads() == 2);
}

TEST_CASE("a helper that never arrives blocks nobody") {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 2);
  Team other(2);
  Team team(2);
  std::latch both(2);
  std::latch done(1);
  const std::thread::id caller = std::this_thread::get_id();
  other.for_ranges(2, large_cost, [&](int64_t, int64_t) {
    both.arrive_and_wait();  // the only worker is now held here
    if (std::this_thread::get_id() == caller) {
      CHECK(covers_each_unit_once(team, 1000, large_cost));
      done.count_down();
    }
    done.wait();
  });
}

TEST_CASE("several callers share a team") {
  Team team(3);
  std::atomic<int> failures{0};
  {
    std::vector<std::jthread> callers;
    for (int caller = 0; caller < 4; ++caller) {
      callers.emplace_back([&, caller] {
        for (int job = 0; job < 300; ++job) {
          failures += covers_each_unit_once(team, 2 + job + caller, large_cost) ? 0 : 1;
        }
      });
    }
  }
  CHECK(failures == 0);
}

TEST_CASE("an idle team stops using the processors") {
  Team team(2);
  gather_everyone(team);
  bool is_quiet = false;
  for (int attempt = 0; attempt < 100 && !is_quiet; ++attempt) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(100ms);
    is_quiet = std::clock() - before < CLOCKS_PER_SEC / 2000;
  }
  CHECK(is_quiet);
}

}  // namespace
}  // namespace tenon::cpu
