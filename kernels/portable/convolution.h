// Convolution and its transpose, as a matrix product for each tap of the window: the weights
// [outputs, inputs] times the pixels that the tap reads [inputs, pixels].
#include "kernels/portable/activation.h"
#include "kernels/portable/sliding.h"

#define PIXELS CONVOLUTION_PIXELS
#define OUTPUTS (CONVOLUTION_COLUMN_SIZE / TN_NUMBER_SIZE)
#define INPUTS (128 / TN_NUMBER_SIZE)
// Offsets are wide, so there is room for those of only a few channels at a time.
#define BAND 4

typedef struct {
  tn_number sums[OUTPUTS * PIXELS];
  tn_number weights[OUTPUTS * (INPUTS + 1)];
  tn_number values[INPUTS * PIXELS];
  tn_i64 offsets[BAND * PIXELS];
  tn_i64 pixel_offsets[PIXELS];
  tn_i64 images[PIXELS];
  Point pixels[PIXELS];
} Scratch;

// Spreads `pixel_offsets` over up to a band of channels, and returns how many offsets that makes.
TN_FUNCTION int spread_offsets(TN_LOCAL Scratch* scratch, tn_i64 first_channel, int channels,
                               tn_i64 channel_stride) {
  const int rows = (int)tn_min(BAND, channels);
  TN_FOR_2D (row, column, rows, PIXELS) {
    scratch->offsets[row * PIXELS + column] =
        moved(scratch->pixel_offsets[column], (first_channel + row) * channel_stride);
  }
  return rows * PIXELS;
}

// The tile's columns are pixels of any image, its rows are outputs, and `outer` is their group.
TN_FUNCTION void add_tap(const tn_context* context, const SlidingArguments* arguments, tn_tile tile,
                         Point tap, TN_LOCAL Scratch* scratch) {
  TN_FOR (item, (int)tile.columns) {
    const tn_i64 image = scratch->images[item] * arguments->x_batch_stride;
    scratch->pixel_offsets[item] = source_offset(arguments, image, scratch->pixels[item], tap);
  }
  const tn_i64 weights = tile.outer * arguments->weight_group_stride +
                         tile.first_row * arguments->weight_output_stride +
                         weight_offset(arguments, tap);
  for (tn_i64 start = 0; start < arguments->group_inputs; start += INPUTS) {
    const int depth = (int)tn_min(INPUTS, arguments->group_inputs - start);
    tn_read(scratch->weights, context->buffers[2], arguments->dtype,
            tn_make_window(weights + start * arguments->weight_input_stride, tile.rows,
                           arguments->weight_output_stride, depth, arguments->weight_input_stride,
                           INPUTS + 1));
    for (int row = 0; row < depth; row += BAND) {
      const tn_i64 channel = tile.outer * arguments->group_inputs + start + row;
      const int count = spread_offsets(scratch, channel, depth - row, arguments->x_channel_stride);
      tn_gather(scratch->values + row * PIXELS, context->buffers[1], arguments->dtype,
                scratch->offsets, count);
    }
    tn_multiply_add(tn_make_matrix(scratch->sums, PIXELS),
                    tn_make_matrix(scratch->weights, INPUTS + 1),
                    tn_make_matrix(scratch->values, PIXELS), tile.rows, (int)tile.columns, depth);
  }
}

// `channel` is the tile's first.
TN_FUNCTION void add_addend(const tn_context* context, const SlidingArguments* arguments,
                            tn_tile tile, tn_i64 channel, TN_LOCAL Scratch* scratch) {
  TN_FOR (item, (int)tile.columns) {
    scratch->pixel_offsets[item] =
        addend_offset(arguments, scratch->images[item], scratch->pixels[item]);
  }
  for (int row = 0; row < tile.rows; row += BAND) {
    TN_LOCAL tn_number* sums = scratch->sums + row * PIXELS;
    const int count =
        spread_offsets(scratch, channel + row, tile.rows - row, arguments->addend_channel_stride);
    tn_gather(scratch->values, context->buffers[4], arguments->dtype, scratch->offsets, count);
    TN_MAP(sums, item, count, sums[item] + scratch->values[item]);
  }
}

TN_FUNCTION void write_sums(const tn_context* context, const SlidingArguments* arguments,
                            tn_tile tile, TN_LOCAL Scratch* scratch) {
  const tn_i64 channel = tile.outer * arguments->group_outputs + tile.first_row;
  if (arguments->has_bias != 0) {
    const tn_i64 stride = arguments->bias_stride;
    tn_read(scratch->weights, context->buffers[3], arguments->dtype,
            tn_make_window(channel * stride, 1, 0, tile.rows, stride, OUTPUTS));
    TN_FOR_2D (row, column, tile.rows, PIXELS) {
      scratch->sums[row * PIXELS + column] += scratch->weights[row];
    }
  }
  if (arguments->has_addend != 0) {
    add_addend(context, arguments, tile, channel, scratch);
  }
  activate(arguments->activation, tn_make_matrix(scratch->sums, PIXELS), tile.rows,
           (int)tile.columns);
  TN_FOR (item, (int)tile.columns) {
    scratch->pixel_offsets[item] = scratch->images[item] * arguments->result_batch_stride +
                                   result_offset(arguments, scratch->pixels[item]);
  }
  for (int row = 0; row < tile.rows; row += BAND) {
    const int count =
        spread_offsets(scratch, channel + row, tile.rows - row, arguments->result_channel_stride);
    tn_scatter(context->buffers[0], arguments->dtype, scratch->sums + row * PIXELS,
               scratch->offsets, count);
  }
}

TN_FUNCTION void convolve(const tn_context* context, const SlidingArguments* arguments,
                          TN_LOCAL Scratch* scratch) {
  const tn_i64 pixels = pixel_count(arguments);
  const tn_tiling tiling = {
      3, {arguments->batch * pixels, arguments->group_outputs, arguments->groups}, PIXELS, OUTPUTS};
  const tn_tile tile = tn_locate(&tiling, context->block);

  TN_FOR (item, PIXELS) {
    scratch->images[item] = (tile.first_column + item) / pixels;
    scratch->pixels[item] = pixel_at(arguments, (tile.first_column + item) % pixels);
    scratch->pixel_offsets[item] = TN_NOWHERE;
  }
  tn_fill(scratch->sums, tile.rows * PIXELS, 0);
  const Taps taps = taps_for(arguments, tile.first_column, (int)tile.columns);
  for (tn_i64 tap = 0; tap < taps.count; ++tap) {
    add_tap(context, arguments, tile, tap_at(taps, tap), scratch);
  }
  write_sums(context, arguments, tile, scratch);
}

TN_KERNEL(convolve, SlidingArguments, Scratch)
