#include "drivers/sim/core.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "drivers/sim/memory.h"
#include "drivers/sim/primitives.h"

namespace tenon::sim {

// The DMA path between one port and the scratchpad.
class Channel {
 public:
  Channel(const Port& port, std::span<const std::byte> scratchpad)
      : port_(port), scratchpad_(scratchpad) {}

  void check_writable() const {
    if (!port_.writable) {
      throw TransferError("it writes to an input");
    }
  }

  std::byte* element(int64_t offset, int size) const {
    const auto origin = static_cast<int64_t>(port_.origin);
    if (offset < -(origin / size) || offset >= (std::ssize(port_.bytes) - origin) / size) {
      throw TransferError(
          fmt::format("it reaches element {}, of {} bytes, counted from byte {} of a range of {}",
                      offset, size, origin, port_.bytes.size()));
    }
    return port_.bytes.data() + origin + offset * size;
  }

  void check_in_scratchpad(const void* start, int64_t size) const {
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(start) - reinterpret_cast<uintptr_t>(scratchpad_.data());
    if (offset > scratchpad_.size() || static_cast<uint64_t>(size) > scratchpad_.size() - offset) {
      throw TransferError(fmt::format("a tile of {} bytes is not inside the scratchpad of {}", size,
                                      scratchpad_.size()));
    }
  }

  // Checks both sides of a transfer, and gives the window's first element.
  std::byte* open(const tn_window& window, int element_size, const void* tile,
                  int slot_size) const {
    if (window.rows < 1 || window.columns < 1 || window.pitch < 0) {
      throw TransferError(fmt::format("a window has {} rows, {} columns and a pitch of {}",
                                      window.rows, window.columns, window.pitch));
    }
    check_in_scratchpad(tile,
                        (int64_t{window.rows - 1} * window.pitch + window.columns) * slot_size);
    const int64_t down = (window.rows - 1) * window.row_stride;
    const int64_t across = (window.columns - 1) * window.column_stride;
    for (const int64_t corner : {down, across, down + across}) {
      element(window.offset + corner, element_size);
    }
    return element(window.offset, element_size);
  }

 private:
  Port port_;
  std::span<const std::byte> scratchpad_;
};

namespace {

// Calls `body<Slot, Element>()` with unsigned types of these sizes.
template <typename Body>
void with_sizes(int slot_size, int element_size, Body body) {
  const auto with_slot = [&]<typename Slot>() {
    if (element_size == 1) {
      body.template operator()<Slot, uint8_t>();
    } else if (element_size == 2) {
      body.template operator()<Slot, uint16_t>();
    } else if (element_size == 4) {
      body.template operator()<Slot, uint32_t>();
    } else {
      body.template operator()<Slot, uint64_t>();
    }
  };
  if (element_size > slot_size) {
    throw TransferError(
        fmt::format("an element of {} bytes does not fit a slot of {}", element_size, slot_size));
  }
  if (slot_size == 4) {
    with_slot.template operator()<uint32_t>();
  } else {
    with_slot.template operator()<uint64_t>();
  }
}

// to[to_index] = from[from_index], whatever types the memory holds.
template <typename To, typename From>
void move_bits(void* to, int64_t to_index, const void* from, int64_t from_index) {
  From bits;
  std::memcpy(&bits, static_cast<const From*>(from) + from_index, sizeof(bits));
  const auto resized = static_cast<To>(bits);
  std::memcpy(static_cast<To*>(to) + to_index, &resized, sizeof(resized));
}

// Calls `move(slot, element)` with the indices of each pair.
template <typename Move>
void walk(tn_window window, Move move) {
  for (int64_t row = 0; row < window.rows; ++row) {
    for (int64_t column = 0; column < window.columns; ++column) {
      move(row * window.pitch + column, row * window.row_stride + column * window.column_stride);
    }
  }
}

}  // namespace

bool run_kernel(const kernels::BuiltKernel& kernel, uint64_t block_count, const void* arguments,
                std::span<const Port> ports) {
  if (kernel.scratch_size > TN_KERNEL_MAX_SCRATCH_SIZE) {
    throw TransferError(fmt::format("it needs {} bytes of scratchpad, and there are {}",
                                    kernel.scratch_size, TN_KERNEL_MAX_SCRATCH_SIZE));
  }
  std::vector<std::byte> scratchpad(kernel.scratch_size);
  bool faulted = false;
  tn_context context{.faulted = &faulted};
  std::vector<Channel> channels;
  channels.reserve(context.buffers.size());
  for (size_t index = 0; index < context.buffers.size(); ++index) {
    const Port port = index < ports.size() ? ports[index] : Port{};
    context.buffers[index].channel = &channels.emplace_back(port, scratchpad);
  }
  // Backwards and from poison, so that a block which counts on an earlier one shows.
  for (context.block = static_cast<int64_t>(block_count) - 1; context.block >= 0; --context.block) {
    std::ranges::fill(scratchpad, poison);
    kernel.run(context, arguments, scratchpad.data());
  }
  return faulted;
}

}  // namespace tenon::sim

using tenon::sim::move_bits;
using tenon::sim::walk;
using tenon::sim::with_sizes;

void tn_copy_in(void* tile, int slot_size, tn_buffer buffer, int element_size, tn_window window) {
  const std::byte* first = buffer.channel->open(window, element_size, tile, slot_size);
  with_sizes(slot_size, element_size, [&]<typename Slot, typename Element>() {
    walk(window, [=](int64_t slot, int64_t element) {
      move_bits<Slot, Element>(tile, slot, first, element);
    });
  });
}

void tn_copy_out(tn_buffer buffer, int element_size, const void* tile, int slot_size,
                 tn_window window) {
  buffer.channel->check_writable();
  std::byte* first = buffer.channel->open(window, element_size, tile, slot_size);
  with_sizes(slot_size, element_size, [&]<typename Slot, typename Element>() {
    walk(window, [=](int64_t slot, int64_t element) {
      move_bits<Element, Slot>(first, element, tile, slot);
    });
  });
}

void tn_copy_in_at(void* tile, int slot_size, tn_buffer buffer, int element_size,
                   const tn_i64* offsets, int count) {
  const tenon::sim::Channel& channel = *buffer.channel;
  channel.check_in_scratchpad(tile, int64_t{count} * slot_size);
  channel.check_in_scratchpad(offsets, int64_t{count} * int64_t{sizeof(tn_i64)});
  with_sizes(slot_size, element_size, [&]<typename Slot, typename Element>() {
    const Element zero = 0;
    for (int slot = 0; slot < count; ++slot) {
      const void* source = &zero;
      if (offsets[slot] != TN_NOWHERE) {
        source = channel.element(offsets[slot], sizeof(Element));
      }
      move_bits<Slot, Element>(tile, slot, source, 0);
    }
  });
}

void tn_copy_out_at(tn_buffer buffer, int element_size, const void* tile, int slot_size,
                    const tn_i64* offsets, int count) {
  const tenon::sim::Channel& channel = *buffer.channel;
  channel.check_writable();
  channel.check_in_scratchpad(tile, int64_t{count} * slot_size);
  channel.check_in_scratchpad(offsets, int64_t{count} * int64_t{sizeof(tn_i64)});
  with_sizes(slot_size, element_size, [&]<typename Slot, typename Element>() {
    for (int slot = 0; slot < count; ++slot) {
      if (offsets[slot] != TN_NOWHERE) {
        move_bits<Element, Slot>(channel.element(offsets[slot], sizeof(Element)), 0, tile, slot);
      }
    }
  });
}
