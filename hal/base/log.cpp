#include "hal/base/log.h"

#include <pthread.h>

#include <atomic>
#include <limits>
#include <memory>
#include <mutex>

namespace tenon::hal {
namespace {

constexpr int32_t silent = std::numeric_limits<int32_t>::max();

std::atomic<int32_t> threshold{silent};
std::mutex logger_mutex;
tn_log_function logger = nullptr;
void* logger_user = nullptr;

// A child must not inherit the lock from a thread that it does not have. The logger may be waiting
// for the forking thread, so the child makes a new lock instead of the parent taking this one.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&logger_mutex); });

}  // namespace

void set_logger(int32_t level, tn_log_function function, void* user) {
  const std::lock_guard lock(logger_mutex);
  logger = function;
  logger_user = user;
  threshold = function == nullptr ? silent : level;
}

bool is_logged(int32_t level) {
  return level >= threshold.load(std::memory_order_relaxed);
}

void write_log(int32_t level, const char* message) {
  if (message == nullptr || !is_logged(level)) {
    return;
  }
  const std::lock_guard lock(logger_mutex);
  if (logger != nullptr) {
    logger(logger_user, level, message);
  }
}

}  // namespace tenon::hal
