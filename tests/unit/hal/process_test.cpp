// Forks, exits and traces. Each case runs in a child of a process that has not opened `cpu`.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "tests/unit/common/child.h"
#include "tests/unit/common/files.h"
#include "tests/unit/hal/rig.h"

// Only its thread points to a thread's scratch memory, and a child lacks its parent's threads.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:thread_slot.h";
}

namespace tenon::testing {
namespace {

// Whether `body` returns true in a forked child that then exits normally, and does not hang.
bool holds_in_child(const std::function<bool()>& body) {
  const int ending = status_of_child([&]() -> int {
    bool holds = false;
    const tn_status status = to_status([&] { holds = body(); });
    std::exit(status == TN_OK && holds ? 0 : 1);
  });
  return ending == 0;
}

bool adds(const Rig& rig) {
  // Large enough for cpu to start its threads.
  constexpr int64_t count = 1 << 20;
  const Operator add(rig.device, {"add", {f32({count}), f32({})}});
  return rig.run(add, {rig.upload(Floats(count, 1)), rig.upload({2})}) == Floats(count, 3);
}

// With this many rows and a variable B, cpu works in a block that belongs to the calling thread.
bool multiplies_inline(const Rig& rig) {
  constexpr int64_t rows = 32;
  constexpr int64_t size = 64;
  const Stream stream(rig.device);
  const Operator matmul(rig.device, {"matmul", {f32({rows, size}), f32({size, size})}});
  const Memory a = rig.upload(Floats(rows * size, 1));
  const Memory b = rig.upload(Floats(size * size, 2));
  const Memory product = rig.poisoned(rows * size);
  rig.stream.synchronize();
  matmul.launch(stream, {a, b}, {product});
  return stream.read<float>(product) == Floats(rows * size, 2 * size);
}

}  // namespace

TEST_CASE("a child works when its parent has only listed devices") {
  CHECK(holds_in_child([] {
    return Runtime::create().count("device") > 0 && holds_in_child([] { return adds(Rig("cpu")); });
  }));
}

TEST_CASE("a child of a parent that ran work gets a prompt error, and the parent is unharmed") {
  CHECK(holds_in_child([] {
    std::optional<Rig> rig(std::in_place, "cpu", NamedValues(), NamedValues{{"asynchronous", 1}});
    return adds(*rig) && holds_in_child([&] {
             const bool is_refused = to_status([&] { adds(*rig); }) == TN_ERROR_FORKED &&
                                     to_status([] { Rig("cpu"); }) == TN_ERROR_FORKED;
             // The leak checker must still find what the releases leave alone.
             static void* volatile inherited = rig->stream.get();
             rig.reset();
             return is_refused && inherited != nullptr && adds(Rig("reference"));
           }) &&
           adds(*rig);
  }));
}

TEST_CASE("a fork-safe driver's handles work in a child, apart from streams with threads") {
  const Rig rig;
  const Stream worker(rig.device, {{"asynchronous", 1}});
  CHECK(holds_in_child(
      [&] { return adds(rig) && tn_stream_synchronize(worker.get(), 0) == TN_ERROR_FORKED; }));
}

TEST_CASE("a static object may use and release its handles after main") {
  CHECK(holds_in_child([] {
    struct Late {
      std::optional<Rig> rig;
      ~Late() {
        const bool works = adds(*rig) && multiplies_inline(*rig) &&
                           tn_device_trim(nullptr) == TN_ERROR_INVALID_HANDLE &&
                           std::string(tn_error_message()) == "the device is null";
        if (!works) {
          _exit(1);
        }
      }
    };
    static Late late;
    late.rig.emplace("cpu", NamedValues(), NamedValues{{"asynchronous", 1}});
    return adds(*late.rig) && multiplies_inline(*late.rig);
  }));
}

TEST_CASE("a program may exit with work in flight, and keeps its status") {
  constexpr int chosen_status = 7;
  for (const std::string name : {"cpu", "sim"}) {
    CAPTURE(name);
    const int status = status_of_child([&]() -> int {
      static const Rig* const rig = new Rig(name, {}, {{"asynchronous", 1}});
      const Operator matmul(rig->device, {"matmul", {f32({256, 256}), f32({256, 256})}});
      const Memory input = rig->upload(Floats(256 * 256, 1));
      const Memory output = rig->poisoned(256 * 256);
      for (int launch = 0; launch < 2000; ++launch) {
        matmul.launch(rig->stream, {input, input}, {output});
      }
      std::exit(chosen_status);
    });
    CHECK((WIFEXITED(status) && WEXITSTATUS(status) == chosen_status));
  }
}

TEST_CASE("Ctrl-C ends a program that is waiting for a device") {
  const int status = status_of_child([]() -> int {
    std::signal(SIGINT, SIG_DFL);
    const Rig rig("sim", {{"delay_us", 60'000'000}});
    const Memory memory = rig.poisoned(1);
    std::thread([] { kill(getpid(), SIGINT); }).detach();
    _exit(tn_stream_synchronize(rig.stream.get(), TN_WAIT_FOREVER));
  });
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGINT));
}

TEST_CASE("TENON_TRACE gives whole JSON with a span for each node, however the process ends") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "trace.json";
  const std::string label = "a \"quoted\"\nlabel";
  CHECK(holds_in_child([&]() -> bool {
    setenv("TENON_TRACE", path.c_str(), 1);
    const Rig rig("cpu");
    Graph graph(rig.runtime);
    graph.output(
        "", graph.node("softmax", {graph.node("exp", {graph.input("", f32({2}))}, {}, label)}));
    rig.run(graph.compile(rig.device, {{"skip_passes", "all"}}), {rig.upload({1, 2})});
    _exit(0);
  }));
  const nlohmann::json events = nlohmann::json::parse(read_file(path));
  std::set<std::string> spans;
  for (const nlohmann::json& event : events) {
    if (event["ph"] == "X") {
      CHECK(event["dur"].get<double>() >= 0);
      spans.insert(event["name"].get<std::string>() + event["args"]["label"].get<std::string>());
    }
  }
  CHECK(spans ==
        std::set<std::string>{"compile", "plan", "write", "exp" + label, "softmax", "read"});
}

TEST_CASE("a trace file that cannot be written is an error") {
  setenv("TENON_TRACE", "/nonexistent/trace.json", 1);
  expect_invalid("TENON_TRACE: cannot write /nonexistent/trace.json", [] { Runtime::create(); });
  unsetenv("TENON_TRACE");
}

TEST_CASE("fallback to a driver that the parent started is refused in the child") {
  CHECK(holds_in_child([] {
    const Rig safe;
    const Operator op(safe.device, {"neg", {f32({1})}}, {{"fallback", 1}});
    return holds_in_child(
        [&] { return to_status([&] { safe.run(op, {safe.upload({1})}); }) == TN_ERROR_FORKED; });
  }));
}

}  // namespace tenon::testing
