// Runs the program as a user does.
#include <doctest/doctest.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/conformance/reports/report.h"

namespace tenon::conformance {
namespace {

struct Ending {
  int status = 0;
  std::string output;

  [[nodiscard]] bool says(std::string_view part) const {
    return output.find(part) != std::string::npos;
  }
};

// A folder of its own to run in.
class Folder {
 public:
  Folder() : path_(std::filesystem::temp_directory_path() / "tenon-conformance-XXXXXX") {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  void write(const std::string& name, const std::string& text) const {
    std::ofstream(path_ + "/" + name) << text;
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ifstream file(path_ + "/" + name);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  [[nodiscard]] Ending run(const std::string& arguments, const std::string& variables = "") const {
    const std::string command = "cd " + shell_quoted(path_) + " && " + variables + " " +
                                shell_quoted(TENON_CONFORMANCE) + " " + arguments + " >log 2>&1";
    const int status = std::system(command.c_str());
    return {WEXITSTATUS(status), read("log")};
  }

 private:
  std::string path_;
};

// `reference` has one device, so it declines this case.
const std::string declined = "runtime/optional/threads_alternate_between_devices";
const std::string plain_add = "--filter operators/add/f32/plain";
const std::string declining_driver =
    "--driver " + shell_quoted(TENON_FAULTY_MODULE) + " --option declines_every_node=1";

TEST_CASE("a good run writes its three reports") {
  const Folder folder;
  const Ending ending = folder.run("--driver " + shell_quoted(TENON_REFERENCE_MODULE) + " " +
                                   plain_add + " --json r.json --junit r.xml --html r.html");
  CAPTURE(ending.output);
  CHECK(ending.status == 0);
  CHECK(ending.says("1 pass"));
  CHECK(folder.read("r.json").find(R"("outcome": "pass")") != std::string::npos);
  CHECK(folder.read("r.xml").find(R"(name="operators/add/f32/plain")") != std::string::npos);
  CHECK(folder.read("r.html").find("Passed") != std::string::npos);
}

TEST_CASE("a run that executes nothing fails") {
  const Folder folder;
  for (const std::string& filter : {std::string("no_such_case"), declined}) {
    const Ending ending = folder.run("--device reference --filter " + filter);
    CAPTURE(ending.output);
    CHECK(ending.status == 1);
    CHECK(ending.says("nothing was executed"));
  }
}

TEST_CASE("a driver that declines every node fails, though its views pass") {
  const Ending ending =
      Folder().run(declining_driver + " --quick --filter /pad/ --filter /reshape/ --filter /add/");
  CAPTURE(ending.output);
  CHECK(ending.status == 1);
  CHECK(ending.says("passed none that needs a kernel"));
}

TEST_CASE(
    "with --fallback a model runs on a device that lacks its operators, and meets no profile") {
  const std::string bert = declining_driver + " --filter models/bert/f32";
  CHECK(Folder().run(bert).says("\n1 unsupported in"));
  const Ending ending = Folder().run(bert + " --fallback");
  CAPTURE(ending.output);
  CHECK(ending.says("\n1 pass in"));
  CHECK_FALSE(ending.says("profile"));
  CHECK(Folder().run(bert + " --fallback --profile language").status == 2);
}

TEST_CASE("a profile does not need a large case") {
  const Ending ending = Folder().run(
      declining_driver + " --large --profile training --filter operators/matmul/f16/past_2_31");
  CAPTURE(ending.output);
  CHECK(ending.says("\n1 unsupported in"));
}

TEST_CASE("a failure's replay gives the same failure") {
  const Folder folder;
  folder.write("my waivers", "format = 1\n[[waiver]]\ncases = '*/neg/i8/plain'\nreason = 'x'");
  const Ending first =
      folder.run("--device reference --filter /neg/i8/ --seed 5 --waivers 'my waivers'");
  CHECK(first.status == 1);
  const std::string replay =
      "--device reference --waivers 'my waivers' --seed 5 --filter operators/neg/i8/plain";
  REQUIRE(first.says("tenon conformance " + replay + "\n"));
  const Ending second = folder.run(replay);
  CHECK(second.status == 1);
  CHECK(second.says("\n1 unexpected pass in"));
}

TEST_CASE("what keeps a run from starting is named, and an earlier report is kept") {
  const Folder folder;
  folder.write("text.so", "no module");
  folder.write("broken.toml", "format = 1\n[[waiver]\n");
  folder.write("stale.toml", "format = 1\n[[waiver]]\ncases = 'operators/gone/*'\nreason = 'x'");
  folder.write("r.json", "earlier");
  const std::vector<std::pair<std::string, std::string>> samples = {
      {"", "--device or --driver"},
      {"--driver missing.so", "missing.so"},
      {"--driver text.so", "text.so"},
      {"--device nonesuch", "nonesuch"},
      {"--device reference --option colour=red", "colour"},
      {"--device reference --option colour", "NAME=VALUE"},
      {"--device reference --profile audio", "no profile 'audio'"},
      {"--device reference --level kernels", "kernels"},
      {"--device reference --timeout nan", "--timeout"},
      {"--device reference --waivers missing.toml", "missing.toml: cannot read"},
      {"--device reference --waivers broken.toml", "broken.toml:2"},
      {"--device reference --waivers stale.toml", "'operators/gone/*' matches no case"},
      {"--device reference --html no/folder/r.html", "cannot write no/folder/r.html"},
  };
  for (const auto& [arguments, cause] : samples) {
    const Ending ending = folder.run(arguments + " --json r.json " + plain_add);
    CAPTURE(ending.output);
    CHECK(ending.status == 2);
    CHECK(ending.says(cause));
    CHECK(folder.read("r.json") == "earlier");
  }
}

TEST_CASE("a model that goes wrong names the first operator to diverge") {
  const Ending ending =
      Folder().run("--filter models/llama/f32 --driver " + shell_quoted(TENON_FAULTY_MODULE),
                   "TENON_PLANTED_FAULT=grouped_heads_interleaved TENON_KERNELS=native");
  CAPTURE(ending.output);
  CHECK(ending.status == 1);
  CHECK(ending.says("The first operator to diverge is attention ('layer0."));
  CHECK(ending.says(" TENON_KERNELS=native "));
  CHECK(ending.says(" TENON_PLANTED_FAULT=grouped_heads_interleaved "));
}

TEST_CASE("a missing launcher is unsupported, but ranks that cannot start are a failure") {
  const Folder folder;
  const std::string run = "--device reference --filter collectives/exit/clean/ranks=1 --launcher ";
  CHECK(folder.run(run + "./absent --json r.json").says("\n1 unsupported in"));
  CHECK(folder.read("r.json").find("./absent: No such file") != std::string::npos);

  // So a rank ends on a host that lacks one of its libraries.
  folder.write("launcher", "exit 127");
  const Ending ending = folder.run(run + "'sh launcher'");
  CAPTURE(ending.output);
  CHECK(ending.says("\n1 fail in"));
  CHECK(ending.says("the launcher exited with status 127"));
}

TEST_CASE("a filter that selects nothing is named beside one that does") {
  const Ending ending = Folder().run("--list --filter models/bert/f32 --filter models/brett");
  CHECK(ending.status == 0);
  CHECK(ending.says("the filter 'models/brett' selects no case"));
  CHECK_FALSE(ending.says("'models/bert/f32'"));
}

// In this draw, the signs of the first nudge cancel in the one row whose scores nearly tie.
TEST_CASE("the bound of a composite finds a single ill-conditioned row") {
  const Ending ending = Folder().run(
      "--device cpu --seed 3 --filter "
      "operators/attention/f32+f16/values/large_mean/scale=12.5,causal=none");
  CAPTURE(ending.output);
  CHECK(ending.status == 0);
}

TEST_CASE("listing needs no device") {
  const Ending ending = Folder().run("--list --level models --quick --filter llama");
  CHECK(ending.status == 0);
  CHECK(ending.output == "models/llama/f32\n");
}

}  // namespace
}  // namespace tenon::conformance
