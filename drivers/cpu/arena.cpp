#include "drivers/cpu/arena.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <optional>

namespace tenon::cpu {
namespace {

int64_t process_limit() {
  return static_cast<int64_t>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

}  // namespace

struct Arena::State {
  std::optional<tbb::global_control> raised_limit;
  tbb::task_arena arena;
};

// oneTBB prints a warning for an arena larger than its limit for the process, which starts at the
// number of processors. Raising it cannot override a limit that the application has set.
Arena::Arena(int64_t threads) : state_(std::make_unique<State>()) {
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
