// The primitives' target header for CUDA C++. It includes nothing, since NVRTC has no C library.
//
// The driver defines TN_THREADS, the size of a block, which is more than 1. The kernel is called
// tn_main, and its parameters are a tn_grid and the argument struct.

typedef unsigned char tn_u8;
typedef unsigned short tn_u16;
typedef unsigned int tn_u32;
typedef unsigned long long tn_u64;
typedef long long tn_i64;

#define TN_GLOBAL
#define TN_LOCAL
// Scratch changes its type only between steps, and the compiler moves no access across a barrier.
#define TN_MAY_ALIAS
#define TN_UNROLL _Pragma("unroll")
#define TN_FUNCTION static __device__ __forceinline__
#define TN_ROUTINE static __device__ __noinline__

#define tn_thread() ((int)threadIdx.x)
#define tn_barrier() __syncthreads()

#define tn_f32_to_bits __float_as_uint
#define tn_f32_from_bits __uint_as_float
#define tn_f64_to_bits(value) ((tn_u64)__double_as_longlong(value))
#define tn_f64_from_bits(bits) __longlong_as_double((tn_i64)(bits))

typedef struct {
  tn_u8* address;
} tn_buffer;

// Block b of a launch runs block first_block + b, so that the driver can divide a large grid.
typedef struct {
  tn_buffer buffers[12];
  tn_u32* fault;
  tn_u64 fault_code;
  tn_i64 first_block;
} tn_grid;

typedef struct {
  tn_i64 block;
  const tn_buffer* buffers;
  const tn_grid* grid;
} tn_context;

TN_FUNCTION void tn_report_fault(const tn_context* context) {
  atomicExch(context->grid->fault, (tn_u32)context->grid->fault_code);
}

// Without __grid_constant__, taking a parameter's address would copy it for every thread.
#define TN_KERNEL(function, Arguments, Scratch)                                                    \
  extern "C" __global__ void __launch_bounds__(TN_THREADS)                                         \
      tn_main(const __grid_constant__ tn_grid grid, const __grid_constant__ Arguments arguments) { \
    __shared__ Scratch scratch;                                                                    \
    const tn_context context = {grid.first_block + blockIdx.x, grid.buffers, &grid};               \
    function(&context, &arguments, &scratch);                                                      \
  }
