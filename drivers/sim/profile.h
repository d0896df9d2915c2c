// What sets one simulated chip apart from another. docs/sim.md describes the file format.
#pragma once

#include <tenon/types.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

namespace tenon::sim {

struct Profile {
  std::string name;

  int64_t alignment = 16;
  int64_t tail_padding = 0;
  int64_t copy_alignment = 1;
  bool pinned_copies = true;

  int64_t max_events = INT64_MAX;
  bool timestamps = true;

  bool portable_kernels = true;
  int64_t max_subgraph_nodes = INT64_MAX;
  int64_t max_dimension = INT64_MAX;
  bool dense_only = false;
  bool checks_indices = true;
  std::vector<std::string> channels_last;
  std::array<int64_t, 2> weight_tile{8, 32};
  std::vector<int64_t> dtypes;  // what `missing_dtypes` leaves
  std::vector<std::pair<std::string, tn_dtype>> missing_kernels;
};

// `name` is a built-in profile's, or else a path.
Profile load_profile(const std::string& name);

}  // namespace tenon::sim
