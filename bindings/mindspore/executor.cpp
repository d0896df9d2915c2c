#include "bindings/mindspore/executor.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "bindings/adapter/launch.h"
#include "bindings/adapter/recent.h"

namespace tenon::mindspore_plugin {
namespace {

// A program, or the reason why there is none.
using Outcome = std::variant<Program, std::string>;

struct Target {
  explicit Target(const std::string& name)
      : device(runtime, name),
        stream(device),
        can_borrow(device.query("host_addressable").integer() != 0 &&
                   device.query("tail_padding").integer() == 0),
        alignment(device.query("alignment").integer()) {}

  Runtime runtime = Runtime::create();
  Device device;
  Stream stream;
  bool can_borrow;
  uint64_t alignment;
  adapter::Recent<Outcome> outcomes;
};

// MindSpore launches from several threads. They take turns, since a failure sticks to the stream.
std::mutex turn;
Target* chosen_target = nullptr;  // never destroyed at exit, when launches may still be running
std::atomic<bool> is_forked = false;

constexpr const char* forked_reason = "the device was opened before this process was forked";

void open_target(const std::string& name) {
  auto opened = std::make_unique<Target>(name);
  if (chosen_target == nullptr) {
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  }
  delete std::exchange(chosen_target, opened.release());
}

Target& current_target() {
  if (chosen_target == nullptr) {
    open_target("");
  }
  return *chosen_target;
}

// In a forked child, a thread that is gone may hold the lock.
std::unique_lock<std::mutex> take_turn() {
  if (is_forked) {
    throw Error(TN_ERROR_FORKED, forked_reason);
  }
  return std::unique_lock(turn);
}

Outcome compile_for(const Target& target, const Rule& rule, const Invocation& invocation) {
  try {
    return Call(target.runtime, rule, invocation).compile(target.device);
  } catch (const Error& error) {
    // MindSpore has checked the arguments by its own rules, which may be wider than Tenon's.
    if (error.status() != TN_ERROR_UNSUPPORTED && error.status() != TN_ERROR_INVALID_ARGUMENT) {
      throw;
    }
    return error.what();
  }
}

bool overlap(const HostTensor& left, const HostTensor& right) {
  const auto left_start = reinterpret_cast<uintptr_t>(left.data);
  const auto right_start = reinterpret_cast<uintptr_t>(right.data);
  return left_start < right_start + dense_size(right.type()) &&
         right_start < left_start + dense_size(left.type());
}

// The device works in MindSpore's memory where it can, and on copies elsewhere.
class Launch {
 public:
  Launch(const Target& target, const Program& program, const Invocation& invocation)
      : target_(target), program_(program), invocation_(invocation) {
    for (const Program::Input& input : program.inputs) {
      if (input.is_updated) {
        written_.push_back(&std::get<HostTensor>(invocation.arguments[input.argument]));
      }
    }
    for (const size_t result : program.outputs) {
      written_.push_back(&invocation.results[result]);
    }
  }

  void run() {
    std::vector<Binding> inputs;
    for (const Program::Input& input : program_.inputs) {
      inputs.push_back(bind_input(input));
    }
    std::vector<Binding> outputs;
    for (const size_t result : program_.outputs) {
      outputs.push_back(bind(invocation_.results[result], false, true));
    }
    program_.compiled.launch(target_.stream, inputs, outputs);
    for (const auto& [copy, tensor] : copies_back_) {
      target_.stream.read(copy, 0, tensor->data, copy.size());
    }
    target_.stream.synchronize();
  }

 private:
  Binding bind_input(const Program::Input& input) {
    const Argument& argument = invocation_.arguments[input.argument];
    if (const auto* number = std::get_if<Value>(&argument)) {
      return Binding::scalar(&numbers_.emplace_back(static_cast<float>(number->real())));
    }
    const auto& tensor = std::get<HostTensor>(argument);
    if (!input.is_updated && adapter::product_of(tensor.shape) == 1) {
      return Binding::scalar(tensor.data);
    }
    return bind(tensor, true, input.is_updated);
  }

  Binding bind(const HostTensor& tensor, bool is_read, bool is_written) {
    const uint64_t size = dense_size(tensor.type());
    if (size == 0) {
      return {};
    }
    if (can_borrow(tensor)) {
      return memories_.emplace_back(target_.device,
                                    tn_import{sizeof(tn_import), size, tensor.data});
    }
    const Memory& copy =
        memories_.emplace_back(target_.device, size, TN_MEMORY_DEVICE, target_.stream.get());
    if (is_read) {
      target_.stream.write(copy, 0, tensor.data, size);
    }
    if (is_written) {
      copies_back_.emplace_back(copy, &tensor);
    }
    return copy;
  }

  [[nodiscard]] bool can_borrow(const HostTensor& tensor) const {
    const auto overwrites = [&](const HostTensor* other) {
      return other != &tensor && overlap(*other, tensor);
    };
    return target_.can_borrow &&
           reinterpret_cast<uintptr_t>(tensor.data) % target_.alignment == 0 &&
           std::ranges::none_of(written_, overwrites);
  }

  const Target& target_;
  const Program& program_;
  const Invocation& invocation_;
  std::vector<const HostTensor*> written_;
  std::deque<float> numbers_;
  std::vector<Memory> memories_;
  std::vector<std::pair<Memory, const HostTensor*>> copies_back_;
};

}  // namespace

void choose_device(const std::string& name) {
  const auto lock = take_turn();
  open_target(name);
}

std::string device_name() {
  const auto lock = take_turn();
  return current_target().device.name();
}

std::optional<std::string> execute(const Rule& rule, const Invocation& invocation) {
  if (is_forked) {
    return forked_reason;
  }
  const adapter::Key key = key_of(rule, invocation);
  const auto lock = take_turn();
  Target& target = current_target();
  const std::shared_ptr<const Outcome> outcome =
      target.outcomes.find_or(key.bytes(), [&] { return compile_for(target, rule, invocation); });
  if (const auto* reason = std::get_if<std::string>(outcome.get())) {
    return *reason;
  }
  adapter::recovering(target.stream,
                      [&] { Launch(target, std::get<Program>(*outcome), invocation).run(); });
  return std::nullopt;
}

}  // namespace tenon::mindspore_plugin
