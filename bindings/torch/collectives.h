// Tenon's collectives, on tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <tenon/tenon.hpp>
#include <vector>

namespace tenon::pytorch {

// With no time-out, Tenon's default holds.
using TimeoutSeconds = std::optional<double>;

// Joins every process of the job, for the streams of any device.
Comm join_job(TimeoutSeconds timeout);
// With a device it serves only that one, and can use the driver's own collectives.
Comm join_ranks(const Comm& parent, const std::vector<uint32_t>& ranks,
                std::optional<c10::DeviceIndex> device, TimeoutSeconds timeout);

// As tn_collective. The tensors are contiguous, and on one device.
struct Collective {
  uint32_t kind;
  uint32_t reduction;
  tn_dtype dtype;
  uint32_t peer;
  uint64_t count;
  std::optional<at::Tensor> source;
  std::optional<at::Tensor> target;
};

// On the device's current stream.
void submit(const Comm& comm, c10::DeviceIndex device, const Collective& collective);

}  // namespace tenon::pytorch
