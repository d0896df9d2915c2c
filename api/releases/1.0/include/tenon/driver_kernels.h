/* The kernel-compiler extension of the driver ABI, in C99. A driver that has it gains every
 * portable kernel: the runtime holds their text and chooses the kernel, the grid and the arguments.
 * The driver only builds and launches. docs/kernel-primitives.md describes the dialect.
 *
 * The rules at the top of driver.h apply.
 */
#ifndef TENON_DRIVER_KERNELS_H
#define TENON_DRIVER_KERNELS_H

#include <tenon/driver.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A later level of the dialect only adds to what a target's header must define. */
#define TN_DIALECT_LEVEL 1

/* The most that a kernel of level 1 asks for. Together with the offsets, the buffers and the
 * arguments fit in the 1,024 bytes of parameters that every OpenCL device takes. */
#define TN_KERNEL_MAX_BUFFERS 12
#define TN_KERNEL_MAX_ARGUMENT_SIZE 768
#define TN_KERNEL_MAX_SCRATCH_SIZE 32768

typedef struct tn_driver_kernel tn_driver_kernel;

typedef struct tn_kernel_limits {
  uint64_t size;
  uint32_t dialect_level;     /* that of the driver's header; it gets no text of a later one */
  uint32_t block_threads;     /* the header's TN_THREADS */
  uint64_t local_memory_size; /* bytes for a block; level 1 needs TN_KERNEL_MAX_SCRATCH_SIZE */
  uint32_t supports_f64;      /* without it, the driver gets no text that mentions f64 */
  uint32_t reserved;
} tn_kernel_limits;

typedef struct tn_kernel_source {
  uint64_t size;
  const char* name; /* for messages; the text alone identifies the kernel */
  /* One kernel, complete but for the target's header, which the driver puts in front. */
  const char* text;
} tn_kernel_source;

typedef struct tn_kernel_launch {
  uint64_t size;
  tn_driver_kernel* kernel;
  const char* label; /* the node's, for messages */
  /* Positive, and may pass any limit of the device's grid. Blocks are independent: they run in any
   * order, and the driver may divide them among several launches. */
  uint64_t block_count;
  /* Offsets are multiples of the element only. A buffer that the kernel does not use may be NULL,
   * and one buffer may appear several times. */
  const tn_driver_binding* buffers;
  const void* arguments; /* the bytes of the kernel's argument struct, aligned to 8 */
  uint32_t buffer_count;
  uint32_t argument_size; /* a positive multiple of 8 */
  /* Where tn_report_fault stores `fault_code`. If `reports_faults` is 1 and there is no word, as
   * without a stream, a fault fails the launch with TN_ERROR_OUT_OF_RANGE instead. */
  tn_driver_binding fault;
  uint32_t fault_code;
  uint32_t reports_faults; /* 0 if the kernel will not call tn_report_fault */
} tn_kernel_launch;

/* A driver has `build_kernel`, `find_kernel` or both. The runtime keeps what they return for the
 * life of the device, so neither needs a cache in memory. */
#define TN_EXTENSION_KERNELS "tenon.kernels.1"
typedef struct tn_kernels_extension {
  uint64_t size;
  tn_status (*get_limits)(tn_driver_device* device, tn_kernel_limits* out_limits);
  /* Compiles text. If that fails, the message holds the compiler's log. */
  tn_status (*build_kernel)(tn_driver_device* device, const tn_kernel_source* source,
                            tn_driver_kernel** out_kernel);
  /* Looks among the portable kernels that were built ahead of time, for a variant such as
   * "matmul_f32". It must be quick. Returns TN_ERROR_NOT_FOUND if there is none, or if it was built
   * from text with another TN_PORTABLE_REVISION. */
  tn_status (*find_kernel)(tn_driver_device* device, const char* variant, uint32_t revision,
                           tn_driver_kernel** out_kernel);
  /* No unfinished work uses the kernel. */
  void (*destroy_kernel)(tn_driver_device* device, tn_driver_kernel* kernel);
  /* Ordered and completed like tn_driver.launch. One kernel may be launched from several threads
   * and streams at once. */
  tn_status (*launch_kernel)(tn_driver_device* device, tn_driver_stream* stream,
                             const tn_kernel_launch* launch);
} tn_kernels_extension;

#ifdef __cplusplus
}
#endif

#endif
