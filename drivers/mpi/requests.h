// Operations that MPI runs side by side, and a wait for them that has a time-out.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "drivers/mpi/library.h"

namespace tenon::mpi {

// Keeps apart the messages of different purposes on one communicator.
enum class Tag : uint8_t {
  user,
  reduction,
  gathering,
  all_to_all,
  broadcast,
  subset_arrival,
  subset_confirmation,
  subset_creation
};

class Requests {
 public:
  Requests(MPI_Comm comm, Duration timeout) : comm_(comm), timeout_(timeout) {}

  void send(int peer, std::span<const std::byte> bytes, Tag tag);
  void receive(int peer, std::span<std::byte> bytes, Tag tag);
  // The place for the request of an operation among all ranks.
  MPI_Request* collective() { return add(none); }

  // Throws at the time-out, or if a message is not of the size of its place.
  void wait();

 private:
  static constexpr int none = -1;

  struct Receipt {
    size_t request;
    std::span<std::byte> place;
    Tag tag;
  };

  MPI_Request* add(int peer);
  bool try_start(const Receipt& receipt);
  bool have_ended(std::vector<MPI_Status>& statuses);
  [[noreturn]] void report_lateness();

  MPI_Comm comm_;
  Duration timeout_;
  std::vector<MPI_Request> requests_;
  std::vector<int> peers_;          // of each request
  std::vector<Receipt> unmatched_;  // those whose message has not come yet
};

}  // namespace tenon::mpi
