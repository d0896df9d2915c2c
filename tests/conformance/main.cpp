// `tenon conformance`: tests a device through the public ABI. See docs/conformance.md.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

#include "bindings/console/files.h"
#include "bindings/console/text.h"
#include "tests/conformance/collectives/rank.h"
#include "tests/conformance/command_line.h"
#include "tests/conformance/reports/console.h"
#include "tests/conformance/reports/report.h"

namespace tenon::conformance {
namespace {

// Any variable of Tenon's may decide an outcome: they choose kernels, profiles and libraries.
std::map<std::string_view, std::string_view> tenon_variables() {
  std::map<std::string_view, std::string_view> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (text.starts_with("TENON_") && end != std::string_view::npos && text[end] == '=') {
      variables.emplace(text.substr(0, end), text.substr(end + 1));
    }
  }
  return variables;
}

std::string command_of(std::span<const std::string> words) {
  std::string command;
  for (const auto& [name, value] : tenon_variables()) {
    command += fmt::format("{}={} ", name, shell_quoted(value));
  }
  command += "tenon conformance";
  for (const std::string& word : words) {
    command += " " + shell_quoted(word);
  }
  return command;
}

// All that decides a case's outcome, but its name.
std::string replay_stem(const CommandLine& line) {
  std::vector<std::string> words;
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) {
      words.insert(words.end(), {flag, value});
    }
  };
  add("--driver", line.settings.target.driver);
  add("--device", line.settings.target.device);
  for (const std::string& option : line.device_options) {
    add("--option", option);
  }
  for (const std::string& profile : line.profiles) {
    add("--profile", profile);
  }
  for (const std::string& peer : line.peers) {
    add("--peers", peer);
  }
  if (const std::string& launcher = line.settings.target.launching.launcher;
      launcher != Launching().launcher) {
    add("--launcher", launcher);
  }
  add("--waivers", line.waivers);
  add("--seed", std::to_string(line.settings.seed));
  if (line.settings.timeout != RunSettings().timeout) {
    add("--timeout", fmt::format("{:g}", line.settings.timeout));
  }
  if (line.selection.large) {
    words.emplace_back("--large");
  }
  if (line.settings.target.models_may_fall_back) {
    words.emplace_back("--fallback");
  }
  return command_of(words);
}

// So that a long run does not end in a report that cannot be written.
void check_writable(const std::string& path) {
  const bool existed = std::filesystem::exists(std::filesystem::symlink_status(path));
  if (!std::ofstream(path, std::ios::app)) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  }
  if (!existed) {
    std::filesystem::remove(path);
  }
}

// Beside a filter that fits, a mistyped one would otherwise go unnoticed.
void warn_of_idle_filters(std::span<const Case> cases, const Selection& selection) {
  Selection alone = selection;
  for (const std::string& filter : selection.filters) {
    alone.filters = {filter};
    if (select_cases(cases, alone).empty()) {
      fmt::print(stderr, "tenon conformance: the filter '{}' selects no case\n",
                 console::printable(filter));
    }
  }
}

void sort_like(std::span<const Case* const> cases, std::vector<Result>& results) {
  std::map<std::string_view, size_t> order;
  for (const Case* test : cases) {
    order.emplace(test->name, order.size());
  }
  order.emplace(process_exit_name, order.size());
  std::ranges::sort(results, {}, [&](const Result& result) { return order.at(result.name); });
}

int run(const CommandLine& line, std::span<const std::string> words) {
  if (line.is_rank) {
    return serve_as_rank(line.settings.target, line.peers, line.settings.seed);
  }
  const auto start = std::chrono::steady_clock::now();
  const Runtime runtime = Runtime::create();
  const std::vector<Case> cases = all_cases(runtime);
  const std::vector<const Case*> chosen = select_cases(cases, line.selection);
  if (line.selection.filters.size() > 1) {
    warn_of_idle_filters(cases, line.selection);
  }
  const std::vector<Waiver> waivers =
      line.waivers.empty() ? std::vector<Waiver>() : read_waivers(line.waivers, cases);
  std::vector<Profile> profiles;
  std::ranges::transform(line.profiles, std::back_inserter(profiles), find_profile);
  if (line.list) {
    for (const Case* test : chosen) {
      fmt::print("{}\n", test->name);
    }
    if (chosen.empty()) {
      fmt::print(stderr, "tenon conformance: no case fits the selection\n");
    }
    return chosen.empty() ? exit_failed : 0;
  }

  std::vector files = {std::pair(line.json, &to_json), std::pair(line.junit, &to_junit),
                       std::pair(line.html, &to_html)};
  std::erase_if(files, [](const auto& file) { return file.first.empty(); });
  for (const auto& [path, render] : files) {
    check_writable(path);
  }

  Report report{.device = probe_device(line.settings),
                .tenon_version = runtime.query("version").text(),
                .seed = line.settings.seed,
                .command = command_of(words),
                .replay_stem = replay_stem(line),
                .selected = chosen.size()};
  Console console(report);
  size_t failures = 0;
  run_cases(chosen, line.settings, [&](Result result) {
    report.results.push_back(judge(std::move(result), profiles, waivers));
    console.show(report.results.back());
    failures += is_bad(report.results.back().outcome) ? 1 : 0;
    return line.max_failures == 0 || failures < line.max_failures;
  });
  sort_like(chosen, report.results);
  if (!line.settings.target.models_may_fall_back) {
    report.profiles = profile_standings(cases, report.results);
  }
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  console.summarise();
  for (const auto& [path, render] : files) {
    tenon::console::write_whole_file(path, {render(report)});
  }
  return report.complaint().empty() ? 0 : exit_failed;
}

}  // namespace
}  // namespace tenon::conformance

int main(int argc, char** argv) {
  namespace kit = tenon::conformance;
  try {
    const kit::CommandLine line = kit::parse_command_line(argc, argv);
    return line.exit_status ? *line.exit_status
                            : kit::run(line, std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    fmt::print(stderr, "tenon conformance: {}\n", tenon::console::printable_lines(error.what()));
    return kit::exit_unusable;
  }
}
