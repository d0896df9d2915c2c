// Drives a target with seeded mutations, in any build. Each case depends only on its number.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <span>

#include "tests/fuzz/memory_cap.h"
#include "tests/fuzz/target.h"

namespace tenon::fuzz {
namespace {

constexpr const char* usage =
    R"(usage: fuzz_seeded TARGET COUNT [FIRST]   the seeds, then COUNT mutants
       fuzz_seeded TARGET --case NUMBER    writes that mutant to stdout
       fuzz_seeded TARGET --file PATH      runs one input, and prints why it is refused
)";

// Says which input was running, if the process dies.
std::string last_words;

void speak_on_death() {
  for (const int number : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    // A sanitizer's own handler says more.
    if (action.sa_handler == SIG_DFL) {
      std::signal(number, [](int fatal) {
        std::ignore = write(STDERR_FILENO, last_words.data(), last_words.size());
        std::signal(fatal, SIG_DFL);
        std::raise(fatal);
      });
    }
  }
}

std::string mutant(const Target& target, const Seeds& seeds, uint64_t number) {
  Random random(number);
  std::string input = seeds[number % seeds.size()];
  do {
    target.mutate(input, seeds, random);
  } while (random.one_in(2));
  return input;
}

std::string try_named(const Target& target, const std::string& input, std::string_view name) {
  last_words = fmt::format("in {} of {}\n", name, target.name);
  return try_input(target, input);
}

// A seed that is refused, or mutants that all are, would reach nothing.
bool run_cases(const Target& target, uint64_t first, uint64_t count) {
  const Seeds seeds = target.make_seeds();
  bool are_seeds_valid = true;
  for (size_t index = 0; first == 0 && index < seeds.size(); ++index) {
    const std::string refusal = try_named(target, seeds[index], fmt::format("seed {}", index));
    if (!refusal.empty()) {
      fmt::print(stderr, "seed {} is refused: {}\n", index, refusal);
      are_seeds_valid = false;
    }
  }
  uint64_t accepted = 0;
  for (uint64_t number = first; number < first + count; ++number) {
    const std::string input = mutant(target, seeds, number);
    accepted += try_named(target, input, fmt::format("case {}", number)).empty() ? 1 : 0;
  }
  fmt::print("{} seeds; {} of {} mutants were accepted\n", seeds.size(), accepted, count);
  return are_seeds_valid && accepted > count / 50;
}

int run_command(std::span<char*> words) {
  if (words.size() < 2 || words.size() > 3) {
    throw std::invalid_argument(usage);
  }
  const Target& target = find_target(words[0]);
  const std::string mode = words[1];
  const std::string last = words.size() == 3 ? words[2] : "0";
  const MemoryCap cap;
  speak_on_death();
  if (mode == "--case") {
    const std::string input = mutant(target, target.make_seeds(), std::stoull(last));
    std::fwrite(input.data(), 1, input.size(), stdout);
    return 0;
  }
  if (mode == "--file") {
    std::ifstream file(last, std::ios::binary);
    if (!file) {
      throw std::invalid_argument("cannot read " + last);
    }
    const std::string input(std::istreambuf_iterator<char>(file), {});
    fmt::print("{}\n", try_named(target, input, "the file"));
    return 0;
  }
  return run_cases(target, std::stoull(last), std::stoull(mode)) ? 0 : 1;
}

}  // namespace
}  // namespace tenon::fuzz

int main(int argc, char** argv) try {
  return tenon::fuzz::run_command(std::span(argv, argc).subspan(1));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
