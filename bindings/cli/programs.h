// Subcommands that are programs of their own, named tenon-NAME.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tenon::cli {

// By NAME. Those that came with this program hide those on the PATH.
std::map<std::string, std::filesystem::path> find_programs();

// Replaces this process, or throws.
[[noreturn]] void run_program(const std::filesystem::path& program,
                              std::vector<std::string> arguments);

}  // namespace tenon::cli
