/* Operators of your own, for vendors and applications. The rules of tenon.h hold here too. */
#ifndef TENON_CUSTOM_H
#define TENON_CUSTOM_H

#include <tenon/tenon.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A node with fixed shapes and no empty tensor. It has every input of its schema, one that is left
 * out having a dtype of 0, and every attribute, in the schema's order. Strides are filled in. */
typedef struct tn_custom_node {
  uint64_t size;
  const tn_tensor_type* inputs;
  const tn_tensor_type* outputs;
  const tn_named_value* attributes;
  uint32_t input_count;
  uint32_t output_count;
  uint32_t attribute_count;
  uint32_t reserved;
} tn_custom_node;

/* How a node runs its operator's kernel. It arrives zeroed, but for `size` and `arguments`. */
typedef struct tn_custom_launch {
  uint64_t size;
  uint64_t block_count;
  void* arguments;         /* room for the kernel's argument struct: 768 bytes, aligned to 8 */
  uint32_t argument_size;  /* the size of that struct, a positive multiple of 8 */
  tn_dtype number;         /* the kernel's tn_number: TN_F32, TN_F64, TN_I64 or TN_U64 */
  uint32_t checks_indices; /* must be 1 if the kernel may call tn_report_fault */
  uint32_t reserved;
} tn_custom_launch;

/* The functions are optional, may be called from any thread, and report failures through tn_fail.
 * `infer` and `expand` are given a graph, valid for the call, that holds only the inputs of `node`.
 * The node has every input (or TN_NO_TENSOR) and every attribute, in the schema's order. */
typedef struct tn_operator_definition {
  uint64_t size;
  /* One schema, as docs/schemas.md describes. Its name is "prefix.name", with a prefix of yours. */
  const char* schema;
  /* Sets the rank and the shape of each output. It is needed unless the schema names a `shape`. */
  tn_status (*infer)(void* user, tn_graph* graph, const tn_node* node, tn_tensor_type* out_types);
  /* Builds the outputs from other operators, for devices that have no kernel for this one. */
  tn_status (*expand)(void* user, tn_graph* graph, const tn_node* node, tn_tensor_id* out_tensors);
  /* Computes on the host, given the address of each operand's element at index zero. A device
   * that computes on host memory calls it directly, and others need "fallback". */
  tn_status (*run_on_host)(void* user, const tn_custom_node* node, const void* const* inputs,
                           void* const* outputs);
  void (*release)(void* user); /* called once, when nothing can use the operator any more */
  void* user;
  /* A kernel for every device with a compiler, in the dialect of docs/kernel-primitives.md. Its
   * buffers are the outputs and then the inputs, 12 at most. Give both of these or neither.
   * `plan_kernel` may decline with TN_ERROR_UNSUPPORTED; it is then asked with dense operands. */
  const char* kernel_source;
  tn_status (*plan_kernel)(void* user, const tn_custom_node* node, tn_custom_launch* out_launch);
} tn_operator_definition;

/* Adds an operator to the runtime, for good. A driver may have a kernel for it, as for any other.
 * `release` is not called if this fails. INVALID_DATA if the schema is malformed. */
TN_EXPORT tn_status tn_runtime_register_operator(tn_runtime* runtime,
                                                 const tn_operator_definition* definition);

#ifdef __cplusplus
}
#endif

#endif
