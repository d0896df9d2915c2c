// The sharing of work among threads, and the count of processors to start them for.
#include <doctest/doctest.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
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

// A folder that stands for the root of the file system.
class FakeRoot {
 public:
  FakeRoot() : path_(std::filesystem::temp_directory_path() / "tenon-cgroup-XXXXXX") {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
  }
  ~FakeRoot() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path_ + file).parent_path());
    std::ofstream(path_ + file) << text << '\n';
  }

 private:
  std::string path_;
};

TEST_CASE_FIXTURE(FakeRoot, "without cgroups there is no quota") {
  CHECK_FALSE(cgroup_quota(path()).has_value());
  CHECK(usable_processors(path()) == tbb::this_task_arena::max_concurrency());
}

TEST_CASE_FIXTURE(FakeRoot, "the tightest of nested v2 quotas counts") {
  write("/proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  write("/proc/self/cgroup", "0::/pods/pod:1/job");
  write("/sys/fs/cgroup/pods/pod:1/job/cpu.max", "max 100000");
  write("/sys/fs/cgroup/other/cpu.max", "1000 100000");
  CHECK_FALSE(cgroup_quota(path()).has_value());

  write("/sys/fs/cgroup/pods/pod:1/cpu.max", "800000 100000");
  write("/sys/fs/cgroup/pods/cpu.max", "150000 100000");
  CHECK(cgroup_quota(path()) == 1.5);
  CHECK(usable_processors(path()) == 1);

  write("/sys/fs/cgroup/pods/pod:1/job/cpu.max", "10000 50000");
  CHECK(cgroup_quota(path()) == 0.2);
  CHECK(usable_processors(path()) == 1);
}

TEST_CASE_FIXTURE(FakeRoot, "a v1 quota is found under a container's partial mount") {
  write("/proc/self/mountinfo",
        "31 22 0:27 /docker/a /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
        "32 22 0:28 /docker/a /sys/fs/c\\040group/cpu ro - cgroup cgroup rw,cpu,cpuacct");
  write("/proc/self/cgroup", "5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/a/inner\n0::/");
  const auto limit = [&](const std::string& folder, const std::string& quota) {
    write(folder + "/cpu.cfs_quota_us", quota);
    write(folder + "/cpu.cfs_period_us", "100000");
  };
  limit("/sys/fs/cgroup/cpuset", "1000");
  limit("/sys/fs/c group/cpu", "300000");
  limit("/sys/fs/c group/cpu/inner", "-1");
  CHECK(cgroup_quota(path()) == 3.0);
  limit("/sys/fs/c group/cpu/inner", "200000");
  CHECK(cgroup_quota(path()) == 2.0);
}

TEST_CASE_FIXTURE(FakeRoot, "a quota never raises the count, and a garbled one is no quota") {
  write("/proc/self/mountinfo", "nonsense\n30 22 0:26 / /cg rw - cgroup2 none rw");
  write("/proc/self/cgroup", "0::/");
  write("/cg/cpu.max", "100000000000 1000");
  CHECK(usable_processors(path()) == tbb::this_task_arena::max_concurrency());
  write("/cg/cpu.max", "100000 0");
  CHECK_FALSE(cgroup_quota(path()).has_value());
}

}  // namespace
}  // namespace tenon::cpu
