#include "drivers/common/kernel_cache.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include "drivers/common/errors.h"

namespace tenon::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::array<char, 8> magic{'T', 'N', 'K', 'E', 'R', 'N', 'E', 'L'};
constexpr uint64_t format_version = 1;
constexpr std::string_view extension = ".tnkernel";

// An entry is this, the key and the binary. Its name is a hash of the key, and since the key is
// stored whole, a collision is a miss and never a wrong kernel.
struct Header {
  std::array<char, 8> magic;
  uint64_t version;
  uint64_t key_size;
  uint64_t binary_size;
  uint64_t checksum;  // of the binary
};

uint64_t fnv1a(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  }
  return hash;
}

// The lengths keep text from passing for part of the next field.
std::string serialize(const KernelKey& key) {
  std::string text;
  for (const std::string_view field : {key.device, key.compiler, key.options, key.source}) {
    text += fmt::format("{}:{}\n", field.size(), field);
  }
  return text;
}

std::string environment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

void warn(const std::string& message) {
  host.load()->log(TN_LOG_WARNING, message.c_str());
}

// Gives nothing if there is no entry, and throws if there is a bad one.
std::optional<std::string> read_entry(const std::string& path, const std::string& key) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    return std::nullopt;
  }
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) {
    fail(TN_ERROR_INVALID_DATA, "it cannot be read");
  }
  const auto size = static_cast<uint64_t>(file.tellg());
  Header header{};
  if (!file.seekg(0).read(reinterpret_cast<char*>(&header), sizeof header) ||
      header.magic != magic) {
    fail(TN_ERROR_INVALID_DATA, "it has no header");
  }
  if (header.version != format_version) {
    fail(TN_ERROR_INVALID_DATA, "its format is {}, not {}", header.version, format_version);
  }
  const uint64_t body_size = size - sizeof header;
  if (header.key_size > body_size || header.binary_size != body_size - header.key_size) {
    fail(TN_ERROR_INVALID_DATA, "its length is wrong");
  }
  std::string body(body_size, '\0');
  file.read(body.data(), static_cast<std::streamsize>(body.size()));
  if (std::string_view(body).substr(0, header.key_size) != key) {
    fail(TN_ERROR_INVALID_DATA, "it is for another kernel");
  }
  body.erase(0, header.key_size);
  if (fnv1a(body) != header.checksum) {
    fail(TN_ERROR_INVALID_DATA, "its checksum is wrong");
  }
  return body;
}

// Renaming is atomic, so a reader sees a whole entry or none. There is no fsync: the checksum
// catches what a power cut leaves.
void write_entry(const std::string& path, const std::string& key, const std::string& binary) {
  std::string temporary = path + ".XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) {
    throw std::system_error(errno, std::generic_category());
  }
  close(descriptor);
  const Header header{magic, format_version, key.size(), binary.size(), fnv1a(binary)};
  std::ofstream file(temporary, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&header), sizeof header) << key << binary;
  file.close();
  if (!file || std::rename(temporary.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    unlink(temporary.c_str());
    throw std::system_error(cause, std::generic_category());
  }
}

// Counts the temporary files of writers that were killed too. Other files are left alone.
void prune(const std::string& folder, uint64_t limit) {
  struct Entry {
    fs::file_time_type used;
    uint64_t size;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;  // another process may be pruning too
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().filename().string().find(extension) != std::string::npos) {
      Entry entry{file.last_write_time(error), file.file_size(error), file.path()};
      if (!error) {
        entries.push_back(std::move(entry));
      }
    }
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.size;
    if (total > limit) {
      fs::remove(entry.path, error);
    }
  }
}

}  // namespace

std::string KernelCache::default_folder() {
  if (const std::string chosen = environment("TENON_CACHE_DIR"); !chosen.empty()) {
    return chosen + "/kernels";
  }
  // The XDG specification says to ignore a relative path.
  if (const std::string cache = environment("XDG_CACHE_HOME"); cache.starts_with('/')) {
    return cache + "/tenon/kernels";
  }
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/tenon/kernels";
}

KernelCache::KernelCache(std::string folder, uint64_t limit)
    : folder_(std::move(folder)), limit_(limit) {}

void KernelCache::load_or_compile(const KernelKey& key,
                                  const std::function<void(const std::string&)>& load,
                                  const std::function<std::string()>& compile) {
  const std::string text = serialize(key);
  const std::string path = fmt::format("{}/{:016x}{}", folder_, fnv1a(text), extension);
  try {
    if (const auto binary = folder_.empty() ? std::nullopt : read_entry(path, text)) {
      load(*binary);
      ++hits_;
      std::error_code read_only;
      fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
      return;
    }
  } catch (const Failure& failure) {
    warn(
        fmt::format("kernel cache: compiling again instead of using {}: {}", path, failure.what()));
  }
  const std::string binary = compile();
  ++compiled_;
  if (!binary.empty()) {
    store(path, text, binary);
  }
}

void KernelCache::store(const std::string& path, const std::string& key,
                        const std::string& binary) {
  std::string problem = "none of TENON_CACHE_DIR, XDG_CACHE_HOME and HOME is set";
  if (!folder_.empty()) {
    try {
      // Entries are code that this process runs, so only their owner may add to them.
      if (fs::create_directories(folder_)) {
        fs::permissions(folder_, fs::perms::owner_all);
      }
      if (!pruned_.test_and_set()) {
        prune(folder_, limit_);
      }
      write_entry(path, key, binary);
      return;
    } catch (const std::system_error& error) {
      problem = fmt::format("cannot write to {}: {}", folder_, error.code().message());
    }
  }
  if (!warned_.test_and_set()) {
    warn(fmt::format("kernel cache: each process will compile again: {}", problem));
  }
}

std::optional<int64_t> KernelCache::property(std::string_view name) const {
  if (name == "kernels.compiled") {
    return compiled_;
  }
  if (name == "kernels.cache_hits") {
    return hits_;
  }
  return std::nullopt;
}

}  // namespace tenon::driver
