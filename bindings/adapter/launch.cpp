#include "bindings/adapter/launch.h"

#include <algorithm>
#include <vector>

namespace tenon::adapter {
namespace {

uint64_t start_of(const Operand& operand) {
  return operand.binding.offset - operand.before;
}

bool is_overwritten(const Operand& read, std::span<const Operand> others) {
  return std::ranges::any_of(others, [&](const Operand& other) {
    return other.is_written && other.binding.memory == read.binding.memory &&
           start_of(other) < start_of(read) + read.size &&
           start_of(read) < start_of(other) + other.size;
  });
}

}  // namespace

Place find_place(const Device& device, const void* address) {
  tn_memory* memory = nullptr;
  uint64_t offset = 0;
  check(tn_memory_find(device.get(), reinterpret_cast<uint64_t>(address), &memory, &offset));
  return {Memory::adopt(memory), offset};
}

void launch(const Operator& compiled, const Device& device, const Stream& stream,
            std::span<const Operand> inputs, std::span<const Operand> outputs) {
  std::vector<tn_binding> bindings;
  bindings.reserve(inputs.size() + outputs.size());
  std::vector<Memory> copies;
  for (const Operand& input : inputs) {
    tn_binding binding = input.binding;
    if (!input.is_written && input.size != 0 &&
        (is_overwritten(input, inputs) || is_overwritten(input, outputs))) {
      const Memory& copy = copies.emplace_back(device, input.size, TN_MEMORY_DEVICE, stream.get());
      stream.copy(copy, 0, Memory::share(binding.memory), start_of(input), input.size);
      binding = {copy.get(), input.before, nullptr};
    }
    bindings.push_back(binding);
  }
  for (const Operand& output : outputs) {
    bindings.push_back(output.binding);
  }
  const tn_launch described{.size = sizeof(tn_launch),
                            .inputs = bindings.data(),
                            .outputs = bindings.data() + inputs.size(),
                            .input_count = count_of(inputs),
                            .output_count = count_of(outputs)};
  check(tn_operator_launch(compiled.get(), stream.get(), &described));
}

}  // namespace tenon::adapter
