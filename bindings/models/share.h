// Which part of a Llama one rank holds, under tensor parallelism.
#pragma once

#include <cstdint>

#include "bindings/models/config.h"

namespace tenon::models {

struct Interval {
  int64_t begin;
  int64_t end;

  [[nodiscard]] int64_t size() const { return end - begin; }
  [[nodiscard]] bool contains(int64_t index) const { return index >= begin && index < end; }
  [[nodiscard]] Interval times(int64_t factor) const { return {begin * factor, end * factor}; }
};

struct Share {
  // The only rank of one holds the whole of any model. Throws if the model cannot be cut that way.
  static Share of(const Config& config, int64_t rank, int64_t ranks);

  int64_t rank;
  int64_t ranks;
  Interval heads;
  Interval key_heads;  // those that its heads read, which other ranks may hold too
  Interval intermediate;
  Interval vocabulary;
  Interval hidden;  // the outputs that it computes of a quantised layer's last projection
};

}  // namespace tenon::models
