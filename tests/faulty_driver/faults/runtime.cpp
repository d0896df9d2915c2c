// Crashes, hangs, and faults of ordering and bookkeeping.
#include <unistd.h>

#include <csignal>

#include "tests/faulty_driver/fault.h"

namespace tenon::faulty {
namespace {

// As the processor does when it is handed such a division.
void integer_division_by_zero_traps(Invocation& call) {
  if (call.dtype() == TN_I32) {
    for (const int64_t divisor : call.input(1).load_all<int64_t>()) {
      if (divisor == 0) {
        std::signal(SIGFPE, SIG_DFL);
        std::raise(SIGFPE);
      }
    }
  }
  call.run();
}

// As a loop over the dimensions does that counts down from the rank less one, unsigned.
void kernel_never_ends_at_rank_zero(Invocation& call) {
  while (call.dtype() == TN_F32 && call.result().rank() == 0) {
    pause();
  }
  call.run();
}

void accepted_plan_refuses_to_run(Invocation& call) {
  if (call.dtype() == TN_BF16) {
    driver::unsupported("there is no bf16 kernel after all");
  }
  call.run();
}

}  // namespace

std::span<const Fault> runtime_faults() {
  static constexpr Fault faults[] = {
      {"integer_division_by_zero_traps", "div", integer_division_by_zero_traps, "crash"},
      {"kernel_never_ends_at_rank_zero", "neg", kernel_never_ends_at_rank_zero, "timeout"},
      {"accepted_plan_refuses_to_run", "neg", accepted_plan_refuses_to_run},
      {"plan_cache_omits_strides", "add"},
      {"plan_cache_omits_attributes", "div"},
      {"write_overtakes_the_stream"},
      {"read_overtakes_the_stream"},
      {"copy_overtakes_the_stream"},
      {"copy_moves_whole_words_only"},
      {"transfer_offset_cut_to_32_bits"},
      {"arguments_shared_between_launches"},
      {"scratch_shared_between_streams"},
      {"device_chosen_per_thread"},
      {"stream_wait_ignored"},
      {"event_completes_when_it_is_recorded"},
      {"event_time_taken_on_the_host"},
      {"asynchronous_failure_dropped"},
      {"failed_allocation_reported_as_success"},
      {.name = "crash_at_close", .outcome = "crash"},
  };
  return faults;
}

}  // namespace tenon::faulty
