// The geometry of a window that slides over three spatial dimensions.
#ifndef TENON_PORTABLE_SLIDING_H
#define TENON_PORTABLE_SLIDING_H

#include "kernels/portable/arguments.h"
#include "kernels/primitives/primitives.h"

// A pixel of the result, or a tap of the window.
typedef struct {
  tn_i64 at[3];
} Point;

TN_FUNCTION tn_i64 pixel_count(const SlidingArguments* arguments) {
  const SpatialDimension* dimensions = arguments->dimensions;
  return dimensions[0].output_size * dimensions[1].output_size * dimensions[2].output_size;
}

TN_FUNCTION Point unflatten(tn_i64 index, tn_i64 height, tn_i64 width) {
  const Point point = {{index / width / height, index / width % height, index % width}};
  return point;
}

TN_FUNCTION Point pixel_at(const SlidingArguments* arguments, tn_i64 index) {
  return unflatten(index, arguments->dimensions[1].output_size,
                   arguments->dimensions[2].output_size);
}

// A box within the window.
typedef struct {
  Point first;
  Point sizes;
  tn_i64 count;
} Taps;

// The taps that may reach any of `count` pixels from `first`, counted on through all the images.
// Transposed, a window larger than x would otherwise be visited in full for nothing.
TN_FUNCTION Taps taps_for(const SlidingArguments* arguments, tn_i64 first, int count) {
  const tn_i64 pixels = pixel_count(arguments);
  const tn_i64 last = first + count - 1;
  const Point first_pixel = pixel_at(arguments, first % pixels);
  const Point last_pixel = pixel_at(arguments, last % pixels);
  bool is_bounded = arguments->is_transposed != 0 && first / pixels == last / pixels;
  Taps taps;
  taps.count = 1;
  TN_UNROLL for (int axis = 0; axis < 3; ++axis) {
    const SpatialDimension* dimension = &arguments->dimensions[axis];
    tn_i64 begin = 0;
    tn_i64 end = dimension->kernel_size;
    if (is_bounded) {
      const tn_i64 span = (dimension->input_size - 1) * dimension->step;
      begin = tn_max(0, first_pixel.at[axis] + dimension->pad_begin - span) / dimension->dilation;
      end = tn_min(end, (last_pixel.at[axis] + dimension->pad_begin) / dimension->dilation + 1);
    }
    is_bounded = is_bounded && first_pixel.at[axis] == last_pixel.at[axis];
    taps.first.at[axis] = begin;
    taps.sizes.at[axis] = tn_max(0, end - begin);
    taps.count *= taps.sizes.at[axis];
  }
  return taps;
}

TN_FUNCTION Point tap_at(Taps taps, tn_i64 index) {
  Point tap = unflatten(index, taps.sizes.at[1], taps.sizes.at[2]);
  TN_UNROLL for (int axis = 0; axis < 3; ++axis) {
    tap.at[axis] += taps.first.at[axis];
  }
  return tap;
}

TN_FUNCTION tn_i64 result_offset(const SlidingArguments* arguments, Point pixel) {
  const SpatialDimension* dimensions = arguments->dimensions;
  return pixel.at[0] * dimensions[0].result_stride + pixel.at[1] * dimensions[1].result_stride +
         pixel.at[2] * dimensions[2].result_stride;
}

TN_FUNCTION tn_i64 addend_offset(const SlidingArguments* arguments, tn_i64 image, Point pixel) {
  const SpatialDimension* dimensions = arguments->dimensions;
  return image * arguments->addend_batch_stride + pixel.at[0] * dimensions[0].addend_stride +
         pixel.at[1] * dimensions[1].addend_stride + pixel.at[2] * dimensions[2].addend_stride;
}

TN_FUNCTION tn_i64 weight_offset(const SlidingArguments* arguments, Point tap) {
  const SpatialDimension* dimensions = arguments->dimensions;
  return tap.at[0] * dimensions[0].weight_stride + tap.at[1] * dimensions[1].weight_stride +
         tap.at[2] * dimensions[2].weight_stride;
}

// The index in x that a tap of a pixel reads. It may be out of range.
TN_FUNCTION tn_i64 source_index(const SpatialDimension* dimension, bool is_transposed, tn_i64 pixel,
                                tn_i64 tap) {
  if (!is_transposed) {
    return pixel * dimension->step + tap * dimension->dilation - dimension->pad_begin;
  }
  const tn_i64 spaced = pixel + dimension->pad_begin - tap * dimension->dilation;
  return spaced % dimension->step == 0 ? spaced / dimension->step : -1;
}

// `base` plus the offset in x that a tap of a pixel reads, or TN_NOWHERE for padding.
TN_FUNCTION tn_i64 source_offset(const SlidingArguments* arguments, tn_i64 base, Point pixel,
                                 Point tap) {
  bool is_inside = true;
  TN_UNROLL for (int axis = 0; axis < 3; ++axis) {
    const SpatialDimension* dimension = &arguments->dimensions[axis];
    const tn_i64 index =
        source_index(dimension, arguments->is_transposed != 0, pixel.at[axis], tap.at[axis]);
    is_inside = is_inside && index >= 0 && index < dimension->input_size;
    base += is_inside ? index * dimension->x_stride : 0;
  }
  return is_inside ? base : TN_NOWHERE;
}

TN_FUNCTION tn_i64 moved(tn_i64 offset, tn_i64 distance) {
  return offset == TN_NOWHERE ? TN_NOWHERE : offset + distance;
}

#endif
