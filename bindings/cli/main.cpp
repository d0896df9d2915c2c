// The `tenon` program: parses its own subcommands, and hands any other to a program tenon-NAME.
#include <fmt/core.h>
#include <tenon/tenon.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <system_error>
#include <vector>

#include "bindings/cli/commands.h"
#include "bindings/cli/programs.h"
#include "bindings/console/arguments.h"
#include "bindings/console/text.h"

namespace tenon::cli {
namespace {

constexpr int exit_usage = 2;

// One program serves these subcommands, and takes the name as its first argument.
constexpr const char* onnx_program = "onnx";

std::map<std::string, std::string> onnx_summaries() {
  return {
      {"bench", "Time an ONNX model, in all and by operator"},
      {"compare", "Check an ONNX model on two devices or precisions"},
      {"explain", "Show an ONNX model's placement, fusion and memory"},
      {"run", "Run an ONNX model on .npy files or seeded inputs"},
  };
}

// The other programs that come with Tenon, though a build may leave some out.
std::map<std::string, std::string> program_summaries() {
  return {
      {"conformance", "Check a device or a driver against the operator schemas"},
      {"generate", "Generate text with a language model"},
      {"new-driver", "Write a working driver to start from"},
  };
}

int refuse_subcommand(const std::string& name) {
  fmt::print(stderr, "tenon: '{}' is not a subcommand; see tenon --help\n",
             console::printable(name));
  return exit_usage;
}

int run_external(std::string name, std::vector<std::string> arguments) {
  if (name == onnx_program) {
    return refuse_subcommand(name);
  }
  if (onnx_summaries().contains(name)) {
    arguments.insert(arguments.begin(), name);
    name = onnx_program;
  }
  const auto programs = find_programs();
  if (const auto program = programs.find(name); program != programs.end()) {
    run_program(program->second, arguments);
  }
  if (name == onnx_program || program_summaries().contains(name)) {
    throw std::runtime_error(fmt::format("this build has no program tenon-{}", name));
  }
  return refuse_subcommand(name);
}

// They are added only for the help to list: the parser never sees their arguments.
void list_programs(CLI::App& app) {
  std::map<std::string, std::string> summaries = program_summaries();
  summaries.merge(onnx_summaries());
  for (const auto& [name, path] : find_programs()) {
    summaries.emplace(name, path.string());
  }
  summaries.erase(onnx_program);
  for (const auto& [name, summary] : summaries) {
    try {
      app.add_subcommand(name, summary);
    } catch (const CLI::ConstructionError&) {
      continue;  // A file whose name is taken, or cannot be a subcommand's.
    }
  }
}

void print_log(void* /*user*/, int32_t /*level*/, const char* message) {
  std::fprintf(stderr, "tenon: %s\n", console::printable_lines(message).c_str());
}

int run(std::vector<std::string> arguments) {
  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }

  CLI::App app("Runs machine-learning work on any device that has a Tenon driver.", "tenon");
  app.set_version_flag(
      "--version", fmt::format("tenon {} (ABI {}.{})", TENON_VERSION, TN_ABI_MAJOR, TN_ABI_MINOR));
  app.require_subcommand(1);

  bool devices_as_json = false;
  CLI::App* devices = app.add_subcommand("devices", "List the devices, and the skipped drivers");
  devices->add_flag("--json", devices_as_json, "Print JSON");
  devices->callback([&] {
    // A warning says why a driver is not even listed, such as a folder that cannot be read.
    tn_set_logger(TN_LOG_WARNING, print_log, nullptr);
    print_devices(devices_as_json);
  });

  OperatorsRequest request;
  CLI::App* ops = app.add_subcommand("ops", "Show how a device runs each operator and dtype");
  ops->add_option("operators", request.names, "Only these operators");
  ops->add_option("--device", request.device, "Such as cpu or opencl:1; by default the best");
  ops->add_flag("--json", request.as_json, "Print JSON");
  ops->callback([&] { print_operators(request); });
  console::refuse_empty_values(*ops);

  if (arguments.empty() || arguments.front().starts_with('-')) {
    list_programs(app);
  } else if (!devices->check_name(arguments.front()) && !ops->check_name(arguments.front())) {
    return run_external(arguments.front(), {arguments.begin() + 1, arguments.end()});
  }
  if (arguments.empty()) {
    fmt::print(stderr, "{}", app.help());
    return exit_usage;
  }

  try {
    // CLI11 takes its words last first.
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : exit_usage;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  tn_set_logger(TN_LOG_ERROR, tenon::cli::print_log, nullptr);
  try {
    return tenon::cli::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tenon: %s\n", tenon::console::printable_lines(error.what()).c_str());
    return EXIT_FAILURE;
  }
}
