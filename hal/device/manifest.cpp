#include "hal/device/manifest.h"

#include <dirent.h>
#include <dlfcn.h>
#include <strings.h>

#include <fstream>
#include <memory>
#include <ranges>

#include "hal/base/log.h"
#include "hal/base/toml_table.h"

namespace tenon::hal {
namespace {

namespace fs = std::filesystem;

constexpr int64_t manifest_format = 1;
// A real manifest has a few hundred bytes.
constexpr uintmax_t largest_manifest = 64 << 10;

std::string read_text(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) {
    fail(TN_ERROR_NOT_FOUND, "{}", error.message());
  }
  if (size > largest_manifest) {
    malformed("{} bytes is too large for a manifest, whose limit is {}", size, largest_manifest);
  }
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), static_cast<int64_t>(size))) {
    fail(TN_ERROR_NOT_FOUND, "the file cannot be read");
  }
  return text;
}

bool is_driver_name(std::string_view name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

ForkSafety parse_fork_safety(std::string_view text) {
  if (text == "always") {
    return ForkSafety::always;
  }
  if (text == "until_opened") {
    return ForkSafety::until_opened;
  }
  if (text != "until_loaded") {
    malformed("fork_safe is \"{}\", not always, until_opened or until_loaded", text);
  }
  return ForkSafety::until_loaded;
}

Manifest parse_manifest(const fs::path& path) {
  const toml::table table = parse_toml(read_text(path));
  if (const auto format = required_key<int64_t>(table, "format"); format != manifest_format) {
    unsupported("its format is {}, and this Tenon reads format {}", format, manifest_format);
  }
  if (const auto major = required_key<int64_t>(table, "abi_major"); major != TN_ABI_MAJOR) {
    unsupported("it is for ABI major {}, and this Tenon has {}", major, TN_ABI_MAJOR);
  }
  // In a manifest for a later minor version, an unknown key is an addition, not a slip.
  if (optional_key<int64_t>(table, "abi_minor").value_or(0) <= TN_ABI_MINOR) {
    refuse_unknown_keys(table, {"format", "name", "module", "abi_major", "abi_minor", "priority",
                                "status", "fork_safe"});
  }

  Manifest manifest;
  manifest.path = path;
  manifest.name = required_key<std::string>(table, "name");
  if (!is_driver_name(manifest.name)) {
    malformed("the name \"{}\" is not lower-case letters, digits and underscores", manifest.name);
  }
  manifest.module = path.parent_path() / required_key<std::string>(table, "module");
  manifest.priority = optional_key<int64_t>(table, "priority").value_or(0);
  manifest.status = optional_key<std::string>(table, "status").value_or("unverified");
  if (manifest.status != "verified" && manifest.status != "unverified" &&
      manifest.status != "testing") {
    malformed("status is \"{}\", not verified, unverified or testing", manifest.status);
  }
  manifest.fork_safety =
      parse_fork_safety(optional_key<std::string>(table, "fork_safe").value_or("until_loaded"));
  return manifest;
}

fs::path locate_library() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&locate_library), &library);
  std::error_code error;
  return fs::canonical(library.dli_fname == nullptr ? "" : library.dli_fname, error);
}

// Resolved at load, since the loader may have been given a path relative to the directory of then.
// Never destroyed, so that static destructors can still create a runtime.
const fs::path* const library_path = new fs::path(locate_library());

// Without directory_iterator, which in libstdc++ ends the process if it runs out of memory.
void list_folder(const fs::path& folder, bool enter_subfolders, std::vector<fs::path>& manifests) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (listing == nullptr) {
    if (errno == ENOMEM) {
      throw std::bad_alloc();
    }
    const std::string cause = std::generic_category().message(errno);
    log(TN_LOG_WARNING, "cannot look for drivers in {}: {}", folder.string(), cause);
    return;
  }
  std::vector<fs::path> entries;
  while (const dirent* entry = readdir(listing.get())) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      entries.push_back(folder / name);
    }
  }
  std::error_code error;
  std::ranges::sort(entries);
  for (const fs::path& entry : entries) {
    if (is_manifest_name(entry)) {
      manifests.push_back(entry);
    } else if (enter_subfolders && fs::is_directory(entry, error)) {
      list_folder(entry, false, manifests);
    }
  }
}

}  // namespace

bool is_manifest_name(const fs::path& path) {
  return strcasecmp(path.extension().c_str(), ".toml") == 0;
}

Manifest read_manifest(const fs::path& path) {
  try {
    return parse_manifest(path);
  } catch (const Error& error) {
    throw error.within(fmt::format("the manifest {}", path.string()));
  }
}

fs::path own_driver_folder() {
  return library_path->empty() ? fs::path() : library_path->parent_path() / "tenon-drivers";
}

std::vector<fs::path> find_manifests(const std::vector<std::string>& folder_lists) {
  std::vector<fs::path> manifests;
  if (!library_path->empty()) {
    list_folder(own_driver_folder(), true, manifests);
  }
  for (const std::string& folders : folder_lists) {
    for (const auto& letters : std::views::split(folders, ':')) {
      const std::string folder(letters.begin(), letters.end());
      // In a shell's search paths an empty entry is the working directory. Here it is nothing.
      if (!folder.empty()) {
        list_folder(fs::absolute(folder), false, manifests);
      }
    }
  }
  return manifests;
}

}  // namespace tenon::hal
