// Runs the command that it is given once for each build of the kernels that this processor can run,
// with `--option isa=NAME` appended, as the conformance kit takes it.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <vector>

#include "kernels/cpu/isa.h"

int main(int argc, char** argv) {
  for (const tenon::cpu::Kernels& kernels : tenon::cpu::runnable_kernels()) {
    std::string flag = "--option";
    std::string option = std::string("isa=") + kernels.isa;
    std::vector<char*> command(argv + 1, argv + argc);
    command.insert(command.end(), {flag.data(), option.data(), nullptr});
    pid_t child = 0;
    int status = 0;
    if (posix_spawn(&child, command.front(), nullptr, nullptr, command.data(), environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0) {
      std::fprintf(stderr, "%s failed with %s\n", command.front(), option.c_str());
      return 1;
    }
  }
  return 0;
}
