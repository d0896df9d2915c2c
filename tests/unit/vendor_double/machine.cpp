#include "tests/unit/vendor_double/machine.h"

#include <fmt/core.h>

#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace tenon::vendor_double {
namespace {

struct Injection {
  int code;
  int calls_before;
  std::string function;
};

struct State {
  std::mutex mutex;
  std::map<const void*, std::unique_ptr<Object>> objects;
  std::map<std::string, int64_t> calls;
  std::map<std::thread::id, std::string> error_texts;
  bool collect_violations = false;
  std::vector<std::string> violations;
  std::optional<Injection> injection;
  std::string_view function;  // the one that is running
};

// Never destroyed, since a test may release handles from a static destructor.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

void strike_if_due() {
  std::optional<Injection>& injection = state().injection;
  if (injection && (injection->function.empty() || injection->function == state().function) &&
      injection->calls_before-- == 0) {
    throw Refusal{std::exchange(injection, std::nullopt)->code, "a failure that a test injected"};
  }
}

}  // namespace

int enter_clean_up(const char* function, const std::function<void()>& body) {
  const std::scoped_lock lock(state().mutex);
  state().function = function;
  count_call(function);
  try {
    body();
    return 0;
  } catch (const Refusal& refusal) {
    last_error_text() = refusal.text;
    return refusal.code;
  }
}

int enter(const char* function, const std::function<void()>& body) {
  return enter_clean_up(function, [&] {
    strike_if_due();
    body();
  });
}

std::string& last_error_text() {
  return state().error_texts[std::this_thread::get_id()];
}

void require(bool kept, std::string_view rule) {
  if (kept) {
    return;
  }
  const std::string violation = fmt::format("{}: {}", state().function, rule);
  if (!state().collect_violations) {
    fmt::print(stderr, "misuse of the vendor's library in {}\n", violation);
    std::abort();
  }
  state().violations.push_back(violation);
  throw Refusal{broken_rule_code, violation};
}

std::string_view running_function() {
  return state().function;
}

void count_call(const char* name) {
  ++state().calls[name];
}

void let_others_in() {
  const std::string_view function = state().function;
  state().mutex.unlock();
  std::this_thread::sleep_for(std::chrono::microseconds(100));
  state().mutex.lock();
  state().function = function;
}

std::map<const void*, std::unique_ptr<Object>>& objects() {
  return state().objects;
}

void require_nothing_left(int device) {
  for (const auto& [handle, object] : objects()) {
    require(object->device != device,
            fmt::format("every {} must be destroyed first", object->kind));
  }
}

void Queue::run_until(uint64_t count) {
  while (done < count || is_blocked) {
    if (is_blocked) {
      let_others_in();
      continue;
    }
    const std::function<void()> work = std::move(pending.front());
    pending.pop_front();
    ++done;
    work();
  }
}

std::shared_ptr<Recording> Recording::at_end_of(const std::shared_ptr<Queue>& queue) {
  auto recording = std::make_shared<Recording>();
  // Weak, since the recording owns the queue.
  queue->push([weak = std::weak_ptr(recording)] {
    if (const auto reached = weak.lock()) {
      reached->time = std::chrono::steady_clock::now();
    }
  });
  recording->queue = queue;
  recording->count = queue->done + queue->pending.size();
  return recording;
}

void collect_violations(bool collect) {
  const std::scoped_lock lock(state().mutex);
  state().collect_violations = collect;
}

std::vector<std::string> take_violations() {
  const std::scoped_lock lock(state().mutex);
  return std::exchange(state().violations, {});
}

void inject(int code, int calls_before, const std::string& function) {
  const std::scoped_lock lock(state().mutex);
  state().injection = {code, calls_before, function};
}

bool end_injection() {
  const std::scoped_lock lock(state().mutex);
  return !std::exchange(state().injection, std::nullopt).has_value();
}

std::string live_objects() {
  const std::scoped_lock lock(state().mutex);
  std::map<std::string, int> counts;
  for (const auto& [handle, object] : objects()) {
    ++counts[object->kind];
  }
  std::string text;
  for (const auto& [kind, count] : counts) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, kind);
  }
  return text;
}

int64_t call_count(const std::string& function) {
  const std::scoped_lock lock(state().mutex);
  return state().calls[function];
}

}  // namespace tenon::vendor_double
