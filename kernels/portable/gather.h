// gather and gather_elements, which differ only in the strides of the indices.
#include "kernels/portable/indices.h"

typedef struct {
  tn_i64 offsets[TILE_SIZE];
  tn_number values[TILE_SIZE];
} Scratch;

TN_FUNCTION void gather(const tn_context* context, const IndexingArguments* arguments,
                        TN_LOCAL Scratch* scratch) {
  const tn_tile tile = tn_locate(&arguments->tiling, context->block);
  read_offsets(context, arguments, tile, scratch->offsets);
  tn_gather(scratch->values, context->buffers[0], arguments->data.dtype, scratch->offsets,
            tile.rows * (int)tile.columns);
  tn_write(context->buffers[2], arguments->values.dtype, scratch->values,
           tn_tile_window(&arguments->tiling, &arguments->values, tile));
}

TN_KERNEL(gather, IndexingArguments, Scratch)
