#include "bindings/cli/programs.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string_view>
#include <system_error>

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view program_prefix = "tenon-";

std::vector<fs::path> search_folders() {
  const fs::path own_folder = fs::read_symlink("/proc/self/exe").parent_path();
  std::vector<fs::path> folders = {own_folder};

  // Only a build tree has this file.
  std::ifstream build_folders(own_folder / "subcommand-folders.txt");
  for (std::string line; std::getline(build_folders, line);) {
    folders.push_back(own_folder / line);
  }

  const char* path = std::getenv("PATH");
  std::istringstream entries(path == nullptr ? "" : path);
  for (std::string entry; std::getline(entries, entry, ':');) {
    // A relative entry would run whatever the working directory holds.
    if (entry.starts_with('/')) {
      folders.emplace_back(entry);
    }
  }
  return folders;
}

}  // namespace

std::map<std::string, fs::path> find_programs() {
  std::map<std::string, fs::path> programs;
  for (const fs::path& folder : search_folders()) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      const std::string name = entry.path().filename();
      if (name.starts_with(program_prefix) && entry.is_regular_file(unreadable) &&
          access(entry.path().c_str(), X_OK) == 0) {
        programs.emplace(name.substr(program_prefix.size()), entry.path().lexically_normal());
      }
    }
  }
  return programs;
}

void run_program(const fs::path& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program);
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) {
    words.push_back(argument.data());
  }
  words.push_back(nullptr);
  execv(program.c_str(), words.data());
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot run " + program.string());
}

}  // namespace tenon::cli
