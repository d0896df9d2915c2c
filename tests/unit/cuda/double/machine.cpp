#include "tests/unit/cuda/double/machine.h"

#include <thread>
#include <utility>

namespace tenon::cuda_double {
namespace {

struct State {
  Settings settings;
  std::map<std::thread::id, std::vector<cuda::Context>> context_stacks;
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

}  // namespace

int enter(const char* function, const std::function<void()>& body) {
  if (destroys(function)) {
    return vendor_double::enter_clean_up(function, body);
  }
  bool was_injected = true;
  const int code = vendor_double::enter(function, [&] {
    was_injected = false;
    body();
  });
  const std::string_view name = function;
  if (!was_injected || !(name.ends_with("Synchronize") || name == "cuEventRecord")) {
    return code;
  }
  return vendor_double::enter_clean_up("a crash", [] {
    current_context()->ruined_by = cuda::Result::illegal_address;
    throw Refusal{static_cast<int>(cuda::Result::illegal_address)};
  });
}

std::vector<cuda::Context>& context_stack() {
  return state().context_stacks[std::this_thread::get_id()];
}

cuda::Context current_context() {
  require(!context_stack().empty(), "a context must be current on this thread");
  cuda::Context context = context_stack().back();
  require(context->references > 0, "the current context must not have been released");
  if (context->ruined_by != cuda::Result::success && !destroys(vendor_double::running_function())) {
    throw Refusal{static_cast<int>(context->ruined_by)};
  }
  return context;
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

void crash_next_kernel() {
  vendor_double::enter_clean_up(__func__, [] { state().crash_next_kernel = true; });
}

size_t context_depth() {
  size_t depth = 0;
  vendor_double::enter_clean_up(__func__, [&] { depth = context_stack().size(); });
  return depth;
}

}  // namespace tenon::cuda_double
