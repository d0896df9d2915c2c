#include "tests/conformance/runner/policy.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "common/text_limits.h"
#include "tests/conformance/embedded.h"
#include "tests/conformance/runner/runner.h"
#include "tests/conformance/runner/selection.h"

namespace tenon::conformance {
namespace {

constexpr int64_t waiver_format = 1;

std::string place_of(const std::string& path, const toml::source_region& source) {
  return fmt::format("{}:{}", path, source.begin.line);
}

[[noreturn]] void reject(const std::string& place, std::string_view complaint) {
  throw std::runtime_error(fmt::format("{}: {}", place, complaint));
}

void check_keys(const toml::table& table, std::string_view first, std::string_view second,
                const std::string& path) {
  for (const auto& [key, value] : table) {
    if (key != first && key != second) {
      reject(place_of(path, key.source()),
             fmt::format("unknown key '{}'; here there are only '{}' and '{}'", key.str(), first,
                         second));
    }
  }
}

// One string or a list of them. Nothing for anything else.
std::vector<std::string> strings(toml::node_view<const toml::node> view) {
  if (view.is_string()) {
    return {view.value_or(std::string())};
  }
  std::vector<std::string> result;
  if (view.is_array() && view.is_homogeneous<std::string>()) {
    for (const toml::node& item : *view.as_array()) {
      result.push_back(item.value_or(std::string()));
    }
  }
  return result;
}

void add_waivers(const toml::table& entry, const std::string& path, std::vector<Waiver>& waivers) {
  check_keys(entry, "cases", "reason", path);
  const std::string place = place_of(path, entry.source());
  const std::vector<std::string> patterns = strings(entry["cases"]);
  const std::string reason = entry["reason"].value_or(std::string());
  if (patterns.empty()) {
    reject(place, "a waiver needs 'cases': a pattern, or a list of patterns");
  }
  if (reason.find_first_not_of(" \t\r\n") == std::string::npos) {
    reject(place, "a waiver needs a 'reason', as text");
  }
  for (const std::string& pattern : patterns) {
    waivers.push_back({pattern, reason, place});
  }
}

// "operators/NAME/DTYPE/*" for each pair that a profile's group lists.
void add_operator_patterns(const toml::table& group, std::vector<std::string>& patterns) {
  for (const std::string& name : strings(group["names"])) {
    for (const std::string& dtype : strings(group["dtypes"])) {
      patterns.push_back(fmt::format("operators/{}/{}/*", name, dtype));
    }
  }
}

}  // namespace

std::vector<Waiver> parse_waivers(std::string_view text, const std::string& path,
                                  std::span<const Case> cases) {
  if (const std::string excess = text_limits::toml_excess(text); !excess.empty()) {
    reject(path, "it " + excess);
  }
  toml::table file;
  try {
    file = toml::parse(text);
  } catch (const toml::parse_error& error) {
    reject(place_of(path, error.source()),
           fmt::format("this is not TOML in UTF-8: {}", error.description()));
  }
  check_keys(file, "format", "waiver", path);
  if (file["format"].value_exact<int64_t>() != waiver_format) {
    reject(path, fmt::format("a waiver file must start with 'format = {}'", waiver_format));
  }
  std::vector<Waiver> waivers;
  if (const toml::node* entries = file.get("waiver")) {
    if (!entries->is_array_of_tables()) {
      reject(place_of(path, entries->source()), "each waiver must be a [[waiver]] table");
    }
    for (const toml::node& entry : *entries->as_array()) {
      add_waivers(*entry.as_table(), path, waivers);
    }
  }
  for (const Waiver& waiver : waivers) {
    const auto fits = [&](const Case& test) { return matches(waiver.pattern, test.name); };
    if (std::ranges::none_of(cases, fits) && waiver.pattern != process_exit_name) {
      reject(waiver.place,
             fmt::format("the waiver '{}' matches no case. A pattern must fit a whole name, as "
                         "'operators/add/f16/*' does; --list shows the names",
                         waiver.pattern));
    }
  }
  return waivers;
}

std::vector<Waiver> read_waivers(const std::string& path, std::span<const Case> cases) {
  if (std::filesystem::is_directory(path)) {
    reject(path, "cannot read the waivers: it is a folder");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    reject(path, fmt::format("cannot read the waivers: {}", std::strerror(errno)));
  }
  // One byte more than the limit is enough to refuse it.
  std::string text(text_limits::largest_toml + 1, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  return parse_waivers(text, path, cases);
}

std::string Profile::label() const {
  return fmt::format("{}@{}", name, version);
}

bool Profile::covers(const std::string& case_name) const {
  // A case is filed under its input's dtype. Many chips lack these, so needing a cast from f32 must
  // not mean needing a cast to one of them.
  constexpr std::array rare_results = {"*dtype=f64*", "*dtype=u16*", "*dtype=u32*", "*dtype=u64*"};
  // The released profiles need linear without an addend, and only with its first five activations.
  // The sequence of attributes runs all of them.
  constexpr std::array beyond_released = {"operators/linear/*/addend*",
                                          "operators/linear/*=sigmoid*",
                                          "operators/linear/*=tanh*",
                                          "operators/linear/*=leaky_relu*",
                                          "operators/linear/*=hard_swish*",
                                          "operators/linear/*=relu6*",
                                          "operators/linear/*/sequences/attributes"};
  const auto fits = [&](const std::string& pattern) { return matches(pattern, case_name); };
  return std::ranges::any_of(patterns, fits) && std::ranges::none_of(rare_results, fits) &&
         std::ranges::none_of(beyond_released, fits);
}

std::vector<Profile> built_in_profiles() {
  const toml::table file = toml::parse(embedded_file("profiles.toml"));
  std::vector<Profile> profiles;
  for (const toml::node& node : *file["profile"].as_array()) {
    const toml::table& entry = *node.as_table();
    Profile profile{.name = entry["name"].value_or(std::string()),
                    .version = entry["version"].value_or(0),
                    .summary = entry["summary"].value_or(std::string()),
                    .patterns = strings(entry["cases"])};
    if (const toml::array* groups = entry["operators"].as_array()) {
      for (const toml::node& group : *groups) {
        add_operator_patterns(*group.as_table(), profile.patterns);
      }
    }
    for (const Profile& earlier : profiles) {
      if (std::ranges::count(strings(entry["includes"]), earlier.label()) != 0) {
        std::ranges::copy(earlier.patterns, std::back_inserter(profile.patterns));
      }
    }
    profiles.push_back(std::move(profile));
  }
  return profiles;
}

Profile find_profile(const std::string& wanted) {
  std::vector<std::string> labels;
  Profile found{.version = 0};
  for (const Profile& profile : built_in_profiles()) {
    labels.push_back(profile.label());
    if (profile.label() == wanted || (profile.name == wanted && profile.version > found.version)) {
      found = profile;
    }
  }
  if (found.version == 0) {
    throw std::runtime_error(
        fmt::format("there is no profile '{}'; there are {}", wanted, fmt::join(labels, ", ")));
  }
  return found;
}

Result judge(Result result, std::span<const Profile> required, std::span<const Waiver> waivers) {
  for (const Profile& profile : required) {
    if (result.outcome == Outcome::unsupported && !result.large && profile.covers(result.name)) {
      result.outcome = Outcome::fail;
      result.message = fmt::format("the profile {} needs it: {}", profile.label(), result.message);
    }
  }
  const auto waiver = std::ranges::find_if(
      waivers, [&](const Waiver& each) { return matches(each.pattern, result.name); });
  if (waiver == waivers.end() || result.outcome == Outcome::unsupported) {
    return result;
  }
  result.waiver = waiver->reason;
  if (result.outcome == Outcome::pass) {
    result.outcome = Outcome::unexpected_pass;
    result.message = fmt::format("it passed, so the waiver at {} is too wide", waiver->place);
  } else {
    result.message = fmt::format("{}: {}", name_of(result.outcome), result.message);
    result.outcome = Outcome::expected_failure;
  }
  return result;
}

}  // namespace tenon::conformance
