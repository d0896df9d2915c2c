// The double's NCCL. Ranks are processes, and each message between two is a file.
//
// Every call stays in progress until it has been polled, and only then is its work on the stream.
// Reductions go from the last rank to the first, round at each step, and let a NaN be dropped.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <utility>

#include "drivers/cuda/nccl_api.h"
#include "drivers/reference/element.h"
#include "tests/unit/cuda/double/machine.h"

namespace tenon::cuda {

// What a communicator's queued work shares with it.
struct Mailbox {
  using Message = std::vector<std::byte>;

  void post(int peer, const std::byte* bytes, size_t size) {
    const std::string path = fmt::format("{}-{}-{}-{}", stem, rank, peer, sent[peer]++);
    std::ofstream(path + ".partial", std::ios::binary)
        .write(reinterpret_cast<const char*>(bytes), static_cast<std::streamsize>(size));
    std::filesystem::rename(path + ".partial", path);
  }

  // Blocks the queue, if there is one, until the message comes. Zeros after an abort.
  Message collect(int peer, size_t size, Queue* queue) {
    const std::string path = fmt::format("{}-{}-{}-{}", stem, peer, rank, received[peer]++);
    Queue unused;
    Queue& blocked = queue == nullptr ? unused : *queue;
    blocked.is_blocked = true;
    while (!is_aborted && !std::filesystem::exists(path)) {
      cuda_double::let_others_in();
    }
    blocked.is_blocked = false;
    Message message(size);
    if (!is_aborted) {
      cuda_double::require(std::filesystem::file_size(path) == size, "ranks must agree on sizes");
      std::ifstream(path, std::ios::binary)
          .read(reinterpret_cast<char*>(message.data()), static_cast<std::streamsize>(size));
      std::filesystem::remove(path);
    }
    return message;
  }

  std::string stem;
  int rank = 0;
  int rank_count = 0;
  bool is_aborted = false;
  std::map<int, uint64_t> sent;
  std::map<int, uint64_t> received;
};

struct NcclCommObject : Object {
  std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
  std::function<NcclResult()> in_progress;
  bool is_flushed = false;
};

}  // namespace tenon::cuda

namespace tenon::cuda_double {
namespace {

using cuda::Mailbox;
using cuda::NcclComm;
using cuda::NcclReduction;
using cuda::NcclResult;
using cuda::NcclType;

using Transfer = std::function<void(Mailbox&, cuda::Queue*)>;

// The calls since ncclGroupStart. Its sends never wait for its receives.
struct OpenGroup {
  NcclComm comm = nullptr;
  cuda::Stream stream = nullptr;
  std::deque<Transfer> transfers;
  std::vector<std::pair<const std::byte*, size_t>> ranges;
};
thread_local std::optional<OpenGroup> open_group;

tn_dtype dtype_of(NcclType type) {
  constexpr tn_dtype dtypes[] = {TN_I8,  TN_U8,  TN_I32, TN_U32, TN_I64,
                                 TN_U64, TN_F16, TN_F32, TN_F64, TN_BF16};
  return dtypes[static_cast<int>(type)];
}

size_t bytes_of(size_t count, NcclType type) {
  return count * reference::element_size(dtype_of(type));
}

std::byte* on_device(NcclComm comm, const void* address, size_t size) {
  return device_range(use(comm).context, reinterpret_cast<Address>(address), size);
}

template <typename Number>
Number join(NcclReduction reduction, Number left, Number right) {
  switch (reduction) {
    case NcclReduction::product:
      return left * right;
    case NcclReduction::maximum:
      return left < right ? right : left;
    case NcclReduction::minimum:
      return right < left ? right : left;
    default:
      return left + right;
  }
}

void accumulate_element(NcclReduction reduction, tn_dtype dtype, std::byte* total,
                        const std::byte* term) {
  if (reference::is_float(dtype)) {
    reference::store_element(
        dtype, total,
        join(reduction, reference::load_real(dtype, total), reference::load_real(dtype, term)));
    return;
  }
  // With the sign bit flipped, signed integers compare as unsigned ones.
  const bool compares = reduction == NcclReduction::maximum || reduction == NcclReduction::minimum;
  const uint64_t flip = compares && reference::is_signed(dtype) ? uint64_t{1} << 63 : 0;
  const uint64_t result = join(reduction, reference::load_integer(dtype, total) ^ flip,
                               reference::load_integer(dtype, term) ^ flip);
  reference::store_element(dtype, total, result ^ flip);
}

// Each rank gets the bytes at `source`, a `stride` further on than the rank before it.
void post_to_all(Mailbox& mailbox, const std::byte* source, size_t size, size_t stride) {
  for (int peer = 0; peer < mailbox.rank_count; ++peer) {
    mailbox.post(peer, source + peer * stride, size);
  }
}

void collect_reduced(Mailbox& mailbox, cuda::Queue* queue, std::byte* target, size_t size,
                     tn_dtype dtype, NcclReduction reduction) {
  const size_t element = reference::element_size(dtype);
  Mailbox::Message total = mailbox.collect(mailbox.rank_count - 1, size, queue);
  for (int peer = mailbox.rank_count - 1; peer-- > 0;) {
    const Mailbox::Message terms = mailbox.collect(peer, size, queue);
    for (size_t offset = 0; offset < size; offset += element) {
      accumulate_element(reduction, dtype, &total[offset], &terms[offset]);
    }
  }
  for (size_t offset = 0; reduction == NcclReduction::average && offset < size; offset += element) {
    require(reference::is_float(dtype), "the double averages only floats");
    const double sum = reference::load_real(dtype, &total[offset]);
    reference::store_element(dtype, &total[offset], sum / mailbox.rank_count);
  }
  std::ranges::copy(total, target);
}

void start(NcclComm comm, std::function<NcclResult()> rest) {
  require(use(comm).in_progress == nullptr, "the call before must no longer be in progress");
  comm->in_progress = std::move(rest);
}

void start_transfer(NcclComm comm, cuda::Stream stream, Transfer transfer) {
  require(!use(comm).is_flushed, "a communicator must not be used once it is finalised");
  start(comm, [comm, stream, transfer = std::move(transfer)] {
    enqueue(stream, [mailbox = comm->mailbox, queue = stream->queue.get(), transfer] {
      transfer(*mailbox, queue);
    });
    return NcclResult::success;
  });
}

// The body of a call that ends in progress.
NcclResult enter_nccl(const char* function, const std::function<void()>& body) {
  const int code = enter(function, body);
  if (code != 0) {
    return static_cast<NcclResult>(code);
  }
  return open_group ? NcclResult::success : NcclResult::in_progress;
}

void start_between_two(NcclComm comm, cuda::Stream stream, const std::byte* bytes, size_t size,
                       bool sends, Transfer transfer) {
  if (!open_group) {
    start_transfer(comm, stream, std::move(transfer));
    return;
  }
  for (const auto& [other, other_size] : open_group->ranges) {
    require(bytes + size <= other || other + other_size <= bytes,
            "the ranges of a group must not overlap");
  }
  open_group->ranges.emplace_back(bytes, size);
  open_group->comm = comm;
  open_group->stream = stream;
  std::deque<Transfer>& transfers = open_group->transfers;
  transfers.insert(sends ? transfers.begin() : transfers.end(), std::move(transfer));
}

void start_reduction(const void* source, void* target, size_t count, NcclType type,
                     NcclReduction reduction, NcclComm comm, cuda::Stream stream, bool scatters) {
  const size_t size = bytes_of(count, type);
  const size_t parts = scatters ? use(comm).mailbox->rank_count : 1;
  const std::byte* from = on_device(comm, source, parts * size);
  std::byte* to = on_device(comm, target, size);
  start_transfer(comm, stream, [=](Mailbox& mailbox, cuda::Queue* queue) {
    post_to_all(mailbox, from, size, scatters ? size : 0);
    collect_reduced(mailbox, queue, to, size, dtype_of(type), reduction);
  });
}

// Ranks tell each other which GPU they have.
NcclResult meet_other_ranks(Mailbox& mailbox, std::byte own) {
  post_to_all(mailbox, &own, 1, 0);
  std::set<std::byte> devices;
  for (int peer = 0; peer < mailbox.rank_count; ++peer) {
    devices.insert(mailbox.collect(peer, 1, nullptr).front());
  }
  return std::ssize(devices) == mailbox.rank_count ? NcclResult::success
                                                   : NcclResult::invalid_usage;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

DOUBLE_EXPORT const char* ncclGetErrorString(NcclResult result) {
  return result == NcclResult::invalid_usage ? "invalid usage" : "an error of the double";
}

DOUBLE_EXPORT const char* ncclGetLastError(NcclComm /*comm*/) {
  return "";
}

DOUBLE_EXPORT int ncclGetUniqueId(cuda::NcclId* id) {
  return enter(__func__, [&] {
    const auto moment = std::chrono::steady_clock::now().time_since_epoch().count();
    *id = {};
    fmt::format("nccl-double-{}-{}", getpid(), moment).copy(id->bytes, sizeof(id->bytes) - 1);
  });
}

DOUBLE_EXPORT NcclResult ncclCommInitRankConfig(NcclComm* comm, int rank_count, cuda::NcclId id,
                                                int rank, cuda::NcclConfig* config) {
  return enter_nccl(__func__, [&] {
    require(config->magic == 0xCAFEBEEF && config->blocking == 0, "it must be nonblocking");
    *comm = create<cuda::NcclCommObject>("communicator", current_context());
    Mailbox& mailbox = *(*comm)->mailbox;
    mailbox = {std::filesystem::temp_directory_path() / id.bytes, rank, rank_count};
    const auto device = static_cast<std::byte>(current_context()->ordinal);
    start(*comm, [&mailbox, device] { return meet_other_ranks(mailbox, device); });
  });
}

DOUBLE_EXPORT int ncclCommGetAsyncError(NcclComm comm, NcclResult* state) {
  return enter(__func__, [&] {
    const std::function<NcclResult()> rest = std::exchange(use(comm).in_progress, nullptr);
    *state = rest == nullptr ? NcclResult::success : rest();
  });
}

DOUBLE_EXPORT NcclResult ncclCommFinalize(NcclComm comm) {
  return enter_nccl(__func__, [&] {
    start(comm, [comm] {
      comm->is_flushed = true;
      return NcclResult::success;
    });
  });
}

DOUBLE_EXPORT int ncclCommDestroy(NcclComm comm) {
  return enter(__func__, [&] {
    require(use(comm).is_flushed, "without ncclCommFinalize, this may wait for other ranks");
    require(comm->mailbox.use_count() == 1, "its work must have ended");
    destroy(comm);
  });
}

DOUBLE_EXPORT int ncclCommAbort(NcclComm comm) {
  return enter(__func__, [&] {
    use(comm).mailbox->is_aborted = true;
    destroy(comm);
  });
}

DOUBLE_EXPORT int ncclGroupStart() {
  return enter(__func__, [&] { open_group.emplace(); });
}

DOUBLE_EXPORT NcclResult ncclGroupEnd() {
  return enter_nccl(__func__, [&] {
    require(open_group.has_value(), "a group must be open");
    const OpenGroup group = *std::exchange(open_group, std::nullopt);
    start_transfer(group.comm, group.stream, [group](Mailbox& mailbox, cuda::Queue* queue) {
      for (const Transfer& transfer : group.transfers) {
        transfer(mailbox, queue);
      }
    });
  });
}

DOUBLE_EXPORT NcclResult ncclAllReduce(const void* source, void* target, size_t count,
                                       NcclType type, NcclReduction reduction, NcclComm comm,
                                       cuda::Stream stream) {
  return enter_nccl(__func__, [&] {
    start_reduction(source, target, count, type, reduction, comm, stream, false);
  });
}

DOUBLE_EXPORT NcclResult ncclReduceScatter(const void* source, void* target, size_t count,
                                           NcclType type, NcclReduction reduction, NcclComm comm,
                                           cuda::Stream stream) {
  return enter_nccl(__func__, [&] {
    start_reduction(source, target, count, type, reduction, comm, stream, true);
  });
}

DOUBLE_EXPORT NcclResult ncclAllGather(const void* source, void* target, size_t count,
                                       NcclType type, NcclComm comm, cuda::Stream stream) {
  return enter_nccl(__func__, [&] {
    const size_t size = bytes_of(count, type);
    const std::byte* from = on_device(comm, source, size);
    std::byte* to = on_device(comm, target, comm->mailbox->rank_count * size);
    start_transfer(comm, stream, [=](Mailbox& mailbox, cuda::Queue* queue) {
      post_to_all(mailbox, from, size, 0);
      for (int peer = 0; peer < mailbox.rank_count; ++peer) {
        std::ranges::copy(mailbox.collect(peer, size, queue), to + peer * size);
      }
    });
  });
}

DOUBLE_EXPORT NcclResult ncclBroadcast(const void* source, void* target, size_t count,
                                       NcclType type, int root, NcclComm comm,
                                       cuda::Stream stream) {
  return enter_nccl(__func__, [&] {
    const size_t size = bytes_of(count, type);
    std::byte* to = on_device(comm, target, size);
    const std::byte* from = comm->mailbox->rank == root ? on_device(comm, source, size) : nullptr;
    start_transfer(comm, stream, [=](Mailbox& mailbox, cuda::Queue* queue) {
      if (from != nullptr) {
        post_to_all(mailbox, from, size, 0);
      }
      std::ranges::copy(mailbox.collect(root, size, queue), to);
    });
  });
}

DOUBLE_EXPORT NcclResult ncclSend(const void* source, size_t count, NcclType type, int peer,
                                  NcclComm comm, cuda::Stream stream) {
  return enter_nccl(__func__, [&] {
    const size_t size = bytes_of(count, type);
    const std::byte* from = on_device(comm, source, size);
    start_between_two(comm, stream, from, size, true,
                      [=](Mailbox& mailbox, cuda::Queue*) { mailbox.post(peer, from, size); });
  });
}

DOUBLE_EXPORT NcclResult ncclRecv(void* target, size_t count, NcclType type, int peer,
                                  NcclComm comm, cuda::Stream stream) {
  return enter_nccl(__func__, [&] {
    const size_t size = bytes_of(count, type);
    std::byte* to = on_device(comm, target, size);
    start_between_two(comm, stream, to, size, false, [=](Mailbox& mailbox, cuda::Queue* queue) {
      std::ranges::copy(mailbox.collect(peer, size, queue), to);
    });
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cuda_double
