#include "tests/conformance/runtime/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <latch>
#include <thread>

#include "tests/conformance/operators/shapes.h"

namespace tenon::conformance {
namespace {

// Several time slices of a busy host, so that the thread which races the delay gets to run.
constexpr std::chrono::duration<double> delay_time(0.03);
constexpr uint64_t delay_copy_size = uint64_t{4} << 20;
constexpr int most_delay_copies = 2000;
// A driver may clear or map each page of a buffer that it allocates.
constexpr int large_buffer_patience = 5;

int copies_for_delay(const Device& device) {
  const Stream stream(device);
  const Memory memory(device, 2 * delay_copy_size);
  stream.fill(memory, 0, 0, memory.size());
  std::chrono::duration<double> fastest = delay_time;
  for (int round = 0; round < 4; ++round) {
    const auto start = std::chrono::steady_clock::now();
    stream.copy(memory, 0, memory, delay_copy_size, delay_copy_size);
    stream.synchronize();
    fastest = std::min<decltype(fastest)>(fastest, std::chrono::steady_clock::now() - start);
  }
  return static_cast<int>(std::clamp<double>(delay_time / fastest, 4, most_delay_copies));
}

}  // namespace

Bytes Bench::random_bytes(size_t size) {
  Bytes bytes(size);
  std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(context_.random.bits()); });
  return bytes;
}

Buffer Bench::buffer_on(const Device& device, size_t size) {
  const Stream stream(device);
  Buffer buffer{.bytes = random_bytes(size)};
  buffer.memory = upload(device, stream, buffer.bytes);
  stream.synchronize();
  return buffer;
}

void Bench::delay(const Stream& stream) {
  if (delay_copies_ == 0) {
    delay_copies_ = copies_for_delay(device());
  }
  const Memory memory(device(), 2 * delay_copy_size);
  stream.fill(memory, delay_copy_size, 0, delay_copy_size);
  for (int copy = 0; copy < delay_copies_; ++copy) {
    stream.copy(memory, 0, memory, delay_copy_size, delay_copy_size);
  }
}

Kernel::Kernel(Bench& bench, std::string_view preferred) : bench_(bench) {
  const Runtime& runtime = bench.session().runtime();
  std::vector<schemas::Schema> candidates = schemas::read_schemas(runtime);
  std::ranges::rotate(candidates, std::ranges::find(candidates, preferred, &schemas::Schema::name));
  for (schemas::Schema& candidate : candidates) {
    const auto schema = std::make_shared<const schemas::Schema>(std::move(candidate));
    const schemas::Case body = ShapeDeriver(runtime, schema).body();
    std::vector<tn_dtype> dtypes = schemas::main_dtypes(*schema);
    std::ranges::rotate(dtypes, std::ranges::find(dtypes, TN_F32));
    for (const tn_dtype dtype : dtypes) {
      if (!body.inputs.empty() &&
          try_compile(make_trial(schema, body, schemas::plain_typing(*schema, dtype)))) {
        return;
      }
    }
  }
  throw Unsupported("the device has no kernel at all");
}

bool Kernel::try_compile(const Trial& trial) {
  trial_ = plain(trial);
  try {
    operator_ = compile_or_decline(build_graph(bench_.session().runtime(), trial_, {}, types_),
                                   bench_.device());
  } catch (const Unsupported&) {
    return false;
  }
  return operator_.query("node.placement", 0).text() != "runtime";
}

Kernel::Job Kernel::prepare() {
  const Stream stream(bench_.device());
  Job job{.data = make_inputs(trial_, bench_.context().random)};
  job.expected = expect(bench_.session(), trial_, job.data);
  for (const Tensor& input : job.data) {
    job.inputs.push_back(upload(bench_.device(), stream, input.bytes()));
  }
  for (const tn_tensor_type& type : types_) {
    job.outputs.emplace_back(bench_.device(), dense_size(type));
  }
  poison(stream, job);
  stream.synchronize();
  return job;
}

void Kernel::poison(const Stream& stream, const Job& job) const {
  for (size_t index = 0; index < types_.size(); ++index) {
    stream.fill(job.outputs[index], 0, 0xFF, dense_size(types_[index]));
  }
}

void Kernel::launch(const Stream& stream, const Job& job) const {
  operator_.launch(stream, {job.inputs.begin(), job.inputs.end()},
                   {job.outputs.begin(), job.outputs.end()});
}

void Kernel::check(const Stream& stream, const Job& job) const {
  Tensors outputs;
  for (size_t index = 0; index < types_.size(); ++index) {
    outputs.push_back(download(stream, job.outputs[index], types_[index]));
  }
  try {
    check_outputs(trial_, job.data, outputs, job.expected);
  } catch (const Failure& failure) {
    throw Failure(describe(trial_) + ": " + failure.what());
  }
}

void Kernel::check_that_it_works(const Stream& stream) {
  const Job job = prepare();
  launch(stream, job);
  check(stream, job);
}

void require(bool condition, const std::string& what) {
  if (!condition) {
    throw Failure(what);
  }
}

void require_equal(std::span<const uint8_t> found, std::span<const uint8_t> expected,
                   const std::string& what) {
  require(found.size() == expected.size(),
          fmt::format("{}: {} bytes, expected {}", what, found.size(), expected.size()));
  const auto [wrong, right] = std::ranges::mismatch(found, expected);
  if (wrong != found.end()) {
    throw Failure(fmt::format("{}: byte {} of {} is {:#04x}, expected {:#04x}", what,
                              wrong - found.begin(), found.size(), *wrong, *right));
  }
}

void require_contents(const Stream& stream, const Memory& memory, const Bytes& expected,
                      const std::string& what) {
  require_equal(stream.read<uint8_t>(memory), expected, what);
}

void require_status(tn_status expected, const std::string& what,
                    const std::function<void()>& call) {
  const tn_status status = to_status(call);
  const std::string message = status == TN_OK ? "" : tn_error_message();
  require(status == expected,
          fmt::format("{} gave '{}', expected '{}'. {}", what, tn_status_name(status),
                      tn_status_name(expected), message));
  require(!message.empty(), what + " failed with no message");
}

void decline_if_unsupported(const std::function<void()>& call) {
  const tn_status status = to_status(call);
  if (status == TN_ERROR_UNSUPPORTED) {
    throw Unsupported(tn_error_message());
  }
  check(status);
}

void on_threads(size_t count, const std::function<void(size_t)>& body) {
  std::vector<std::exception_ptr> errors(count);
  std::latch start(static_cast<ptrdiff_t>(count));
  std::vector<std::jthread> threads;
  for (size_t index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      try {
        body(index);
      } catch (...) {
        errors[index] = std::current_exception();
      }
    });
  }
  threads.clear();
  for (const std::exception_ptr& error : errors) {
    if (error) {
      std::rethrow_exception(error);
    }
  }
}

std::vector<Case> runtime_cases() {
  std::vector<Case> cases;
  for (const auto& topic : {memory_cases(), copy_cases(), ordering_cases(), launch_cases(),
                            error_cases(), teardown_cases()}) {
    for (const RuntimeCase& entry : topic) {
      cases.push_back({.name = std::string("runtime/") + entry.name,
                       .run =
                           [run = entry.run](Context& context) {
                             Bench bench(context);
                             run(bench);
                           },
                       .large = entry.large,
                       .own_process = entry.own_process,
                       .patience = entry.large ? large_buffer_patience : 1});
    }
  }
  return cases;
}

}  // namespace tenon::conformance
