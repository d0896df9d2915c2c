// The TOML file that introduces a driver, and where such files are found.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace tenon::hal {

// Up to what point a process that uses the driver may fork and still use it in the child.
enum class ForkSafety : uint8_t { always, until_opened, until_loaded };

struct Manifest {
  std::filesystem::path path;  // empty for a module that was named directly
  std::string name;
  std::filesystem::path module;
  int64_t priority = 0;
  std::string status = "unverified";
  ForkSafety fork_safety = ForkSafety::until_loaded;

  bool is_automatic() const { return status == "verified"; }
};

// Whether it ends in .toml, in either case.
bool is_manifest_name(const std::filesystem::path& path);

// Throws if the file is unreadable, malformed, or for another ABI or a later format.
Manifest read_manifest(const std::filesystem::path& path);

// The folder of the modules that came with the library.
std::filesystem::path own_driver_folder();

// The manifests beside the library, then those in each colon-separated list of folders.
std::vector<std::filesystem::path> find_manifests(const std::vector<std::string>& folder_lists);

}  // namespace tenon::hal
