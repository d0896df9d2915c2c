// What a transfer between device memory and a tile moves.
#ifndef TENON_PRIMITIVES_WINDOW_H
#define TENON_PRIMITIVES_WINDOW_H

// Pairs tile[row * pitch + column] with the buffer's element at
// offset + row * row_stride + column * column_stride. A stride may be negative, or zero to
// broadcast. There is at least one row and one column.
typedef struct {
  tn_i64 offset;
  tn_i64 row_stride;
  tn_i64 column_stride;
  int rows;
  int columns;
  int pitch;
} tn_window;

// In a list of offsets: read zero, or write nothing.
#define TN_NOWHERE (-0x7FFFFFFFFFFFFFFF - 1)

// A target whose cores cannot address device memory leaves TN_GLOBAL undefined, and defines these
// four transfers itself. Each moves bits and converts nothing. A tile is in the block's scratch and
// has slots of 4 or 8 bytes. An element has 1, 2, 4 or 8 bytes, no more than a slot, and sits in
// the low bytes of its slot: reading zeroes the rest, and writing ignores it. Offsets count
// elements. All the block's threads make the call, and it is complete when it returns.
//
//   void tn_copy_in(TN_LOCAL void* tile, int slot_size, tn_buffer buffer, int element_size,
//                   tn_window window);
//   void tn_copy_out(tn_buffer buffer, int element_size, const TN_LOCAL void* tile, int slot_size,
//                    tn_window window);
//   void tn_copy_in_at(TN_LOCAL void* tile, int slot_size, tn_buffer buffer, int element_size,
//                      const TN_LOCAL tn_i64* offsets, int count);
//   void tn_copy_out_at(tn_buffer buffer, int element_size, const TN_LOCAL void* tile,
//                       int slot_size, const TN_LOCAL tn_i64* offsets, int count);

#endif
