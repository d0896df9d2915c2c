#include "hal/compiler/bindings.h"

#include <algorithm>
#include <cstring>

#include "hal/base/arithmetic.h"
#include "hal/base/dtype.h"
#include "hal/base/small_array.h"

namespace tenon::hal {
namespace {

// Bindings count the inputs, then the outputs, and the one after those is the workspace.
std::string binding_name(const Ir& ir, size_t index) {
  const bool is_input = index < ir.inputs.size();
  const std::vector<Port>& ports = is_input ? ir.inputs : ir.outputs;
  const size_t position = is_input ? index : index - ir.inputs.size();
  if (position == ports.size()) {
    return "the workspace";
  }
  const std::string& name = ports[position].name;
  return fmt::format("{} {}{}", is_input ? "input" : "output", position,
                     name.empty() ? "" : " (" + name + ")");
}

bool is_written(const Ir& ir, size_t index) {
  return index >= ir.inputs.size() || ir.inputs[index].update != TN_NO_TENSOR;
}

// To a power of two, without the cost of a division.
bool is_aligned(uint64_t position, uint64_t alignment) {
  return (position & (alignment - 1)) == 0;
}

// Whether the extent lies inside the binding's memory.
bool fits(const Binding& given, const Extent& extent) {
  const auto available = static_cast<uint64_t>(given.memory->size());
  return given.offset <= available &&
         static_cast<uint64_t>(extent.end) <= available - given.offset &&
         static_cast<uint64_t>(-extent.begin) <= given.offset;
}

// Whether kernels can use the binding where it is.
bool suits_kernels(const Binding& given, const Extent& extent, const DriverDevice::Limits& limits) {
  // Only imported memory can lack the padding.
  const int64_t room = given.memory->block()->size - static_cast<int64_t>(given.offset);
  return is_aligned(given.memory->origin() | given.offset, limits.alignment) &&
         room - extent.end >= limits.tail_padding;
}

// The bytes of one binding.
struct Range : ByteRange {
  static Range of(const Binding& given, const Extent& extent, size_t index) {
    return {given.memory->range(given.offset + extent.begin, extent.size()), index};
  }

  size_t index;
};

View to_view(const tn_tensor_type& type) {
  return {{type.dtype, to_shape({type.shape, type.rank})}, to_shape({type.strides, type.rank}), 0};
}

}  // namespace

Signature make_signature(const Ir& ir, std::vector<tn_tensor_type> types) {
  Signature signature{std::move(types)};
  for (size_t index = 0; index < signature.types.size(); ++index) {
    const tn_tensor_type& type = signature.types[index];
    if (is_written(ir, index) && !to_view(type).is_injective()) {
      invalid("with the strides {}, elements of {} may share an address",
              to_text(to_view(type).strides), binding_name(ir, index));
    }
    signature.extents.push_back(extent_of(type));
  }
  return signature;
}

bool LaunchBindings::is_in_memory(size_t index) const {
  return binding(index).memory != nullptr && signature_.extents[index].size() != 0;
}

void LaunchBindings::check_memory(const Memory& memory) const {
  stream_.require_own("its memory", memory.device());
  if (memory.memory_kind() == TN_MEMORY_PINNED) {
    invalid("pinned memory serves only for copies");
  }
}

void LaunchBindings::check_binding(size_t index) const {
  const Binding& given = binding(index);
  const tn_tensor_type& type = signature_.types[index];
  const Extent& extent = signature_.extents[index];
  const auto element = static_cast<uint64_t>(element_size(type.dtype));
  if (given.scalar != nullptr) {
    const bool is_single = std::ranges::count(std::span(type.shape, type.rank), 1) == type.rank;
    if (given.memory != nullptr || is_written(ir_, index) || !is_single) {
      invalid("a scalar can only replace the memory of an input of one element that is not state");
    }
    return;
  }
  if (given.memory == nullptr) {
    if (extent.size() != 0) {
      fail(TN_ERROR_INVALID_HANDLE, "its memory is null");
    }
    return;
  }
  check_memory(*given.memory);
  if (extent.size() == 0) {
    return;
  }
  if (!fits(given, extent)) {
    const View view = to_view(type);
    invalid(
        "{} with the strides {} at offset {} runs past the {} of its memory, which has {} bytes",
        view.text(), to_text(view.strides), given.offset,
        static_cast<uint64_t>(-extent.begin) > given.offset ? "start" : "end",
        given.memory->size());
  }
  if (!is_aligned(given.memory->origin() + given.offset, element)) {
    invalid("at offset {} it is not aligned to its {}-byte elements", given.offset, element);
  }
}

void LaunchBindings::check_overlaps(int64_t workspace_size) const {
  SmallArray<Range> room(count() + 1);
  size_t range_count = 0;
  for (size_t index = 0; index < count(); ++index) {
    if (is_in_memory(index)) {
      room[range_count++] = Range::of(binding(index), signature_.extents[index], index);
    }
  }
  if (request_.workspace.memory != nullptr && workspace_size != 0) {
    room[range_count++] = Range::of(request_.workspace, {0, workspace_size}, count());
  }
  const std::span ranges = room.first(range_count);
  std::ranges::sort(ranges, {},
                    [](const Range& range) { return std::pair(range.space, range.begin); });
  for (auto first = ranges.begin(); first != ranges.end(); ++first) {
    for (auto next = first + 1; next != ranges.end() && next->overlaps(*first); ++next) {
      if (is_written(ir_, first->index) || is_written(ir_, next->index)) {
        invalid("{} overlaps {}; to work in place, declare state or use the option in_place",
                binding_name(ir_, first->index), binding_name(ir_, next->index));
      }
    }
  }
}

void LaunchBindings::check(int64_t workspace_size) const {
  if (request_.inputs.size() != ir_.inputs.size() ||
      request_.outputs.size() != ir_.outputs.size()) {
    invalid("the operator takes {} inputs and {} outputs, and was given {} and {}",
            ir_.inputs.size(), ir_.outputs.size(), request_.inputs.size(), request_.outputs.size());
  }
  size_t index = 0;
  try {
    for (; index < count(); ++index) {
      check_binding(index);
    }
    if (const Binding& workspace = request_.workspace; workspace.memory != nullptr) {
      check_memory(*workspace.memory);
      workspace.memory->check_range("its memory", workspace.offset, workspace_size);
      // Temporaries of any dtype lie in it.
      const int64_t alignment =
          std::max<int64_t>(stream_.device().limits().alignment, sizeof(double));
      if ((workspace.memory->origin() + workspace.offset) % alignment != 0) {
        invalid("at offset {} it is not aligned to {} bytes", workspace.offset, alignment);
      }
    }
  } catch (const Error& error) {
    throw error.within(binding_name(ir_, index));
  }
  check_overlaps(workspace_size);
}

std::vector<bool> LaunchBindings::find_misaligned() const {
  const DriverDevice::Limits& limits = stream_.device().limits();
  std::vector<bool> is_misaligned;
  for (size_t index = 0; index < count(); ++index) {
    if (is_in_memory(index) && !suits_kernels(binding(index), signature_.extents[index], limits)) {
      is_misaligned.resize(count());
      is_misaligned[index] = true;
    }
  }
  return is_misaligned;
}

bool LaunchBindings::borrow(BorrowedBases& bases) const {
  const size_t inputs = request_.inputs.size();
  const size_t total = inputs + request_.outputs.size();
  if (total > bases.size() || total != count() || inputs != ir_.inputs.size() ||
      request_.workspace.memory != nullptr) {
    return false;
  }
  const Device& device = stream_.device();
  std::array<Range, std::tuple_size_v<BorrowedBases>> ranges;
  for (size_t index = 0; index < total; ++index) {
    const Binding& given = binding(index);
    const Extent& extent = signature_.extents[index];
    const Memory* memory = given.memory;
    if (memory == nullptr || given.scalar != nullptr || extent.size() == 0 ||
        &memory->device() != &device || memory->memory_kind() == TN_MEMORY_PINNED ||
        memory->work_to_await(stream_.id()) != nullptr || !fits(given, extent) ||
        !suits_kernels(given, extent, device.limits()) ||
        !is_aligned(memory->origin() + given.offset, element_size(signature_.types[index].dtype))) {
      return false;
    }
    ranges[index] = Range::of(given, extent, index);
    for (size_t earlier = 0; earlier < index; ++earlier) {
      if (ranges[index].overlaps(ranges[earlier]) &&
          (is_written(ir_, index) || is_written(ir_, earlier))) {
        return false;
      }
    }
    bases[index] = {memory->block()->buffer, given.offset};
  }
  return true;
}

std::vector<Place> LaunchBindings::resolve(int64_t workspace_size,
                                           bool may_use_given_workspace) const {
  const Binding& given = request_.workspace;
  const bool uses_given = given.memory != nullptr && may_use_given_workspace;

  // The stream's scratch memory holds the scalars, and then the workspace if none was given.
  const int64_t slot_size = workspace_slot_size(stream_.device(), sizeof(double));
  std::vector<std::byte> scalars;
  for (size_t index = 0; index < request_.inputs.size(); ++index) {
    if (const void* scalar = request_.inputs[index].scalar) {
      scalars.resize(scalars.size() + slot_size);
      std::memcpy(&scalars[scalars.size() - slot_size], scalar,
                  element_size(signature_.types[index].dtype));
    }
  }
  Place scratch =
      stream_.scratch(checked_add(std::ssize(scalars), uses_given ? 0 : workspace_size));
  if (!scalars.empty()) {
    stream_.write(scratch, scalars.data(), std::ssize(scalars));
  }

  std::vector<Place> bases(count() + 1);
  for (size_t index = 0; index < count(); ++index) {
    if (binding(index).scalar != nullptr) {
      bases[index] = std::exchange(scratch, scratch + slot_size);
    } else if (is_in_memory(index)) {
      bases[index] = stream_.use(*binding(index).memory, binding(index).offset);
    }
  }
  bases.back() = uses_given ? stream_.use(*given.memory, given.offset) : scratch;
  return bases;
}

}  // namespace tenon::hal
