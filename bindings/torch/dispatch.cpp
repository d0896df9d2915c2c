#include "bindings/torch/dispatch.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/native/CPUFallback.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include <mutex>
#include <string_view>
#include <unordered_map>

#include "bindings/adapter/recent.h"
#include "bindings/torch/devices.h"
#include "bindings/torch/generator.h"

namespace tenon::pytorch {
namespace {

// No lock is held while the translator runs, since that takes the GIL.
class Eager {
 public:
  // Never destroyed, since an operator may be called while the process exits.
  static Eager& instance() {
    static auto* const eager = new Eager;
    return *eager;
  }

  const std::vector<bool>& operand_arguments(const c10::OperatorHandle& op) {
    std::unique_lock lock(mutex_);
    if (const auto found = operands_.find(op.operator_name()); found != operands_.end()) {
      return found->second;
    }
    lock.unlock();
    std::vector<bool> described = translator->operand_arguments(op);
    lock.lock();
    return operands_.try_emplace(op.operator_name(), std::move(described)).first->second;
  }

  std::shared_ptr<const Translation> translate(const Call& call) {
    const std::string_view key(reinterpret_cast<const char*>(call.signature.data()),
                               call.signature.size_in_bytes());
    return cache_.find_or(key, [&] {
      return call.is_cacheable ? translator->translate(call)
                               : Translation{.refusal = "it takes an argument of an unknown kind"};
    });
  }

  std::unique_ptr<Translator> translator;
  torch::Library claims{torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__,
                        __LINE__};

 private:
  std::mutex mutex_;
  std::unordered_map<c10::OperatorName, std::vector<bool>> operands_;
  adapter::Recent<Translation> cache_;
};

c10::IValue make_result(const c10::Type& type, const std::vector<int64_t>& numbers,
                        const Slots& slots) {
  const auto tensor_at = [&](int64_t slot) {
    return slot < 0 ? at::Tensor() : slots[slot].toTensor();
  };
  if (type.kind() == c10::TypeKind::TensorType) {
    return tensor_at(numbers.at(0));
  }
  if (type.kind() != c10::TypeKind::ListType) {
    return numbers.at(0);
  }
  c10::List<at::Tensor> tensors;
  for (const int64_t slot : numbers) {
    tensors.push_back(tensor_at(slot));
  }
  return tensors;
}

// A result that is an argument must be that very object, and not an equal view in its slot.
const c10::IValue* returned_argument(const c10::FunctionSchema& schema, size_t result,
                                     c10::ArrayRef<c10::IValue> arguments) {
  const c10::AliasInfo* alias = schema.returns()[result].alias_info();
  for (size_t index = 0; alias != nullptr && index < arguments.size(); ++index) {
    const c10::AliasInfo* other = schema.arguments()[index].alias_info();
    if (other != nullptr && other->beforeSets() == alias->beforeSets()) {
      return &arguments[index];
    }
  }
  return nullptr;
}

// The host draws from a generator that the device's seeds, so that saved state still decides.
at::Generator lent_generator(const at::Generator& own) {
  const RandomState state = reserve_random(own, 1);
  return at::detail::createCPUGenerator(c10::get_hash(state.seed, state.offset));
}

// That of the call's device, which need not be the current one.
const at::Generator& default_generator_for(const c10::OperatorHandle& op,
                                           const torch::jit::Stack& stack) {
  const Call call(op, torch::jit::last(stack, op.schema().arguments().size()),
                  Eager::instance().operand_arguments(op));
  return default_generator(call.device);
}

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const auto run = [&] { at::native::cpu_fallback(op, &stack, /*error_on_views=*/true); };
  if (const std::optional<int> index = op.schema().argumentIndexWithName("generator")) {
    c10::IValue& given = torch::jit::peek(stack, *index, op.schema().arguments().size());
    given = lent_generator(given.isGenerator() ? given.toGenerator()
                                               : default_generator_for(op, stack));
    run();
  } else if (op.hasTag(at::Tag::nondeterministic_seeded)) {
    // It takes no generator, so the CPU's own stands in for a while.
    at::Generator standing = at::detail::getDefaultCPUGenerator();
    const at::Tensor saved = standing.get_state();
    const auto restore = c10::make_scope_exit([&] { standing.set_state(saved); });
    standing.set_state(lent_generator(default_generator_for(op, stack)).get_state());
    run();
  } else {
    run();
  }
}

void run_anywhere(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  prepare_indices(op, *stack);
  if (!run_on_device(op, *stack)) {
    run_on_host(op, *stack);
  }
}

}  // namespace

void use_translator(std::unique_ptr<Translator> translator) {
  Eager::instance().translator = std::move(translator);
}

void claim(const std::string& name) {
  Eager::instance().claims.impl(name.c_str(),
                                torch::CppFunction::makeFromBoxedFunction<run_anywhere>());
}

bool run_on_device(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  Eager& eager = Eager::instance();
  const c10::FunctionSchema& schema = op.schema();
  Call call(op, torch::jit::last(stack, schema.arguments().size()), eager.operand_arguments(op));
  const std::shared_ptr<const Translation> translation = eager.translate(call);
  if (translation->program == nullptr) {
    eager.translator->report_fallback(op, translation->refusal);
    return false;
  }
  translation->program->run(call.slots, call.generator);

  Slots results;
  for (size_t index = 0; index < schema.returns().size(); ++index) {
    const c10::IValue* argument = returned_argument(schema, index, call.arguments);
    results.push_back(argument != nullptr ? *argument
                                          : make_result(*schema.returns()[index].type(),
                                                        translation->results[index], call.slots));
  }
  torch::jit::drop(stack, schema.arguments().size());
  std::ranges::move(results, std::back_inserter(stack));
  return true;
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<run_anywhere>());
}

}  // namespace tenon::pytorch
