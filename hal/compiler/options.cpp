#include "hal/compiler/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "hal/base/error.h"

namespace tenon::hal {
namespace {

constexpr std::array<std::string_view, pass_count> pass_names{
    "fold", "simplify", "share", "composites", "epilogues", "subgraphs", "fuse", "layout"};
constexpr std::array<std::string_view, 4> levels{"O0", "O1", "O2", "O3"};
constexpr std::array<std::string_view, 2> low_dtypes{"f16", "bf16"};

Names take_names(Options& options, std::string_view option) {
  const std::string text = options.take_text(option).value_or("");
  Names names;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    const size_t first = text.find_first_not_of(' ', start);
    if (first < end) {
      names.insert(text.substr(first, text.find_last_not_of(' ', end - 1) + 1 - first));
    }
    start = end + 1;
  }
  return names;
}

size_t position_of(std::string_view option, std::string_view value,
                   std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    invalid("{} has \"{}\", which is none of {}", option, value, fmt::join(choices, ", "));
  }
  return found - choices.begin();
}

// The first is the default.
size_t take_choice(Options& options, std::string_view option,
                   std::span<const std::string_view> choices) {
  const std::optional<std::string> value = options.take_text(option);
  return value ? position_of(option, *value, choices) : 0;
}

Precision take_precision(Options& options) {
  Precision precision{
      .level = static_cast<int>(take_choice(options, "precision", levels)),
      .dtype = take_choice(options, "precision_dtype", low_dtypes) == 0 ? TN_F16 : TN_BF16,
      .lowered = take_names(options, "precision_lower"),
      .kept = take_names(options, "precision_keep"),
  };
  for (const std::string& name : precision.lowered) {
    if (precision.kept.contains(name)) {
      invalid("{} is in both precision_lower and precision_keep", name);
    }
    if (precision.level == 0) {
      invalid("precision_lower names {}, but the precision O0 lowers nothing", name);
    }
  }
  return precision;
}

}  // namespace

std::string_view pass_name(Pass pass) {
  return pass_names[static_cast<size_t>(pass)];
}

CompileOptions CompileOptions::read(Options options) {
  CompileOptions read{
      .allows_host = options.take_flag("fallback"),
      .host_name = options.take_text("fallback_device").value_or("cpu"),
      .precision = take_precision(options),
      .explains = options.take_flag("explain"),
      .profiles = options.take_flag("profile"),
  };
  for (const std::string& name : take_names(options, "skip_passes")) {
    if (name == "all") {
      read.skipped.set();
    } else {
      read.skipped.set(position_of("skip_passes", name, pass_names));
    }
  }
  options.refuse_remaining();
  return read;
}

CompileOptions CompileOptions::without_passes() {
  CompileOptions options;
  options.skipped.set();
  return options;
}

}  // namespace tenon::hal
