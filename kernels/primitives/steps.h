// A block's work is a sequence of steps. A step is a loop whose items are independent, shared among
// however many threads the target gives a block, and it is complete before the next step begins.
// Steps do not nest, and everything outside them is computed alike by every thread.
#ifndef TENON_PRIMITIVES_STEPS_H
#define TENON_PRIMITIVES_STEPS_H

// Hints that a target may define: for a step's loop, and for a short loop of constant length that
// should become one vector operation.
#ifndef TN_INDEPENDENT
#define TN_INDEPENDENT
#endif
#ifndef TN_VECTOR
#define TN_VECTOR TN_UNROLL
#endif

#if TN_THREADS == 1

#define tn_barrier() ((void)0)

#define TN_FOR(item, count) \
  TN_INDEPENDENT for (int item = 0, tn_count = (count); item < tn_count; ++item)

#define TN_FOR_2D(row, column, rows, columns)                                       \
  for (int row = 0, tn_rows = (rows), tn_columns = (columns); row < tn_rows; ++row) \
  TN_INDEPENDENT for (int column = 0; column < tn_columns; ++column)

#else

#define TN_THEN_BARRIER for (int tn_once = 1; tn_once; tn_barrier(), tn_once = 0)

#define TN_FOR(item, count) \
  TN_THEN_BARRIER for (int item = tn_thread(); item < (count); item += TN_THREADS)

#define TN_FOR_2D(row, column, rows, columns)                                                      \
  TN_FOR (tn_item, (rows) * (columns))                                                             \
    for (int row = (int)((tn_u32)tn_item / (tn_u32)(columns)), column = tn_item - row * (columns), \
             tn_inner = 1;                                                                         \
         tn_inner; tn_inner = 0)

#endif

// The only way to read scratch outside a step: it keeps the next step from overwriting the value
// before every thread has it.
TN_FUNCTION tn_i64 tn_uniform(const TN_LOCAL tn_i64* place) {
  const tn_i64 value = *place;
  tn_barrier();
  return value;
}

#endif
