// Launches among other work, and from several threads.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tests/conformance/runtime/bench.h"

namespace tenon::conformance {
namespace {

constexpr size_t thread_count = 4;

// Writes the data of `source` over the inputs of `target`, which then expects the same.
void refill(const Stream& stream, Kernel::Job& target, const Kernel::Job& source) {
  for (size_t index = 0; index < source.data.size(); ++index) {
    stream.write(target.inputs[index], source.data[index].bytes());
  }
  target.data = source.data;
  target.expected = source.expected;
}

void launch_keeps_its_place(Bench& bench) {
  Kernel kernel(bench);
  const Stream stream = bench.stream();
  Kernel::Job job = kernel.prepare();
  const Kernel::Job other = kernel.prepare();
  bench.delay(stream);
  refill(stream, job, other);
  kernel.launch(stream, job);
  for (const Memory& input : job.inputs) {
    stream.fill(input, 0, 0, input.size());
  }
  kernel.check(stream, job);
}

void launch_waits_for_event(Bench& bench) {
  Kernel kernel(bench);
  const Stream producer = bench.stream();
  const Stream consumer = bench.stream();
  const Event event(bench.device());
  Kernel::Job job = kernel.prepare();
  const Kernel::Job other = kernel.prepare();
  bench.delay(producer);
  refill(producer, job, other);
  producer.record(event);
  consumer.wait(event);
  kernel.launch(consumer, job);
  kernel.check(consumer, job);
}

void event_waits_for_launch(Bench& bench) {
  Kernel kernel(bench);
  const Stream producer = bench.stream();
  const Stream consumer = bench.stream();
  const Event event(bench.device());
  const Kernel::Job job = kernel.prepare();
  bench.delay(producer);
  kernel.launch(producer, job);
  producer.record(event);
  consumer.wait(event);
  kernel.check(consumer, job);
}

void queued_launches_keep_their_own_bindings(Bench& bench) {
  Kernel kernel(bench);
  const Stream stream = bench.stream();
  std::vector<Kernel::Job> jobs(70);
  std::ranges::generate(jobs, [&] { return kernel.prepare(); });
  bench.delay(stream);
  for (const Kernel::Job& job : jobs) {
    kernel.launch(stream, job);
  }
  for (const Kernel::Job& job : jobs) {
    kernel.check(stream, job);
  }
}

void operands_may_be_released_in_flight(Bench& bench) {
  Kernel kernel(bench);
  const Stream stream = bench.stream();
  Kernel::Job job = kernel.prepare();
  bench.delay(stream);
  kernel.launch(stream, job);
  kernel.release();
  job.inputs.clear();
  for (const Tensor& input : job.data) {
    bench.buffer(input.bytes().size());  // lands on a block that was freed too soon
  }
  bench.device().trim();
  kernel.check(stream, job);
}

void queued_scalars_keep_their_values(Bench& bench) {
  constexpr int count = 1000;
  Operator add;
  decline_if_unsupported([&] {
    add = Operator(bench.device(), {"add", {dense(TN_F32, {1}), dense(TN_F32, {})}},
                   {{"in_place", 0}});
  });
  const Stream stream = bench.stream();
  const Memory sum = upload(bench.device(), stream, Bytes(sizeof(float)));
  bench.delay(stream);
  for (int term = 1; term <= count; ++term) {
    const auto value = static_cast<float>(term);
    add.launch(stream, {sum, Binding::scalar(&value)}, {});
  }
  const float found = stream.read<float>(sum).front();
  require(found == 500500, fmt::format("the scalars 1 to {} add up to {}", count, found));
}

void new_thread_uses_the_device(Bench& bench) {
  Kernel kernel(bench);
  const Stream stream(bench.device());
  const Kernel::Job job = kernel.prepare();
  on_threads(1, [&](size_t) { kernel.launch(stream, job); });
  on_threads(1, [&](size_t) { kernel.check(stream, job); });
  on_threads(1, [&](size_t) { Kernel(bench).check_that_it_works(Stream(bench.device())); });
  on_threads(1, [&](size_t) { bench.device().trim(); });
}

void share_an_operator(Bench& bench, std::string_view preferred) {
  constexpr int rounds = 40;
  constexpr size_t jobs_in_flight = 5;
  Kernel kernel(bench, preferred);
  std::array<std::array<Kernel::Job, jobs_in_flight>, thread_count> jobs;
  for (auto& own : jobs) {
    std::ranges::generate(own, [&] { return kernel.prepare(); });
  }
  on_threads(thread_count, [&](size_t thread) {
    const Stream stream(bench.device());
    for (int round = 0; round < rounds; ++round) {
      for (const Kernel::Job& job : jobs[thread]) {
        kernel.poison(stream, job);
        kernel.launch(stream, job);
      }
      for (const Kernel::Job& job : jobs[thread]) {
        kernel.check(stream, job);
      }
    }
  });
}

// Each thread moves its own bytes through memory that it has just allocated.
void churn(Bench& bench, const std::function<Stream()>& stream_for_thread) {
  const Device& device = bench.device();
  const uint64_t seed = bench.context().random.bits();
  on_threads(thread_count, [&](size_t thread) {
    Context context{.session = bench.session(), .random = Random(seed + thread, "thread")};
    Bench own(context);
    const Stream stream = stream_for_thread();
    const Event event(device);
    for (int round = 0; round < 50; ++round) {
      const Bytes bytes = own.random_bytes(static_cast<size_t>(context.random.integer(1, 20000)));
      const Memory target(device, bytes.size(), TN_MEMORY_DEVICE, stream.get());
      stream.copy(target, 0, upload(device, stream, bytes), 0, bytes.size());
      stream.record(event);
      if (context.random.one_in(4)) {
        event.synchronize();
        device.trim();
      }
      require_contents(stream, target, bytes, fmt::format("the bytes of thread {}", thread));
    }
  });
}

void share_a_device(Bench& bench) {
  churn(bench, [&] { return bench.stream(); });
}

void share_a_stream(Bench& bench) {
  const Stream stream = bench.stream();
  churn(bench, [&] { return stream; });
}

// Each thread has last used one device when it turns to the other.
void threads_alternate_between_devices(Bench& bench) {
  const std::string name = bench.device().name();
  const std::string driver = bench.device().query("driver").text();
  Target target = bench.session().target();
  target.device = driver + (name == driver || name == driver + ":0" ? ":1" : ":0");
  Session other(target);
  if (to_status([&] { other.device(); }) == TN_ERROR_NOT_FOUND) {
    throw Unsupported(tn_error_message());
  }
  Context other_context{.session = other, .random = Random(bench.context().random.bits(), "")};
  Bench other_bench(other_context);
  Kernel here(bench);
  Kernel there(other_bench);
  const auto alternate = [&](size_t) {
    there.check_that_it_works(Stream(other.device()));
    here.check_that_it_works(Stream(bench.device()));
  };
  alternate(0);
  on_threads(1, alternate);
}

}  // namespace

std::vector<RuntimeCase> launch_cases() {
  return {
      {"launches/launch_keeps_its_place", launch_keeps_its_place},
      {"launches/launch_waits_for_event", launch_waits_for_event},
      {"launches/event_waits_for_launch", event_waits_for_launch},
      {"launches/queued_launches_keep_their_own_bindings", queued_launches_keep_their_own_bindings},
      {"launches/operands_may_be_released_in_flight", operands_may_be_released_in_flight},
      {"threads/new_thread_uses_the_device", new_thread_uses_the_device},
      {"threads/share_a_device", share_a_device},
      {"threads/share_a_stream", share_a_stream},
      // These are the kernels that most often have scratch memory.
      {"threads/share_a_sum", [](Bench& bench) { share_an_operator(bench, "reduce_sum"); }},
      {"threads/share_a_product", [](Bench& bench) { share_an_operator(bench, "matmul"); }},
      {"threads/share_a_softmax", [](Bench& bench) { share_an_operator(bench, "softmax"); }},
      {"optional/queued_scalars_keep_their_values", queued_scalars_keep_their_values},
      {"optional/threads_alternate_between_devices", threads_alternate_between_devices},
  };
}

}  // namespace tenon::conformance
