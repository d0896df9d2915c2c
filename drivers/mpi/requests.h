// Operations that MPI runs side by side, and a wait for them that has a time-out.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "drivers/mpi/library.h"

namespace tenon::mpi {

// Keeps apart the messages of different purposes on one communicator.
enum class Tag : uint8_t { user, reduction, subset_arrival, subset_confirmation, subset_creation };

class Requests {
 public:
  Requests(MPI_Comm comm, Duration timeout) : comm_(comm), timeout_(timeout) {}

  void send(int peer, std::span<const std::byte> bytes, Tag tag);
  void receive(int peer, std::span<std::byte> bytes, Tag tag);
  // The place for the request of an operation among all ranks.
  MPI_Request* collective() { return add({}); }

  // Throws at the time-out, or if a message is shorter than its place.
  void wait();

 private:
  static constexpr int none = -1;

  struct Expectation {
    int peer = none;
    int received_size = none;
  };

  MPI_Request* add(Expectation expectation);
  bool have_ended(std::vector<MPI_Status>& statuses);
  [[noreturn]] void report_lateness();

  MPI_Comm comm_;
  Duration timeout_;
  std::vector<MPI_Request> requests_;
  std::vector<Expectation> expectations_;
};

}  // namespace tenon::mpi
