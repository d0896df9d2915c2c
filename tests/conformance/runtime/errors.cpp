// Bad calls get a status and a message, change nothing, and leave the handles usable.
#include <array>

#include "tests/conformance/runtime/bench.h"

namespace tenon::conformance {
namespace {

constexpr tn_status invalid = TN_ERROR_INVALID_ARGUMENT;

void transfers_out_of_range(Bench& bench) {
  const Stream stream(bench.device());
  const Buffer buffer = bench.buffer();
  const Memory& memory = buffer.memory;
  Bytes host(odd_size + 1);
  require_status(invalid, "a write past the end", [&] { stream.write(memory, host); });
  require_status(invalid, "a read past the end",
                 [&] { stream.read(memory, odd_size, host.data(), 1); });
  require_status(invalid, "a fill whose end wraps", [&] { stream.fill(memory, UINT64_MAX, 0, 2); });
  require_status(invalid, "a copy onto itself", [&] { stream.copy(memory, 1, memory, 0, 2); });
  require_contents(stream, memory, buffer.bytes, "after refused transfers");
}

void memory_of_another_device(Bench& bench) {
  const Stream stream(bench.device());
  const Buffer own = bench.buffer();
  const Buffer foreign = bench.buffer_on(bench.session().open_device());
  require_status(invalid, "a copy from another device's memory",
                 [&] { stream.copy(own.memory, 0, foreign.memory, 0, odd_size); });
  require_contents(stream, own.memory, own.bytes, "after a refused copy");
}

void unknown_names(Bench& bench) {
  require(to_status([&] { bench.session().open_device({{"no_such_option", 1}}); }) != TN_OK,
          "the device opened with an option that it cannot know");
  require_status(TN_ERROR_NOT_FOUND, "a query of an unknown property",
                 [&] { std::ignore = bench.device().query("no_such_property"); });
  Target target = bench.session().target();
  target.device = bench.device().query("driver").text() + ":9999";
  require_status(TN_ERROR_NOT_FOUND, "opening device 9999", [&] { Session(target).device(); });
}

void bad_bindings(Bench& bench) {
  Kernel kernel(bench);
  const Stream stream(bench.device());
  const Kernel::Job job = kernel.prepare();
  Kernel::Job bad = job;
  bad.outputs.front() = Memory(bench.device(), job.outputs.front().size() - 1);
  require_status(invalid, "a launch whose output is a byte short",
                 [&] { kernel.launch(stream, bad); });
  bad.outputs.front() = job.inputs.front();
  require_status(invalid, "a launch onto its own input", [&] { kernel.launch(stream, bad); });
  bad.outputs.clear();
  require_status(invalid, "a launch with no output", [&] { kernel.launch(stream, bad); });
  kernel.launch(stream, job);
  kernel.check(stream, job);
}

void bad_index_sticks_to_its_stream(Bench& bench) {
  Operator gather;
  decline_if_unsupported([&] {
    gather = Operator(bench.device(), {"gather", {dense(TN_F32, {3, 2}), dense(TN_I64, {2})}});
  });
  const Stream stream = bench.stream();
  const Stream bystander = bench.stream();
  const Buffer other = bench.buffer();
  const Memory table(bench.device(), 6 * sizeof(float));
  const Memory indices(bench.device(), 2 * sizeof(int64_t));
  const Memory result(bench.device(), 4 * sizeof(float));
  stream.write(table, std::array<float, 6>{1, 2, 3, 4, 5, 6});
  bench.delay(stream);
  stream.write(indices, std::array<int64_t, 2>{0, 3});
  require_status(TN_ERROR_OUT_OF_RANGE, "row 3 of a table of 3", [&] {
    gather.launch(stream, {table, indices}, {result});
    stream.synchronize();
  });
  require_status(TN_ERROR_OUT_OF_RANGE, "a second wait", [&] { stream.synchronize(); });
  require_contents(bystander, other.memory, other.bytes, "on another stream");

  stream.clear_error();
  stream.write(indices, std::array<int64_t, 2>{2, 0});
  gather.launch(stream, {table, indices}, {result});
  require(stream.read<float>(result) == std::vector<float>{5, 6, 1, 2},
          "a good launch is wrong after the error was cleared");
}

}  // namespace

std::vector<RuntimeCase> error_cases() {
  return {
      {"errors/transfers_out_of_range", transfers_out_of_range},
      {"errors/memory_of_another_device", memory_of_another_device},
      {"errors/unknown_names", unknown_names},
      {"errors/bad_bindings", bad_bindings},
      {"optional/bad_index_sticks_to_its_stream", bad_index_sticks_to_its_stream},
  };
}

}  // namespace tenon::conformance
