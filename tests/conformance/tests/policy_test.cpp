#include "tests/conformance/runner/policy.h"

#include <doctest/doctest.h>

#include "tests/conformance/reports/report.h"

namespace tenon::conformance {
namespace {

const std::vector<Case> cases = {{"operators/add/f16/plain"}, {"operators/add/f32/plain"}};

std::vector<Waiver> parse(const std::string& text) {
  return parse_waivers(text, "w.toml", cases);
}

std::string complaint_about(const std::string& text) {
  try {
    parse(text);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "accepted";
}

TEST_CASE("a waiver excuses what goes wrong, and objects to a pass") {
  const std::vector<Waiver> waivers =
      parse("format = 1\n[[waiver]]\ncases = 'operators/*/f16/*'\nreason = 'saturates'");
  const auto outcome = [&](const char* name, Outcome raw) {
    return judge({name, raw}, {}, waivers).outcome;
  };
  for (const Outcome raw : {Outcome::fail, Outcome::crash, Outcome::timeout}) {
    CHECK(outcome("operators/add/f16/plain", raw) == Outcome::expected_failure);
    CHECK(outcome("operators/add/f32/plain", raw) == raw);
  }
  CHECK(outcome("operators/add/f16/plain", Outcome::pass) == Outcome::unexpected_pass);
  CHECK(outcome("operators/add/f16/plain", Outcome::unsupported) == Outcome::unsupported);
  CHECK(judge({"operators/add/f16/plain", Outcome::fail}, {}, waivers).waiver == "saturates");
  CHECK(is_bad(Outcome::unexpected_pass));
}

TEST_CASE("a waiver file from Windows reads the same") {
  const std::vector<Waiver> waivers = parse(
      "\xEF\xBB\xBF"
      "format = 1\r\n[[waiver]]\r\ncases = ['*/f16/*', '*/f32/*']\r\nreason = 'why'\r\n");
  REQUIRE(waivers.size() == 2);
  CHECK(waivers[1].pattern == "*/f32/*");
  CHECK(waivers[1].reason == "why");
}

TEST_CASE("a malformed waiver file is refused with its line and its cause") {
  const std::string head = "format = 1\n[[waiver]]\n";
  const std::vector<std::pair<std::string, std::string>> samples = {
      {"", "w.toml: a waiver file must start with 'format = 1'"},
      {"format = 2", "w.toml: a waiver file must start with 'format = 1'"},
      {"format = 1\ncases = [", "w.toml:2: this is not TOML"},
      {"format = 1\n[[waivers]]", "w.toml:2: unknown key 'waivers'"},
      {"format = 1\n[waiver]", "w.toml:2: each waiver must be a [[waiver]] table"},
      {head + "cases = '*'", "w.toml:2: a waiver needs a 'reason'"},
      {head + "cases = '*'\nreason = ' '", "w.toml:2: a waiver needs a 'reason'"},
      {head + "reason = 'x'", "w.toml:2: a waiver needs 'cases'"},
      {head + "reason = 'x'\ncases = ['*', 1]", "w.toml:2: a waiver needs 'cases'"},
      {head + "reason = 'x'\ncase = '*'", "w.toml:4: unknown key 'case'"},
      {head + "reason = 'x'\ncases = ['*', 'add']", "w.toml:2: the waiver 'add' matches no case"},
  };
  for (const auto& [text, start] : samples) {
    CHECK(complaint_about(text).substr(0, start.size()) == start);
  }
}

TEST_CASE("a profile fails what it needs and the device declines") {
  const std::vector<Profile> required = {find_profile("language")};
  const auto outcome = [&](const char* name) {
    return judge({name, Outcome::unsupported}, required, {}).outcome;
  };
  CHECK(outcome("operators/matmul/f32/plain") == Outcome::fail);
  CHECK(outcome("runtime/threads/share_a_sum") == Outcome::fail);
  CHECK(outcome("operators/matmul/f64/plain") == Outcome::unsupported);
  CHECK(outcome("operators/cast/f32/values/ties/dtype=f16") == Outcome::fail);
  CHECK(outcome("operators/cast/f32/values/ties/dtype=f64") == Outcome::unsupported);
  CHECK(outcome("operators/linear/f32/vector/activation=gelu_tanh") == Outcome::fail);
  CHECK(outcome("operators/linear/f32/vector/activation=tanh") == Outcome::unsupported);
  CHECK(outcome("operators/linear/f32/addend/strided") == Outcome::unsupported);
  CHECK(outcome("operators/convolution/f32/plain") == Outcome::unsupported);
  CHECK(outcome("runtime/optional/shared_memory") == Outcome::unsupported);
  CHECK(find_profile("training@1").covers("runtime/memory/pinned"));
  CHECK_THROWS(find_profile("language@99"));
}

TEST_CASE("a profile is met only when all of its cases ran and passed") {
  const std::vector<Case> all = {
      {"runtime/memory/a"}, {"runtime/memory/b"}, {.name = "runtime/memory/huge", .large = true}};
  const auto verdict = [&](const std::vector<Result>& results) {
    return std::string(profile_standings(all, results).front().verdict());
  };
  const Result first{"runtime/memory/a", Outcome::pass};
  CHECK(verdict({first, {"runtime/memory/b", Outcome::pass}}) == "met");
  CHECK(verdict({first}) == "incomplete");
  CHECK(verdict({first, {"runtime/memory/huge", Outcome::pass}}) == "incomplete");
  CHECK(verdict({first, {"runtime/memory/b", Outcome::unsupported}}) == "not met");
  CHECK(verdict({first, {"runtime/memory/b", Outcome::expected_failure}}) == "not met");
}

TEST_CASE("the released profiles have not changed") {
  const auto fingerprint = [](const char* label) {
    uint64_t sum = 0;
    for (const std::string& pattern : find_profile(label).patterns) {
      sum += Random(0, pattern).bits() >> 40;
    }
    return sum;
  };
  CHECK(fingerprint("runtime@1") == 63457183);
  CHECK(fingerprint("language@1") == 478952156);
  CHECK(fingerprint("vision@1") == 259080414);
  CHECK(fingerprint("training@1") == 1233864238);
}

}  // namespace
}  // namespace tenon::conformance
