// Runs the programs of examples/, and checks what they print.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "tests/models/harness.h"
#include "tests/models/oracle.h"

namespace tenon::testing {
namespace {

struct Outcome {
  int exit_code;
  std::string output;  // of both streams
};

Outcome run_example(const std::string& command) {
  REQUIRE_MESSAGE(std::getenv("TENON_EXAMPLES") != nullptr, "set TENON_EXAMPLES to build/examples");
  FILE* pipe = popen(fmt::format("\"$TENON_EXAMPLES\"/{} 2>&1", command).c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string output;
  for (int character = std::fgetc(pipe); character != EOF; character = std::fgetc(pipe)) {
    output += static_cast<char>(character);
  }
  const int status = pclose(pipe);
  REQUIRE_MESSAGE(WIFEXITED(status), output);
  return {WEXITSTATUS(status), output};
}

void check_prints(const std::string& command, const std::string& expected) {
  const Outcome outcome = run_example(command);
  CHECK(outcome.output == expected);
  CHECK(outcome.exit_code == 0);
}

TEST_CASE("the matmul example prints the product") {
  check_prints("matmul", "58 64\n139 154\n");
}

TEST_CASE("the streams example prints each number plus its square") {
  check_prints("two_streams", "2\n6\n12\n20\n");
}

TEST_CASE("the custom operator example runs its expansion on cpu") {
  check_prints("custom_operator cpu", "expanded: -0.2919 0.0000 1.7081 2.8268\n");
}

TEST_CASE("the custom operator example runs its own kernel on opencl") {
  check_prints("custom_operator opencl", "portable: -0.2919 0.0000 1.7081 2.8268\n");
}

TEST_CASE("the generation example prints the oracle's greedy tokens, up to an end token") {
  SeededCheckpoint checkpoint({.tied = false});
  Tokens tokens = {3, 1, 4};
  for (int step = 0; step < 16; ++step) {
    const Logits logits = oracle_logits(checkpoint, tokens);
    const auto last_row = logits.end() - checkpoint.shape.vocabulary;
    tokens.push_back(std::max_element(last_row, logits.end()) - last_row);
  }
  const TemporaryFolder folder;
  const std::string command = fmt::format("generate '{}' 3 1 4", folder.path().string());
  const auto first_new = tokens.begin() + 3;
  checkpoint.write(folder.path());
  check_prints(command, fmt::format("{}\n", fmt::join(first_new, tokens.end(), "\n")));

  checkpoint.config["eos_token_id"] = fmt::to_string(first_new[2]);
  checkpoint.write(folder.path());
  check_prints(command, fmt::format("{}\n{}\n", first_new[0], first_new[1]));

  const Outcome refused = run_example(command + " 67");
  CHECK(refused.exit_code == 1);
  CHECK(refused.output.find("token id 67") != std::string::npos);
}

}  // namespace
}  // namespace tenon::testing
