/* The driver ABI of Tenon, in C99. A driver is a shared module that exports tenon_driver_entry and
 * does not link libtenon. It is never unloaded.
 *
 * The runtime validates every argument, infers shapes, pools memory, provides workspace and caches
 * plans. A driver never sees a bad range, a transfer of no bytes or an empty tensor.
 *
 * Any function may be called from any thread, and from several at once, except that the calls which
 * submit to one stream never overlap. Arguments are borrowed for the call unless a declaration says
 * otherwise. A function that fails returns the result of tn_driver_host.fail. It must not abort or
 * print; a C++ exception that escapes is caught and reported as TN_ERROR_DRIVER.
 *
 * TN_ERROR_DEVICE_LOST promises that no work will touch memory again. The runtime then destroys
 * what it holds without waiting.
 */
#ifndef TENON_DRIVER_H
#define TENON_DRIVER_H

#include <tenon/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The driver defines these, or casts its own pointers to them. */
typedef struct tn_driver_device tn_driver_device;
typedef struct tn_driver_buffer tn_driver_buffer;
typedef struct tn_driver_plan tn_driver_plan;
typedef struct tn_driver_stream tn_driver_stream;
typedef struct tn_driver_event tn_driver_event;

/* What the runtime offers. It lives as long as the process. */
typedef struct tn_driver_host {
  uint64_t size;
  uint32_t abi_major;
  uint32_t abi_minor;
  /* Keeps the cause for the call that this thread is about to return from, and returns `status`.
   * `vendor_code` is the vendor library's own code, or 0. */
  tn_status (*fail)(tn_status status, int64_t vendor_code, const char* message);
  void (*log)(int32_t level, const char* message);
} tn_driver_host;

#define TN_DEVICE_ACCELERATOR 0
#define TN_DEVICE_GPU 1
#define TN_DEVICE_CPU 2

/* The runtime zeroes a struct that the driver fills in, and sets its `size`. */
typedef struct tn_driver_device_info {
  uint64_t size;
  uint32_t kind;       /* TN_DEVICE_* */
  uint32_t named_only; /* 1 if it must never be the default device */
  char description[128];
} tn_driver_device_info;

/* An operator that the driver may have a kernel for. */
typedef struct tn_driver_operator {
  const char* name;
  /* The attributes that it knows, separated by spaces. Each is always passed, with its default if
   * need be. A node that sets any other away from its default is not offered to the driver. */
  const char* attributes;
  uint32_t version;
  /* How many of the schema's inputs it knows. A node that gives a later one is not offered. */
  uint32_t input_count;
} tn_driver_operator;

/* A node with fixed shapes, in the canonical form that docs/schemas.md describes: inputs already
 * broadcast through zero strides, axes counted from the front, lists at their full length. Strides
 * are always filled in, and only `copy` is given negative ones. */
typedef struct tn_driver_node {
  uint64_t size;
  const char* name;
  const char* label; /* for messages; nodes that differ only in their labels share a plan */
  /* As many as the driver declared. An optional input that is left out has a dtype of 0. */
  const tn_tensor_type* inputs;
  const tn_tensor_type* outputs;
  const tn_named_value* attributes; /* in the order of tn_driver_operator.attributes */
  uint32_t input_count;
  uint32_t output_count;
  uint32_t attribute_count;
  uint32_t operator_index; /* into tn_driver.operators */
} tn_driver_node;

typedef struct tn_driver_plan_info {
  uint64_t size;
  uint64_t workspace_size;
  /* 1 if the kernel reports bad indices itself. Otherwise the runtime reads the indices back and
   * checks them before each launch, which is safe and slow. */
  uint32_t checks_indices;
  uint32_t irreproducible; /* 1 if two launches on the same data may differ in any bit */
} tn_driver_plan_info;

/* A place in a buffer. An operand's offset, in bytes, is that of its element at index zero. It is a
 * multiple of the device's "alignment", except that `copy` takes any multiple of the element. */
typedef struct tn_driver_binding {
  tn_driver_buffer* buffer;
  uint64_t offset;
} tn_driver_binding;

typedef struct tn_driver_launch {
  uint64_t size;
  tn_driver_plan* plan;
  /* As in the node. An output overlaps nothing, but for what its schema says. The first may be
   * exactly an input that `in_place` lists, and is exactly the one that `updates` names. Any output
   * may be exactly the input that its own `overwrites` names, whether or not the others are. */
  const tn_driver_binding* inputs;
  const tn_driver_binding* outputs;
  tn_driver_binding workspace; /* this launch's own; its contents are unspecified */
  /* A kernel that meets a bad index touches nothing out of bounds. It either fails the launch with
   * TN_ERROR_OUT_OF_RANGE, or stores `fault_code` in the 32-bit word at `fault`. The word exists
   * only on a stream, and only for a plan that checks indices. */
  tn_driver_binding fault;
  uint32_t fault_code;
  uint32_t reserved;
  const char* label; /* of the node, for a failure that is found later; copy it to keep it */
} tn_driver_launch;

/* With a NULL stream, which is all that a driver without the streams extension ever gets, `write`,
 * `read`, `copy` and `launch` finish before they return. On a stream they only enqueue. The runtime
 * then keeps host memory, buffers and plans alive until the work is done, but not the structs. */
typedef struct tn_driver {
  uint64_t size;
  uint32_t abi_major; /* TN_ABI_MAJOR */
  uint32_t abi_minor; /* TN_ABI_MINOR */
  const char* name;   /* lower-case letters, digits and underscores; as in the manifest */
  const tn_driver_operator* operators;
  uint64_t operator_count;

  /* Describes device `index`, or returns TN_ERROR_NOT_FOUND past the last. A failure for index 0 is
   * shown as the reason why the driver was skipped. */
  tn_status (*enumerate)(uint32_t index, tn_driver_device_info* out_info);
  /* One index may be open several times at once. Refuse an option that you do not know. */
  tn_status (*open)(uint32_t index, const tn_named_value* options, uint32_t option_count,
                    tn_driver_device** out_device);
  /* Called when the device is idle and all else that it made is destroyed. */
  void (*close)(tn_driver_device* device);
  /* Answers a property, or returns TN_ERROR_NOT_FOUND to take its default. Text and integers must
   * live until `close`. Other names are passed through from tn_query. The runtime asks for:
   *   "dtypes"          integers: the dtypes that kernels may be asked for. Default: all.
   *   "alignment"       bytes, a power of two, for operands and workspace. Default: the element's.
   *   "tail_padding"    bytes that kernels may read past an operand's end. Default: 0.
   *                     The operator `copy` gets none for imported memory.
   *   "copy_alignment"  bytes, for the offsets of `copy` on a stream. For others, the runtime waits
   *                     for the stream and copies without one. Default: 1. */
  tn_status (*query)(tn_driver_device* device, const char* name, tn_value* out_value);

  /* `size` is positive and includes the padding. TN_ERROR_OUT_OF_MEMORY makes the runtime free what
   * it has cached and try again. */
  tn_status (*allocate)(tn_driver_device* device, uint64_t size, tn_driver_buffer** out_buffer);
  /* No unfinished work uses the buffer. It may come from any function that makes one. */
  void (*free)(tn_driver_device* device, tn_driver_buffer* buffer);
  tn_status (*write)(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
                     const void* source, uint64_t size);
  tn_status (*read)(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding source,
                    void* target, uint64_t size);
  tn_status (*copy)(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
                    tn_driver_binding source, uint64_t size);

  /* Chooses a kernel. TN_ERROR_UNSUPPORTED, with the reason, is an ordinary answer: the runtime
   * asks again with dense operands, and then looks elsewhere. A plan that was accepted must run. */
  tn_status (*create_plan)(tn_driver_device* device, const tn_driver_node* node,
                           tn_driver_plan_info* out_info, tn_driver_plan** out_plan);
  void (*destroy_plan)(tn_driver_device* device, tn_driver_plan* plan);
  /* One plan may be launched from several threads and streams at once. */
  tn_status (*launch)(tn_driver_device* device, tn_driver_stream* stream,
                      const tn_driver_launch* launch);

  /* Optional. Gives the table of an extension, which lives until `close`, or NULL. */
  const void* (*find_extension)(tn_driver_device* device, const char* name);
} tn_driver;

/* The one exported symbol. The table lives as long as the process. It may be called again, once for
 * each runtime, and should start nothing: do that in `enumerate` or `open`. */
TN_EXPORT tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver);

/* ---- Extensions. A name ends in its version. Functions are required unless marked optional. ----
 */

/* Asynchronous, in-order streams. */
#define TN_EXTENSION_STREAMS "tenon.streams.1"
typedef struct tn_streams_extension {
  uint64_t size;
  tn_status (*create_stream)(tn_driver_device* device, tn_driver_stream** out_stream);
  void (*destroy_stream)(tn_driver_device* device, tn_driver_stream* stream); /* it is idle */
  /* If events are limited, TN_ERROR_OUT_OF_MEMORY makes the runtime wait for one to come free. */
  tn_status (*create_event)(tn_driver_device* device, uint32_t timing, tn_driver_event** out_event);
  /* It is complete, or was never recorded, and no stream still waits for it. */
  void (*destroy_event)(tn_driver_device* device, tn_driver_event* event);
  /* An event is recorded again only when it is complete and no stream still waits for it. The work
   * before it must start without further calls. */
  tn_status (*record_event)(tn_driver_device* device, tn_driver_stream* stream,
                            tn_driver_event* event);
  /* Makes the stream's later work wait for a recorded event. */
  tn_status (*wait_event)(tn_driver_device* device, tn_driver_stream* stream,
                          tn_driver_event* event);
  /* Blocks until a recorded event is complete, while other threads go on submitting. Reports a
   * failure of the work since the stream's previous event, naming the launch's label if it can.
   * That work must have ended even if this fails, since the runtime then frees what it used. */
  tn_status (*synchronize_event)(tn_driver_device* device, tn_driver_event* event);
} tn_streams_extension;

/* The device's time between two complete timing events. */
#define TN_EXTENSION_TIMESTAMPS "tenon.timestamps.1"
typedef struct tn_timestamps_extension {
  uint64_t size;
  tn_status (*elapsed)(tn_driver_device* device, tn_driver_event* start, tn_driver_event* end,
                       int64_t* out_ns);
} tn_timestamps_extension;

/* Many launches in one call, in order, as a graph makes them. On failure, `out_failed` is the index
 * of the launch that failed, and later ones need not run. */
#define TN_EXTENSION_BATCH "tenon.batch.1"
typedef struct tn_batch_extension {
  uint64_t size;
  tn_status (*launch_batch)(tn_driver_device* device, tn_driver_stream* stream,
                            const tn_driver_launch* const* launches, uint64_t count,
                            uint64_t* out_failed);
} tn_batch_extension;

/* For a device that computes on host memory. */
#define TN_EXTENSION_HOST_MEMORY "tenon.host_memory.1"
typedef struct tn_host_memory_extension {
  uint64_t size;
  /* The same address for the life of any buffer, coherent whenever no work is using it. */
  void* (*host_address)(tn_driver_device* device, tn_driver_buffer* buffer);
  /* Wraps memory that the caller owns and that may be read-only; `free` drops only the wrapper. */
  tn_status (*import_host)(tn_driver_device* device, void* address, uint64_t size,
                           tn_driver_buffer** out_buffer);
} tn_host_memory_extension;

/* Page-locked host memory. With this, `write` and `read` on a stream are given no other, though it
 * may come from another device of the same driver. */
#define TN_EXTENSION_PINNED_MEMORY "tenon.pinned_memory.1"
typedef struct tn_pinned_memory_extension {
  uint64_t size;
  tn_status (*allocate_pinned)(tn_driver_device* device, uint64_t size, void** out_address);
  void (*free_pinned)(tn_driver_device* device, void* address);
} tn_pinned_memory_extension;

/* The vendor's own objects, for working beside its libraries. Each function is optional. Freeing or
 * destroying an import drops only the wrapper. */
#define TN_EXTENSION_NATIVE_HANDLES "tenon.native_handles.1"
typedef struct tn_native_handles_extension {
  uint64_t size;
  uint64_t (*buffer_handle)(tn_driver_device* device, tn_driver_buffer* buffer);
  uint64_t (*buffer_address)(tn_driver_device* device, tn_driver_buffer* buffer);
  uint64_t (*stream_handle)(tn_driver_device* device, tn_driver_stream* stream);
  tn_status (*import_buffer)(tn_driver_device* device, uint64_t handle, uint64_t size,
                             tn_driver_buffer** out_buffer);
  tn_status (*import_stream)(tn_driver_device* device, uint64_t handle,
                             tn_driver_stream** out_stream);
} tn_native_handles_extension;

/* Private layouts for constant inputs. The tag, the dtype and the shape must decide the bytes,
 * since the runtime packs once and shares the result among nodes and among sizes of the other
 * operands. */
#define TN_EXTENSION_PACKING "tenon.packing.1"
typedef struct tn_packing_extension {
  uint64_t size;
  /* Asked for each constant input before `create_plan`, which then sees the tag as its layout. Give
   * a tag from TN_LAYOUT_PRIVATE up with its size in bytes, or leave `out_layout` at 0. */
  tn_status (*choose_layout)(tn_driver_device* device, const tn_driver_node* node, uint32_t input,
                             uint64_t* out_layout, uint64_t* out_size);
  /* Fills `target` from host memory laid out as `type` says, and finishes before it returns. */
  tn_status (*pack)(tn_driver_device* device, const tn_tensor_type* type, uint64_t layout,
                    const void* source, tn_driver_buffer* target);
} tn_packing_extension;

/* For kernels that want another order than row-major, such as channels last. When `create_plan`
 * refuses a node's strides, the runtime copies each operand into this order and asks again. */
#define TN_EXTENSION_OPERAND_ORDER "tenon.operand_order.1"
typedef struct tn_operand_order_extension {
  uint64_t size;
  /* `operand` counts the inputs, then the outputs. `order` lists the dimensions, outermost first.
   * It arrives as 0, 1, 2... and may be left so. */
  void (*choose_order)(tn_driver_device* device, const tn_driver_node* node, uint32_t operand,
                       uint32_t* order);
} tn_operand_order_extension;

#ifdef __cplusplus
}
#endif

#endif
