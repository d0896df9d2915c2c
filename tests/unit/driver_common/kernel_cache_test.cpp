#include "drivers/common/kernel_cache.h"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "drivers/common/errors.h"
#include "tests/unit/common/files.h"

namespace tenon::driver {
namespace {

namespace fs = std::filesystem;

constexpr KernelKey add_key{"chip", "compiler 1.0", "-O2", "add"};

std::vector<std::string> log_lines;

void keep_line(int32_t /*level*/, const char* message) {
  log_lines.emplace_back(message);
}

// Gives the binary that the driver would end up running, when compiling gives `fresh`.
std::string obtain(KernelCache& cache, const KernelKey& key, const std::string& fresh) {
  std::string used;
  cache.load_or_compile(
      key, [&](const std::string& binary) { used = binary; }, [&] { return used = fresh; });
  return used;
}

struct Folder {
  Folder() {
    static constexpr tn_driver_host logger{sizeof logger, TN_ABI_MAJOR, 0, nullptr, keep_line};
    host = &logger;
    log_lines.clear();
  }

  // As a new process would.
  std::string run(const KernelKey& key, const std::string& fresh) const {
    KernelCache cache(path);
    return obtain(cache, key, fresh);
  }

  std::vector<fs::path> files() const { return {fs::directory_iterator(path), {}}; }

  testing::TemporaryFolder temporary;
  std::string path = temporary.path();
};

TEST_CASE_FIXTURE(Folder, "a second process loads what the first compiled") {
  const std::string binary("with\0zeros", 10);
  KernelCache first(path);
  CHECK(obtain(first, add_key, binary) == binary);
  CHECK(first.property("kernels.compiled") == 1);
  CHECK(first.property("kernels.cache_hits") == 0);

  KernelCache second(path);
  CHECK(obtain(second, add_key, "unwanted") == binary);
  CHECK(second.property("kernels.compiled") == 0);
  CHECK(second.property("kernels.cache_hits") == 1);
  CHECK_FALSE(second.property("alignment"));
  CHECK(log_lines.empty());
}

TEST_CASE_FIXTURE(Folder, "another device, compiler version, option or source compiles again") {
  run(add_key, "old");
  CHECK(run({"chip 2", "compiler 1.0", "-O2", "add"}, "new") == "new");
  CHECK(run({"chip", "compiler 1.1", "-O2", "add"}, "new") == "new");
  CHECK(run({"chip", "compiler 1.0", "-O3", "add"}, "new") == "new");
  CHECK(run({"chip", "compiler 1.0", "-O2", "mul"}, "new") == "new");
  CHECK(run({"chip", "compiler 1.0", "-O2a", "dd"}, "new") == "new");
  CHECK(run(add_key, "new") == "old");
}

TEST_CASE_FIXTURE(Folder, "an entry cut at any length, or changed at any byte, is replaced") {
  run(add_key, "binary");
  const fs::path entry = files().at(0);
  const std::string whole = testing::read_file(entry);
  std::vector<std::string> damaged{whole + "x"};
  for (size_t index = 0; index < whole.size(); ++index) {
    damaged.push_back(whole.substr(0, index));
    damaged.push_back(whole);
    damaged.back()[index] ^= '\x80';
  }
  for (const std::string& bytes : damaged) {
    testing::write_file(entry, bytes);
    CHECK(run(add_key, "recompiled") == "recompiled");
    CHECK(run(add_key, "unwanted") == "recompiled");
  }
  CHECK(log_lines.size() == damaged.size());
}

TEST_CASE_FIXTURE(Folder, "an entry of another format version is named in the log and replaced") {
  run(add_key, "old");
  constexpr int version_offset = 8;
  std::fstream(files().at(0), std::ios::in | std::ios::out).seekp(version_offset).put(7);
  CHECK(run(add_key, "new") == "new");
  CHECK(log_lines.at(0).ends_with("its format is 7, not 1"));
}

TEST_CASE_FIXTURE(Folder, "a binary that the vendor refuses is compiled again") {
  run(add_key, "old");
  KernelCache cache(path);
  cache.load_or_compile(
      add_key, [](const std::string&) { fail(TN_ERROR_DRIVER, "invalid binary"); },
      [] { return "new"; });
  CHECK(cache.property("kernels.cache_hits") == 0);
  CHECK(log_lines.at(0).ends_with("invalid binary"));
  CHECK(run(add_key, "unwanted") == "new");
}

TEST_CASE_FIXTURE(Folder, "a failed compilation reaches the caller and stores nothing") {
  const auto compile = []() -> std::string { fail(TN_ERROR_DRIVER, "syntax error"); };
  CHECK_THROWS_WITH(KernelCache(path).load_or_compile(add_key, {}, compile), "syntax error");
  CHECK(files().empty());
}

TEST_CASE_FIXTURE(Folder, "a folder that cannot be written costs compilations and one warning") {
  std::ofstream(path + "/file") << "in the way";
  for (const std::string& folder : {path + "/file/kernels", path + "/file", std::string()}) {
    log_lines.clear();
    KernelCache cache(folder);
    CHECK(obtain(cache, add_key, "first") == "first");
    CHECK(obtain(cache, add_key, "second") == "second");
    REQUIRE(log_lines.size() == 1);
    CHECK(log_lines[0].find(folder.empty() ? "TENON_CACHE_DIR" : folder) != std::string::npos);
  }
}

TEST_CASE_FIXTURE(Folder, "processes that write one entry at once never show a partial one") {
  constexpr size_t binary_size = 100'000;
  constexpr int writers = 4;
  for (int writer = 0; writer < writers; ++writer) {
    if (fork() != 0) {
      continue;
    }
    bool intact = true;
    const auto check_and_refuse = [&](const std::string& binary) {
      intact = intact && binary == std::string(binary_size, binary[0]);
      fail(TN_ERROR_DRIVER, "refused, so that it is written again");
    };
    KernelCache cache(path);
    for (int round = 0; round < 100; ++round) {
      cache.load_or_compile(add_key, check_and_refuse,
                            [&] { return std::string(binary_size, "abcd"[writer]); });
    }
    for (const std::string& line : log_lines) {
      intact = intact && line.ends_with("written again");
    }
    _exit(intact && !log_lines.empty() ? 0 : 1);
  }
  for (int writer = 0; writer < writers; ++writer) {
    int status = -1;
    wait(&status);
    CHECK(status == 0);
  }
  CHECK(files().size() == 1);
  CHECK(run(add_key, "unwanted").size() == binary_size);
}

TEST_CASE_FIXTURE(Folder, "past the limit, the least recently used entries go and nothing else") {
  const KernelKey unused{"chip", "compiler 1.0", "-O2", "sub"};
  run(add_key, "old");
  const uint64_t entry_size = fs::file_size(files().at(0));
  run(unused, "old");
  std::ofstream(path + "/notes.txt") << "not the cache's";
  for (const fs::path& file : files()) {
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  }
  KernelCache small(path, entry_size);
  obtain(small, add_key, "unwanted");
  obtain(small, {"chip", "compiler 1.0", "-O2", "mul"}, "new");
  CHECK(run(add_key, "new") == "old");
  CHECK(run(unused, "new") == "new");
  CHECK(fs::exists(path + "/notes.txt"));
}

TEST_CASE("the folder comes from TENON_CACHE_DIR, then XDG_CACHE_HOME, then HOME") {
  setenv("TENON_CACHE_DIR", "/chosen", 1);
  setenv("XDG_CACHE_HOME", "/xdg", 1);
  setenv("HOME", "/home/user", 1);
  CHECK(KernelCache::default_folder() == "/chosen/kernels");
  setenv("TENON_CACHE_DIR", "", 1);
  CHECK(KernelCache::default_folder() == "/xdg/tenon/kernels");
  setenv("XDG_CACHE_HOME", "relative", 1);
  CHECK(KernelCache::default_folder() == "/home/user/.cache/tenon/kernels");
  unsetenv("HOME");
  CHECK(KernelCache::default_folder().empty());
}

}  // namespace
}  // namespace tenon::driver
