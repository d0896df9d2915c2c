// From a tile of indices to the offsets that they name.
#ifndef TENON_PORTABLE_INDICES_H
#define TENON_PORTABLE_INDICES_H

#include "kernels/portable/arguments.h"
#include "kernels/primitives/primitives.h"

// A bad index is reported, and becomes TN_NOWHERE.
TN_FUNCTION void read_offsets(const tn_context* context, const IndexingArguments* arguments,
                              tn_tile tile, TN_LOCAL tn_i64* offsets) {
  const tn_window data = tn_tile_window(&arguments->tiling, &arguments->data, tile);
  tn_read_integers(offsets, context->buffers[1], arguments->indices.dtype,
                   tn_tile_window(&arguments->tiling, &arguments->indices, tile));
  TN_FOR_2D (row, column, data.rows, data.columns) {
    const int item = row * data.columns + column;
    tn_i64 index = offsets[item];
    if (index < 0 && arguments->allows_negative != 0) {
      index += arguments->axis_size;
    }
    if (index >= 0 && index < arguments->axis_size) {
      offsets[item] = data.offset + row * data.row_stride + column * data.column_stride +
                      index * arguments->axis_stride;
    } else {
      offsets[item] = TN_NOWHERE;
      tn_report_fault(context);
    }
  }
}

#endif
