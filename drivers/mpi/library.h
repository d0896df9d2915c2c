// MPI as a whole: starting it unless the application has, calling it, and ending it.
#pragma once

#include <mpi.h>

#include <chrono>
#include <mutex>
#include <shared_mutex>

namespace tenon::mpi {

using Duration = std::chrono::nanoseconds;

// Does nothing once MPI has started. Throws if that takes too long, or under another's launcher.
void start(Duration timeout);

// Whether MPI may be called from a thread that the application knows nothing of.
bool allows_any_thread();

// Says that some request will never end, so that the process must not wait for the others at exit.
void note_failure();

// Held around calls of MPI. Throws if this thread may not make them now.
class Access {
 public:
  Access();

 private:
  std::shared_lock<std::shared_mutex> against_exit_;
  std::unique_lock<std::mutex> against_threads_;
};

// Throws TN_ERROR_COMM_LOST unless `code` is MPI_SUCCESS.
void check(int code, const char* function);

[[noreturn]] void fail_for_lateness(std::string_view who, Duration timeout);

}  // namespace tenon::mpi
