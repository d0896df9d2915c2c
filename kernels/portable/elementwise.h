// Every elementwise operator. The operation is chosen once for each tile, which costs nothing
// measurable and makes one program serve them all.
#include "kernels/portable/arguments.h"
#include "kernels/portable/functions.h"
#include "kernels/portable/operations.h"
#include "kernels/primitives/primitives.h"

typedef struct {
  tn_number tiles[3][TILE_SIZE];
} Scratch;

// The result replaces the first input.
#define CASE(operation, expression)  \
  case operation:                    \
    TN_MAP(a, i, count, expression); \
    break;

TN_FUNCTION void apply(int operation, TN_LOCAL Scratch* scratch, int count) {
  TN_LOCAL tn_number* a = scratch->tiles[0];
  const TN_LOCAL tn_number* b = scratch->tiles[1];
  const TN_LOCAL tn_number* c = scratch->tiles[2];
  switch (operation) {
    FOR_EACH_OPERATION(CASE, a[i], b[i], c[i])
    default:  // OP_COPY: reading and writing have done it all
      break;
  }
}

TN_FUNCTION void elementwise(const tn_context* context, const ElementwiseArguments* arguments,
                             TN_LOCAL Scratch* scratch) {
  const tn_tiling* tiling = &arguments->tiling;
  const tn_tile tile = tn_locate(tiling, context->block);
  TN_UNROLL for (int index = 0; index < 3; ++index) {
    const tn_operand* input = &arguments->inputs[index];
    if (input->dtype != 0) {
      tn_read(scratch->tiles[index], context->buffers[1 + index], input->dtype,
              tn_tile_window(tiling, input, tile));
    }
  }
  apply((int)arguments->operation, scratch, tile.rows * (int)tile.columns);
  tn_write(context->buffers[0], arguments->result.dtype, scratch->tiles[0],
           tn_tile_window(tiling, &arguments->result, tile));
}

TN_KERNEL(elementwise, ElementwiseArguments, Scratch)
