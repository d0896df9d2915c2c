// An all-reduce on `cpu`, against MPI_Allreduce on the same memory. It runs under mpirun.
#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <tenon/tenon.hpp>

#include "tests/benchmarks/measure.h"

namespace tenon::benchmark {
namespace {

constexpr int element_count = 4 << 20;
constexpr uint64_t byte_count = element_count * sizeof(float);
// Ranks must agree on the number, so a round cannot be cut by the clock. These take about 30 ms.
constexpr int calls_in_a_round = 10;
constexpr double promised_ratio = 0.9;

// Each round starts from ones, so that its result shows that the work was done.
Round round_of(const Memory& source, const Memory& target, float expected,
               const std::function<void()>& all_reduce) {
  return [=] {
    std::ranges::fill(target.host_span<float>(), 0.0F);
    std::ranges::fill(source.host_span<float>(), 1.0F);
    MPI_Barrier(MPI_COMM_WORLD);
    const double seconds = seconds_of([&] {
      for (int call = 0; call < calls_in_a_round; ++call) {
        all_reduce();
      }
    });
    if (std::ranges::count(target.host_span<float>(), expected) != element_count) {
      throw std::runtime_error("the sums are wrong");
    }
    return calls_in_a_round * static_cast<double>(byte_count) / seconds / 1e9;
  };
}

void measure_all_reduce() {
  const Runtime runtime = Runtime::create();
  const Device device(runtime, "cpu", {{"threads", 1}});
  const Stream stream(device);
  const Comm comm(runtime, device);
  const Memory target(device, byte_count);
  for (const bool is_in_place : {true, false}) {
    const Memory source = is_in_place ? target : Memory(device, byte_count);
    const void* from = is_in_place ? MPI_IN_PLACE : source.host_span().data();
    void* to = target.host_span().data();
    const auto expected =
        static_cast<float>(std::pow(comm.size(), is_in_place ? calls_in_a_round : 1));
    const Comparison comparison =
        compare(round_of(source, target, expected,
                         [&] { comm.all_reduce(stream, source, target, element_count, TN_F32); }),
                round_of(source, target, expected, [&] {
                  MPI_Allreduce(from, to, element_count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
                }));
    if (comm.rank() == 0) {
      const std::string name = fmt::format("all-reduce of 16 MiB on {} ranks{}", comm.size(),
                                           is_in_place ? ", in place" : "");
      report({name, "GB/s", "MPI_Allreduce", promised_ratio}, comparison);
    }
  }
}

}  // namespace
}  // namespace tenon::benchmark

int main() {
  MPI_Init(nullptr, nullptr);
  if (const int status = tenon::benchmark::run(tenon::benchmark::measure_all_reduce); status != 0) {
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  MPI_Finalize();
}
