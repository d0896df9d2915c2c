// Which taps of each window fall inside x, for the plans that skip padding.
#pragma once

#include <tuple>

#include "drivers/cpu/windows.h"

namespace tenon::cpu {

// So that threads can share a signal, which is one long row.
constexpr int64_t most_span_pixels = 256;

// Neighbouring pixels along one axis of the result, whose windows have the same taps inside x.
struct Span {
  int64_t first;
  int64_t count;
  int64_t first_tap;
  int64_t taps;
  int64_t padded_taps;  // those inside x or its padding
};

// How many taps of a window that starts at `start` come before `bound`.
inline int64_t taps_before(const WindowAxis& axis, int64_t start, int64_t bound) {
  return bound <= start ? 0 : std::min(axis.kernel_size, divide_up(bound - start, axis.dilation));
}

inline Span span_at(const WindowAxis& axis, int64_t pixel) {
  const int64_t start = pixel * axis.step - axis.pad_begin;
  const int64_t first_tap = taps_before(axis, start, 0);
  return {pixel, 1, first_tap, taps_before(axis, start, axis.input_size) - first_tap,
          taps_before(axis, start, axis.input_size + axis.pad_end)};
}

// The spans of an axis. It keeps only where the taps change, so its size does not follow the
// axis's.
class Spans {
 public:
  explicit Spans(const WindowAxis& axis) {
    const auto taps_of = [](const Span& span) {
      return std::tuple(span.first_tap, span.taps, span.padded_taps);
    };
    const int64_t reach = (axis.kernel_size - 1) * axis.dilation;
    for (int64_t pixel = 0; pixel < axis.output_size;) {
      Span span = span_at(axis, pixel);
      if (span.taps == axis.kernel_size) {
        const int64_t last_inside = (axis.input_size - 1 - reach + axis.pad_begin) / axis.step;
        span.count = std::min(last_inside + 1, axis.output_size) - pixel;
      }
      pixel += span.count;
      if (!runs_.empty() && taps_of(runs_.back()) == taps_of(span)) {
        runs_.back().count += span.count;
      } else {
        runs_.push_back(span);
      }
    }
    for (const Span& run : runs_) {
      starts_.push_back(starts_.back() + divide_up(run.count, most_span_pixels));
    }
  }

  int64_t count() const { return starts_.back(); }

  Span operator[](int64_t index) const {
    const auto run = std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
    const int64_t skipped = (index - starts_[run]) * most_span_pixels;
    Span span = runs_[run];
    span.first += skipped;
    span.count = std::min(span.count - skipped, most_span_pixels);
    return span;
  }

 private:
  std::vector<Span> runs_;          // of any length
  std::vector<int64_t> starts_{0};  // the index of each run's first span, and then the count
};

}  // namespace tenon::cpu
