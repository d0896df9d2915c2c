// The SDK's bin/tenon. It links none of Tenon's dependencies, so it can name the package of one
// that is missing, where the loader would name only a file. Then it becomes the real program.
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "common/missing_library.h"

namespace {

// Any other failure is left to the loader, which meets it again.
void require_dependencies(const std::filesystem::path& library) {
  if (dlopen(library.c_str(), RTLD_LAZY) != nullptr) {
    return;
  }
  const std::string missing = tenon::missing_library::named_by(dlerror());
  if (!missing.empty()) {
    throw std::runtime_error("the system library " + missing + " is missing; install " +
                             tenon::missing_library::package_of(missing));
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  try {
    const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    require_dependencies(folder / TENON_LIBRARY_FROM_BINDIR);
    const std::filesystem::path program = folder / TENON_PROGRAM_FROM_BINDIR;
    execv(program.c_str(), argv);
    const int error = errno;
    throw std::system_error(error, std::generic_category(), "cannot run " + program.string());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tenon: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
