#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "tests/conformance/reports/report.h"

namespace tenon::conformance {
namespace {

const std::string hostile = "<script>\"'&\x01\xFF";

bool contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

Report report_of(std::vector<Result> results) {
  return {.device = {"npu", "npu", "A chip"},
          .seed = 7,
          .command = "tenon conformance --device npu --quick",
          .replay_stem = "tenon conformance --device npu",
          .selected = results.size(),
          .results = std::move(results)};
}

Report mixed_report() {
  return report_of({{"operators/add/f32/plain", Outcome::pass, "", "native"},
                    {"operators/add/f32+f16/a b", Outcome::fail, "result[0] is 1"},
                    {"operators/add/f16/plain", Outcome::unsupported, "no kernel"},
                    {"operators/add/i8/plain", Outcome::expected_failure, "wraps", "", "erratum"},
                    {"runtime/memory/pinned", Outcome::crash, "signal 11"},
                    {"models/gpt2/f32", Outcome::pass}});
}

TEST_CASE("a run passes only if something ran and nothing went wrong") {
  CHECK(report_of({{"a", Outcome::pass}, {"b", Outcome::unsupported}}).complaint().empty());
  CHECK(contains(report_of({}).complaint(), "nothing was executed"));
  CHECK(contains(report_of({{"a", Outcome::unsupported}}).complaint(), "nothing was executed"));
  CHECK(contains(to_junit(report_of({})), R"(failures="1")"));
  CHECK(contains(to_junit(report_of({})), ">tenon conformance --device npu --quick</failure>"));
  for (const Outcome bad :
       {Outcome::fail, Outcome::crash, Outcome::timeout, Outcome::unexpected_pass}) {
    CHECK(report_of({{"a", Outcome::pass}, {"b", bad}}).complaint() == "1 of 2 cases went wrong");
  }
}

TEST_CASE("a run with a declined operator needs a pass that took a kernel") {
  const Result declined{"operators/add/f32/plain", Outcome::unsupported};
  const Result view{"operators/reshape/f32/plain", Outcome::pass, "", "runtime"};
  const auto passes = [&](const Result& other) {
    return report_of({declined, view, other}).complaint().empty();
  };
  CHECK(passes({"operators/neg/f32/plain", Outcome::pass, "", "portable"}));
  CHECK(passes({"operators/gelu/f32/plain", Outcome::pass, "", "expanded"}));
  CHECK_FALSE(passes({"operators/add/f32/trivial", Outcome::pass, "", "expanded"}));
  CHECK(passes({"models/gpt2/f32", Outcome::pass}));
  CHECK_FALSE(passes({"runtime/memory/pinned", Outcome::pass}));
  CHECK_FALSE(passes({"operators/neg/f32/plain", Outcome::expected_failure, "", "native"}));
  CHECK(report_of({view}).complaint().empty());
}

TEST_CASE("the JSON has a version, and each case's name and outcome") {
  const nlohmann::json json = nlohmann::json::parse(to_json(mixed_report()));
  CHECK(json["format"] == 1);
  CHECK(json["passed"] == false);
  CHECK(json["totals"]["pass"] == 2);
  REQUIRE(json["cases"].size() == 6);
  CHECK(json["cases"][0]["name"] == "operators/add/f32/plain");
  CHECK(json["cases"][0]["outcome"] == "pass");
  CHECK(json["cases"][1]["replay"] ==
        "tenon conformance --device npu --filter 'operators/add/f32+f16/a b'");
  CHECK(json["cases"][3]["outcome"] == "expected_failure");
  CHECK(json["cases"][3]["waiver"] == "erratum");
}

TEST_CASE("the JUnit counts failures, errors and skips") {
  const std::string xml = to_junit(mixed_report());
  CHECK(contains(xml, R"(tests="6" failures="1" errors="1" skipped="2")"));
  CHECK(contains(xml, R"(<error type="crash" message="signal 11">)"));
}

TEST_CASE("the page has the matrix and the models, and needs nothing else") {
  const std::string page = to_html(mixed_report());
  CHECK(contains(page, R"(<td class="bad" title="operators/add/f32: 1 pass, 1 fail">)"));
  CHECK(contains(page, R"(<td class="none" title="operators/add/f16: 1 unsupported">)"));
  CHECK(contains(page, R"(<th>gpt2</th><td>f32</td><td class="good">runs</td>)"));
  for (const char* outside : {"<script", "<link", "src=", "url(", "http"}) {
    CHECK_FALSE(contains(page, outside));
  }
}

TEST_CASE("no text of a driver's, a schema's or a waiver's can break a report") {
  std::vector<Result> results;
  for (const char* level : {"operators", "models", "runtime"}) {
    for (const Outcome outcome : {Outcome::pass, Outcome::fail, Outcome::expected_failure}) {
      for (const std::string& dtype : {std::string("f32"), hostile}) {
        results.push_back(
            {level + ("/" + hostile) + "/" + dtype + "/x", outcome, hostile, hostile, hostile});
      }
    }
  }
  Report report = report_of(results);
  report.device = {hostile, hostile, hostile};
  report.command = report.replay_stem = report.tenon_version = hostile;
  for (const std::string& text : {to_html(report), to_junit(report)}) {
    CHECK(contains(text, "&#60;script&#62;&#34;&#39;&#38;\\x01\\xff"));
    CHECK_FALSE(contains(text, "<script"));
    CHECK_FALSE(contains(text, "<sup><"));
    CHECK(text.find_first_of("\x01\xFF") == std::string::npos);
  }
  CHECK(nlohmann::json::parse(to_json(report))["cases"].size() == results.size());
}

TEST_CASE("a replay survives the shell") {
  CHECK(shell_quoted("operators/add/f32+f16/axis=-1,last=1") ==
        "operators/add/f32+f16/axis=-1,last=1");
  CHECK(shell_quoted("it's $HOME") == R"('it'\''s $HOME')");
  CHECK(shell_quoted("") == "''");
}

}  // namespace
}  // namespace tenon::conformance
