#include "drivers/cpu/processors.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

namespace tenon::cpu {
namespace {

enum class CgroupVersion : uint8_t { v1, v2 };

// A cgroup hierarchy, or the part of it under `top`, as it appears at `folder`.
struct Mount {
  CgroupVersion version;
  std::string top;
  std::string folder;
};

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

// mountinfo writes a space or a backslash in a path as a backslash and three octal digits.
std::string unescaped(std::string path) {
  for (size_t at = path.find('\\'); at != std::string::npos; at = path.find('\\', at + 1)) {
    const std::string digits = path.substr(at + 1, 3);
    if (digits.size() == 3 && digits.find_first_not_of("01234567") == std::string::npos) {
      path.replace(at, 4, 1, static_cast<char>(std::stoi(digits, nullptr, 8)));
    }
  }
  return path;
}

// A line is: id parent device top folder options [tags...] - type source controllers.
std::vector<Mount> cgroup_mounts(const std::string& root) {
  std::vector<Mount> mounts;
  std::ifstream file(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t separator = line.find(" - ");
    if (separator == std::string::npos) {
      continue;
    }
    std::string skipped;
    std::string top;
    std::string folder;
    std::string type;
    std::string controllers;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> folder;
    std::istringstream(line.substr(separator)) >> skipped >> type >> skipped >> controllers;
    if (type == "cgroup2" || (type == "cgroup" && lists_cpu(controllers))) {
      mounts.push_back({type == "cgroup2" ? CgroupVersion::v2 : CgroupVersion::v1,
                        top == "/" ? "" : unescaped(top), root + unescaped(folder)});
    }
  }
  return mounts;
}

// A line is id:controllers:path, with no controllers for v2.
std::string own_cgroup(const std::string& root, CgroupVersion version) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (version == CgroupVersion::v2 ? controllers.empty() : lists_cpu(controllers)) {
      return path;
    }
  }
  return "/";
}

// A cgroup without a limit holds "max" under v2 and -1 under v1.
std::optional<double> quota_in(const std::string& folder, CgroupVersion version) {
  int64_t quota = 0;
  int64_t period = 0;
  if (version == CgroupVersion::v2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) {
    return std::nullopt;
  }
  return static_cast<double>(quota) / static_cast<double>(period);
}

// The folders of a cgroup and of those above it, as far as the mount shows them.
std::vector<std::string> visible_folders(const Mount& mount, const std::string& cgroup) {
  std::vector<std::string> folders{mount.folder};
  if (cgroup.starts_with(mount.top + "/") && !cgroup.starts_with("/..")) {
    for (std::string path = cgroup.substr(mount.top.size()); path.size() > 1;
         path.erase(path.rfind('/'))) {
      folders.push_back(mount.folder + path);
    }
  }
  return folders;
}

int64_t processors_in_affinity_mask() {
  constexpr size_t sets = 8;  // of 1,024 processors each; Linux supports 8,192
  std::vector<cpu_set_t> mask(sets);
  if (sched_getaffinity(0, sets * sizeof(cpu_set_t), mask.data()) != 0) {
    return 1;
  }
  return CPU_COUNT_S(sets * sizeof(cpu_set_t), mask.data());
}

}  // namespace

std::optional<double> cgroup_quota(const std::string& root) {
  std::optional<double> tightest;
  for (const Mount& mount : cgroup_mounts(root)) {
    for (const std::string& folder : visible_folders(mount, own_cgroup(root, mount.version))) {
      if (const std::optional<double> quota = quota_in(folder, mount.version)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
    }
  }
  return tightest;
}

int64_t usable_processors(const std::string& root) {
  const auto allowed = static_cast<double>(processors_in_affinity_mask());
  return static_cast<int64_t>(std::clamp(cgroup_quota(root).value_or(allowed), 1.0, allowed));
}

bool prefers_spread_reads() {
#ifdef __x86_64__
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

}  // namespace tenon::cpu
