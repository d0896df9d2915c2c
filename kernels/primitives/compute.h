// Computing on tiles in scratch. Each of these is one step or several.
#ifndef TENON_PRIMITIVES_COMPUTE_H
#define TENON_PRIMITIVES_COMPUTE_H

#include "kernels/primitives/layout.h"
#include "kernels/primitives/numbers.h"
#include "kernels/primitives/steps.h"

// tile[item] = expression, for an expression over any number of tiles at the same item.
#define TN_MAP(tile, item, count, expression) \
  TN_FOR (item, count) {                      \
    (tile)[item] = (expression);              \
  }

TN_ROUTINE void tn_fill(TN_LOCAL tn_number* tile, int count, tn_number value) {
  TN_MAP(tile, item, count, value);
}

// ---- Reductions. The order of combination depends only on the sizes. ----

TN_FUNCTION tn_number tn_identity(int reduction) {
  if (reduction == TN_MAXIMUM || reduction == TN_MINIMUM) {
    return reduction == TN_MAXIMUM ? TN_LOWEST : TN_HIGHEST;
  }
  return reduction == TN_SUM ? 0 : 1;
}

TN_FUNCTION tn_number tn_combine(int reduction, tn_number a, tn_number b) {
  if (reduction == TN_MAXIMUM || reduction == TN_MINIMUM) {
    return reduction == TN_MAXIMUM ? tn_maximum(a, b) : tn_minimum(a, b);
  }
  return reduction == TN_SUM ? tn_add(a, b) : tn_multiply(a, b);
}

#define TN_ACCUMULATE_WITH(combine)                     \
  TN_FOR_2D (row, column, rows, columns) {              \
    const int item = row * pitch + column;              \
    totals[item] = combine(totals[item], values[item]); \
  }

// Combines each of `values` into the total at the same place.
TN_ROUTINE void tn_accumulate(int reduction, TN_LOCAL tn_number* totals,
                              const TN_LOCAL tn_number* values, int rows, int columns, int pitch) {
  if (reduction == TN_SUM) {
    TN_ACCUMULATE_WITH(tn_add);
  } else if (reduction == TN_PRODUCT) {
    TN_ACCUMULATE_WITH(tn_multiply);
  } else if (reduction == TN_MAXIMUM) {
    TN_ACCUMULATE_WITH(tn_maximum);
  } else {
    TN_ACCUMULATE_WITH(tn_minimum);
  }
}

// Leaves each row's result in its first column, and the other columns unspecified.
TN_FUNCTION void tn_reduce_rows(int reduction, TN_LOCAL tn_number* tile, int rows, int columns,
                                int pitch) {
  while (columns > 1) {
    const int kept = (columns + 1) / 2;
    tn_accumulate(reduction, tile, tile + kept, rows, columns - kept, pitch);
    columns = kept;
  }
}

// ---- Matrix products ----

typedef struct {
  TN_LOCAL tn_number* values;
  int pitch;
} tn_matrix;

TN_FUNCTION tn_matrix tn_make_matrix(TN_LOCAL tn_number* values, int pitch) {
  const tn_matrix matrix = {values, pitch};
  return matrix;
}

// One item of a product keeps this many sums in registers: a vector for each row on a CPU, and
// twelve loads for 32 multiplications on a GPU.
#define TN_PATCH_ROWS 4
#define TN_PATCH_COLUMNS 8

// `height` is a constant at each call, so that the loops unroll.
TN_FUNCTION void tn_multiply_patch(tn_matrix c, tn_matrix a, tn_matrix b, int top, int left,
                                   int height, int depth) {
  tn_number sums[TN_PATCH_ROWS][TN_PATCH_COLUMNS] = {{0}};
  for (int inner = 0; inner < depth; ++inner) {
    const TN_LOCAL tn_number* b_row = b.values + inner * b.pitch + left;
    TN_UNROLL for (int row = 0; row < height; ++row) {
      const tn_number factor = a.values[(top + row) * a.pitch + inner];
      TN_VECTOR for (int column = 0; column < TN_PATCH_COLUMNS; ++column) {
        sums[row][column] = (tn_number)((tn_wrapping)sums[row][column] +
                                        (tn_wrapping)factor * (tn_wrapping)b_row[column]);
      }
    }
  }
  TN_UNROLL for (int row = 0; row < height; ++row) {
    TN_LOCAL tn_number* c_row = c.values + (top + row) * c.pitch + left;
    TN_VECTOR for (int column = 0; column < TN_PATCH_COLUMNS; ++column) {
      c_row[column] = tn_add(c_row[column], sums[row][column]);
    }
  }
}

// c [rows, columns] += a [rows, depth] times b [depth, columns]. The columns are rounded up to a
// multiple of TN_PATCH_COLUMNS, so b and c must have room for that many, and hold values there.
TN_ROUTINE void tn_multiply_add(tn_matrix c, tn_matrix a, tn_matrix b, int rows, int columns,
                                int depth) {
  const int across = (columns + TN_PATCH_COLUMNS - 1) / TN_PATCH_COLUMNS;
  // Tall patches are worth having only while they keep most of the threads busy.
  const int tall = rows / TN_PATCH_ROWS * across * 2 > TN_THREADS ? rows / TN_PATCH_ROWS : 0;
  TN_FOR_2D (row, column, tall, across) {
    tn_multiply_patch(c, a, b, row * TN_PATCH_ROWS, column * TN_PATCH_COLUMNS, TN_PATCH_ROWS,
                      depth);
  }
  TN_FOR_2D (row, column, rows - tall * TN_PATCH_ROWS, across) {
    tn_multiply_patch(c, a, b, tall * TN_PATCH_ROWS + row, column * TN_PATCH_COLUMNS, 1, depth);
  }
}

#endif
