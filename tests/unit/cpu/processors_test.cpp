// The count of processors that threads are started for, under cgroups' quotas.
#include "drivers/cpu/processors.h"

#include <doctest/doctest.h>
#include <oneapi/tbb/task_arena.h>

#include <filesystem>
#include <string>

#include "tests/unit/common/files.h"

namespace tenon::cpu {
namespace {

// A folder that stands for the root of the file system.
class FakeRoot {
 public:
  std::string path() const { return folder_.path(); }

  void write(const std::string& file, const std::string& text) const {
    const std::filesystem::path inside = path() + file;
    std::filesystem::create_directories(inside.parent_path());
    tenon::testing::write_file(inside, text + '\n');
  }

 private:
  tenon::testing::TemporaryFolder folder_;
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
