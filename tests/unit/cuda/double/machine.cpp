#include "tests/unit/cuda/double/machine.h"

#include <fmt/core.h>

#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

void tenon::cuda::Queue::run_until(uint64_t count) {
  while (done < count || is_blocked) {
    if (is_blocked) {
      cuda_double::let_others_in();
      continue;
    }
    const std::function<void()> work = std::move(pending.front());
    pending.pop_front();
    ++done;
    work();
  }
}

namespace tenon::cuda_double {
namespace {

struct Injection {
  int code;
  int calls_before;
  std::string function;
};

struct State {
  std::mutex mutex;
  Settings settings;
  std::map<const void*, std::unique_ptr<cuda::Object>> objects;
  std::map<std::thread::id, std::vector<cuda::Context>> context_stacks;
  std::map<std::string, int64_t> calls;
  std::vector<std::string> violations;
  std::optional<Injection> injection;
  std::string_view function;  // the one that is running
  bool crash_next_kernel = false;
};

// Never destroyed, since a test may release handles from a static destructor.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

bool destroys(std::string_view function) {
  for (const char* word : {"Destroy", "Free", "Unload", "Release", "cuCtxP"}) {
    if (function.find(word) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

void strike_if_due(std::string_view function) {
  std::optional<Injection>& injection = state().injection;
  if (injection && !destroys(function) &&
      (injection->function.empty() || injection->function == function) &&
      injection->calls_before-- == 0) {
    if (function.ends_with("Synchronize") || function == "cuEventRecord") {
      current_context()->ruined_by = cuda::Result::illegal_address;
      injection->code = static_cast<int>(cuda::Result::illegal_address);
    }
    throw Refusal{std::exchange(injection, std::nullopt)->code};
  }
}

}  // namespace

void require(bool kept, const std::string& rule) {
  if (kept) {
    return;
  }
  const std::string violation = fmt::format("{}: {}", state().function, rule);
  if (!settings().collect_violations) {
    fmt::print(stderr, "misuse of CUDA in {}\n", violation);
    std::abort();
  }
  state().violations.push_back(violation);
  throw Refusal{invalid_value};
}

int enter(const char* function, const std::function<void()>& body) {
  const std::scoped_lock lock(state().mutex);
  state().function = function;
  count_call(function);
  try {
    strike_if_due(function);
    body();
    return 0;
  } catch (const Refusal& refusal) {
    return refusal.code;
  }
}

void let_others_in() {
  const std::string_view function = state().function;
  state().mutex.unlock();
  std::this_thread::sleep_for(std::chrono::microseconds(100));
  state().mutex.lock();
  state().function = function;
}

void count_call(const char* name) {
  ++state().calls[name];
}

std::vector<cuda::Context>& context_stack() {
  return state().context_stacks[std::this_thread::get_id()];
}

cuda::Context current_context() {
  require(!context_stack().empty(), "a context must be current on this thread");
  cuda::Context context = context_stack().back();
  require(context->references > 0, "the current context must not have been released");
  if (context->ruined_by != cuda::Result::success && !destroys(state().function)) {
    throw Refusal{static_cast<int>(context->ruined_by)};
  }
  return context;
}

std::map<const void*, std::unique_ptr<cuda::Object>>& objects() {
  return state().objects;
}

const cuda::Allocation* allocation_at(Address address) {
  auto found = objects().upper_bound(reinterpret_cast<const void*>(address));
  if (found == objects().begin()) {
    return nullptr;
  }
  --found;
  const auto* allocation = dynamic_cast<const cuda::Allocation*>(found->second.get());
  const bool inside =
      allocation != nullptr && address - reinterpret_cast<Address>(found->first) < allocation->size;
  return inside ? allocation : nullptr;
}

std::byte* device_range(cuda::Context context, Address address, uint64_t size) {
  const cuda::Allocation* allocation = allocation_at(address);
  require(allocation != nullptr && allocation->context == context &&
              allocation == allocation_at(address + size - 1),
          "a device range must lie in one live allocation of the context");
  return reinterpret_cast<std::byte*>(address);
}

void enqueue(cuda::Stream stream, std::function<void()> work) {
  require(stream != nullptr, "work must not go to the default stream");
  use(stream).queue->pending.emplace_back([context = stream->context, work = std::move(work)] {
    if (context->ruined_by == cuda::Result::success) {
      work();
    }
  });
}

bool take_kernel_crash() {
  return std::exchange(state().crash_next_kernel, false);
}

Settings& settings() {
  return state().settings;
}

void inject(int code, int calls_before, const std::string& function) {
  const std::scoped_lock lock(state().mutex);
  state().injection = {code, calls_before, function};
}

bool end_injection() {
  const std::scoped_lock lock(state().mutex);
  return !std::exchange(state().injection, std::nullopt).has_value();
}

void crash_next_kernel() {
  const std::scoped_lock lock(state().mutex);
  state().crash_next_kernel = true;
}

std::vector<std::string> take_violations() {
  const std::scoped_lock lock(state().mutex);
  return std::exchange(state().violations, {});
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

size_t context_depth() {
  const std::scoped_lock lock(state().mutex);
  return context_stack().size();
}

}  // namespace tenon::cuda_double
