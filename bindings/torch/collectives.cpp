#include "bindings/torch/collectives.h"

#include <torch/csrc/distributed/c10d/reducer_timer.hpp>

#include "bindings/torch/allocator.h"
#include "bindings/torch/devices.h"

namespace tenon::pytorch {
namespace {

constexpr std::string_view distributed = "torch.distributed";

NamedValues options_for(TimeoutSeconds timeout) {
  if (!timeout) {
    return {};
  }
  constexpr double longest_seconds = 1e9;  // as good as for ever, and its nanoseconds fit
  return {{"timeout_ns", static_cast<int64_t>(std::min(*timeout, longest_seconds) * 1e9)}};
}

Binding bind_operand(const std::optional<at::Tensor>& tensor) {
  if (!tensor || tensor->numel() == 0) {
    return {};
  }
  const Place place = place_of(*tensor);
  return {place.memory, place.offset};
}

// DistributedDataParallel keeps statistics of its steps, and warns of a device that has no timer.
class HostTimer final : public c10d::Timer {
 public:
  explicit HostTimer(c10::Device /*device*/) {}

  std::optional<int64_t> measureDifference(Event start, Event end) override {
    const std::optional<int64_t> first = getTimestamp(start);
    const std::optional<int64_t> last = getTimestamp(end);
    return first && last && *first <= *last ? std::optional(*last - *first) : std::nullopt;
  }
};

}  // namespace

Comm join_job(TimeoutSeconds timeout) {
  try {
    return Comm(runtime(), {}, options_for(timeout));
  } catch (const Error& error) {
    raise(error, distributed);
  }
}

Comm join_ranks(const Comm& parent, const std::vector<uint32_t>& ranks,
                std::optional<c10::DeviceIndex> device, TimeoutSeconds timeout) {
  try {
    return parent.subset(ranks, device ? device_at(*device) : Device(), options_for(timeout));
  } catch (const Error& error) {
    raise(error, distributed);
  }
}

void submit(const Comm& comm, c10::DeviceIndex device, const Collective& collective) {
  on_stream(current_stream(device), distributed, [&](const Stream& stream) {
    comm.submit(stream, collective.kind, bind_operand(collective.source),
                bind_operand(collective.target), collective.count, collective.dtype,
                collective.reduction, collective.peer);
  });
}

}  // namespace tenon::pytorch

namespace c10d {
C10_REGISTER_TYPED_CLASS(TimerRegistry, c10::kPrivateUse1, tenon::pytorch::HostTimer)
}  // namespace c10d
