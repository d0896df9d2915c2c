// Structs that the host fills in as part of a kernel's arguments. Every field has 8 bytes, so that
// all compilers lay them out alike.
#ifndef TENON_PRIMITIVES_LAYOUT_H
#define TENON_PRIMITIVES_LAYOUT_H

// The greatest rank of a tensor, and one more for an axis that a kernel singles out.
#define TN_TILING_RANK 9

// A space of indices cut into tiles, one for each block. Dimension 0 is the columns of a tile and
// dimension 1 its rows. A tile has a single index in each of the others. The rank is at least 2.
typedef struct {
  tn_i64 rank;
  tn_i64 shape[TN_TILING_RANK];
  tn_i64 tile_columns;
  tn_i64 tile_rows;
} tn_tiling;

// Where a tensor's elements lie, by the dimensions of a tiling. A dtype of 0 means that it is
// absent.
typedef struct {
  tn_i64 dtype;
  tn_i64 offset;
  tn_i64 strides[TN_TILING_RANK];
} tn_operand;

// A real number in both widths, since a device may be unable to convert from f64.
typedef struct {
  tn_u64 f32_bits;
  tn_u64 f64_bits;
} tn_real_argument;

// The reductions.
enum { TN_SUM, TN_PRODUCT, TN_MAXIMUM, TN_MINIMUM };

#endif
