// What a fuzz target is, and what counts as a fault. Two programs drive the targets: one with
// libFuzzer, and one with seeded mutations alone.
#pragma once

#include <cstdint>
#include <iterator>
#include <random>
#include <string>
#include <string_view>
#include <tenon/tenon.hpp>
#include <vector>

namespace tenon::fuzz {

// The same on every platform, which the standard's distributions are not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t below(uint64_t bound) { return engine_() % bound; }
  bool one_in(uint64_t count) { return below(count) == 0; }

  template <typename Items>
  auto& pick(Items& items) {
    return items[below(std::size(items))];
  }

 private:
  std::mt19937_64 engine_;
};

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  // Valid inputs, made here.
  Seeds (*make_seeds)();
  // One change that keeps the input's structure, where it has any. It may borrow from `seeds`.
  void (*mutate)(std::string& input, const Seeds& seeds, Random& random);
  // Throws an Error for an input that Tenon refuses.
  void (*run)(std::string_view input);
};

extern const Target onnx_target;
extern const Target checkpoint_target;
extern const Target small_files_target;
extern const Target calls_target;

// Throws if there is none.
const Target& find_target(std::string_view name);

// Runs one input, and gives the message that refuses it, or "". A fault aborts.
std::string try_input(const Target& target, std::string_view input);

[[noreturn]] void fault(std::string_view what);

// A fault unless the status and the message are a clear refusal.
void check_refusal(tn_status status, std::string_view message);

// Both are opened once.
const Runtime& shared_runtime();
const Device& shared_cpu();

// The pool's limit on every device, so that large sizes are refused and not computed.
inline constexpr int64_t device_memory = 4 << 20;

}  // namespace tenon::fuzz
