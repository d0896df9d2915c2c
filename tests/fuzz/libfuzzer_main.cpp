// Drives a target with libFuzzer, which names the functions below and has `main`.
// NOLINTBEGIN(readability-identifier-naming)
#include <fmt/core.h>
#include <sanitizer/lsan_interface.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <filesystem>

#include "tests/fuzz/target.h"
#include "tests/models/seeded_checkpoint.h"

namespace {

const tenon::fuzz::Target* target;
tenon::fuzz::Seeds seeds;
std::clock_t deadline;

}  // namespace

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

// Takes the first two arguments, and leaves the rest to libFuzzer.
TN_EXPORT int LLVMFuzzerInitialize(int* count, char*** arguments) {
  char** words = *arguments;
  if (*count < 4) {
    fmt::print(stderr, "usage: fuzz_guided TARGET CPU_SECONDS CORPUS [LIBFUZZER_OPTION...]\n");
    std::exit(2);
  }
  target = &tenon::fuzz::find_target(words[1]);
  deadline = std::stol(words[2]) * CLOCKS_PER_SEC;
  const std::filesystem::path corpus = words[3];
  std::filesystem::create_directories(corpus);
  seeds = target->make_seeds();
  for (size_t index = 0; index < seeds.size(); ++index) {
    tenon::testing::write_file(corpus / fmt::format("seed-{}", index), seeds[index]);
  }
  // libFuzzer follows only the modules that are loaded when it starts.
  std::ignore = tenon::fuzz::shared_cpu();
  words[2] = words[0];
  *count -= 2;
  *arguments += 2;
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try_input(*target, {reinterpret_cast<const char*>(data), size});
  // libFuzzer's own limit is by the wall clock. This signal asks it to stop, which it does without
  // looking for leaks.
  if (std::clock() > deadline) {
    __lsan_do_leak_check();
    std::raise(SIGUSR1);
  }
  return 0;
}

TN_EXPORT size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  tenon::fuzz::Random random(seed);
  if (random.one_in(5)) {
    return LLVMFuzzerMutate(data, size, most);
  }
  std::string input(data, data + size);
  target->mutate(input, seeds, random);
  input.resize(std::min(input.size(), most));
  std::ranges::copy(input, data);
  return input.size();
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
