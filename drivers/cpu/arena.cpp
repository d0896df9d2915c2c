#include "drivers/cpu/arena.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <new>
#include <optional>
#include <stdexcept>

namespace tenon::cpu {
namespace {

int64_t process_limit() {
  return static_cast<int64_t>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

// oneTBB counts the processors once. If that runs out of memory, a second attempt spins for ever.
void start_library() {
  static const bool has_started = [] {
    try {
      return process_limit() > 0;
    } catch (const std::bad_alloc&) {
      return false;
    }
  }();
  if (!has_started) {
    throw std::runtime_error(
        "oneTBB ran out of memory as it started, and cannot start again in this process; "
        "with one thread, cpu does without it");
  }
}

}  // namespace

struct Arena::State {
  std::optional<tbb::global_control> raised_limit;
  tbb::task_arena arena;
};

// oneTBB prints a warning for an arena larger than its limit for the process, which starts at the
// number of processors. Raising it cannot override a limit that the application has set.
Arena::Arena(int64_t threads) : state_(std::make_unique<State>()) {
  start_library();
  if (threads > process_limit()) {
    state_->raised_limit.emplace(tbb::global_control::max_allowed_parallelism, threads);
  }
  state_->arena.initialize(static_cast<int>(std::min(threads, process_limit())));
}

Arena::~Arena() = default;

int64_t Arena::threads() const {
  return state_->arena.max_concurrency();
}

void Arena::enqueue(void (*task)(uint64_t argument, size_t seat), uint64_t argument) {
  state_->arena.enqueue([=] { task(argument, tbb::this_task_arena::current_thread_index()); });
}

}  // namespace tenon::cpu
