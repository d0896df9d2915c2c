#include "bindings/torch/program.h"

#include <ATen/Dispatch_v2.h>
#include <ATen/native/Resize.h>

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
class Inputs {
 public:
  Inputs(const Program& program, const Slots& slots, RandomState random)
      : program_(program), slots_(slots), numbers_(program.sources.size()) {
    for (const Source& source : program.sources) {
      uint64_t& number = numbers_[bindings_.size()];
      if (source.kind == Source::Kind::tensor || source.kind == Source::Kind::state) {
        bindings_.push_back(bind(slots[source.index].toTensor()));
        continue;
      }
      if (source.kind == Source::Kind::seed) {
        number = random.seed;
      } else if (source.kind == Source::Kind::offset) {
        number = random.offset + source.index;
      } else {
        number = encode(slots[source.index], source, program.name);
      }
      bindings_.push_back({.scalar = &number});
    }
  }

  // A launch may not read what it writes through another binding, so such a one gets a copy.
  void separate_from_state(const Stream& stream) {
    for (size_t written = 0; written < bindings_.size(); ++written) {
      if (program_.sources[written].kind != Source::Kind::state) {
        continue;
      }
      for (size_t read = 0; read < bindings_.size(); ++read) {
        if (overlap(written, read) && program_.sources[read].kind == Source::Kind::tensor) {
          const tn_binding from = bindings_[read];
          const Memory& copy = copies_.emplace_back(device_at(program_.device), span(read),
                                                    TN_MEMORY_DEVICE, stream.get());
          stream.copy(copy, 0, Memory::share(from.memory), from.offset, span(read));
          bindings_[read] = {copy.get(), 0, nullptr};
        }
      }
    }
  }

  [[nodiscard]] const tn_binding* data() const { return bindings_.data(); }

 private:
  [[nodiscard]] uint64_t span(size_t input) const {
    return span_of(slots_[program_.sources[input].index].toTensor());
  }

  [[nodiscard]] bool overlap(size_t first, size_t second) const {
    const tn_binding& left = bindings_[first];
    const tn_binding& right = bindings_[second];
    return left.memory == right.memory && left.memory != nullptr &&
           left.offset < right.offset + span(second) && right.offset < left.offset + span(first);
  }

  const Program& program_;
  const Slots& slots_;
  c10::SmallVector<uint64_t, usual_operands> numbers_;
  c10::SmallVector<tn_binding, usual_operands> bindings_;
  std::vector<Memory> copies_;
};

}  // namespace

void Program::run(Slots& slots, const at::Generator& generator) const {
  for (const auto& [slot, layout] : resized) {
    // This warns, as PyTorch does, if the tensor had elements.
    at::native::resize_output_check(slots[slot].toTensor(), layout.sizes);
    lay_out(slots[slot].toTensor(), layout.sizes, layout.strides, name);
  }
  c10::SmallVector<tn_binding, usual_operands> targets;
  for (const Layout& layout : outputs) {
    slots.emplace_back(new_tensor(device, layout, name));
    targets.push_back(bind(slots.back().toTensor()));
  }
  if (!compiled) {
    return;
  }
  RandomState random{};
  if (random_blocks != 0) {
    random =
        reserve_random(generator.defined() ? generator : default_generator(device), random_blocks);
  }
  Inputs inputs(*this, slots, random);
  on_stream(current_stream(device), name, [&](const Stream& stream) {
    inputs.separate_from_state(stream);
    const tn_launch launch{.size = sizeof(tn_launch),
                           .inputs = inputs.data(),
                           .outputs = targets.data(),
                           .input_count = count_of(sources),
                           .output_count = count_of(targets)};
    check(tn_operator_launch(compiled.get(), stream.get(), &launch));
  });
}

}  // namespace tenon::pytorch
