#include "drivers/mpi/requests.h"

#include <fmt/format.h>

#include <set>
#include <thread>

#include "drivers/common/errors.h"

namespace tenon::mpi {
namespace {

using namespace std::chrono_literals;

// MPI moves data only while it is polled. A rank spins for about as long as its peer takes to copy
// a piece, since yielding may cost a whole time slice, and then yields. A longer wait than any
// piece takes on a fast network is for a rank that is busy elsewhere, so it sleeps, too briefly for
// a socket's buffer to run dry.
constexpr Duration spinning_time = 300us;
constexpr Duration yielding_time = 10ms;
constexpr Duration nap = 100us;

}  // namespace

MPI_Request* Requests::add(int peer) {
  peers_.push_back(peer);
  return &requests_.emplace_back(MPI_REQUEST_NULL);
}

void Requests::send(int peer, std::span<const std::byte> bytes, Tag tag) {
  check(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, peer,
                  static_cast<int>(tag), comm_, add(peer)),
        "MPI_Isend");
}

void Requests::receive(int peer, std::span<std::byte> bytes, Tag tag) {
  unmatched_.push_back({requests_.size(), bytes, tag});
  add(peer);
}

// The size comes first, since Open MPI's shared memory writes a long message past a short place.
bool Requests::try_start(const Receipt& receipt) {
  const int peer = peers_[receipt.request];
  int has_come = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  check(MPI_Improbe(peer, static_cast<int>(receipt.tag), comm_, &has_come, &message, &status),
        "MPI_Improbe");
  if (has_come == 0) {
    return false;
  }
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  if (size != std::ssize(receipt.place)) {
    driver::fail(TN_ERROR_COMM_LOST, "rank {} sent {} bytes where {} were expected", peer, size,
                 receipt.place.size());
  }
  check(MPI_Imrecv(receipt.place.data(), size, MPI_BYTE, &message, &requests_[receipt.request]),
        "MPI_Imrecv");
  return true;
}

bool Requests::have_ended(std::vector<MPI_Status>& statuses) {
  std::erase_if(unmatched_, [&](const Receipt& receipt) { return try_start(receipt); });
  if (!unmatched_.empty()) {
    return false;
  }
  int have_all = 0;
  const int code =
      MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &have_all, statuses.data());
  if (code == MPI_ERR_IN_STATUS) {
    for (const MPI_Status& status : statuses) {
      check(status.MPI_ERROR == MPI_ERR_PENDING ? MPI_SUCCESS : status.MPI_ERROR, "a transfer");
    }
  }
  check(code, "MPI_Testall");
  return have_all != 0;
}

void Requests::report_lateness() {
  std::set<int> late;
  for (const Receipt& receipt : unmatched_) {
    late.insert(peers_[receipt.request]);
  }
  for (size_t index = 0; index < requests_.size(); ++index) {
    int has_ended = 0;
    MPI_Request_get_status(requests_[index], &has_ended, MPI_STATUS_IGNORE);
    if (has_ended == 0 && peers_[index] != none) {
      late.insert(peers_[index]);
    }
  }
  fail_for_lateness(late.empty()
                        ? "not every rank has answered"
                        : fmt::format("rank {} has not answered", fmt::join(late, " and ")),
                    timeout_);
}

void Requests::wait() {
  std::vector<MPI_Status> statuses(requests_.size());
  const auto begun = std::chrono::steady_clock::now();
  while (!have_ended(statuses)) {
    const Duration waited = std::chrono::steady_clock::now() - begun;
    if (waited > timeout_) {
      report_lateness();
    }
    if (waited > yielding_time) {
      std::this_thread::sleep_for(nap);
    } else if (waited > spinning_time) {
      std::this_thread::yield();
    }
  }
}

}  // namespace tenon::mpi
