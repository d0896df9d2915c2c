#include "tests/benchmarks/fresh_process.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

namespace tenon::benchmark {

double run_fresh_process(std::vector<std::string> arguments) {
  std::string program = "/proc/self/exe";
  std::vector<char*> words = {program.data()};
  for (std::string& argument : arguments) {
    words.push_back(argument.data());
  }
  words.push_back(nullptr);

  std::fflush(stdout);  // so that what the child prints comes after it
  pid_t child = 0;
  int status = 0;
  rusage usage{};
  if (posix_spawn(&child, program.c_str(), nullptr, nullptr, words.data(), environ) != 0 ||
      wait4(child, &status, 0, &usage) != child || status != 0) {
    throw std::runtime_error(fmt::format("the process for {} failed", fmt::join(arguments, " ")));
  }
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         (1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec));
}

}  // namespace tenon::benchmark
