// Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
#include "kernels/portable/arguments.h"
#include "kernels/primitives/primitives.h"

typedef struct {
  tn_i64 state[2];
  tn_i64 words[TILE_SIZE];
} Scratch;

TN_FUNCTION void philox(tn_u64 key, tn_u64 counter, TN_LOCAL tn_i64* out_words) {
  tn_u32 words[4] = {(tn_u32)counter, (tn_u32)(counter >> 32), 0, 0};
  tn_u32 key_low = (tn_u32)key;
  tn_u32 key_high = (tn_u32)(key >> 32);
  for (int pass = 0; pass < 10; ++pass) {
    const tn_u64 first = (tn_u64)words[0] * 0xD2511F53U;
    const tn_u64 second = (tn_u64)words[2] * 0xCD9E8D57U;
    words[0] = (tn_u32)(second >> 32) ^ words[1] ^ key_low;
    words[1] = (tn_u32)second;
    words[2] = (tn_u32)(first >> 32) ^ words[3] ^ key_high;
    words[3] = (tn_u32)first;
    key_low += 0x9E3779B9U;
    key_high += 0xBB67AE85U;
  }
  TN_UNROLL for (int index = 0; index < 4; ++index) {
    out_words[index] = words[index];
  }
}

TN_FUNCTION tn_i64 unit_interval_bits(tn_i64 word) {
  return tn_f32_to_bits((float)(int)(word >> 8) * 5.9604644775390625e-8f);  // 2^-24
}

TN_FUNCTION void generate(const tn_context* context, const RandomArguments* arguments,
                          TN_LOCAL Scratch* scratch) {
  const tn_i64 first = context->block * TILE_SIZE;
  const int count = (int)tn_min(TILE_SIZE, arguments->count - first);
  tn_read_integers(scratch->state, context->buffers[1], TN_I64,
                   tn_make_window(0, 1, 0, 2, arguments->state_stride, 2));
  TN_FOR (item, (count + 3) / 4) {
    const tn_u64 counter = (tn_u64)scratch->state[1] + (tn_u64)(first / 4 + item);
    philox((tn_u64)scratch->state[0], counter, scratch->words + 4 * item);
  }
  if (arguments->dtype == TN_F32) {
    TN_MAP(scratch->words, item, count, unit_interval_bits(scratch->words[item]));
  }
  tn_write_integers(context->buffers[0], TN_U32, scratch->words, tn_dense_window(first, count));
}

TN_KERNEL(generate, RandomArguments, Scratch)
