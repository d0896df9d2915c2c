#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <fstream>
#include <system_error>

namespace tenon::fuzz {

// While it lives, the process's address space can grow by only `room` bytes.
class MemoryCap {
 public:
  explicit MemoryCap(uint64_t room = uint64_t{512} << 20) {
    uint64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &before_);
    const rlimit cap{(pages * sysconf(_SC_PAGESIZE)) + room, before_.rlim_max};
    if (setrlimit(RLIMIT_AS, &cap) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot cap the memory");
    }
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

}  // namespace tenon::fuzz
