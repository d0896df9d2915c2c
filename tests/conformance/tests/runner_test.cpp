#include "tests/conformance/runner/runner.h"

#include <doctest/doctest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>

#include "tests/conformance/runner/child.h"
#include "tests/conformance/runner/selection.h"

namespace tenon::conformance {
namespace {

void pass(Context&) {}

[[noreturn]] void die() {
  std::raise(SIGKILL);  // which neither doctest nor a sanitizer can intercept
  std::abort();
}

[[noreturn]] void hang() {
  while (true) {
    pause();
  }
}

void tell_process(Context& context) {
  context.placement = std::to_string(getpid());
}

std::vector<const Case*> pointers(const std::vector<Case>& cases) {
  return select_cases(cases, {.large = true});
}

std::map<std::string, Result> run(const std::vector<Case>& cases, unsigned jobs = 1,
                                  double timeout = 60) {
  std::map<std::string, Result> results;
  run_cases(pointers(cases), {.timeout = timeout, .jobs = jobs}, [&](const Result& result) {
    CHECK(results.emplace(result.name, result).second);
    return true;
  });
  return results;
}

std::vector<std::string> names(const std::vector<Case>& cases, const Selection& selection) {
  std::vector<std::string> chosen;
  for (const Case* test : select_cases(cases, selection)) {
    chosen.push_back(test->name);
  }
  return chosen;
}

TEST_CASE("each way of ending has its outcome, and the run goes on") {
  const std::vector<Case> cases = {
      {"a/b/c/fails", [](Context&) { throw Failure("wrong\x1E\x1F\nvalue"); }},
      {"a/b/c/declines", [](Context&) { throw Unsupported("no kernel"); }},
      {"a/b/c/crashes", [](Context&) { die(); }},
      {"a/b/c/exits", [](Context&) { _exit(0); }},
      {"a/b/c/errs", [](Context&) { throw Error(TN_ERROR_UNSUPPORTED, "at launch"); }},
      {"a/b/c/passes", pass},
      {"a/b/d/passes", pass},
  };
  for (const unsigned jobs : {1U, 3U}) {
    const auto results = run(cases, jobs);
    REQUIRE(results.size() == cases.size());
    CHECK(results.at("a/b/c/fails").outcome == Outcome::fail);
    CHECK(results.at("a/b/c/fails").message == "wrong  \nvalue");
    CHECK(results.at("a/b/c/declines").outcome == Outcome::unsupported);
    CHECK(results.at("a/b/c/crashes").outcome == Outcome::crash);
    CHECK(results.at("a/b/c/crashes").message.find("signal 9") != std::string::npos);
    CHECK(results.at("a/b/c/exits").outcome == Outcome::crash);
    CHECK(results.at("a/b/c/errs").outcome == Outcome::fail);
    CHECK(results.at("a/b/c/passes").outcome == Outcome::pass);
    CHECK(results.at("a/b/d/passes").outcome == Outcome::pass);
  }
}

TEST_CASE("a hang is a time-out, and the next case runs") {
  const auto results = run({{"a/b/c/hangs", [](Context&) { hang(); }},
                            {.name = "a/b/c/next", .run = pass, .patience = 600}},
                           1, 0.1);
  CHECK(results.at("a/b/c/hangs").outcome == Outcome::timeout);
  CHECK(results.at("a/b/c/next").outcome == Outcome::pass);
}

TEST_CASE("the wait for a process that does not end is given up") {
  const pid_t id = fork();
  REQUIRE(id >= 0);
  if (id == 0) {
    hang();
  }
  CHECK_FALSE(wait_for_exit(id, std::chrono::milliseconds(20)).has_value());
  kill(id, SIGKILL);
  const int status = wait_for_exit(id, std::chrono::minutes(1)).value_or(0);
  CHECK(WTERMSIG(status) == SIGKILL);
}

TEST_CASE("a child runs many cases, until one taints it or needs a process of its own") {
  auto results = run({{"a/b/c/1", tell_process},
                      {"a/b/c/wrong", [](Context&) { throw Failure("harmless"); }},
                      {"a/b/d/2", tell_process},
                      {"a/b/d/taints", [](Context&) { throw std::runtime_error("overrun"); }},
                      {"a/b/d/3", tell_process},
                      {.name = "a/b/d/4", .run = tell_process, .own_process = true}});
  CHECK(results["a/b/c/1"].placement != std::to_string(getpid()));
  CHECK(results["a/b/c/1"].placement == results["a/b/d/2"].placement);
  CHECK(results["a/b/d/2"].placement != results["a/b/d/3"].placement);
  CHECK(results["a/b/d/3"].placement != results["a/b/d/4"].placement);
}

TEST_CASE("a crash as the process ends is reported") {
  const auto die_at_exit = [](Context&) { std::atexit(die); };
  const auto own = run({{.name = "a/b/c", .run = die_at_exit, .own_process = true}});
  REQUIRE(own.size() == 1);
  CHECK(own.at("a/b/c").outcome == Outcome::crash);

  const auto shared = run({{"a/b/c", die_at_exit}});
  CHECK(shared.at("a/b/c").outcome == Outcome::pass);
  CHECK(shared.at(std::string(process_exit_name)).outcome == Outcome::crash);
}

TEST_CASE("the run stops when it is told to") {
  const std::vector<Case> cases = {{"a/b/c/1", pass}, {"a/b/c/2", pass}, {"a/b/c/3", pass}};
  int reported = 0;
  run_cases(pointers(cases), {}, [&](const Result&) { return ++reported < 2; });
  CHECK(reported == 2);
}

TEST_CASE("a case draws the same data whatever ran before it") {
  const auto draw = [](Context& context) {
    context.placement = std::to_string(context.random.bits());
  };
  auto together = run({{"a/b/c/1", draw}, {"a/b/c/2", draw}});
  CHECK(together["a/b/c/1"].placement != together["a/b/c/2"].placement);
  CHECK(run({{"a/b/c/2", draw}})["a/b/c/2"].placement == together["a/b/c/2"].placement);
}

TEST_CASE("a filter is a whole name, or else a pattern for part of one") {
  using Names = std::vector<std::string>;
  const std::vector<Case> cases = {{"operators/add/f32/x"},
                                   {.name = "operators/add/f32/x/strided", .quick = false},
                                   {.name = "operators/add/i8/huge", .large = true},
                                   {"runtime/memory/pinned"}};
  CHECK(names(cases, {.filters = {"operators/add/f32/x"}}) == Names{"operators/add/f32/x"});
  CHECK(names(cases, {.filters = {"add/*/x"}}).size() == 2);
  CHECK(names(cases, {.filters = {"strided", "pinned"}}).size() == 2);
  CHECK(names(cases, {.filters = {"add"}, .quick = true}) == Names{"operators/add/f32/x"});
  CHECK(names(cases, {.levels = {"runtime"}}) == Names{"runtime/memory/pinned"});
  CHECK(names(cases, {.filters = {"huge"}}).empty());
  CHECK(names(cases, {.filters = {"huge"}, .large = true}).size() == 1);
}

}  // namespace
}  // namespace tenon::conformance
