#pragma once

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "tests/unit/common/child.h"
#include "tests/unit/vendor_double/control.h"

namespace tenon::testing {

// Whether a child process that runs `body` ends badly, and not by hanging. Broken rules abort it.
inline bool kills_the_process(const std::function<void()>& body) {
  const int status = status_of_child([&] {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGABRT, SIG_DFL);
    std::signal(SIGSEGV, SIG_DFL);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    vendor_double::collect_violations(false);
    body();
    return 0;
  });
  REQUIRE_FALSE((WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM));
  return status != 0;
}

}  // namespace tenon::testing
