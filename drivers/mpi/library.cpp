#include "drivers/mpi/library.h"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <future>
#include <thread>

#include "drivers/common/errors.h"

namespace tenon::mpi {
namespace {

// Where launchers put the number of processes that they started: MPICH's and Intel's, MVAPICH's,
// Slurm's, and PyTorch's.
constexpr std::array job_size_variables{"PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS",
                                        "WORLD_SIZE"};

struct Library {
  std::atomic<pid_t> process{0};  // that first used MPI
  std::atomic<int> thread_level{MPI_THREAD_SINGLE};
  std::atomic<bool> has_failed{false};

  // MPI_Init has no time-out, and MPI_Finalize belongs to the same thread. So if this module starts
  // MPI, it does both on a thread that it can walk away from.
  std::mutex start_mutex;
  std::thread owner;
  std::shared_future<void> started;
  std::promise<void> may_end;

  std::shared_mutex exit_mutex;
  std::mutex call_mutex;
};

// Never destroyed, since handles may be released by the application's static destructors.
Library& library() {
  static auto* const instance = new Library();
  return *instance;
}

bool ask(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

// MPI_Finalize waits for every rank. A process that has failed leaves without it, at which the
// launcher ends the others.
void end_at_exit(int status, void* /*argument*/) {
  Library& state = library();
  if (status != 0 || state.process != getpid() || state.has_failed) {
    return;
  }
  const std::unique_lock lock(state.exit_mutex);
  if (!state.has_failed && !ask(MPI_Finalized)) {
    state.may_end.set_value();
    state.owner.join();
  }
}

void own_library(std::promise<void> started) {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  on_exit(end_at_exit, nullptr);
  started.set_value();
  library().may_end.get_future().wait();
  MPI_Finalize();
}

// Under a launcher that is not its own, MPI makes each process a job of one, and says nothing.
void refuse_foreign_launcher() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > 1 || std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) {
    return;
  }
  for (const char* variable : job_size_variables) {
    const char* value = std::getenv(variable);
    if (value != nullptr && std::atoll(value) > 1) {
      driver::unsupported(
          "{} is {}, and Open MPI finds this process alone: another launcher started the job; use "
          "Open MPI's mpirun",
          variable, value);
    }
  }
}

void refuse_forked_child() {
  pid_t first = 0;
  if (!library().process.compare_exchange_strong(first, getpid()) && first != getpid()) {
    driver::fail(TN_ERROR_FORKED,
                 "MPI started before this process was forked, and cannot be used in it");
  }
}

}  // namespace

void start(Duration timeout) {
  refuse_forked_child();
  Library& state = library();
  const std::lock_guard lock(state.start_mutex);
  if (!state.started.valid() && !ask(MPI_Initialized)) {
    std::promise<void> started;
    state.started = started.get_future();
    state.owner = std::thread(own_library, std::move(started));
  }
  if (state.started.valid() && state.started.wait_for(timeout) != std::future_status::ready) {
    fail_for_lateness("not every rank has started MPI", timeout);
  }
  if (!ask(MPI_Finalized)) {
    int level = 0;
    MPI_Query_thread(&level);
    state.thread_level = level;
  }
  const Access access;
  refuse_foreign_launcher();
}

bool allows_any_thread() {
  return library().thread_level == MPI_THREAD_MULTIPLE;
}

void note_failure() {
  library().has_failed = true;
}

Access::Access() : against_exit_(library().exit_mutex) {
  if (ask(MPI_Finalized)) {
    driver::fail(TN_ERROR_COMM_LOST, "MPI has been finalised");
  }
  if (library().thread_level < MPI_THREAD_SERIALIZED && !ask(MPI_Is_thread_main)) {
    driver::fail(TN_ERROR_INVALID_ARGUMENT,
                 "the application initialised MPI for one thread, and this is another: ask "
                 "MPI_Init_thread for MPI_THREAD_MULTIPLE");
  }
  if (!allows_any_thread()) {
    against_threads_ = std::unique_lock(library().call_mutex);
  }
}

void check(int code, const char* function) {
  if (code == MPI_SUCCESS) {
    return;
  }
  note_failure();
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw driver::Failure(TN_ERROR_COMM_LOST, fmt::format("{} failed with {}", function, text.data()),
                        code);
}

void fail_for_lateness(std::string_view who, Duration timeout) {
  note_failure();
  driver::fail(TN_ERROR_COMM_LOST,
               "{} within the time-out of {:g} s: a rank is dead, late, or running something else",
               who, std::chrono::duration<double>(timeout).count());
}

}  // namespace tenon::mpi
