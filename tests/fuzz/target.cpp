#include "tests/fuzz/target.h"

#include <fmt/core.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace tenon::fuzz {
namespace {

// Of the processor, so that a busy machine makes no difference. Inputs take milliseconds.
constexpr time_t most_seconds = 60;

void set_watchdog(time_t seconds) {
  std::signal(SIGPROF, [](int) { fault("one input is still running after a minute"); });
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

const Target& find_target(std::string_view name) {
  for (const Target* target :
       {&onnx_target, &checkpoint_target, &small_files_target, &calls_target}) {
    if (target->name == name) {
      return *target;
    }
  }
  throw std::invalid_argument("the targets are onnx, checkpoint, small_files and calls");
}

std::string try_input(const Target& target, std::string_view input) {
  std::string refusal;
  set_watchdog(most_seconds);
  try {
    target.run(input);
  } catch (const Error& error) {
    refusal = error.what();
    check_refusal(error.status(), refusal);
  } catch (const std::exception& error) {
    fault(fmt::format("an exception escaped: {}", error.what()));
  }
  set_watchdog(0);
  return refusal;
}

void fault(std::string_view what) {
  for (const std::string_view piece : {std::string_view("fault: "), what, std::string_view("\n")}) {
    std::ignore = write(STDERR_FILENO, piece.data(), piece.size());
  }
  std::abort();
}

void check_refusal(tn_status status, std::string_view message) {
  // A stray exception becomes one of these statuses. Inputs are small, and so are the devices.
  const bool has_emptied_host = status == TN_ERROR_OUT_OF_MEMORY &&
                                message.find("the host is out of memory") != std::string_view::npos;
  if (status == TN_ERROR_INTERNAL || status == TN_ERROR_DRIVER || message.empty() ||
      has_emptied_host) {
    fault(fmt::format("{}: {}", tn_status_name(status), message));
  }
}

const Runtime& shared_runtime() {
  static const Runtime runtime = Runtime::create();
  return runtime;
}

const Device& shared_cpu() {
  static const Device cpu(shared_runtime(), "cpu",
                          {{"threads", 1}, {"memory_limit", device_memory}});
  return cpu;
}

}  // namespace tenon::fuzz
