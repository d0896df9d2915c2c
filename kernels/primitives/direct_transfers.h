// The four transfers of window.h, for every target whose threads can address device memory.
#ifndef TENON_PRIMITIVES_DIRECT_TRANSFERS_H
#define TENON_PRIMITIVES_DIRECT_TRANSFERS_H

#include "kernels/primitives/steps.h"
#include "kernels/primitives/window.h"

#ifdef TN_GLOBAL

typedef tn_u32 TN_MAY_ALIAS tn_slot32;
typedef tn_u64 TN_MAY_ALIAS tn_slot64;

// Runs MOVE(slot, element) over a window. Neighbouring items take neighbouring elements where the
// strides allow it, which is what coalesces on a GPU and vectorises on a CPU.
#define TN_WALK_WINDOW(MOVE, slots, elements, window)                                           \
  if (window.column_stride == 1 && window.columns > 1) {                                        \
    TN_FOR_2D (row, column, window.rows, window.columns) {                                      \
      MOVE((slots + row * window.pitch)[column], (elements + row * window.row_stride)[column]); \
    }                                                                                           \
  } else {                                                                                      \
    const bool down = window.columns == 1 || (window.row_stride == 1 && window.rows > 1);       \
    const int outer_step = down ? 1 : window.pitch;                                             \
    const int inner_step = down ? window.pitch : 1;                                             \
    const tn_i64 outer_stride = down ? window.column_stride : window.row_stride;                \
    const tn_i64 inner_stride = down ? window.row_stride : window.column_stride;                \
    TN_FOR_2D (outer, inner, down ? window.columns : window.rows,                               \
               down ? window.rows : window.columns) {                                           \
      MOVE(slots[outer * outer_step + inner * inner_step],                                      \
           elements[outer * outer_stride + inner * inner_stride]);                              \
    }                                                                                           \
  }

#define TN_MOVE_IN(slot, element) slot = element
#define TN_MOVE_OUT(slot, element) element = slot

#define TN_DEFINE_TRANSFERS(suffix, Slot, Element)                                                \
  TN_ROUTINE void tn_copy_in_##suffix(TN_LOCAL void* tile, tn_buffer buffer, tn_window window) {  \
    TN_LOCAL Slot* slots = (TN_LOCAL Slot*)tile;                                                  \
    const TN_GLOBAL Element* elements = (const TN_GLOBAL Element*)buffer.address + window.offset; \
    TN_WALK_WINDOW(TN_MOVE_IN, slots, elements, window)                                           \
  }                                                                                               \
  TN_ROUTINE void tn_copy_out_##suffix(const TN_LOCAL void* tile, tn_buffer buffer,               \
                                       tn_window window) {                                        \
    const TN_LOCAL Slot* slots = (const TN_LOCAL Slot*)tile;                                      \
    TN_GLOBAL Element* elements = (TN_GLOBAL Element*)buffer.address + window.offset;             \
    TN_WALK_WINDOW(TN_MOVE_OUT, slots, elements, window)                                          \
  }                                                                                               \
  TN_ROUTINE void tn_copy_in_at_##suffix(TN_LOCAL void* tile, tn_buffer buffer,                   \
                                         const TN_LOCAL tn_i64* offsets, int count) {             \
    const TN_GLOBAL Element* elements = (const TN_GLOBAL Element*)buffer.address;                 \
    TN_FOR (item, count) {                                                                        \
      ((TN_LOCAL Slot*)tile)[item] = offsets[item] == TN_NOWHERE ? 0 : elements[offsets[item]];   \
    }                                                                                             \
  }                                                                                               \
  TN_ROUTINE void tn_copy_out_at_##suffix(const TN_LOCAL void* tile, tn_buffer buffer,            \
                                          const TN_LOCAL tn_i64* offsets, int count) {            \
    TN_GLOBAL Element* elements = (TN_GLOBAL Element*)buffer.address;                             \
    TN_FOR (item, count) {                                                                        \
      if (offsets[item] != TN_NOWHERE) {                                                          \
        elements[offsets[item]] = (Element)((const TN_LOCAL Slot*)tile)[item];                    \
      }                                                                                           \
    }                                                                                             \
  }

TN_DEFINE_TRANSFERS(4_1, tn_slot32, tn_u8)
TN_DEFINE_TRANSFERS(4_2, tn_slot32, tn_u16)
TN_DEFINE_TRANSFERS(4_4, tn_slot32, tn_u32)
TN_DEFINE_TRANSFERS(8_1, tn_slot64, tn_u8)
TN_DEFINE_TRANSFERS(8_2, tn_slot64, tn_u16)
TN_DEFINE_TRANSFERS(8_4, tn_slot64, tn_u32)
TN_DEFINE_TRANSFERS(8_8, tn_slot64, tn_u64)

#define TN_CHOOSE_TRANSFER(name, slot_size, element_size, arguments) \
  if (slot_size == 4) {                                              \
    element_size == 4   ? name##_4_4 arguments                       \
    : element_size == 2 ? name##_4_2 arguments                       \
                        : name##_4_1 arguments;                      \
  } else {                                                           \
    element_size == 8   ? name##_8_8 arguments                       \
    : element_size == 4 ? name##_8_4 arguments                       \
    : element_size == 2 ? name##_8_2 arguments                       \
                        : name##_8_1 arguments;                      \
  }

TN_FUNCTION void tn_copy_in(TN_LOCAL void* tile, int slot_size, tn_buffer buffer, int element_size,
                            tn_window window) {
  TN_CHOOSE_TRANSFER(tn_copy_in, slot_size, element_size, (tile, buffer, window));
}

TN_FUNCTION void tn_copy_out(tn_buffer buffer, int element_size, const TN_LOCAL void* tile,
                             int slot_size, tn_window window) {
  TN_CHOOSE_TRANSFER(tn_copy_out, slot_size, element_size, (tile, buffer, window));
}

TN_FUNCTION void tn_copy_in_at(TN_LOCAL void* tile, int slot_size, tn_buffer buffer,
                               int element_size, const TN_LOCAL tn_i64* offsets, int count) {
  TN_CHOOSE_TRANSFER(tn_copy_in_at, slot_size, element_size, (tile, buffer, offsets, count));
}

TN_FUNCTION void tn_copy_out_at(tn_buffer buffer, int element_size, const TN_LOCAL void* tile,
                                int slot_size, const TN_LOCAL tn_i64* offsets, int count) {
  TN_CHOOSE_TRANSFER(tn_copy_out_at, slot_size, element_size, (tile, buffer, offsets, count));
}

#endif
#endif
