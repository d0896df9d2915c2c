// The collectives are made of MPI's messages, whose sizes can be checked before they are received.
// MPI's own abort the process when ranks disagree on a size. Its reductions also have no 16-bit
// floats, drop NaN, and choose their own order; and in Open MPI 4.1 those that can be given up on
// are the slow ones.
#include "drivers/mpi/group.h"

#include <cstring>

#include "drivers/common/dtypes.h"
#include "drivers/common/errors.h"
#include "drivers/mpi/combine.h"

namespace tenon::mpi {
namespace {

// While a rank receives no more than this in all, a second round of messages would cost it more
// than combining every element itself.
constexpr size_t most_bytes_for_one_round = 64 << 10;

}  // namespace

struct Group::Call {
  size_t element_size() const { return driver::element_size(collective.dtype); }
  size_t part_size() const { return collective.count * element_size(); }
  int peer() const { return static_cast<int>(collective.peer); }

  std::span<std::byte> part(tn_transport_operand operand, int rank = 0) const {
    return {static_cast<std::byte*>(operand.address) + rank * operand.stride, part_size()};
  }

  const tn_driver_collective& collective;
  tn_transport_operand source;
  tn_transport_operand target;
};

std::unique_ptr<Group> Group::of_all(Duration timeout) {
  // MPI may fill this in at any time until the request ends, so a failure leaves it allocated.
  auto* duplicate = new MPI_Comm(MPI_COMM_NULL);
  Requests arrival(MPI_COMM_WORLD, timeout);
  check(MPI_Comm_idup(MPI_COMM_WORLD, duplicate, arrival.collective()), "MPI_Comm_idup");
  arrival.wait();
  const std::unique_ptr<MPI_Comm> comm(duplicate);
  return std::make_unique<Group>(*comm, timeout);
}

std::unique_ptr<Group> Group::subset(std::span<const uint32_t> ranks, Duration timeout) const {
  // MPI_Comm_create_group has no time-out, so the ranks first see that all of them have come, and
  // then that none had given up by then.
  const std::vector<int> members(ranks.begin(), ranks.end());
  for (const Tag round : {Tag::subset_arrival, Tag::subset_confirmation}) {
    Requests greetings(comm_, timeout);
    for (const int member : members) {
      greetings.receive(member, {}, round);
      greetings.send(member, {}, round);
    }
    greetings.wait();
  }

  MPI_Group whole = MPI_GROUP_NULL;
  MPI_Group chosen = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  check(MPI_Comm_group(comm_, &whole), "MPI_Comm_group");
  check(MPI_Group_incl(whole, static_cast<int>(members.size()), members.data(), &chosen),
        "MPI_Group_incl");
  check(MPI_Comm_create_group(comm_, chosen, static_cast<int>(Tag::subset_creation), &comm),
        "MPI_Comm_create_group");
  MPI_Group_free(&chosen);
  MPI_Group_free(&whole);
  return std::make_unique<Group>(comm, timeout);
}

Group::Group(MPI_Comm comm, Duration timeout) : comm_(comm), timeout_(timeout) {
  check(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
}

void Group::describe(tn_transport_group_info& info) const {
  // Splitting has no time-out, and a rank may have given up on the group.
  barrier();
  MPI_Comm host = MPI_COMM_NULL;
  check(MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host),
        "MPI_Comm_split_type");
  int local_rank = 0;
  int local_size = 0;
  MPI_Comm_rank(host, &local_rank);
  MPI_Comm_size(host, &local_size);
  MPI_Comm_free(&host);

  info.rank = rank_;
  info.rank_count = size_;
  info.local_rank = local_rank;
  info.local_rank_count = local_size;
  info.caller_only = allows_any_thread() ? 0 : 1;
}

void Group::run(const tn_driver_collective& collective, tn_transport_operand source,
                tn_transport_operand target) {
  try {
    dispatch({collective, source, target});
  } catch (...) {
    has_failed_ = true;
    note_failure();
    throw;
  }
}

void Group::dispatch(const Call& call) {
  Requests single = requests();
  switch (call.collective.kind) {
    case TN_COLLECTIVE_ALL_REDUCE:
      return all_reduce(call);
    case TN_COLLECTIVE_ALL_GATHER:
      return all_gather(call);
    case TN_COLLECTIVE_REDUCE_SCATTER:
      return reduce_shares(
          call, [&](int rank) { return call.part(call.source, rank); },
          call.part(call.target).data());
    case TN_COLLECTIVE_BROADCAST:
      return broadcast(call);
    case TN_COLLECTIVE_ALL_TO_ALL:
      return all_to_all(call);
    case TN_COLLECTIVE_SEND:
      single.send(call.peer(), call.part(call.source), Tag::user);
      return single.wait();
    case TN_COLLECTIVE_RECEIVE:
      single.receive(call.peer(), call.part(call.target), Tag::user);
      return single.wait();
    case TN_COLLECTIVE_BARRIER:
      return barrier();
    default:
      driver::unsupported("the collective {} is unknown", call.collective.kind);
  }
}

void Group::barrier() const {
  Requests arrival = requests();
  check(MPI_Ibarrier(comm_, arrival.collective()), "MPI_Ibarrier");
  arrival.wait();
}

std::byte* Group::scratch(size_t size) {
  scratch_.resize(std::max(size, scratch_.size()));
  return scratch_.data();
}

// With every other rank. Each starts with the next, so that they do not all call on the same one.
void Group::exchange(Tag tag, const Shares& sent_to, const Places& received_from) const {
  Requests messages = requests();
  for (int distance = 1; distance < size_; ++distance) {
    const int peer = (rank_ + distance) % size_;
    messages.receive(peer, received_from(peer), tag);
    messages.send(peer, sent_to(peer), tag);
  }
  messages.wait();
}

// Sends each rank its share of this rank's elements, and combines those that come.
void Group::reduce_shares(const Call& call, const Shares& share_of, std::byte* result) {
  const std::span<const std::byte> own = share_of(rank_);
  std::byte* room = scratch((size_ - 1) * own.size());
  std::vector<const std::byte*> inputs(size_, own.data());
  exchange(Tag::reduction, share_of, [&](int rank) {
    const std::span<std::byte> place(room + (rank > rank_ ? rank - 1 : rank) * own.size(),
                                     own.size());
    inputs[rank] = place.data();
    return place;
  });
  combine(call.collective.reduction, call.collective.dtype, inputs,
          own.size() / call.element_size(), result);
}

void Group::all_reduce(const Call& call) {
  const std::span<std::byte> source = call.part(call.source);
  const std::span<std::byte> target = call.part(call.target);
  if ((size_ - 1) * source.size() <= most_bytes_for_one_round) {
    reduce_shares(call, [&](int) { return source; }, target.data());
    return;
  }
  const auto share = [&](std::span<std::byte> whole, int rank) {
    const size_t begin = call.collective.count * rank / size_;
    const size_t end = call.collective.count * (rank + 1) / size_;
    return whole.subspan(begin * call.element_size(), (end - begin) * call.element_size());
  };
  reduce_shares(call, [&](int rank) { return share(source, rank); }, share(target, rank_).data());
  exchange(
      Tag::reduction, [&](int) { return share(target, rank_); },
      [&](int rank) { return share(target, rank); });
}

void Group::all_gather(const Call& call) {
  const std::span<std::byte> own = call.part(call.target, rank_);
  std::memmove(own.data(), call.source.address, own.size());
  exchange(
      Tag::gathering, [&](int) { return own; },
      [&](int rank) { return call.part(call.target, rank); });
}

void Group::all_to_all(const Call& call) {
  tn_transport_operand source = call.source;
  if (source.address == call.target.address) {
    source = {scratch(size_ * call.part_size()), call.part_size()};
    for (int rank = 0; rank < size_; ++rank) {
      std::ranges::copy(call.part(call.source, rank), call.part(source, rank).begin());
    }
  }
  std::ranges::copy(call.part(source, rank_), call.part(call.target, rank_).begin());
  exchange(
      Tag::all_to_all, [&](int rank) { return call.part(source, rank); },
      [&](int rank) { return call.part(call.target, rank); });
}

// Counting from the root, the ranks below each power of two pass it on to those that far ahead.
void Group::broadcast(const Call& call) {
  const std::span<std::byte> target = call.part(call.target);
  const int place = (rank_ - call.peer() + size_) % size_;
  if (place == 0) {
    std::memmove(target.data(), call.source.address, target.size());
  }
  for (int distance = 1; distance < size_; distance *= 2) {
    Requests step = requests();
    if (place < distance && place + distance < size_) {
      step.send((rank_ + distance) % size_, target, Tag::broadcast);
    } else if (place >= distance && place < 2 * distance) {
      step.receive((rank_ - distance + size_) % size_, target, Tag::broadcast);
    }
    step.wait();
  }
}

}  // namespace tenon::mpi
