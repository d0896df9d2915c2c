// Rotates pairs of features. The runtime copies those that pass through.
#include "kernels/portable/arguments.h"
#include "kernels/primitives/primitives.h"

typedef struct {
  tn_number first[SMALL_TILE_SIZE];
  tn_number second[SMALL_TILE_SIZE];
  tn_number cosine[SMALL_TILE_SIZE];
  tn_number sine[SMALL_TILE_SIZE];
} Scratch;

TN_FUNCTION void rotate_pairs(const tn_context* context, const RotaryArguments* arguments,
                              TN_LOCAL Scratch* scratch) {
  const tn_tiling* tiling = &arguments->tiling;
  const tn_tile tile = tn_locate(tiling, context->block);
  const tn_i64 dtype = arguments->x.dtype;

  tn_window x = tn_tile_window(tiling, &arguments->x, tile);
  tn_read(scratch->first, context->buffers[1], dtype, x);
  x.offset += arguments->x_pair_stride;
  tn_read(scratch->second, context->buffers[1], dtype, x);
  tn_read(scratch->cosine, context->buffers[2], TN_F32,
          tn_tile_window(tiling, &arguments->cosine, tile));
  tn_read(scratch->sine, context->buffers[3], TN_F32,
          tn_tile_window(tiling, &arguments->sine, tile));

  TN_FOR (item, x.rows * x.columns) {
    const tn_number first = scratch->first[item];
    const tn_number second = scratch->second[item];
    scratch->first[item] = first * scratch->cosine[item] - second * scratch->sine[item];
    scratch->second[item] = second * scratch->cosine[item] + first * scratch->sine[item];
  }

  tn_window result = tn_tile_window(tiling, &arguments->result, tile);
  tn_write(context->buffers[0], dtype, scratch->first, result);
  result.offset += arguments->result_pair_stride;
  tn_write(context->buffers[0], dtype, scratch->second, result);
}

TN_KERNEL(rotate_pairs, RotaryArguments, Scratch)
