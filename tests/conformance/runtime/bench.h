// What the runtime level's cases share. They need only a driver's required functions, and any one
// kernel.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tests/conformance/case.h"
#include "tests/conformance/data/tensor.h"
#include "tests/conformance/operators/tolerance.h"

namespace tenon::conformance {

// Several pages, and no multiple of any word.
inline constexpr size_t odd_size = 12345;

// Bytes in device memory, and what the host knows them to be.
struct Buffer {
  Bytes bytes;
  Memory memory;
};

class Bench {
 public:
  explicit Bench(Context& context) : context_(context) {}

  Context& context() { return context_; }
  Session& session() { return context_.session; }
  const Device& device() { return context_.session.device(); }

  // Asynchronous on every driver: the runtime lends a thread to one without streams.
  Stream stream() { return stream_on(device()); }
  static Stream stream_on(const Device& device) { return Stream(device, {{"asynchronous", 1}}); }

  Bytes random_bytes(size_t size);
  // Filled with random bytes, and ready for any stream.
  Buffer buffer(size_t size = odd_size) { return buffer_on(device(), size); }
  Buffer buffer_on(const Device& device, size_t size = odd_size);

  // Keeps a stream of the device busy, so that what ought to wait for it shows if it does not.
  void delay(const Stream& stream);

 private:
  Context& context_;
  int delay_copies_ = 0;
};

// One operator that the device has a kernel for: the preferred one if it can, or else any.
class Kernel {
 public:
  struct Job {
    Tensors data;
    std::vector<Expectation> expected;
    std::vector<Memory> inputs;
    std::vector<Memory> outputs;
  };

  explicit Kernel(Bench& bench, std::string_view preferred = "add");

  // Fresh data, already on the device, with poisoned outputs.
  Job prepare();
  void poison(const Stream& stream, const Job& job) const;
  void launch(const Stream& stream, const Job& job) const;
  void check(const Stream& stream, const Job& job) const;
  // All three, for a job of its own.
  void check_that_it_works(const Stream& stream);

  // Drops the reference to the operator.
  void release() { operator_ = Operator(); }

 private:
  bool try_compile(const Trial& trial);

  Bench& bench_;
  Trial trial_;
  std::vector<tn_tensor_type> types_;
  Operator operator_;
};

// Each of these throws Failure, with `what` in its message.
void require(bool condition, const std::string& what);
void require_equal(std::span<const uint8_t> found, std::span<const uint8_t> expected,
                   const std::string& what);
void require_contents(const Stream& stream, const Memory& memory, const Bytes& expected,
                      const std::string& what);
void require_status(tn_status expected, const std::string& what, const std::function<void()>& call);

// Turns the status UNSUPPORTED into the outcome.
void decline_if_unsupported(const std::function<void()>& call);

// Runs `body(index)` on `count` threads at once, and rethrows what one throws.
void on_threads(size_t count, const std::function<void(size_t)>& body);

struct RuntimeCase {
  const char* name;  // after "runtime/"
  void (*run)(Bench&);
  bool own_process = false;
  bool large = false;
};

std::vector<RuntimeCase> memory_cases();
std::vector<RuntimeCase> copy_cases();
std::vector<RuntimeCase> ordering_cases();
std::vector<RuntimeCase> launch_cases();
std::vector<RuntimeCase> error_cases();
std::vector<RuntimeCase> teardown_cases();

}  // namespace tenon::conformance
