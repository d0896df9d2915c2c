#include "drivers/sim/constants.h"

#include <fmt/ranges.h>

#include <cstring>

#include "drivers/sim/device.h"
#include "drivers/sim/packing.h"
#include "drivers/sim/plans.h"

namespace tenon::sim {
namespace {

using Fill = std::function<void(const void* source, std::span<std::byte> target)>;

std::shared_ptr<const Buffer> load(Device& device, const tn_subgraph& subgraph, uint32_t tensor,
                                   uint64_t size, const Fill& fill) {
  const void* source = nullptr;
  if (const tn_status status = subgraph.read_constant(&subgraph, tensor, &source);
      status != TN_OK) {
    throw UnreadableConstant(status);
  }
  const std::shared_ptr<Buffer> buffer = allocate_constant(device, size);
  device.submit(nullptr, "the upload of a constant", device.options.fail_transfer,
                [&] { fill(source, buffer->bytes()); });
  device.ledger.add(Count::uploads, 1);
  return buffer;
}

// `form` tells apart the copies that start at the same element.
std::shared_ptr<const Buffer> hold(Device& device, const tn_subgraph& subgraph, uint32_t tensor,
                                   std::string_view form, uint64_t size, const Fill& fill) {
  const tn_subgraph_tensor& constant = *subgraph.tensors[tensor];
  const std::string key =
      fmt::format("{} {} {} {}", constant.constant_id, constant.constant_offset, size, form);
  const std::lock_guard lock(device.constants_mutex);
  if (std::ssize(device.constants) > 2 * device.ledger.get(Count::constants)) {
    std::erase_if(device.constants, [](const auto& entry) { return entry.second.expired(); });
  }
  std::weak_ptr<const Buffer>& entry = device.constants[key];
  std::shared_ptr<const Buffer> buffer = entry.lock();
  if (!buffer) {
    buffer = load(device, subgraph, tensor, size, fill);
    entry = buffer;
  }
  return buffer;
}

}  // namespace

std::shared_ptr<const Buffer> hold_constant(Device& device, const tn_subgraph& subgraph,
                                            uint32_t tensor) {
  const uint64_t size = extent(device.profile, subgraph.tensors[tensor]->type);
  return hold(device, subgraph, tensor, "plain", size,
              [](const void* source, std::span<std::byte> target) {
                std::memcpy(target.data(), source, target.size());
              });
}

std::shared_ptr<const Buffer> hold_packed_constant(Device& device, const tn_subgraph& subgraph,
                                                   uint32_t tensor, const tn_tensor_type& type) {
  const Fractal fractal(device.profile, type);
  const std::string form = fmt::format("{} by {}", std::span(type.shape, type.rank).last(2),
                                       std::span(type.strides, type.rank).last(2));
  return hold(device, subgraph, tensor, form, fractal.size(),
              [&](const void* source, std::span<std::byte> target) {
                fractal.pack(source, target);
                device.ledger.add(Count::packs, 1);
              });
}

}  // namespace tenon::sim
