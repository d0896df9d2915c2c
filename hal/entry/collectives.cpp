// Communicators and their collectives.
#include <tenon/comm.h>

#include "hal/base/dtype.h"
#include "hal/collectives/comm.h"
#include "hal/entry/boundary.h"

namespace tenon::hal {
namespace {

// The bytes of one operand of a collective. There are none if the rank does not use it.
struct Region {
  Region(const Stream& stream, tn_memory* handle, std::string_view role, uint64_t offset,
         int64_t parts, const Collective& collective)
      : offset(offset), size(parts * collective.part_size()) {
    if (size == 0) {
      return;
    }
    memory = &unwrap<Memory>(handle, role);
    stream.require_own(role, memory->device());
    if (memory->memory_kind() == TN_MEMORY_PINNED) {
      invalid("{} is pinned memory, which serves only for copies", role);
    }
    memory->check_range(role, offset, size);
    if (const int64_t element = element_size(collective.dtype); begin() % element != 0) {
      invalid("at offset {}, {} is not aligned to its {}-byte elements", offset, role, element);
    }
  }

  uint64_t begin() const { return memory->origin() + offset; }

  bool overlaps(const Region& other) const {
    return size != 0 && other.size != 0 &&
           memory->range(offset, size).overlaps(other.memory->range(other.offset, other.size));
  }

  Place on(Stream& stream) const { return size == 0 ? Place{} : stream.use(*memory, offset); }

  Memory* memory = nullptr;
  uint64_t offset;
  uint64_t size;
};

void check_overlap(const Region& source, const Region& target, uint32_t rank) {
  if (!source.overlaps(target)) {
    return;
  }
  const Region& part = source.size < target.size ? source : target;
  const Region& whole = source.size < target.size ? target : source;
  const uint64_t start = part.size == whole.size ? 0 : rank * part.size;
  if (part.begin() != whole.begin() + start) {
    invalid("the source and the target overlap, and {}",
            part.size == whole.size ? "are not the same range"
                                    : "the smaller is not this rank's part of the larger");
  }
}

PlacedCollective place_request(const tn_collective& request, Seat seat, Stream& stream) {
  const Collective collective =
      Collective::of(request.kind, request.dtype, request.count, request.peer, request.reduction);
  collective.check(seat);
  try {
    const Region source(stream, request.source, "the source", request.source_offset,
                        collective.source_parts(seat), collective);
    const Region target(stream, request.target, "the target", request.target_offset,
                        collective.target_parts(seat), collective);
    check_overlap(source, target, seat.rank);
    return {collective, source.on(stream), target.on(stream), source.overlaps(target)};
  } catch (const Error& error) {
    throw error.within(collective.text());
  }
}

}  // namespace

extern "C" {

TN_EXPORT tn_status tn_comm_create(tn_runtime* runtime, tn_device* device,
                                   const tn_named_value* options, uint32_t option_count,
                                   tn_comm** out_comm) {
  return create(out_comm, [&] {
    return Comm::create(unwrap<Runtime>(runtime, "the runtime"),
                        unwrap_optional<Device>(device, "the device"),
                        read_options(options, option_count));
  });
}

TN_EXPORT tn_status tn_comm_create_subset(tn_comm* parent, const uint32_t* ranks,
                                          uint32_t rank_count, tn_device* device,
                                          const tn_named_value* options, uint32_t option_count,
                                          tn_comm** out_comm) {
  return create(out_comm, [&] {
    return unwrap<Comm>(parent, "the parent")
        .create_subset(require_array(ranks, rank_count, "ranks"),
                       unwrap_optional<Device>(device, "the device"),
                       read_options(options, option_count));
  });
}

TN_EXPORT tn_status tn_comm_submit(tn_comm* comm, tn_stream* stream,
                                   const tn_collective* collective) {
  return guarded([&] {
    Comm& checked = unwrap<Comm>(comm, "the communicator");
    Stream& queue = unwrap<Stream>(stream, "the stream");
    checked.require_serves(queue.device());
    const tn_collective request = read_request(collective, "tn_collective");
    checked.submit(queue, place_request(request, checked.seat(), queue));
  });
}

}  // extern "C"
}  // namespace tenon::hal
