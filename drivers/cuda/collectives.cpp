// Communicators are nonblocking. Otherwise NCCL waits for a missing rank inside a call, as it
// connects, and no time-out could be kept.
#include "drivers/cuda/collectives.h"

#include <chrono>
#include <cstring>
#include <optional>
#include <thread>
#include <utility>

#include "drivers/common/dtypes.h"
#include "drivers/cuda/device.h"
#include "drivers/cuda/nccl_api.h"

struct tn_driver_comm {
  tenon::cuda::NcclComm handle;  // null once it has been aborted
  int rank_count;
  std::chrono::nanoseconds timeout;
};

namespace tenon::cuda {
namespace {

// For what a rank has sent to leave it, before its communicator goes.
constexpr std::chrono::seconds longest_flush(5);
// A call is in progress for milliseconds, while NCCL connects, or not at all.
constexpr std::chrono::microseconds polling_interval(50);

// Never destroyed, since handles may be released by the application's static destructors.
const NcclApi& nccl() {
  static const NcclApi* const api = new NcclApi;
  return *api;
}

}  // namespace

// To NCCL, invalid usage is such a thing as two ranks on one GPU.
void check(NcclResult result, std::string_view function) {
  if (result == NcclResult::success || result == NcclResult::in_progress) {
    return;
  }
  const char* detail = nccl().last_error(nullptr);
  driver::fail_call(
      result == NcclResult::invalid_usage ? TN_ERROR_UNSUPPORTED : TN_ERROR_COMM_LOST, function,
      fmt::format("{} ({})", nccl().error_text(result), detail == nullptr ? "" : detail), result);
}

namespace {

// Until the last call has done its part on the host, its work may not be on the stream.
void await_nccl(NcclComm comm, std::chrono::nanoseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (true) {
    NcclResult state = NcclResult::success;
    call(nccl().progress, comm, &state);
    if (state != NcclResult::in_progress) {
      check(state, "NCCL");
      return;
    }
    if (std::chrono::steady_clock::now() > deadline) {
      driver::fail(TN_ERROR_COMM_LOST, "NCCL has not reached every rank within {:g} s",
                   std::chrono::duration<double>(timeout).count());
    }
    std::this_thread::sleep_for(polling_interval);
  }
}

std::optional<NcclType> nccl_type(tn_dtype dtype) {
  using enum NcclType;
  static constexpr std::pair<tn_dtype, NcclType> types[] = {
      {TN_I8, i8},   {TN_U8, u8},   {TN_BOOL, u8}, {TN_I32, i32},   {TN_U32, u32}, {TN_I64, i64},
      {TN_U64, u64}, {TN_F16, f16}, {TN_F32, f32}, {TN_BF16, bf16}, {TN_F64, f64}};
  for (const auto& [ours, theirs] : types) {
    if (ours == dtype) {
      return theirs;
    }
  }
  return std::nullopt;
}

// Nothing where NCCL does not promise Tenon's result: NaN from a minimum or a maximum, and a mean
// of integers whose sum overflows.
std::optional<NcclReduction> nccl_reduction(uint32_t reduction, tn_dtype dtype) {
  const bool is_real = driver::is_float(dtype);
  switch (reduction) {
    case TN_REDUCE_SUM:
      return NcclReduction::sum;
    case TN_REDUCE_PRODUCT:
      return NcclReduction::product;
    case TN_REDUCE_MEAN:
      return is_real ? std::optional(NcclReduction::average) : std::nullopt;
    case TN_REDUCE_MINIMUM:
      return is_real ? std::nullopt : std::optional(NcclReduction::minimum);
    case TN_REDUCE_MAXIMUM:
      return is_real ? std::nullopt : std::optional(NcclReduction::maximum);
    default:
      return std::nullopt;
  }
}

uint32_t accepts_collective(tn_driver_device* /*device*/, const tn_driver_collective* collective) {
  switch (collective->kind) {
    case TN_COLLECTIVE_ALL_REDUCE:
    case TN_COLLECTIVE_REDUCE_SCATTER:
      return nccl_type(collective->dtype) &&
             nccl_reduction(collective->reduction, collective->dtype);
    case TN_COLLECTIVE_ALL_GATHER:
    case TN_COLLECTIVE_BROADCAST:
    case TN_COLLECTIVE_ALL_TO_ALL:
    case TN_COLLECTIVE_SEND:
    case TN_COLLECTIVE_RECEIVE:
      return 1;
    default:
      return 0;
  }
}

void enqueue_all_to_all(const tn_driver_comm& comm, Stream stream, const std::byte* source,
                        std::byte* target, size_t part_size) {
  call(nccl().start_group);
  try {
    for (int peer = 0; peer < comm.rank_count; ++peer) {
      call(nccl().send, source + peer * part_size, part_size, NcclType::u8, peer, comm.handle,
           stream);
      call(nccl().receive, target + peer * part_size, part_size, NcclType::u8, peer, comm.handle,
           stream);
    }
  } catch (...) {
    // The group belongs to the thread, which the application may use for NCCL too.
    nccl().end_group();
    throw;
  }
  call(nccl().end_group);
}

// Whatever only moves data moves bytes, so it serves every dtype.
void enqueue_collective(const tn_driver_comm& comm, Stream stream,
                        const tn_driver_collective& collective, const std::byte* source,
                        std::byte* target) {
  const size_t size = collective.count * driver::element_size(collective.dtype);
  const auto peer = static_cast<int>(collective.peer);
  const auto reduce = [&](const auto& function) {
    call(function, source, target, collective.count, nccl_type(collective.dtype).value(),
         nccl_reduction(collective.reduction, collective.dtype).value(), comm.handle, stream);
  };
  switch (collective.kind) {
    case TN_COLLECTIVE_ALL_REDUCE:
      return reduce(nccl().all_reduce);
    case TN_COLLECTIVE_REDUCE_SCATTER:
      return reduce(nccl().reduce_scatter);
    case TN_COLLECTIVE_ALL_GATHER:
      return call(nccl().all_gather, source, target, size, NcclType::u8, comm.handle, stream);
    case TN_COLLECTIVE_BROADCAST:
      return call(nccl().broadcast, source, target, size, NcclType::u8, peer, comm.handle, stream);
    case TN_COLLECTIVE_SEND:
      return call(nccl().send, source, size, NcclType::u8, peer, comm.handle, stream);
    case TN_COLLECTIVE_RECEIVE:
      return call(nccl().receive, target, size, NcclType::u8, peer, comm.handle, stream);
    default:
      return enqueue_all_to_all(comm, stream, source, target, size);
  }
}

tn_status launch_collective(tn_driver_device* device, tn_driver_comm* comm,
                            tn_driver_stream* stream, const tn_driver_collective* collective,
                            tn_driver_binding source, tn_driver_binding target) {
  return device_of(device).run([&] {
    enqueue_collective(*comm, handle_of(driver::stream_of(stream)), *collective,
                       reinterpret_cast<const std::byte*>(address(source)),
                       reinterpret_cast<std::byte*>(address(target)));
    await_nccl(comm->handle, comm->timeout);
  });
}

tn_status create_token(tn_driver_device* device, void* out_token) {
  static_assert(sizeof(NcclId) <= TN_COMM_TOKEN_SIZE);
  return device_of(device).run([&] {
    NcclId id{};
    call(nccl().create_id, &id);
    std::memcpy(out_token, &id, sizeof(id));
  });
}

// It also frees NCCL's communicator.
void abort_comm(tn_driver_device* device, tn_driver_comm* comm) {
  if (NcclComm handle = std::exchange(comm->handle, nullptr)) {
    device_of(device).clean_up([&] { call(nccl().abort, handle); });
  }
}

tn_status create_comm(tn_driver_device* device, const void* token, uint32_t rank,
                      uint32_t rank_count, uint64_t timeout_ns, tn_driver_comm** out_comm) {
  return device_of(device).run([&] {
    NcclId id{};
    std::memcpy(&id, token, sizeof(id));
    NcclConfig config;
    auto comm = std::make_unique<tn_driver_comm>(tn_driver_comm{
        nullptr, static_cast<int>(rank_count), std::chrono::nanoseconds(timeout_ns)});
    try {
      call(nccl().create_comm, &comm->handle, comm->rank_count, id, static_cast<int>(rank),
           &config);
      await_nccl(comm->handle, comm->timeout);
    } catch (...) {
      abort_comm(device, comm.get());
      throw;
    }
    *out_comm = comm.release();
  });
}

void destroy_comm(tn_driver_device* device, tn_driver_comm* comm) {
  if (comm->handle != nullptr) {
    device_of(device).clean_up([&] {
      call(nccl().flush, comm->handle);
      await_nccl(comm->handle, longest_flush);
      call(nccl().destroy, std::exchange(comm->handle, nullptr));
    });
  }
  abort_comm(device, comm);
  delete comm;
}

constexpr tn_collectives_extension collectives{
    .size = sizeof collectives,
    .create_token = create_token,
    .create_comm = create_comm,
    .destroy_comm = destroy_comm,
    .accepts = accepts_collective,
    .launch = launch_collective,
    .abort = abort_comm,
};

}  // namespace

const tn_collectives_extension* find_collectives() noexcept {
  try {
    nccl();
    return &collectives;
  } catch (const std::exception& reason) {
    const std::string warning =
        fmt::format("cuda: without NCCL, collectives go through the host: {}", reason.what());
    driver::host.load()->log(TN_LOG_WARNING, warning.c_str());
    return nullptr;
  }
}

}  // namespace tenon::cuda
