// Reading and writing tiles, with conversion. These are a kernel's only way to device memory, and
// each is a step. Writing converts in place, so it leaves the tile's contents unspecified.
#ifndef TENON_PRIMITIVES_MEMORY_H
#define TENON_PRIMITIVES_MEMORY_H

#include "kernels/primitives/direct_transfers.h"
#include "kernels/primitives/numbers.h"
#include "kernels/primitives/steps.h"
#include "kernels/primitives/tiles.h"
#include "kernels/primitives/window.h"

// Replaces each `value` of a window's tile.
#define TN_CONVERT(Type, tile, window, expression)        \
  TN_FOR_2D (row, column, window.rows, window.columns) {  \
    const Type value = tile[row * window.pitch + column]; \
    tile[row * window.pitch + column] = expression;       \
  }

// Turns the stored bits in a tile into numbers.
TN_ROUTINE void tn_decode(TN_LOCAL tn_number* tile, tn_i64 dtype, tn_window window) {
#if defined(TN_NUMBER_F32)
  if (dtype == TN_F16) {
    TN_CONVERT(float, tile, window, tn_f16_to_f32(tn_f32_to_bits(value)));
  } else if (dtype == TN_BF16) {
    TN_CONVERT(float, tile, window, tn_bf16_to_f32(tn_f32_to_bits(value)));
  } else if (dtype == TN_BOOL) {
    TN_CONVERT(float, tile, window, (float)(tn_f32_to_bits(value) != 0));
  }
#elif defined(TN_NUMBER_F64)
  if (dtype == TN_F32) {
    TN_CONVERT(double, tile, window, tn_f32_from_bits((tn_u32)tn_f64_to_bits(value)));
  } else if (dtype == TN_BOOL) {
    TN_CONVERT(double, tile, window, (double)(tn_f64_to_bits(value) != 0));
  }
#else
  if (dtype < TN_I64) {
    TN_CONVERT(tn_number, tile, window, (tn_number)tn_extend((tn_i64)value, dtype));
  }
#endif
}

// Turns the numbers in a tile into the bits to store.
TN_ROUTINE void tn_encode(TN_LOCAL tn_number* tile, tn_i64 dtype, tn_window window) {
#if defined(TN_NUMBER_F32)
  if (dtype == TN_F16) {
    TN_CONVERT(float, tile, window, tn_f32_from_bits(tn_f32_to_f16(value)));
  } else if (dtype == TN_BF16) {
    TN_CONVERT(float, tile, window, tn_f32_from_bits(tn_f32_to_bf16(value)));
  } else if (dtype == TN_BOOL) {
    TN_CONVERT(float, tile, window, tn_f32_from_bits((tn_u32)(value != 0)));
  }
#elif defined(TN_NUMBER_F64)
  if (dtype == TN_F32) {
    TN_CONVERT(double, tile, window, tn_f64_from_bits((tn_u64)tn_f32_to_bits((float)value)));
  } else if (dtype == TN_BOOL) {
    TN_CONVERT(double, tile, window, tn_f64_from_bits((tn_u64)(value != 0)));
  }
#else
  if (dtype == TN_BOOL) {
    TN_CONVERT(tn_number, tile, window, (tn_number)(value != 0));
  }
#endif
}

// ---- Numbers, from and to any dtype that TN_NUMBER computes on ----

TN_ROUTINE void tn_read(TN_LOCAL tn_number* tile, tn_buffer buffer, tn_i64 dtype,
                        tn_window window) {
  tn_copy_in(tile, TN_NUMBER_SIZE, buffer, tn_size_of(dtype), window);
  tn_decode(tile, dtype, window);
}

TN_ROUTINE void tn_write(tn_buffer buffer, tn_i64 dtype, TN_LOCAL tn_number* tile,
                         tn_window window) {
  tn_encode(tile, dtype, window);
  tn_copy_out(buffer, tn_size_of(dtype), tile, TN_NUMBER_SIZE, window);
}

// tile[i] = buffer[offsets[i]], or zero where the offset is TN_NOWHERE.
TN_ROUTINE void tn_gather(TN_LOCAL tn_number* tile, tn_buffer buffer, tn_i64 dtype,
                          const TN_LOCAL tn_i64* offsets, int count) {
  tn_copy_in_at(tile, TN_NUMBER_SIZE, buffer, tn_size_of(dtype), offsets, count);
  tn_decode(tile, dtype, tn_dense_window(0, count));
}

// buffer[offsets[i]] = tile[i], except where the offset is TN_NOWHERE. The others must differ.
TN_ROUTINE void tn_scatter(tn_buffer buffer, tn_i64 dtype, TN_LOCAL tn_number* tile,
                           const TN_LOCAL tn_i64* offsets, int count) {
  tn_encode(tile, dtype, tn_dense_window(0, count));
  tn_copy_out_at(buffer, tn_size_of(dtype), tile, TN_NUMBER_SIZE, offsets, count);
}

// ---- Indices and masks, whatever TN_NUMBER is. A float's bits pass through unchanged. ----

TN_ROUTINE void tn_read_integers(TN_LOCAL tn_i64* tile, tn_buffer buffer, tn_i64 dtype,
                                 tn_window window) {
  tn_copy_in(tile, 8, buffer, tn_size_of(dtype), window);
  if (dtype < TN_I64) {
    TN_CONVERT(tn_i64, tile, window, tn_extend(value, dtype));
  }
}

// Wraps to the dtype, and leaves the tile as it is. A bool must be 0 or 1.
TN_ROUTINE void tn_write_integers(tn_buffer buffer, tn_i64 dtype, const TN_LOCAL tn_i64* tile,
                                  tn_window window) {
  tn_copy_out(buffer, tn_size_of(dtype), tile, 8, window);
}

#endif
