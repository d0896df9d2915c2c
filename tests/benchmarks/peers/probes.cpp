// What the Python benchmarks need from C: the machine's limits, and launches with no interpreter.
#include <algorithm>
#include <array>
#include <stdexcept>
#include <tenon/tenon.hpp>
#include <vector>

#include "tests/benchmarks/machine_limits.h"
#include "tests/benchmarks/measure.h"

namespace tenon::benchmark {
namespace {

double seconds_for_an_add(int64_t count) {
  const Runtime runtime = Runtime::create();
  const Device device(runtime, "cpu");
  const Stream stream(device);
  Graph graph(runtime);
  const tn_tensor_type type = dense(TN_F32, {16});
  graph.output("sum", graph.node("add", {graph.input("a", type), graph.input("b", type)}));
  const Operator add = graph.compile(device);

  const std::array memories{Memory(device, dense_size(type)), Memory(device, dense_size(type)),
                            Memory(device, dense_size(type))};
  stream.write(memories[0], std::vector<float>(16, 1));
  stream.write(memories[1], std::vector<float>(16, 2));
  const std::array<tn_binding, 3> bindings{
      {{memories[0].get()}, {memories[1].get()}, {memories[2].get()}}};
  const tn_launch launch{sizeof(launch), bindings.data(), &bindings[2], nullptr, 2, 1};
  const double seconds = seconds_of([&] {
    for (int64_t index = 0; index < count; ++index) {
      check(tn_operator_launch(add.get(), stream.get(), &launch));
      check(tn_stream_synchronize(stream.get(), TN_WAIT_FOREVER));
    }
  });
  if (stream.read<float>(memories[2]) != std::vector<float>(16, 3)) {
    throw std::runtime_error("the sum is wrong");
  }
  return seconds / static_cast<double>(count);
}

}  // namespace

// Each gives a negative number after printing a failure.
extern "C" {

TN_EXPORT double probe_gigaflops(int64_t threads) {
  // The first after a pause is several percent low, which would flatter whatever is beside it.
  return std::max({fma_peak(threads), fma_peak(threads), fma_peak(threads)});
}

TN_EXPORT double probe_gigabytes(int64_t threads) {
  double rate = -1;
  run([&] {
    static const MemoryBandwidth bandwidth(threads);
    rate = bandwidth.measure();
  });
  return rate;
}

TN_EXPORT double probe_add_seconds(int64_t count) {
  double seconds = -1;
  run([&] { seconds = seconds_for_an_add(count); });
  return seconds;
}

}  // extern "C"
}  // namespace tenon::benchmark
