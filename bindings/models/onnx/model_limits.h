// What bounds the time and the memory that a small file can ask for. docs/limits.md states them.
#pragma once

#include <cstdint>
#include <string_view>

#include "bindings/models/report.h"

namespace tenon::models::onnx {

struct Limit {
  int64_t most;
  std::string_view things;

  void check(int64_t count) const {
    if (count > most) {
      fail(TN_ERROR_UNSUPPORTED, "there are more than {} {}, which is the limit", most, things);
    }
  }
};

namespace limits {

// The largest exports have some 100,000 nodes, of ten fields each.
inline constexpr Limit nodes{1 << 20, "nodes, with functions inlined and loops unrolled"};
inline constexpr Limit tensors{1 << 20, "tensors, with functions inlined and loops unrolled"};
inline constexpr Limit fields{1 << 23, "fields in the messages of the model"};
inline constexpr Limit attributes{256, "attributes in one node or function"};
inline constexpr Limit sparse_bytes{int64_t{1} << 32, "bytes in the sparse tensors, made dense"};

// Each turn or step adds a copy of some nodes.
inline constexpr Limit turns{10'000, "turns in a loop"};
inline constexpr Limit steps{1 << 14, "steps to unroll in one operator"};
inline constexpr Limit items{1 << 16, "items in a sequence"};

// These are read, or made, on the host.
inline constexpr Limit list_length{1 << 16, "elements in a list of sizes, axes or scales"};
inline constexpr Limit table_length{1 << 23, "weights in the table that resizes an axis"};

// Both are walked by recursion. Exporters nest a few graphs, and a function for each level of a
// network's modules.
inline constexpr int deepest_graph = 32;
inline constexpr int deepest_call = 100;

}  // namespace limits
}  // namespace tenon::models::onnx
