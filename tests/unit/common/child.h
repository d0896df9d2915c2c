#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <functional>
#include <system_error>

namespace tenon::testing {

// Runs `body` in a forked child, which exits at once with what that returns, and gives its status
// as waitpid does. A child that hangs is ended by SIGALRM.
inline int status_of_child(const std::function<int()>& body) {
  constexpr unsigned patience_seconds = 20;
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(patience_seconds);
    // No exception may carry the child back into the test runner.
    [&]() noexcept { _exit(body()); }();
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) {
    throw std::system_error(errno, std::generic_category(), "cannot run a child process");
  }
  return status;
}

}  // namespace tenon::testing
