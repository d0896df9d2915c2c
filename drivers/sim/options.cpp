#include "drivers/sim/options.h"

#include <cstdlib>
#include <string_view>

#include "drivers/common/values.h"

namespace tenon::sim {
namespace {

using driver::integer_option;

constexpr int64_t longest_delay_us = 60'000'000;

std::string read_text(const tn_named_value& option) {
  if (option.value.kind != TN_VALUE_TEXT || option.value.as.text == nullptr) {
    driver::fail(TN_ERROR_INVALID_ARGUMENT, "the option {} must be text", option.name);
  }
  return option.value.as.text;
}

}  // namespace

void Injection::configure(const tn_named_value& option) {
  const tn_value& value = option.value;
  if (value.kind == TN_VALUE_INTEGER && value.as.integer >= 0) {
    number_ = value.as.integer;
  } else if (value.kind == TN_VALUE_REAL && value.as.real >= 0 && value.as.real <= 1) {
    probability_ = value.as.real;
  } else {
    driver::fail(TN_ERROR_INVALID_ARGUMENT,
                 "the option {} must be the number of a call, or a probability from 0 to 1",
                 option.name);
  }
  // Keeps two kinds of failure with one probability from striking together.
  for (const char letter : std::string_view(option.name)) {
    salt_ = Random(salt_ + letter).next();
  }
}

bool Injection::strikes(uint64_t seed) {
  const uint64_t call = calls_.fetch_add(1, std::memory_order_relaxed) + 1;
  return call == number_ || Random(Random(seed ^ salt_).next() + call).chance(probability_);
}

Options::Options(std::span<const tn_named_value> options) {
  const char* chosen = secure_getenv("TENON_SIM_PROFILE");
  if (chosen != nullptr && *chosen != '\0') {
    profile = chosen;
  }
  for (const tn_named_value& option : options) {
    const std::string_view name = option.name;
    if (name == "profile") {
      profile = read_text(option);
    } else if (name == "memory_size") {
      memory_size = integer_option(option, 0, INT64_MAX);
    } else if (name == "subgraphs") {
      subgraphs = integer_option(option, 0, 1) != 0;
    } else if (name == "seed") {
      pace.seed = integer_option(option, 0, INT64_MAX);
    } else if (name == "delay_us") {
      pace.delay = std::chrono::microseconds(integer_option(option, 0, longest_delay_us));
    } else if (name == "jitter_us") {
      pace.jitter = std::chrono::microseconds(integer_option(option, 0, longest_delay_us));
    } else if (name == "fail_allocation") {
      fail_allocation.configure(option);
    } else if (name == "fail_submission") {
      fail_submission.configure(option);
    } else if (name == "fail_transfer") {
      fail_transfer.configure(option);
    } else if (name == "fail_launch") {
      fail_launch.configure(option);
    } else if (name == "lose_device") {
      lose_device.configure(option);
    } else {
      driver::fail(TN_ERROR_INVALID_ARGUMENT, "there is no option {}", name);
    }
  }
}

}  // namespace tenon::sim
