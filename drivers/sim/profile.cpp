#include "drivers/sim/profile.h"

#include <toml++/toml.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <fstream>
#include <span>

#include "common/text_limits.h"
#include "drivers/common/dtypes.h"
#include "drivers/common/errors.h"
#include "drivers/sim/library.h"

namespace tenon::sim {

// Generated from profiles/*.toml: each file's name and text.
std::span<const std::pair<std::string_view, std::string_view>> built_in_profiles();

namespace {

constexpr int64_t profile_format = 1;
// Far above any chip's alignment, padding or tile, and far below what could overflow a size.
constexpr int64_t max_granule = 4096;

constexpr tn_dtype known_dtypes[] = {TN_BOOL, TN_I8,  TN_I16, TN_I32,  TN_I64, TN_U8, TN_U16,
                                     TN_U32,  TN_U64, TN_F16, TN_BF16, TN_F32, TN_F64};

// One key's value, which knows where it stands for the sake of messages.
class Entry {
 public:
  Entry(std::string_view profile, std::string_view key, const toml::node& node)
      : profile_(profile), key_(key), node_(&node) {}

  [[noreturn]] void reject(std::string_view rule) const {
    driver::fail(TN_ERROR_INVALID_DATA, "profile {}, line {}: {} {}", profile_,
                 node_->source().begin.line, key_, rule);
  }

  bool flag() const {
    if (!node_->is_boolean()) {
      reject("must be true or false");
    }
    return node_->as_boolean()->get();
  }

  int64_t integer(int64_t least, int64_t most) const {
    const auto* value = node_->as_integer();
    if (value == nullptr || value->get() < least || value->get() > most) {
      reject(fmt::format("must be an integer from {} to {}", least, most));
    }
    return value->get();
  }

  int64_t power_of_two() const {
    const int64_t value = integer(1, max_granule);
    if (!std::has_single_bit(static_cast<uint64_t>(value))) {
      reject(fmt::format("must be a power of two, not {}", value));
    }
    return value;
  }

  const std::string& text() const {
    if (!node_->is_string()) {
      reject("must hold text");
    }
    return node_->as_string()->get();
  }

  tn_dtype dtype(std::string_view name) const {
    for (const tn_dtype dtype : known_dtypes) {
      if (driver::dtype_name(dtype) == name) {
        return dtype;
      }
    }
    reject(fmt::format("names the unknown dtype \"{}\"", name));
  }

  std::string library_operator(std::string name) const {
    if (!is_in_library(name)) {
      reject(fmt::format("names \"{}\", which is not in the simulated library", name));
    }
    return name;
  }

  std::vector<Entry> list() const {
    if (!node_->is_array()) {
      reject("must be a list");
    }
    std::vector<Entry> items;
    for (const toml::node& item : *node_->as_array()) {
      items.emplace_back(profile_, key_, item);
    }
    return items;
  }

 private:
  std::string_view profile_;
  std::string_view key_;
  const toml::node* node_;
};

std::array<int64_t, 2> read_tile(const Entry& entry) {
  const std::vector<Entry> sides = entry.list();
  if (sides.size() != 2) {
    entry.reject("must list rows and columns");
  }
  return {sides[0].integer(1, max_granule), sides[1].integer(1, max_granule)};
}

std::pair<std::string, tn_dtype> read_kernel(const Entry& entry) {
  const std::string& text = entry.text();
  const size_t colon = text.find(':');
  if (colon == std::string::npos) {
    entry.reject(fmt::format(R"(must hold "operator:dtype", not "{}")", text));
  }
  return {entry.library_operator(text.substr(0, colon)), entry.dtype(text.substr(colon + 1))};
}

void apply(Profile& profile, std::string_view key, const Entry& entry) {
  if (key == "alignment") {
    profile.alignment = entry.power_of_two();
  } else if (key == "tail_padding") {
    profile.tail_padding = entry.integer(0, max_granule);
  } else if (key == "copy_alignment") {
    profile.copy_alignment = entry.power_of_two();
  } else if (key == "pinned_copies") {
    profile.pinned_copies = entry.flag();
  } else if (key == "max_events") {
    profile.max_events = entry.integer(1, INT64_MAX);
  } else if (key == "timestamps") {
    profile.timestamps = entry.flag();
  } else if (key == "portable_kernels") {
    profile.portable_kernels = entry.flag();
  } else if (key == "max_subgraph_nodes") {
    profile.max_subgraph_nodes = entry.integer(1, INT64_MAX);
  } else if (key == "max_dimension") {
    profile.max_dimension = entry.integer(1, INT64_MAX);
  } else if (key == "dense_only") {
    profile.dense_only = entry.flag();
  } else if (key == "checks_indices") {
    profile.checks_indices = entry.flag();
  } else if (key == "weight_tile") {
    profile.weight_tile = read_tile(entry);
  } else if (key == "channels_last") {
    for (const Entry& item : entry.list()) {
      profile.channels_last.push_back(item.library_operator(item.text()));
    }
  } else if (key == "missing_dtypes") {
    for (const Entry& item : entry.list()) {
      std::erase(profile.dtypes, item.dtype(item.text()));
    }
  } else if (key == "missing_kernels") {
    for (const Entry& item : entry.list()) {
      profile.missing_kernels.push_back(read_kernel(item));
    }
  } else if (key != "format") {
    entry.reject("is not a known key");
  }
}

toml::table parse(const std::string& name) {
  std::string names;
  for (const auto& [file, text] : built_in_profiles()) {
    const std::string_view stem = file.substr(0, file.rfind('.'));
    if (stem == name) {
      return toml::parse(text);
    }
    names += fmt::format("{}{}", names.empty() ? "" : ", ", stem);
  }
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(name, ignored)) {
    driver::fail(TN_ERROR_NOT_FOUND, "profile \"{}\" is neither a file nor one of {}", name, names);
  }
  // One byte more than the limit is enough to refuse it.
  std::string text(text_limits::largest_toml + 1, '\0');
  std::ifstream file(name, std::ios::binary);
  if (!file) {
    driver::fail(TN_ERROR_NOT_FOUND, "profile {} cannot be read", name);
  }
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (const std::string excess = text_limits::toml_excess(text); !excess.empty()) {
    driver::fail(TN_ERROR_INVALID_DATA, "profile {} {}", name, excess);
  }
  return toml::parse(text);
}

}  // namespace

Profile load_profile(const std::string& name) {
  toml::table table;
  try {
    table = parse(name);
  } catch (const toml::parse_error& error) {
    driver::fail(TN_ERROR_INVALID_DATA, "profile {}, line {}: {}", name, error.source().begin.line,
                 error.description());
  }
  if (table["format"].value_exact<int64_t>() != profile_format) {
    driver::fail(TN_ERROR_INVALID_DATA, "profile {} must say format = {}", name, profile_format);
  }

  Profile profile{.name = name};
  for (const tn_dtype dtype : known_dtypes) {
    if (dtype != TN_F64) {
      profile.dtypes.push_back(dtype);
    }
  }
  for (const auto& [key, node] : table) {
    apply(profile, key.str(), Entry(name, key.str(), node));
  }
  return profile;
}

}  // namespace tenon::sim
