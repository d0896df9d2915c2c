// The program behind `tenon run`, `bench`, `explain` and `compare`. Its first argument says which.
#include <tenon/tenon.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "bindings/cli/onnx/commands.h"
#include "bindings/cli/onnx/output.h"
#include "bindings/console/arguments.h"

namespace tenon::cli {
namespace {

constexpr int exit_usage = 2;

CLI::Validator one_of(const std::vector<std::string>& choices) {
  return CLI::IsMember(choices);
}

CLI::Validator precision_level() {
  return one_of({"O0", "O1", "O2", "O3"});
}

CLI::Validator at_least(int64_t minimum) {
  return console::whole_number<int64_t>(minimum, INT32_MAX);
}

// An option that may be repeated. Each takes one word, so that the model may follow it.
CLI::Option* add_list(CLI::App& command, const char* name, const char* form,
                      std::vector<std::string>& words, const char* help) {
  return command.add_option(name, words, help)->type_name(form)->allow_extra_args(false);
}

void add_input_options(CLI::App& command, InputRequest& inputs) {
  const auto add_files = [&](const std::vector<std::string>& words) {
    inputs.files.insert(inputs.files.end(), words.begin(), words.end());
  };
  command.add_option_function<std::vector<std::string>>("inputs", add_files, "As for --input")
      ->type_name("NAME=FILE");
  command
      .add_option_function<std::vector<std::string>>(
          "-i,--input", add_files, "An input from a .npy file; with none, all are seeded")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false);
  command.add_option("--seed", inputs.seed, "Seed the inputs that have no file; 0 by default")
      ->transform(console::whole_number<int64_t>(0, INT64_MAX));
  add_list(command, "--dim", "NAME=SIZE", inputs.dims, "The size of a named dimension");
  add_list(command, "--shape", "NAME=SIZE,...", inputs.shapes, "The shape of a seeded input");
  add_list(command, "--range", "NAME=LOW:HIGH", inputs.ranges, "The values of a seeded input");
}

void add_target_options(CLI::App& command, Target& target) {
  command.add_option("--device", target.device, "Such as cpu or opencl:1; by default the best");
  command.add_option("--threads", target.threads, "For cpu; by default all")
      ->transform(at_least(1));
  command.add_option("--kernels", target.kernels, "Which kernels to try first")
      ->check(one_of({"native", "portable"}));
  command.add_flag("--fallback", target.allows_fallback, "Run on the host what the device lacks");
  command.add_option("--precision", target.precision, "How much to compute in 16 bits; O0 is none")
      ->check(precision_level());
  command.add_option("--precision-dtype", target.precision_dtype, "f16 by default")
      ->check(one_of({"f16", "bf16"}));
  add_list(command, "--precision-lower", "NAME,...", target.lowered,
           "Operators or nodes to compute in 16 bits");
  add_list(command, "--precision-keep", "NAME,...", target.kept,
           "Operators or nodes to keep in f32");
  add_list(command, "--skip-passes", "PASS,...", target.skipped_passes,
           "Passes to leave out, or all");
  // Options take effect in the order in which they are added, so this adds to --skip-passes.
  command.add_flag_callback(
      "--no-fuse", [&] { target.skipped_passes.emplace_back("composites,epilogues,fuse"); },
      "Skip the passes composites, epilogues and fuse");
}

CLI::App& add_command(CLI::App& app, const char* name, const char* summary, ModelRequest& model) {
  CLI::App& command = *app.add_subcommand(name, summary);
  command.add_option("model", model.path, "An ONNX file")->type_name("FILE")->required();
  add_input_options(command, model.inputs);
  add_target_options(command, model.target);
  command.add_option("--driver", model.driver, "A driver's module, to load and use by default")
      ->type_name("FILE");
  command.add_flag("--json", model.as_json, "Print JSON");
  return command;
}

void add_run(CLI::App& app, ModelRequest& model, RunRequest& request) {
  CLI::App& command = add_command(app, "run", "Runs a model once.", model);
  command.add_option("-o,--output-dir", request.folder, "Write each output there, as .npy")
      ->type_name("FOLDER");
  add_list(command, "--value", "NAME", request.values,
           "Give this value of the graph in place of the outputs");
  command.callback([&] { run_model(model, request); });
}

void add_bench(CLI::App& app, ModelRequest& model, BenchRequest& request) {
  CLI::App& command = add_command(app, "bench", "Times a model, in all and by operator.", model);
  command.add_option("--runs", request.runs, "How many to time; by default two seconds' worth")
      ->transform(at_least(1));
  command.add_option("--warm-up", request.warm_up, "Untimed runs after the first; 3 by default")
      ->transform(at_least(0));
  command.callback([&] { bench_model(model, request); });
}

void add_explain(CLI::App& app, ModelRequest& model, ExplainRequest& request) {
  CLI::App& command =
      add_command(app, "explain", "Shows a model's placement, fusion and memory.", model);
  CLI::Option* folder = command.add_option("-o,--graphviz", request.folder,
                                           "Draw the graph there, before and after the passes");
  folder->type_name("FOLDER");
  add_list(command, "--stage", "PASS,...", request.stages, "Also draw it after these, or all")
      ->delimiter(',')
      ->needs(folder);
  command.add_flag("--steps", request.lists_steps, "List every step in order");
  command.callback([&] { explain_model(model, request); });
}

void add_compare(CLI::App& app, ModelRequest& model, CompareRequest& request) {
  CLI::App& command =
      add_command(app, "compare",
                  "Checks a model's outputs against a baseline, and traces a difference.", model);
  Target& baseline = request.baseline;
  command.add_option("--against", baseline.device, "The baseline's device; cpu by default");
  command.add_option("--against-precision", baseline.precision, "The baseline's; O0 by default")
      ->check(precision_level());
  add_list(command, "--against-skip-passes", "PASS,...", baseline.skipped_passes,
           "The baseline's, or none; all by default");
  command.add_option("--tolerance", request.tolerance,
                     "Relative to the largest value; by default as the precision suggests");
  command.add_option("--memory", request.megabytes, "For intermediate values; 1024 by default")
      ->type_name("MIB")
      ->transform(at_least(0));
  command.callback([&] {
    if (request.tolerance && !(*request.tolerance >= 0)) {
      fail<UsageError>("--tolerance is {}, and must be 0 or more", *request.tolerance);
    }
    std::erase(baseline.skipped_passes, "none");
    compare_model(model, request);
  });
}

int run(int argc, char** argv) {
  CLI::App app("Works with ONNX models.", "tenon");
  app.require_subcommand(1);
  ModelRequest model;
  RunRequest run_request;
  BenchRequest bench_request;
  ExplainRequest explain_request;
  CompareRequest compare_request;
  add_run(app, model, run_request);
  add_bench(app, model, bench_request);
  add_explain(app, model, explain_request);
  add_compare(app, model, compare_request);
  for (CLI::App* command : app.get_subcommands({})) {
    console::refuse_empty_values(*command);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
  } catch (const CLI::ParseError& error) {
    fail<UsageError>("{}; --help lists the options", error.what());
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
  return EXIT_SUCCESS;
}

// A command may compile a model many times, and each would repeat its warnings.
void print_log(void* printed, int32_t /*level*/, const char* message) {
  if (static_cast<std::set<std::string>*>(printed)->insert(message).second) {
    note(message);
  }
}

int run_and_report(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const UsageError& error) {
    note(error.what());
    return exit_usage;
  } catch (const std::bad_alloc&) {
    note("the host is out of memory");
  } catch (const std::exception& error) {
    note(error.what());
  }
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  std::set<std::string> printed;
  tn_set_logger(TN_LOG_WARNING, tenon::cli::print_log, &printed);
  const int status = tenon::cli::run_and_report(argc, argv);
  tn_set_logger(TN_LOG_WARNING, nullptr, nullptr);
  return status;
}
