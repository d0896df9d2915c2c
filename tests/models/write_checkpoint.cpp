// Writes a seeded checkpoint, for tests that are not in C++.
#include <fmt/core.h>

#include <exception>
#include <map>
#include <string>

#include "tests/models/seeded_checkpoint.h"

int main(int argc, char** argv) try {
  using tenon::testing::ModelShape;
  const std::map<std::string, ModelShape> shapes = {
      {"tiny-gpt2", {.architecture = "gpt2"}},      {"tiny-llama", {.architecture = "llama"}},
      {"tiny-qwen2", {.architecture = "qwen2"}},    {"gpt2", tenon::testing::gpt2_shape()},
      {"smollm2", tenon::testing::smollm2_shape()},
  };
  if (argc != 3 || !shapes.contains(argv[1])) {
    fmt::print(stderr,
               "usage: write_checkpoint tiny-gpt2|tiny-llama|tiny-qwen2|gpt2|smollm2 FOLDER\n");
    return 2;
  }
  tenon::testing::SeededCheckpoint(shapes.at(argv[1])).write(argv[2]);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "write_checkpoint: {}\n", error.what());
  return 1;
}
