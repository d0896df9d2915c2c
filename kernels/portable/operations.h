// What each elementwise operation computes. FOR_EACH_OPERATION gives CASE(operation, expression)
// for all that the build's number has but OP_COPY, over the operands a, b and c. The expressions
// need functions.h.
#ifndef TENON_PORTABLE_OPERATIONS_H
#define TENON_PORTABLE_OPERATIONS_H

#define FOR_EACH_OPERATION(CASE, a, b, c)           \
  CASE(OP_NEG, tn_subtract(0, a))                   \
  CASE(OP_ABS, a <= 0 ? tn_subtract(0, a) : a)      \
  CASE(OP_SIGN, sign_of(a))                         \
  CASE(OP_RELU, tn_maximum(a, 0))                   \
  CASE(OP_ADD, tn_add(a, b))                        \
  CASE(OP_SUB, tn_subtract(a, b))                   \
  CASE(OP_MUL, tn_multiply(a, b))                   \
  CASE(OP_DIV, truncated_quotient(a, b))            \
  CASE(OP_DIV_FLOOR, floored_quotient(a, b))        \
  CASE(OP_REMAINDER, truncated_remainder(a, b))     \
  CASE(OP_REMAINDER_FLOOR, floored_remainder(a, b)) \
  CASE(OP_POW, power(a, b))                         \
  CASE(OP_MAXIMUM, tn_maximum(a, b))                \
  CASE(OP_MINIMUM, tn_minimum(a, b))                \
  CASE(OP_EQUAL, a == b)                            \
  CASE(OP_NOT_EQUAL, a != b)                        \
  CASE(OP_LESS, a < b)                              \
  CASE(OP_LESS_EQUAL, a <= b)                       \
  CASE(OP_GREATER, a > b)                           \
  CASE(OP_GREATER_EQUAL, a >= b)                    \
  CASE(OP_SELECT, a != 0 ? b : c)                   \
  CASE(OP_CLAMP, tn_minimum(tn_maximum(a, b), c))   \
  FOR_EACH_OWN_OPERATION(CASE, a, b, c)

#if TN_NUMBER_IS_FLOAT
#define FOR_EACH_OWN_OPERATION(CASE, a, b, c) \
  CASE(OP_FLOOR, floor(a))                    \
  CASE(OP_CEIL, ceil(a))                      \
  CASE(OP_ROUND, rint(a))                     \
  CASE(OP_SQRT, sqrt(a))                      \
  CASE(OP_RSQRT, 1 / sqrt(a))                 \
  CASE(OP_EXP, exp(a))                        \
  CASE(OP_EXPM1, expm1(a))                    \
  CASE(OP_LOG, log(a))                        \
  CASE(OP_LOG1P, log1p(a))                    \
  CASE(OP_SIN, sin(a))                        \
  CASE(OP_COS, cos(a))                        \
  CASE(OP_TANH, tanh(a))                      \
  CASE(OP_ERF, erf(a))                        \
  CASE(OP_IS_NAN, tn_is_nan(a))               \
  CASE(OP_SIGMOID, sigmoid(a))                \
  CASE(OP_SILU, silu(a))                      \
  CASE(OP_GELU, gelu(a))                      \
  CASE(OP_GELU_TANH, gelu_tanh(a))            \
  CASE(OP_SWIGLU, silu(a) * b)
#else
#define FOR_EACH_OWN_OPERATION(CASE, a, b, c) \
  CASE(OP_BITWISE_NOT, ~a)                    \
  CASE(OP_LOGICAL_NOT, a == 0)                \
  CASE(OP_BITWISE_AND, (a) & (b))             \
  CASE(OP_BITWISE_OR, a | b)                  \
  CASE(OP_BITWISE_XOR, a ^ b)                 \
  CASE(OP_SHIFT_LEFT, shift_left(a, b))       \
  CASE(OP_SHIFT_RIGHT, shift_right(a, b))
#endif

#endif
