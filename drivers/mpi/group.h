// An MPI communicator of the module's own, and the collectives on it.
#pragma once

#include <functional>
#include <memory>

#include "api/internal/transport.h"
#include "drivers/mpi/requests.h"

namespace tenon::mpi {

// The caller of each function holds an Access.
class Group {
 public:
  static std::unique_ptr<Group> of_all(Duration timeout);
  std::unique_ptr<Group> subset(std::span<const uint32_t> ranks, Duration timeout) const;

  Group(MPI_Comm comm, Duration timeout);

  // Waits for the other ranks, which have just made the group too.
  void describe(tn_transport_group_info& info) const;
  void run(const tn_driver_collective& collective, tn_transport_operand source,
           tn_transport_operand target);

  // After a failure, MPI may go on using the group and its memory.
  bool has_failed() const { return has_failed_; }
  void free_communicator() { MPI_Comm_free(&comm_); }

 private:
  struct Call;
  using Shares = std::function<std::span<const std::byte>(int rank)>;
  using Places = std::function<std::span<std::byte>(int rank)>;

  void exchange(Tag tag, const Shares& sent_to, const Places& received_from) const;
  void dispatch(const Call& call);
  void all_reduce(const Call& call);
  void reduce_shares(const Call& call, const Shares& share_of, std::byte* result);
  void all_gather(const Call& call);
  void all_to_all(const Call& call);
  void broadcast(const Call& call);
  void barrier() const;
  std::byte* scratch(size_t size);
  Requests requests() const { return {comm_, timeout_}; }

  MPI_Comm comm_;
  Duration timeout_;
  int rank_ = 0;
  int size_ = 0;
  std::vector<std::byte> scratch_;
  bool has_failed_ = false;
};

}  // namespace tenon::mpi
