/* The application ABI of Tenon, in C99.
 *
 * Handles are opaque and reference-counted. A function with an `out_` handle gives the caller one
 * reference, to be dropped with tn_release, and sets it to NULL on failure. Children retain their
 * parents and streams retain what is in flight, so any release order is legal.
 *
 * Every function is thread-safe, and there is no current device. Arguments are borrowed for the
 * call unless a declaration says otherwise. An array may be NULL when its count is 0.
 *
 * Nothing aborts, throws or prints. Any function that returns a status may report
 * INVALID_ARGUMENT, INVALID_HANDLE, OUT_OF_MEMORY, DRIVER, DEVICE_LOST or FORKED; its declaration
 * lists the others. A call that is refused changes nothing, and its handles stay usable. An unknown
 * option is an error, never ignored.
 */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tn_runtime tn_runtime;
typedef struct tn_device tn_device;
typedef struct tn_memory tn_memory;
typedef struct tn_stream tn_stream;
typedef struct tn_event tn_event;
typedef struct tn_constant tn_constant;
typedef struct tn_graph tn_graph;
typedef struct tn_operator tn_operator;

/* ---- Errors and logs ---- */

/* The name of a status, such as "out of memory". Static storage. */
TN_EXPORT const char* tn_status_name(tn_status status);

/* Why this thread's last failed call failed, with the vendor's code and text if there were any.
 * Never NULL; valid until the thread's next failure. */
TN_EXPORT const char* tn_error_message(void);

/* Sets this thread's message and returns `status`: how a callback, or a library built on Tenon,
 * reports a failure. */
TN_EXPORT tn_status tn_fail(tn_status status, const char* message);

typedef void (*tn_log_function)(void* user, int32_t level, const char* message);

/* Sends the process's messages of `level` (TN_LOG_*) and above to `function`, or nowhere if it is
 * NULL, as at the start. Calls come from any thread, one at a time, and must not call Tenon. The
 * previous function is not called once this returns. */
TN_EXPORT void tn_set_logger(int32_t level, tn_log_function function, void* user);

/* Sends a message to the logger, for libraries built on Tenon. */
TN_EXPORT void tn_log(int32_t level, const char* message);

/* ---- Any handle of this header ---- */

/* Add and drop one reference. NULL is ignored. Dropping a stream's last one waits for its work. */
TN_EXPORT void tn_retain(void* handle);
TN_EXPORT void tn_release(void* handle);

/* Reads a property; each kind of handle lists its own below. Text and integers in `out_value` are
 * valid until this thread's next query. NOT_FOUND for an unknown name. */
TN_EXPORT tn_status tn_query(void* handle, const char* name, tn_value* out_value);

/* Reads a property of item `index` of a list. "x.count", through tn_query, is list x's length. */
TN_EXPORT tn_status tn_query_item(void* handle, const char* name, uint64_t index,
                                  tn_value* out_value);

/* ---- Runtime: the drivers and the operator schemas ----
 *
 * Properties: "version" (text), "abi_minor".
 * List "device", best first: "device.name" ("cpu", "opencl:1"), ".driver", ".description", ".kind"
 *   ("cpu", "gpu" or "accelerator"), ".automatic" (0 if it is used only when named).
 * List "driver": "driver.name", ".manifest" (a path), ".status", ".skipped" (why it has no device,
 *   or ""). Reading either of these two lists loads every driver.
 * List "schema", by name: "schema.name", ".text" (the whole schema, as TOML). */

/* Reads the manifests beside the library, then those in TENON_DRIVER_PATH; loads no driver yet.
 * Options:
 *   "driver_path"  more folders to search, separated by colons.
 *   "driver"       the path of one more module or manifest, loaded at once. It becomes item 0 of
 *                  the "driver" list and hides another of its name. NOT_FOUND, INVALID_DATA or
 *                  UNSUPPORTED if it is no driver for this ABI. */
TN_EXPORT tn_status tn_runtime_create(const tn_named_value* options, uint32_t option_count,
                                      tn_runtime** out_runtime);

/* ---- Devices ----
 *
 * Properties: "name", "driver", "description", "kind", "dtypes" (integers), "alignment" (of the
 * offsets that need no copy), "tail_padding", "host_addressable" (it takes shared and imported host
 * memory), "asynchronous" (it has streams of its own), and whatever else its driver answers.
 * Bytes: "memory.limit", "memory.in_use", "memory.cached", "memory.peak".
 * Totals since opening: "memory.requests" (made of the pool), "memory.allocations" (made of the
 * driver), "plans.created", "kernels.built" (by the driver's compiler, or from its cache). */

/* Opens "driver" or "driver:index". NULL opens the device that TENON_DEVICE names, or else the best
 * automatic one. Each call gives a separate device with its own pool. NOT_FOUND says why a driver
 * was skipped. Options:
 *   "memory_limit"  the most bytes that the pool may hold.
 *   "kernels"       "native" or "portable": which to try first. The default is TENON_KERNELS, or
 *                   "native".
 *   Any other is the driver's, such as "threads" for cpu. */
TN_EXPORT tn_status tn_device_open(tn_runtime* runtime, const char* name,
                                   const tn_named_value* options, uint32_t option_count,
                                   tn_device** out_device);

/* Gives the pool's unused blocks, and the streams' scratch memory, back to the driver. Waits for
 * nothing. */
TN_EXPORT tn_status tn_device_trim(tn_device* device);

/* ---- Memory ----
 *
 * Properties: "size", "kind", "host_address" (0 if the host cannot reach it), "address" (the start
 * of a range of `size` bytes that no other allocation shares: real if the device has pointers, else
 * reserved and never readable), "native_handle" (UNSUPPORTED if the driver has none). */

#define TN_MEMORY_DEVICE 0   /* for operators; the host may be unable to reach it */
#define TN_MEMORY_PINNED 1   /* host memory for asynchronous copies, on a stream of any device */
#define TN_MEMORY_SHARED 2   /* for operators and the host alike, if "host_addressable" */
#define TN_MEMORY_IMPORTED 3 /* the caller's, through tn_memory_import */

/* Takes `size` bytes, which may be 0, from the device's pool. Their contents are unspecified. With
 * a `stream` (optional), the pool may hand out a block that only earlier work on that stream still
 * uses; other streams then wait for that work by themselves, and the host must wait for `stream`
 * before it touches the block. UNSUPPORTED for a kind that the device lacks. */
TN_EXPORT tn_status tn_memory_allocate(tn_device* device, tn_stream* stream, uint32_t kind,
                                       uint64_t size, tn_memory** out_memory);

typedef struct tn_import {
  uint64_t size;
  uint64_t byte_count;
  void* host_address;          /* host memory, or NULL to import `native_handle` */
  uint64_t native_handle;      /* the vendor's own pointer or buffer object */
  void (*release)(void* user); /* optional; called once, from any thread, after the last use */
  void* user;
} tn_import;

/* Wraps the caller's memory without a copy. `release` is not called if this fails. UNSUPPORTED if
 * the device cannot use such memory. */
TN_EXPORT tn_status tn_memory_import(tn_device* device, const tn_import* import,
                                     tn_memory** out_memory);

/* Finds the live memory whose "address" range holds `address`. NOT_FOUND if there is none. */
TN_EXPORT tn_status tn_memory_find(tn_device* device, uint64_t address, tn_memory** out_memory,
                                   uint64_t* out_offset);

/* ---- Streams ----
 *
 * Work on one stream runs in the order of submission. Work on different streams is ordered only by
 * events. A failure while work runs, such as OUT_OF_RANGE, sticks to the stream: every wait on the
 * stream, on an event recorded after it, or on a stream that waited for such an event, reports it,
 * and so does every submission once it is known. What later work writes is unspecified until
 * tn_stream_clear_error.
 *
 * Properties: "mode" ("inline", "worker" or "native"), "native_handle". */

#define TN_WAIT_FOREVER UINT64_MAX

/* A driver with streams of its own always gives one of those. With another, work runs inside the
 * submitting call by default. Options:
 *   "asynchronous"   1 runs such a driver's work on a worker thread.
 *   "native_handle"  wraps the vendor's stream, which the caller keeps alive and destroys;
 *                    UNSUPPORTED if the driver cannot. Each wait on it asks the device anew, so
 *                    poll an event instead of the stream. */
TN_EXPORT tn_status tn_stream_create(tn_device* device, const tn_named_value* options,
                                     uint32_t option_count, tn_stream** out_stream);

/* Copies from the host. `source` is free for reuse on return. */
TN_EXPORT tn_status tn_stream_write(tn_stream* stream, tn_memory* target, uint64_t offset,
                                    const void* source, uint64_t size);

/* Copies to the host after the stream's earlier work, and waits for that. To read without waiting,
 * copy to pinned memory. */
TN_EXPORT tn_status tn_stream_read(tn_stream* stream, tn_memory* source, uint64_t offset,
                                   void* target, uint64_t size);

/* Copies between ranges that do not overlap. Each memory is the stream's device's, or pinned. */
TN_EXPORT tn_status tn_stream_copy(tn_stream* stream, tn_memory* target, uint64_t target_offset,
                                   tn_memory* source, uint64_t source_offset, uint64_t size);

/* Sets `size` bytes to `byte`. */
TN_EXPORT tn_status tn_stream_fill(tn_stream* stream, tn_memory* target, uint64_t offset,
                                   uint8_t byte, uint64_t size);

/* Waits for the work submitted so far. TIMEOUT leaves it running; a time-out of 0 polls. */
TN_EXPORT tn_status tn_stream_synchronize(tn_stream* stream, uint64_t timeout_ns);

/* Waits for the work submitted so far, then forgets the stream's failure. A lost device stays lost.
 * Events recorded before keep the failure. */
TN_EXPORT tn_status tn_stream_clear_error(tn_stream* stream);

/* ---- Events ----
 *
 * An event names the work that was submitted to a stream when it was last recorded. Recording it
 * again does not change earlier waits. An event that was never recorded is complete. */

/* Options: "timing" (1 allows tn_event_elapsed; UNSUPPORTED if the device has no timestamps). */
TN_EXPORT tn_status tn_event_create(tn_device* device, const tn_named_value* options,
                                    uint32_t option_count, tn_event** out_event);

/* The stream must be of the event's device. */
TN_EXPORT tn_status tn_event_record(tn_event* event, tn_stream* stream);

/* Makes the stream's later work wait for the event, which may be of another device. The call itself
 * waits if the stream cannot: an inline one, or a native one given another device's event. */
TN_EXPORT tn_status tn_stream_wait_event(tn_stream* stream, tn_event* event);

/* Waits on the host. TIMEOUT leaves the work running; a time-out of 0 polls. */
TN_EXPORT tn_status tn_event_synchronize(tn_event* event, uint64_t timeout_ns);

/* Waits for two recorded timing events of one device, and gives the device's time between them. */
TN_EXPORT tn_status tn_event_elapsed(tn_event* start, tn_event* end, int64_t* out_ns);

/* ---- Constants: immutable tensors, uploaded or packed once for each device and layout, and shared
 * by every operator that uses them, whichever graph it came from. ---- */

/* Where a constant's bytes are: dense, row-major and aligned to the element. Give `data`, which is
 * copied at once, or the functions, which let large weights load one at a time. */
typedef struct tn_constant_source {
  uint64_t size;
  const void* data;
  /* Makes the bytes readable until the matching `unmap`. Pairs may overlap, from any thread: a
   * device that reads host memory keeps one open while its operators live. */
  tn_status (*map)(void* user, const void** out_data);
  void (*unmap)(void* user, const void* data); /* optional */
  void (*release)(void* user);                 /* optional; once, after the last `unmap` */
  void* user;
} tn_constant_source;

/* `type` is dense, with no symbols. `release` is not called if this fails. */
TN_EXPORT tn_status tn_constant_create(const tn_tensor_type* type, const tn_constant_source* source,
                                       tn_constant** out_constant);

/* ---- Graphs ----
 *
 * A graph belongs to no device. Its tensors are immutable values, each checked and typed as it is
 * added. docs/operators.md lists the operators. */

/* A tensor of one graph. */
typedef uint32_t tn_tensor_id;
#define TN_NO_TENSOR 0 /* an optional input that is left out */

/* A dimension that is given at launch is a token in a range that no size or index reaches. It may
 * stand in the shapes and strides of its graph, and in attributes of the type "dims". */
#define TN_DIM_TOKEN_BASE (INT64_MIN / 2 + 0x7E000000000)
#define TN_DIM_IS_SYMBOLIC(dim) \
  ((dim) >= TN_DIM_TOKEN_BASE && (dim) < TN_DIM_TOKEN_BASE + ((int64_t)1 << 56))

typedef struct tn_node {
  uint64_t size;
  const char* operator_name;
  const char* label;          /* optional; names the node in messages and traces */
  const tn_tensor_id* inputs; /* in the schema's order; trailing optional ones may be left off */
  const tn_named_value* attributes;
  uint32_t input_count;
  uint32_t attribute_count;
  uint32_t version; /* of the schema; 0 means 1 */
  uint32_t reserved;
} tn_node;

TN_EXPORT tn_status tn_graph_create(tn_runtime* runtime, tn_graph** out_graph);

/* Adds a dimension whose value, from `minimum` to `maximum`, each launch gives. */
TN_EXPORT tn_status tn_graph_add_symbol(tn_graph* graph, const char* name, int64_t minimum,
                                        int64_t maximum, int64_t* out_dim);

/* Derives a dimension from two, each a number or a token. `operation` is "add", "subtract",
 * "multiply", "divide" (rounding down, by a positive divisor), "minimum" or "maximum". */
TN_EXPORT tn_status tn_graph_combine_dims(tn_graph* graph, const char* operation, int64_t left,
                                          int64_t right, int64_t* out_dim);

/* Adds the next input binding. `name` (optional) appears in messages. */
TN_EXPORT tn_status tn_graph_add_input(tn_graph* graph, const char* name,
                                       const tn_tensor_type* type, tn_tensor_id* out_tensor);

/* The graph, and the operators compiled from it, retain the constant. */
TN_EXPORT tn_status tn_graph_add_constant(tn_graph* graph, tn_constant* constant,
                                          tn_tensor_id* out_tensor);

/* Checks the node against its schema and infers its outputs, of which there must be exactly
 * `output_count`. NOT_FOUND for an unknown operator. */
TN_EXPORT tn_status tn_graph_add_node(tn_graph* graph, const tn_node* node,
                                      tn_tensor_id* out_tensors, uint32_t output_count);

/* Gives a tensor's dtype and shape, as a dense type. */
TN_EXPORT tn_status tn_graph_get_type(tn_graph* graph, tn_tensor_id tensor,
                                      tn_tensor_type* out_type);

/* Adds the next output binding. `strides` has one entry for each dimension, or is NULL for dense;
 * no two elements may share an address. */
TN_EXPORT tn_status tn_graph_add_output(tn_graph* graph, const char* name, tn_tensor_id tensor,
                                        const int64_t* strides);

/* Makes `input` state: after each launch its memory holds `value`, which has the same dtype and
 * shape. Nodes that read `input` see the old contents. The update happens in place where it can, so
 * a scatter into a cache touches only the rows that change. This is the only way for a launch to
 * write memory that it also reads. */
TN_EXPORT tn_status tn_graph_update_state(tn_graph* graph, tn_tensor_id input, tn_tensor_id value);

/* Compiles the graph as it stands; later changes do not affect the operator. The passes of
 * docs/compiler.md rewrite it, and then each node takes the first of: the driver's kernel, the
 * portable kernel, its expansion, the host if allowed. Nodes that nothing needs are dropped.
 * UNSUPPORTED lists every node that cannot run. Options, with commas between names:
 *   "fallback"         1 lets nodes run on the host, with a warning in the log. A launch then
 *                      waits for its stream at each run of such nodes.
 *   "fallback_device"  the device that stands for the host, and folds constants; "cpu" by default.
 *   "skip_passes"      names of passes to leave out, or "all".
 *   "precision"        "O0", the default, to "O3": how much of what is f32 is computed in 16 bits.
 *   "precision_dtype"  "f16", the default, or "bf16".
 *   "precision_lower"  names of operators, or labels of nodes, to compute in 16 bits from O1 up.
 *   "precision_keep"   the same, to keep in f32.
 *   "explain"          1 keeps the operator's list "stage".
 *   "profile"          1 makes each launch wait after every step, and time it. */
TN_EXPORT tn_status tn_graph_compile(tn_graph* graph, tn_device* device,
                                     const tn_named_value* options, uint32_t option_count,
                                     tn_operator** out_operator);

/* ---- Operators: one node or a whole graph, immutable, launchable on many streams at once ----
 *
 * Properties: "reproducible" (1 if results repeat bit for bit, for every size planned so far),
 *   "constant_bytes" (that its constants take on the device, shared ones included).
 * Lists "input" (with ".name", ".state"), "output" (".name"), "symbol" (".name").
 * List "node", of the nodes that the passes left: "node.operator", ".label", ".placement"
 *   ("native", "portable", "expanded", "subgraph", "host", or "runtime" for views, plain copies,
 *   collectives and empty tensors), ".reason" (why the earlier choices were passed over). That
 *   holds with each symbol at its maximum; a launch that needs the host for other sizes says so in
 *   the log.
 * List "step", of what the latest sizes launch, in order: "step.operator", ".label", ".placement"
 *   (as for a node), ".members" (the operators that were fused into it, or ""),
 *   ".nanoseconds" (its total so far, with "profile").
 * List "stage", of the graph as it was given and after each pass, with "explain": "stage.name",
 *   ".nodes" (how many), ".graphviz". */

typedef struct tn_operator_description {
  uint64_t size;
  const char* operator_name;
  /* In the schema's order. A dtype of 0 leaves an optional input out, and it has no binding. */
  const tn_tensor_type* inputs;
  const tn_tensor_type* outputs; /* optional: checked, and their strides used; else dense */
  const tn_named_value* attributes;
  uint32_t input_count;
  uint32_t output_count;
  uint32_t attribute_count;
  uint32_t version; /* of the schema; 0 means 1 */
} tn_operator_description;

/* Compiles a graph of one node, which no pass rewrites. Errors and options are those of
 * tn_graph_add_node and tn_graph_compile, and one more option:
 *   "in_place"  the index of an input that the first output overwrites. That input becomes state,
 *               and that output has no binding. */
TN_EXPORT tn_status tn_operator_create(tn_device* device,
                                       const tn_operator_description* description,
                                       const tn_named_value* options, uint32_t option_count,
                                       tn_operator** out_operator);

/* What a launch with these values of the symbols takes: the type of a binding, and the bytes of
 * scratch memory. The last also makes the plans that such a launch needs. */
TN_EXPORT tn_status tn_operator_get_input_type(tn_operator* op, const int64_t* symbols,
                                               uint32_t symbol_count, uint32_t index,
                                               tn_tensor_type* out_type);
TN_EXPORT tn_status tn_operator_get_output_type(tn_operator* op, const int64_t* symbols,
                                                uint32_t symbol_count, uint32_t index,
                                                tn_tensor_type* out_type);
TN_EXPORT tn_status tn_operator_get_workspace_size(tn_operator* op, const int64_t* symbols,
                                                   uint32_t symbol_count, uint64_t* out_size);

/* Where a tensor is: its element at index zero lies `offset` bytes into `memory`, a multiple of the
 * element's size. An input of one element that is not state may give `scalar` in place of memory:
 * a value of its dtype, copied before the launch returns. An empty tensor needs neither. */
typedef struct tn_binding {
  tn_memory* memory;
  uint64_t offset;
  const void* scalar;
} tn_binding;

typedef struct tn_launch {
  uint64_t size;
  const tn_binding* inputs; /* each of these three is in the order in which the graph added them */
  const tn_binding* outputs;
  const int64_t* symbols;
  uint32_t input_count;
  uint32_t output_count;
  uint32_t symbol_count;
  uint32_t reserved;
  tn_memory* workspace;      /* optional; by default the stream keeps its own */
  uint64_t workspace_offset; /* a multiple of the device's "alignment" */
} tn_launch;

/* Submits the operator to a stream of its device. Each tensor must lie inside its memory, and the
 * byte range of an output, of state or of the workspace may overlap no other binding. The first
 * launch with new values of the symbols plans the nodes whose shapes changed; recent plans are
 * kept. */
TN_EXPORT tn_status tn_operator_launch(tn_operator* op, tn_stream* stream, const tn_launch* launch);

#ifdef __cplusplus
}
#endif

#endif
