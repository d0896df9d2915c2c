#include "tests/conformance/command_line.h"

#include <sched.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <set>

#include "bindings/console/arguments.h"
#include "tests/conformance/collectives/job.h"

namespace tenon::conformance {
namespace {

// Each child opens the device, whose memory they share.
constexpr int most_default_jobs = 4;

unsigned default_jobs() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return static_cast<unsigned>(std::clamp(cores, 1, most_default_jobs));
}

// Nothing unless all of the text is the number.
template <typename Number>
std::optional<Number> parse_number(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

NamedValue parse_device_option(const std::string& word) {
  const size_t equals = word.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw CLI::ValidationError("--option", "'" + word + "' is not NAME=VALUE");
  }
  const std::string name = word.substr(0, equals);
  const std::string text = word.substr(equals + 1);
  if (const std::optional<int64_t> integer = parse_number<int64_t>(text)) {
    return {name, *integer};
  }
  if (const std::optional<double> real = parse_number<double>(text)) {
    return {name, *real};
  }
  return {name, text};
}

void declare_options(CLI::App& app, CommandLine& line) {
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->type_name(type)->allow_extra_args(false);
  };
  Target& target = line.settings.target;
  app.option_defaults()->group("Device");
  add("--device", target.device, "NAME", "The device to test, such as cpu or opencl:1");
  add("--driver", target.driver, "MODULE", "A driver's module or manifest, installed or not");
  add("--option", line.device_options, "NAME=VALUE", "Open the device with this option");

  app.option_defaults()->group("Collectives");
  add("--peers", line.peers, "NAMES",
      "The devices of the other ranks, in turn; by default the same")
      ->delimiter(',');
  add("--launcher", target.launching.launcher, "COMMAND", "Starts ranks, given -n N and a program")
      ->capture_default_str();
  app.add_flag(rank_flag, line.is_rank)->group("");

  app.option_defaults()->group("Cases");
  add("--filter", line.selection.filters, "PATTERN",
      "Run the case of this name, or else those whose names contain it; * is a wildcard");
  add("--level", line.selection.levels, "LEVEL", "Run only these levels")
      ->delimiter(',')
      ->check(CLI::IsMember({"runtime", "operators", "models", "collectives"}));
  app.add_flag("--quick", line.selection.quick, "Small cases, mostly in one dtype, for CI");
  app.add_flag("--large", line.selection.large, "Add tensors past 2^31 elements (up to 9 GiB)");
  app.add_flag("--list", line.list, "Print the names of the selected cases, and run nothing");
  add("--seed", line.settings.seed, "N", "Seeds the data")
      ->capture_default_str()
      ->transform(console::whole_number<uint64_t>(0, UINT64_MAX));

  app.option_defaults()->group("Judging");
  add("--profile", line.profiles, "NAME[@VERSION]",
      "Fail what runtime, language, vision or training needs and the device lacks")
      ->delimiter(',');
  app.add_flag("--fallback", target.models_may_fall_back,
               "Let the models use the host for what the device lacks; no profile is then judged")
      ->excludes("--profile");
  add("--waivers", line.waivers, "FILE", "A TOML file of expected failures, with reasons");

  app.option_defaults()->group("Running");
  add("--timeout", line.settings.timeout, "SECONDS", "For one case; heavy ones get a multiple")
      ->capture_default_str()
      ->check(CLI::Range(0.001, 1e6).description(""));
  add("--jobs", line.settings.jobs, "N", "Child processes at once")
      ->capture_default_str()
      ->transform(console::whole_number(1, 256));
  add("--max-failures", line.max_failures, "N", "Stop after this many")
      ->transform(console::whole_number(1, 1'000'000));

  app.option_defaults()->group("Reports");
  add("--json", line.json, "FILE", "Every case's outcome");
  add("--junit", line.junit, "FILE", "The same, as JUnit XML");
  add("--html", line.html, "FILE", "One page with the operator matrix and the models that run");
  console::refuse_empty_values(app);
}

void refuse_shared_report(const CommandLine& line) {
  std::set<std::filesystem::path> files;
  for (const std::string& path : {line.json, line.junit, line.html}) {
    if (!path.empty() && !files.insert(std::filesystem::absolute(path).lexically_normal()).second) {
      throw CLI::ValidationError(path, "two reports cannot go to one file");
    }
  }
}

}  // namespace

CommandLine parse_command_line(int count, const char* const* words) {
  CommandLine line;
  line.settings.jobs = default_jobs();
  CLI::App app("Tests a device against the reference driver.", "tenon conformance");
  app.footer("The exit status is 0 if the run passed, 1 if it failed, and 2 if it could not run.");
  declare_options(app, line);
  try {
    app.parse(count, words);
    Target& target = line.settings.target;
    target.launching.arguments.assign(words + 1, words + count);
    if (!line.list && target.device.empty() && target.driver.empty()) {
      throw CLI::RequiredError("--device or --driver");
    }
    if (std::isnan(line.settings.timeout)) {  // which is outside no range
      throw CLI::ValidationError("--timeout", "nan is not a number of seconds");
    }
    refuse_shared_report(line);
    for (const std::string& word : line.device_options) {
      target.options.push_back(parse_device_option(word));
    }
  } catch (const CLI::ParseError& error) {
    line.exit_status = app.exit(error) == 0 ? 0 : exit_unusable;
  }
  return line;
}

}  // namespace tenon::conformance
