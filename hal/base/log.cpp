#include "hal/base/log.h"

#include <atomic>
#include <limits>
#include <mutex>

namespace tenon::hal {
namespace {

constexpr int32_t silent = std::numeric_limits<int32_t>::max();

std::atomic<int32_t> threshold{silent};
std::mutex logger_mutex;
tn_log_function logger = nullptr;
void* logger_user = nullptr;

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
