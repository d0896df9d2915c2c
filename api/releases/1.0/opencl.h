// The primitives' target header for OpenCL C 1.2.
//
// The driver defines TN_THREADS, the size of a work-group. On a CPU it should be 1, which leaves
// plain loops for the compiler to vectorise. The kernel is called tn_main, and its parameters are
// twelve buffers, the fault word's buffer, a tn_grid and the argument struct.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef uchar tn_u8;
typedef ushort tn_u16;
typedef uint tn_u32;
typedef ulong tn_u64;
typedef long tn_i64;

#define TN_GLOBAL __global
#define TN_LOCAL __local
#define TN_MAY_ALIAS __attribute__((may_alias))
#define TN_UNROLL _Pragma("unroll")

// Oclgrind cannot run what forced inlining leaves in an unoptimised build.
#ifdef __OPTIMIZE__
#define TN_FUNCTION static inline __attribute__((always_inline, unused))
#else
#define TN_FUNCTION static inline __attribute__((unused))
#endif

#if TN_THREADS == 1
// Not static, since PoCL 3.1 crashes on a static function that is not inlined.
#define TN_ROUTINE __attribute__((noinline))
#else
#define TN_ROUTINE TN_FUNCTION
#define tn_thread() ((int)get_local_id(0))
#define tn_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

#define tn_f32_to_bits as_uint
#define tn_f32_from_bits as_float
#define tn_f64_to_bits as_ulong
#define tn_f64_from_bits as_double

typedef struct {
  __global tn_u8* address;
} tn_buffer;

typedef struct {
  tn_i64 block;
  tn_buffer buffers[12];
  __global tn_u32* fault;
  tn_u32 fault_code;
} tn_context;

TN_FUNCTION void tn_report_fault(const tn_context* context) {
  atomic_xchg(context->fault, context->fault_code);
}

// Offsets are in bytes. Work-group g runs block first_block + g, so that the driver can divide a
// large grid among launches.
typedef struct {
  tn_u64 offsets[12];
  tn_u64 fault_offset;
  tn_u64 fault_code;
  tn_i64 first_block;
} tn_grid;

#define TN_BIND(index) context.buffers[index].address = buffer##index + grid.offsets[index]

#define TN_KERNEL(function, Arguments, Scratch)                                    \
  __kernel __attribute__((reqd_work_group_size(TN_THREADS, 1, 1))) void tn_main(   \
      __global tn_u8* buffer0, __global tn_u8* buffer1, __global tn_u8* buffer2,   \
      __global tn_u8* buffer3, __global tn_u8* buffer4, __global tn_u8* buffer5,   \
      __global tn_u8* buffer6, __global tn_u8* buffer7, __global tn_u8* buffer8,   \
      __global tn_u8* buffer9, __global tn_u8* buffer10, __global tn_u8* buffer11, \
      __global tn_u8* fault, const tn_grid grid, const Arguments arguments) {      \
    __local Scratch scratch;                                                       \
    tn_context context;                                                            \
    context.block = grid.first_block + (tn_i64)get_group_id(0);                    \
    TN_BIND(0), TN_BIND(1), TN_BIND(2), TN_BIND(3), TN_BIND(4), TN_BIND(5);        \
    TN_BIND(6), TN_BIND(7), TN_BIND(8), TN_BIND(9), TN_BIND(10), TN_BIND(11);      \
    context.fault = (__global tn_u32*)(fault + grid.fault_offset);                 \
    context.fault_code = (tn_u32)grid.fault_code;                                  \
    function(&context, &arguments, &scratch);                                      \
  }
