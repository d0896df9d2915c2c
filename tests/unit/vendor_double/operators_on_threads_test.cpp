// Runs a case of the conformance kit for every operator that a driver claims, from several threads
// at once on one device. Each case has a stream of its own. A broken rule of the double aborts.
#include <doctest/doctest.h>
#include <tenon/driver.h>

#include <algorithm>
#include <barrier>
#include <span>
#include <thread>

#include "drivers/common/shared_library.h"
#include "tests/conformance/case.h"

namespace tenon::conformance {
namespace {

// Call it before any runtime exists, since the module keeps the host that it was given last.
const tn_driver& driver_table() {
  const driver::SharedLibrary module("TENON_TEST_MODULE", {}, "a driver");
  const driver::Symbol<"tenon_driver_entry", tn_status(const tn_driver_host*, const tn_driver**)>
      entry(module);
  const tn_driver* table = nullptr;
  REQUIRE(entry(nullptr, &table) == TN_OK);
  return *table;
}

// Gives where the operator ran, or else why it did not pass.
std::string placement_of(const Case& test, Session& session, uint64_t seed) {
  Context context{.session = session, .random = Random(seed, test.name)};
  try {
    test.run(context);
    return context.placement;
  } catch (const std::exception& error) {
    return error.what();
  }
}

TEST_CASE("every operator that the driver claims is right when several threads run it at once") {
  constexpr int thread_count = 4;
  const tn_driver& table = driver_table();
  Session session({.device = table.name});
  const std::vector<Case> cases = operator_cases(session.runtime());

  // This also opens the session's devices, which the threads then only read.
  std::vector<const Case*> chosen;
  for (const tn_driver_operator& claimed : std::span(table.operators, table.operator_count)) {
    const std::string name = claimed.name;
    const auto found = std::ranges::find_if(cases, [&](const Case& test) {
      return test.quick && name_part(test.name, 1) == name &&
             placement_of(test, session, 0) == "native";
    });
    CAPTURE(name);
    REQUIRE(found != cases.end());
    chosen.push_back(&*found);
  }
  REQUIRE(!chosen.empty());

  // In each step, two threads run one operator and two run another, each with data of its own.
  std::barrier step(thread_count);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int thread = 0; thread < thread_count; ++thread) {
    threads.emplace_back([&, thread] {
      for (size_t index = 0; index < chosen.size(); ++index) {
        const Case& test = *chosen[thread % 2 == 0 ? index : chosen.size() - 1 - index];
        CAPTURE(test.name);
        step.arrive_and_wait();
        CHECK(placement_of(test, session, thread + 1) == "native");
      }
    });
  }
}

}  // namespace
}  // namespace tenon::conformance
