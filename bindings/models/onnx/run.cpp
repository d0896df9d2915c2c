#include "bindings/models/onnx/run.h"

#include <array>

#include "bindings/models/onnx/elements.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {

Target::Target(Device opened)
    : device(std::move(opened)),
      is_host_addressable(device.query("host_addressable").integer() != 0),
      needs_padding(device.query("tail_padding").integer() != 0),
      alignment(device.query("alignment").integer()) {}

Run::Run(const Target& target, Stream stream, uint64_t number, uint64_t entropy)
    : target_(target), stream_(std::move(stream)) {
  std::array<int64_t, key_count> keys{};
  keys[seeded_key] = static_cast<int64_t>(number);
  keys[unseeded_key] = static_cast<int64_t>(number + entropy);
  add_integers({key_count}, keys);
}

void Run::add_integers(const Dims& shape, std::span<const int64_t> values) {
  Slot& slot = slots_.emplace_back(dense(TN_I64, shape));
  slot.copy = std::make_unique<std::string>(encode(TN_I64, values));
  slot.host = slot.copy->data();
}

void Run::add_input(const tn_tensor_type& type, const void* data) {
  slots_.push_back({type, data});
}

bool Run::try_launch(const Part& part) {
  const std::optional<std::vector<int64_t>> terms = part.contract.evaluate(sizes_);
  if (!terms) {
    return false;
  }
  for (const auto& [slot, bytes] : part.contents) {
    if (contents(slot) != bytes) {
      return false;
    }
  }
  if (part.compiled) {
    launch(part, *terms);
  }
  if (part.count) {
    count(*part.count);
  }
  for (const size_t slot : part.spent_slots) {
    slots_[slot].memory = {};
  }
  return true;
}

std::string_view Run::contents(size_t slot) {
  Slot& held = slots_[slot];
  const uint64_t size = dense_size(held.type);
  if (held.host == nullptr && size != 0) {
    held.copy = std::make_unique<std::string>(size, 0);
    stream_.read(held.memory, 0, held.copy->data(), size);
    held.host = held.copy->data();
  }
  return {static_cast<const char*>(held.host), size};
}

const Memory& Run::on_device(Slot& slot) {
  const uint64_t size = dense_size(slot.type);
  if (slot.memory || size == 0) {
    return slot.memory;
  }
  const bool is_aligned = reinterpret_cast<uintptr_t>(slot.host) % target_.alignment == 0;
  if (target_.is_host_addressable && !target_.needs_padding && is_aligned && !slot.copy) {
    // A launch never writes to an input.
    const tn_import borrowed{sizeof(tn_import), size, const_cast<void*>(slot.host)};
    slot.memory = Memory(target_.device, borrowed);
  } else {
    slot.memory = Memory(target_.device, size, TN_MEMORY_DEVICE, stream_.get());
    stream_.write(slot.memory, 0, slot.host, size);
  }
  return slot.memory;
}

void Run::launch(const Part& part, const std::vector<int64_t>& terms) {
  std::vector<Binding> inputs;
  inputs.reserve(part.inputs.size());
  for (const Part::Input& input : part.inputs) {
    inputs.push_back(input.slot ? Binding(on_device(slots_[*input.slot]))
                                : Binding::scalar(&terms[input.size.term]));
  }
  const uint32_t kind = target_.is_host_addressable ? TN_MEMORY_SHARED : TN_MEMORY_DEVICE;
  std::vector<Binding> outputs;
  outputs.reserve(part.outputs.size());
  for (const Part::Output& output : part.outputs) {
    tn_tensor_type type{output.dtype, count_of(output.shape)};
    for (uint32_t axis = 0; axis < type.rank; ++axis) {
      type.shape[axis] = output.shape[axis].evaluate(terms);
      if (type.shape[axis] < 0) {
        fail(TN_ERROR_INVALID_ARGUMENT, "the inputs are too small: a result would have the size {}",
             type.shape[axis]);
      }
    }
    slots_.push_back(
        {type, nullptr, Memory(target_.device, dense_size(type), kind, stream_.get())});
    outputs.emplace_back(slots_.back().memory);
  }
  part.compiled.launch(stream_, inputs, outputs, part.contract.free_values(sizes_));
}

void Run::count(const Part::Count& step) {
  std::vector<HostTensor> arguments;
  for (const size_t slot : step.arguments) {
    arguments.push_back({slots_[slot].type, contents(slot)});
  }
  if (!step.function) {
    const int64_t size = decode_integers(arguments[0].type.dtype, arguments[0].bytes)[0];
    if (size < 0) {
      fail(TN_ERROR_INVALID_ARGUMENT, "a size that comes from data is {}", size);
    }
    sizes_.push_back(size);
    return;
  }
  const std::vector<int64_t> rows = step.function(arguments);
  sizes_.push_back(std::ssize(rows) / step.row_length);
  add_integers({sizes_.back(), step.row_length}, rows);
}

std::vector<Result> Run::finish(size_t output_count) {
  stream_.synchronize();
  std::vector<Result> results(output_count);
  for (size_t index = 0; index < output_count; ++index) {
    Slot& slot = slots_[slots_.size() - output_count + index];
    Result& result = results[index];
    result.type = slot.type;
    int64_t stride = 1;
    for (uint32_t axis = slot.type.rank; axis-- > 0;) {
      result.type.strides[axis] = stride;
      stride *= slot.type.shape[axis];
    }
    const uint64_t size = dense_size(slot.type);
    if (size == 0) {
      continue;
    }
    if (target_.is_host_addressable) {
      result.memory = std::move(slot.memory);
      result.data = result.memory.host_span().data();
    } else {
      result.copy = std::make_unique_for_overwrite<std::byte[]>(size);
      result.data = result.copy.get();
      stream_.read(slot.memory, 0, result.data, size);
    }
  }
  return results;
}

}  // namespace tenon::models::onnx
