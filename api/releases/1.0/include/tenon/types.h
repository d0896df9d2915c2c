/* The vocabulary that applications (tenon.h) and drivers (driver.h) share.
 *
 * Rules for every struct of the ABI: fields have fixed widths and there is no implicit padding. A
 * struct that starts with `size` is growable: set `size` to its sizeof and zero what you do not
 * use. Later versions only append to it, and zero keeps the earlier behaviour. Every other struct
 * is frozen. Hosts are 64-bit and little-endian. Text is UTF-8.
 */
#ifndef TENON_TYPES_H
#define TENON_TYPES_H

#include <stdint.h>

#define TN_EXPORT __attribute__((visibility("default")))

/* A minor version only adds. Code built for another major version does not load. */
#define TN_ABI_MAJOR 1
#define TN_ABI_MINOR 0

/* ---- Statuses. Treat one that you do not know as a failure. ---- */

typedef int32_t tn_status;

#define TN_OK 0
#define TN_ERROR_INVALID_ARGUMENT 1 /* the call breaks a stated rule */
#define TN_ERROR_INVALID_HANDLE 2   /* a handle is null or of the wrong kind */
#define TN_ERROR_NOT_FOUND 3        /* no such device, operator, property or file */
#define TN_ERROR_UNSUPPORTED 4      /* a valid request that this device or version cannot serve */
#define TN_ERROR_OUT_OF_MEMORY 5
#define TN_ERROR_OUT_OF_RANGE 6 /* an index held in data, such as a token id, is out of range */
#define TN_ERROR_TIMEOUT 7
#define TN_ERROR_INVALID_DATA 8 /* a file or a schema is malformed */
#define TN_ERROR_DRIVER 9       /* the driver or the vendor's library failed */
#define TN_ERROR_DEVICE_LOST 10 /* permanent: only releases work on this device from now on */
#define TN_ERROR_FORKED 11      /* the driver started before this process was forked */
#define TN_ERROR_INTERNAL 12    /* a fault in Tenon */
#define TN_ERROR_COMM_LOST 13   /* permanent: a communicator's ranks are out of step */

/* ---- Element types: `code << 16 | bits`, with DLPack's codes. ---- */

typedef uint32_t tn_dtype;

#define TN_DTYPE(code, bits) ((tn_dtype)(code) << 16 | (tn_dtype)(bits))
#define TN_DTYPE_CODE(dtype) ((dtype) >> 16)
#define TN_DTYPE_BITS(dtype) ((dtype) & 0xFFFFU)

#define TN_CODE_INT 0
#define TN_CODE_UINT 1
#define TN_CODE_FLOAT 2
#define TN_CODE_BFLOAT 4
#define TN_CODE_BOOL 6

#define TN_I8 TN_DTYPE(TN_CODE_INT, 8)
#define TN_I16 TN_DTYPE(TN_CODE_INT, 16)
#define TN_I32 TN_DTYPE(TN_CODE_INT, 32)
#define TN_I64 TN_DTYPE(TN_CODE_INT, 64)
#define TN_U8 TN_DTYPE(TN_CODE_UINT, 8)
#define TN_U16 TN_DTYPE(TN_CODE_UINT, 16)
#define TN_U32 TN_DTYPE(TN_CODE_UINT, 32)
#define TN_U64 TN_DTYPE(TN_CODE_UINT, 64)
#define TN_F16 TN_DTYPE(TN_CODE_FLOAT, 16)
#define TN_F32 TN_DTYPE(TN_CODE_FLOAT, 32)
#define TN_F64 TN_DTYPE(TN_CODE_FLOAT, 64)
#define TN_BF16 TN_DTYPE(TN_CODE_BFLOAT, 16)
#define TN_BOOL TN_DTYPE(TN_CODE_BOOL, 8) /* one byte, holding 0 or 1 */

/* ---- Tensors ---- */

#define TN_MAX_RANK 8

#define TN_LAYOUT_DENSE 0   /* row-major without gaps; `strides` is ignored on the way in */
#define TN_LAYOUT_STRIDED 1 /* as `strides` says */
/* Tags from here up are a driver's own, for constants that it packed. */
#define TN_LAYOUT_PRIVATE 256

/* What a tensor is, apart from where it is. `{TN_F32, 2, {3, 4}}` is a dense 3 by 4 matrix.
 * Strides count elements and may be zero or negative. Whenever Tenon fills in this struct, it fills
 * in the strides too. */
typedef struct tn_tensor_type {
  tn_dtype dtype;
  uint32_t rank;
  int64_t shape[TN_MAX_RANK];
  int64_t strides[TN_MAX_RANK];
  uint64_t layout;
} tn_tensor_type;

/* ---- Named values: options, properties and operator attributes. ---- */

#define TN_VALUE_INTEGER 1 /* also flags (0 or 1), dtypes, addresses and native handles */
#define TN_VALUE_REAL 2
#define TN_VALUE_TEXT 3
#define TN_VALUE_INTEGERS 4

typedef struct tn_value {
  uint32_t kind;  /* TN_VALUE_* */
  uint32_t count; /* the length of `as.integers`; otherwise unused */
  union {
    int64_t integer;
    double real;
    const char* text;
    const int64_t* integers;
  } as;
} tn_value;

typedef struct tn_named_value {
  const char* name;
  tn_value value;
} tn_named_value;

/* ---- Collectives. An operand is one part, or one for each rank, side by side in rank order. ----
 */

#define TN_COLLECTIVE_ALL_REDUCE 1     /* the target is every rank's source, combined */
#define TN_COLLECTIVE_ALL_GATHER 2     /* part r of the target is rank r's source */
#define TN_COLLECTIVE_REDUCE_SCATTER 3 /* rank r's target is part r of every source, combined */
#define TN_COLLECTIVE_BROADCAST 4      /* the target is the root's source; no other's is used */
#define TN_COLLECTIVE_ALL_TO_ALL 5     /* part p of rank r's target is part r of rank p's source */
#define TN_COLLECTIVE_SEND 6           /* it has no target, and may wait for the peer's receive */
#define TN_COLLECTIVE_RECEIVE 7        /* the target is the source of the peer's next send */
#define TN_COLLECTIVE_BARRIER 8        /* it has no operand, and ends once every rank reaches it */

/* Every rank gets the same bits. NaN propagates. Integers wrap, and their mean is that of their sum
 * in 64 bits, rounded toward zero. bool has only a minimum and a maximum. 16-bit floats are
 * combined in f32 and rounded once, except that a driver's own collectives may round each step. */
#define TN_REDUCE_SUM 0
#define TN_REDUCE_MEAN 1
#define TN_REDUCE_PRODUCT 2
#define TN_REDUCE_MINIMUM 3
#define TN_REDUCE_MAXIMUM 4

/* ---- Log levels ---- */

#define TN_LOG_DEBUG 0
#define TN_LOG_INFO 1
#define TN_LOG_WARNING 2
#define TN_LOG_ERROR 3

#endif
