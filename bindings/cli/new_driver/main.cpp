// `tenon new-driver NAME`: writes a driver project that works as it stands.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "bindings/console/files.h"

namespace tenon::cli {

// The name and the text of each file in template/.
std::span<const std::pair<std::string_view, std::string_view>> driver_template();

namespace {

namespace fs = std::filesystem;

constexpr int exit_usage = 2;
constexpr std::string_view usage =
    "Usage: tenon new-driver NAME\n\n"
    "Writes a working driver, in C, into a new folder NAME. NAME is also its device's name:\n"
    "lower-case letters, digits and underscores, starting with a letter.\n";

// The template is a driver of this name, so that it can be compiled and checked as it is.
constexpr std::string_view placeholder = "mychip";
// The template's description, which holds the name, must fit in tn_driver_device_info.
constexpr size_t longest_name = 64;
constexpr std::array shipped_drivers = {"ascend", "cambricon", "cpu",       "cuda", "kunlun",
                                        "mpi",    "opencl",    "reference", "sim"};

void check_name(std::string_view name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789_";
  if (name.empty() || name.front() < 'a' ||
      name.find_first_not_of(allowed) != std::string_view::npos) {
    throw std::invalid_argument(fmt::format(
        "the name '{}' is not lower-case letters, digits and underscores, starting with a letter",
        name));
  }
  if (name.size() > longest_name) {
    throw std::invalid_argument(
        fmt::format("the name has {} characters, and the most is {}", name.size(), longest_name));
  }
  if (std::ranges::find(shipped_drivers, name) != shipped_drivers.end()) {
    throw std::invalid_argument(fmt::format("Tenon already has a driver named '{}'", name));
  }
}

std::string with_name(std::string_view text, std::string_view name) {
  std::string result(text);
  for (size_t at = result.find(placeholder); at != std::string::npos;
       at = result.find(placeholder, at + name.size())) {
    result.replace(at, placeholder.size(), name);
  }
  return result;
}

void write_project(std::string_view name) {
  const console::Uninterrupted until_whole;
  const fs::path folder(name);
  std::error_code error;
  if (!fs::create_directory(folder, error)) {
    throw std::system_error(error ? error : std::make_error_code(std::errc::file_exists),
                            "cannot create the folder " + folder.string());
  }
  try {
    for (const auto& [file_name, text] : driver_template()) {
      console::write_whole_file(folder / with_name(file_name, name), {with_name(text, name)});
    }
  } catch (...) {
    fs::remove_all(folder, error);
    throw;
  }
}

int run(std::span<char* const> arguments) {
  if (arguments.size() != 1) {
    fmt::print(stderr, "{}", usage);
    return exit_usage;
  }
  const std::string_view name = arguments.front();
  if (name == "--help" || name == "-h") {
    fmt::print("{}", usage);
    return EXIT_SUCCESS;
  }
  check_name(name);
  write_project(name);
  fmt::print(
      "Wrote {0}/. To build it and check it:\n"
      "  cd {0} && meson setup build && meson test -C build -v\n"
      "Its README.md has the next steps.\n",
      name);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  try {
    return tenon::cli::run(std::span(argv, argc).subspan(1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tenon new-driver: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
