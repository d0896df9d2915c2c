// Every elementwise operator. The operation is chosen once for each tile, which costs nothing
// measurable and makes one program serve them all.
#include "kernels/portable/arguments.h"
#include "kernels/portable/functions.h"
#include "kernels/primitives/primitives.h"

typedef struct {
  tn_number tiles[3][TILE_SIZE];
} Scratch;

// The result replaces the first input.
#define CASE(operation, expression)  \
  case operation:                    \
    TN_MAP(a, i, count, expression); \
    break

TN_FUNCTION void apply(int operation, TN_LOCAL Scratch* scratch, int count) {
  TN_LOCAL tn_number* a = scratch->tiles[0];
  const TN_LOCAL tn_number* b = scratch->tiles[1];
  const TN_LOCAL tn_number* c = scratch->tiles[2];
  switch (operation) {
    CASE(OP_NEG, tn_subtract(0, a[i]));
    CASE(OP_ABS, a[i] <= 0 ? tn_subtract(0, a[i]) : a[i]);
    CASE(OP_SIGN, sign_of(a[i]));
    CASE(OP_RELU, tn_maximum(a[i], 0));
    CASE(OP_ADD, tn_add(a[i], b[i]));
    CASE(OP_SUB, tn_subtract(a[i], b[i]));
    CASE(OP_MUL, tn_multiply(a[i], b[i]));
    CASE(OP_DIV, truncated_quotient(a[i], b[i]));
    CASE(OP_DIV_FLOOR, floored_quotient(a[i], b[i]));
    CASE(OP_REMAINDER, truncated_remainder(a[i], b[i]));
    CASE(OP_REMAINDER_FLOOR, floored_remainder(a[i], b[i]));
    CASE(OP_POW, power(a[i], b[i]));
    CASE(OP_MAXIMUM, tn_maximum(a[i], b[i]));
    CASE(OP_MINIMUM, tn_minimum(a[i], b[i]));
    CASE(OP_EQUAL, a[i] == b[i]);
    CASE(OP_NOT_EQUAL, a[i] != b[i]);
    CASE(OP_LESS, a[i] < b[i]);
    CASE(OP_LESS_EQUAL, a[i] <= b[i]);
    CASE(OP_GREATER, a[i] > b[i]);
    CASE(OP_GREATER_EQUAL, a[i] >= b[i]);
    CASE(OP_SELECT, a[i] != 0 ? b[i] : c[i]);
    CASE(OP_CLAMP, tn_minimum(tn_maximum(a[i], b[i]), c[i]));
#if TN_NUMBER_IS_FLOAT
    CASE(OP_FLOOR, floor(a[i]));
    CASE(OP_CEIL, ceil(a[i]));
    CASE(OP_ROUND, rint(a[i]));
    CASE(OP_SQRT, sqrt(a[i]));
    CASE(OP_RSQRT, 1 / sqrt(a[i]));
    CASE(OP_EXP, exp(a[i]));
    CASE(OP_EXPM1, expm1(a[i]));
    CASE(OP_LOG, log(a[i]));
    CASE(OP_LOG1P, log1p(a[i]));
    CASE(OP_SIN, sin(a[i]));
    CASE(OP_COS, cos(a[i]));
    CASE(OP_TANH, tanh(a[i]));
    CASE(OP_ERF, erf(a[i]));
    CASE(OP_IS_NAN, tn_is_nan(a[i]));
    CASE(OP_SIGMOID, sigmoid(a[i]));
    CASE(OP_SILU, silu(a[i]));
    CASE(OP_GELU, gelu(a[i]));
    CASE(OP_GELU_TANH, gelu_tanh(a[i]));
    CASE(OP_SWIGLU, silu(a[i]) * b[i]);
#else
    CASE(OP_BITWISE_NOT, ~a[i]);
    CASE(OP_LOGICAL_NOT, a[i] == 0);
    CASE(OP_BITWISE_AND, a[i] & b[i]);
    CASE(OP_BITWISE_OR, a[i] | b[i]);
    CASE(OP_BITWISE_XOR, a[i] ^ b[i]);
    CASE(OP_SHIFT_LEFT, shift_left(a[i], b[i]));
    CASE(OP_SHIFT_RIGHT, shift_right(a[i], b[i]));
#endif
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
