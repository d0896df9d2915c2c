// Compiled kernels, kept on disk between processes. Whatever goes wrong with the cache costs a
// compilation and a line in the log, never a failure.
#pragma once

#include <tenon/driver.h>

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tenon::driver {

// All that decides a binary.
struct KernelKey {
  std::string_view device;
  std::string_view compiler;  // its name and version
  std::string_view options;
  std::string_view source;
};

// Threads may share one, and processes may share its folder.
class KernelCache {
 public:
  static constexpr uint64_t default_limit = uint64_t{1} << 30;

  // `kernels` in TENON_CACHE_DIR, $XDG_CACHE_HOME/tenon or ~/.cache/tenon; "" if none is set.
  static std::string default_folder();

  // With "" for a folder, nothing is kept. The first entry that this object stores also removes the
  // least recently used ones that are past `limit` bytes.
  explicit KernelCache(std::string folder = default_folder(), uint64_t limit = default_limit);

  // Hands the stored binary to `load`. If there is none, or `load` refuses it by throwing a
  // Failure, calls `compile` and stores the binary that it returns, unless that is empty.
  void load_or_compile(const KernelKey& key, const std::function<void(const std::string&)>& load,
                       const std::function<std::string()>& compile);

  // Answers the device properties "kernels.compiled" and "kernels.cache_hits".
  std::optional<int64_t> property(std::string_view name) const;

 private:
  void store(const std::string& path, const std::string& key, const std::string& binary);

  std::string folder_;
  uint64_t limit_;
  std::atomic<int64_t> compiled_{0};
  std::atomic<int64_t> hits_{0};
  std::atomic_flag pruned_;
  std::atomic_flag warned_;
};

}  // namespace tenon::driver
