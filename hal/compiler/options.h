// The options of tn_graph_compile.
#pragma once

#include <bitset>
#include <set>

#include "hal/base/value.h"

namespace tenon::hal {

// The passes that can be skipped.
enum class Pass : uint8_t { fold, simplify, share, composites, epilogues, subgraphs, fuse, layout };
constexpr size_t pass_count = 8;

std::string_view pass_name(Pass pass);

using Names = std::set<std::string, std::less<>>;

struct Precision {
  int level = 0;
  tn_dtype dtype = TN_F16;
  Names lowered;  // operators and labels, which override the level's own choice
  Names kept;
};

struct CompileOptions {
  // Throws for an option or a value that is unknown.
  static CompileOptions read(Options options);
  static CompileOptions without_passes();

  bool runs(Pass pass) const { return !skipped[static_cast<size_t>(pass)]; }

  bool allows_host = false;
  std::string host_name = "cpu";
  std::bitset<pass_count> skipped;
  Precision precision;
  bool explains = false;
  bool profiles = false;
};

}  // namespace tenon::hal
