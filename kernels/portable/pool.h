// Pooling, and convolutions whose groups have too few outputs for a matrix product, such as
// depthwise ones. Each item is one element of the result, and visits its window tap by tap.
#include "kernels/portable/activation.h"
#include "kernels/portable/sliding.h"

typedef struct {
  Point pixels[WINDOW_RESULTS];
  tn_i64 images[WINDOW_RESULTS];
  tn_i64 channels[WINDOW_RESULTS];
  tn_i64 x_bases[WINDOW_RESULTS];
  tn_i64 weight_bases[WINDOW_RESULTS];
  tn_i64 offsets[WINDOW_RESULTS];
  tn_number values[WINDOW_RESULTS];
  tn_number weights[WINDOW_RESULTS];
  tn_number totals[WINDOW_RESULTS];
} Scratch;

// How many taps of a pixel's window an average divides by.
TN_FUNCTION tn_i64 counted_taps(const SlidingArguments* arguments, Point pixel) {
  const bool counts_padding = arguments->kind == WINDOW_PADDED_AVERAGE;
  tn_i64 product = 1;
  TN_UNROLL for (int axis = 0; axis < 3; ++axis) {
    const SpatialDimension* dimension = &arguments->dimensions[axis];
    const tn_i64 begin = counts_padding ? -dimension->pad_begin : 0;
    const tn_i64 end = dimension->input_size + (counts_padding ? dimension->pad_end : 0);
    tn_i64 count = 0;
    for (tn_i64 tap = 0; tap < dimension->kernel_size; ++tap) {
      const tn_i64 index = source_index(dimension, false, pixel.at[axis], tap);
      count += index >= begin && index < end ? 1 : 0;
    }
    product *= count;
  }
  return product;
}

TN_FUNCTION void visit_tap(const tn_context* context, const SlidingArguments* arguments, Point tap,
                           tn_i64 input, int count, TN_LOCAL Scratch* scratch) {
  TN_LOCAL tn_i64* offsets = scratch->offsets;
  TN_LOCAL tn_number* totals = scratch->totals;
  TN_FOR (item, count) {
    const tn_i64 base = scratch->x_bases[item] + input * arguments->x_channel_stride;
    offsets[item] = source_offset(arguments, base, scratch->pixels[item], tap);
  }
  tn_gather(scratch->values, context->buffers[1], arguments->dtype, offsets, count);

  if (arguments->kind == WINDOW_CONVOLUTION) {
    const tn_i64 offset = weight_offset(arguments, tap) + input * arguments->weight_input_stride;
    TN_MAP(offsets, item, count, scratch->weight_bases[item] + offset);
    tn_gather(scratch->weights, context->buffers[2], arguments->dtype, offsets, count);
    TN_MAP(totals, item, count, totals[item] + scratch->values[item] * scratch->weights[item]);
  } else if (arguments->kind == WINDOW_MAXIMUM) {
    TN_FOR (item, count) {
      if (offsets[item] != TN_NOWHERE) {
        totals[item] = tn_maximum(totals[item], scratch->values[item]);
      }
    }
  } else {
    TN_MAP(totals, item, count, totals[item] + scratch->values[item]);
  }
}

TN_FUNCTION void slide(const tn_context* context, const SlidingArguments* arguments,
                       TN_LOCAL Scratch* scratch) {
  const tn_i64 pixels = pixel_count(arguments);
  const tn_i64 channels = arguments->groups * arguments->group_outputs;
  const tn_i64 first = context->block * WINDOW_RESULTS;
  const int count = (int)tn_min(WINDOW_RESULTS, arguments->batch * channels * pixels - first);
  TN_LOCAL tn_number* totals = scratch->totals;

  TN_FOR (item, count) {
    const tn_i64 image = (first + item) / pixels / channels;
    const tn_i64 channel = (first + item) / pixels % channels;
    const tn_i64 group = channel / arguments->group_outputs;
    const tn_i64 output = channel % arguments->group_outputs;
    scratch->pixels[item] = pixel_at(arguments, (first + item) % pixels);
    scratch->images[item] = image;
    scratch->channels[item] = channel;
    scratch->x_bases[item] = image * arguments->x_batch_stride +
                             group * arguments->group_inputs * arguments->x_channel_stride;
    scratch->weight_bases[item] =
        group * arguments->weight_group_stride + output * arguments->weight_output_stride;
    totals[item] = arguments->kind == WINDOW_MAXIMUM ? TN_LOWEST : 0;
  }
  const Taps taps = taps_for(arguments, first, count);
  for (tn_i64 tap = 0; tap < taps.count; ++tap) {
    for (tn_i64 input = 0; input < arguments->group_inputs; ++input) {
      visit_tap(context, arguments, tap_at(taps, tap), input, count, scratch);
    }
  }

  if (arguments->has_bias != 0) {
    TN_MAP(scratch->offsets, item, count, scratch->channels[item] * arguments->bias_stride);
    tn_gather(scratch->values, context->buffers[3], arguments->dtype, scratch->offsets, count);
    TN_MAP(totals, item, count, totals[item] + scratch->values[item]);
  }
  if (arguments->has_addend != 0) {
    TN_FOR (item, count) {
      scratch->offsets[item] =
          addend_offset(arguments, scratch->images[item], scratch->pixels[item]) +
          scratch->channels[item] * arguments->addend_channel_stride;
    }
    tn_gather(scratch->values, context->buffers[4], arguments->dtype, scratch->offsets, count);
    TN_MAP(totals, item, count, totals[item] + scratch->values[item]);
  }
  activate(arguments->activation, tn_make_matrix(totals, WINDOW_RESULTS), 1, count);
  if (arguments->kind == WINDOW_AVERAGE || arguments->kind == WINDOW_PADDED_AVERAGE) {
    TN_FOR (item, count) {
      totals[item] /= (tn_number)counted_taps(arguments, scratch->pixels[item]);
    }
  }
  TN_FOR (item, count) {
    scratch->offsets[item] = scratch->images[item] * arguments->result_batch_stride +
                             scratch->channels[item] * arguments->result_channel_stride +
                             result_offset(arguments, scratch->pixels[item]);
  }
  tn_scatter(context->buffers[0], arguments->dtype, totals, scratch->offsets, count);
}

TN_KERNEL(slide, SlidingArguments, Scratch)
