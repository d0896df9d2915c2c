#include "bindings/torch/program.h"

#include <ATen/Dispatch_v2.h>
#include <ATen/native/Resize.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "bindings/torch/allocator.h"
#include "bindings/torch/devices.h"
#include "bindings/torch/generator.h"

namespace tenon::pytorch {
namespace {

constexpr size_t usual_operands = 8;

tn_binding bind(const at::Tensor& tensor) {
  if (tensor.numel() == 0) {
    return {};
  }
  const Place place = place_of(tensor);
  return {place.memory.get(), place.offset, nullptr};
}

// The bytes of the number, lowest first.
uint64_t encode(const c10::IValue& slot, const Source& source, const std::string& what) {
  const at::Scalar number = slot.isTensor() ? slot.toTensor().item() : slot.toScalar();
  if (source.kind == Source::Kind::number && source.dtype == at::kFloat) {
    return std::bit_cast<uint32_t>(static_cast<float>(number.toDouble()));
  }
  uint64_t bytes = 0;
  try {
    AT_DISPATCH_V2(source.dtype, "encode", AT_WRAP([&] {
                     const auto value = number.to<scalar_t>();
                     std::memcpy(&bytes, &value, sizeof(value));
                   }),
                   AT_EXPAND(AT_ALL_TYPES), AT_EXPAND(AT_BAREBONES_UNSIGNED_TYPES), at::kBool,
                   at::kHalf, at::kBFloat16);
  } catch (const std::runtime_error& overflow) {
    TORCH_CHECK(false, what, ": ", overflow.what());
  }
  return bytes;
}

// The inputs of one launch.
struct Inputs {
  Inputs(const Program& program, const Slots& slots, RandomState random)
      : numbers(program.sources.size()) {
    const bool has_state =
        std::ranges::count(program.sources, Source::Kind::state, &Source::kind) != 0;
    for (const Source& source : program.sources) {
      const bool is_state = source.kind == Source::Kind::state;
      if (is_state || source.kind == Source::Kind::tensor) {
        const at::Tensor& tensor = slots[source.index].toTensor();
        operands.push_back({bind(tensor), has_state ? span_of(tensor) : 0, is_state});
        continue;
      }
      uint64_t& number = numbers[operands.size()];
      if (source.kind == Source::Kind::seed) {
        number = random.seed;
      } else if (source.kind == Source::Kind::offset) {
        number = random.offset + source.index;
      } else {
        number = encode(slots[source.index], source, program.name);
      }
      operands.push_back({.binding = {.scalar = &number}});
    }
  }

  c10::SmallVector<uint64_t, usual_operands> numbers;
  c10::SmallVector<adapter::Operand, usual_operands> operands;
};

}  // namespace

void Program::run(Slots& slots, const at::Generator& generator) const {
  for (const auto& [slot, layout] : resized) {
    // This warns, as PyTorch does, if the tensor had elements.
    at::native::resize_output_check(slots[slot].toTensor(), layout.sizes);
    lay_out(slots[slot].toTensor(), layout.sizes, layout.strides, name);
  }
  c10::SmallVector<adapter::Operand, usual_operands> targets;
  for (const Layout& layout : outputs) {
    slots.emplace_back(new_tensor(device, layout, name));
    targets.push_back({bind(slots.back().toTensor()), 0, true});
  }
  if (!compiled) {
    return;
  }
  RandomState random{};
  if (random_blocks != 0) {
    random =
        reserve_random(generator.defined() ? generator : default_generator(device), random_blocks);
  }
  const Inputs inputs(*this, slots, random);
  on_stream(current_stream(device), name, [&](const Stream& stream) {
    adapter::launch(compiled, device_at(device), stream, inputs.operands, targets);
  });
}

}  // namespace tenon::pytorch
