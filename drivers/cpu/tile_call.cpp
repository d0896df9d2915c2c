#include "drivers/cpu/tile_call.h"

#include <algorithm>

namespace tenon::cpu {
namespace {

// Runs one call's kernel over a tile, as lines of neighbouring elements of its target: the tile's
// rows, or all of it at once, or the one column of a value that changes only by row.
class Caller {
 public:
  Caller(const TileCall& call, const Tile& tile, bool is_full_width)
      : call_(call),
        tile_(tile),
        rows_(call.target.row_stride == 0 ? 1 : tile.rows),
        runs_down_(call.target.column_stride == 0),
        lines_(runs_down_ || (call.joins_rows && is_full_width) ? 1 : rows_),
        length_((lines_ == 1 ? rows_ : 1) * (runs_down_ ? 1 : tile.columns)) {}

  void operator()(MapKernel kernel) const {
    for (int64_t line = 0; line < lines_; ++line) {
      kernel(source(0, line).values, target(line), length_);
    }
  }

  void operator()(ZipKernel kernel) const {
    for (int64_t line = 0; line < lines_; ++line) {
      const Run a = source(0, line);
      const Run b = source(1, line);
      kernel(a.values, a.step, b.values, b.step, target(line), length_);
    }
  }

  void operator()(TernaryKernel kernel) const {
    for (int64_t line = 0; line < lines_; ++line) {
      kernel(source(0, line), source(1, line), source(2, line), target(line), length_);
    }
  }

  void operator()(ReductionKernel kernel) const {
    for (int64_t row = 0; row < rows_; ++row) {
      *target(row) = static_cast<float>(kernel(source(0, row).values, tile_.columns));
    }
  }

  void operator()(TileCall::WholeRows function) const {
    for (int64_t row = 0; row < rows_; ++row) {
      function.kernel(source(0, row).values, target(row), tile_.columns);
    }
  }

  void operator()(NormKernel kernel) const {
    for (int64_t row = 0; row < rows_; ++row) {
      kernel(source(0, row).values, source(1, row).values, source(2, row).values, call_.epsilon,
             target(row), tile_.columns);
    }
  }

  void operator()(BlockKernel kernel) const {
    const TilePlace& from = call_.sources[0];
    kernel({.rows = lines_,
            .columns = length_,
            .source = address(from, 0),
            .source_row_stride = from.row_stride,
            .source_column_stride = step(from),
            .target = target(0),
            .target_row_stride = call_.target.row_stride});
  }

  void operator()(TileCall::Write write) const {
    for (int64_t line = 0; line < lines_; ++line) {
      if (step(call_.target) <= 1) {
        write.kernel(source(0, line).values, address(call_.target, line), length_);
      } else if (call_.target.element_size == sizeof(uint32_t)) {
        scatter<uint32_t>(write.kernel, line);
      } else if (call_.target.element_size == sizeof(uint16_t)) {
        scatter<uint16_t>(write.kernel, line);
      } else {
        scatter<uint8_t>(write.kernel, line);
      }
    }
  }

 private:
  int64_t step(const TilePlace& place) const {
    return runs_down_ ? place.row_stride : place.column_stride;
  }

  // Null for a source that is left out.
  std::byte* address(const TilePlace& place, int64_t line) const {
    return tile_.bases[place.base] + (place.offset + line * place.row_stride) * place.element_size;
  }

  float* target(int64_t line) const {
    return reinterpret_cast<float*>(address(call_.target, line));
  }

  Run source(size_t index, int64_t line) const {
    const TilePlace& place = call_.sources[index];
    return {reinterpret_cast<const float*>(address(place, line)), step(place)};
  }

  template <typename Element>
  void scatter(MapKernel convert, int64_t line) const {
    constexpr int64_t batch = 64;
    std::array<Element, batch> converted;
    auto* elements = reinterpret_cast<Element*>(address(call_.target, line));
    const int64_t stride = step(call_.target);
    for (int64_t first = 0; first < length_; first += batch) {
      const int64_t count = std::min(batch, length_ - first);
      convert(source(0, line).values + first, converted.data(), count);
      for (int64_t index = 0; index < count; ++index) {
        elements[(first + index) * stride] = converted[index];
      }
    }
  }

  const TileCall& call_;
  const Tile& tile_;
  int64_t rows_;
  bool runs_down_;
  int64_t lines_;
  int64_t length_;
};

}  // namespace

void TileCall::run(const Tile& tile, bool is_full_width) const {
  std::visit(Caller(*this, tile, is_full_width), kernel);
}

}  // namespace tenon::cpu
