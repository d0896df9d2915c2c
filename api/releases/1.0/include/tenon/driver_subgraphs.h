/* The subgraph extension of the driver ABI, in C99, for a chip that has a graph compiler. The
 * runtime offers the driver each node, cuts the graph around those that it declines, and gives it
 * each piece whole. The driver returns an ordinary plan.
 *
 * The rules at the top of driver.h apply.
 */
#ifndef TENON_DRIVER_SUBGRAPHS_H
#define TENON_DRIVER_SUBGRAPHS_H

#include <tenon/driver.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How the driver takes a node. */
typedef struct tn_subgraph_terms {
  uint64_t size;
  /* 1 to take it only on a path between two nodes that are not so marked, or if no kernel can run
   * it. A chain of such nodes alone is then left to the runtime's own fusion. */
  uint32_t only_between;
  /* 1 if every plan that holds the node will report its bad indices, and say so in its info.
   * Otherwise a node that takes indices comes only alone, if no kernel can run it. */
  uint32_t checks_indices;
} tn_subgraph_terms;

typedef struct tn_subgraph_tensor {
  uint64_t size;
  /* The strides of an input, an output or a constant say where its elements lie. Any other tensor
   * is called dense, and is the driver's to lay out in the workspace, or never to store. */
  tn_tensor_type type;
  /* Not 0 for a constant. It names the same bytes in every subgraph, for the life of the process.
   * The runtime puts no copy on the device for a subgraph: the plan holds one, and shares it with
   * the other plans that name it, as those for other sizes of the same model do. */
  uint64_t constant_id;
  uint64_t constant_offset; /* of the element at index zero, in bytes from the first of those */
} tn_subgraph_tensor;

#define TN_SUBGRAPH_NO_TENSOR 0xFFFFFFFFU /* an optional input that is left out */

typedef struct tn_subgraph_node {
  uint64_t size;
  /* In canonical form: an input's type is its tensor's, broadcast if the operator does that.
   * `operator_index` is into the extension's operators. */
  const tn_driver_node* node;
  const uint32_t* inputs; /* for each of the node's, an index into the subgraph's tensors */
  const uint32_t* outputs;
  /* Unless it is 0, a bad index may be reported with this in place of the launch's `fault_code`, so
   * that the error names this node. */
  uint32_t fault_code;
  uint32_t reserved;
} tn_subgraph_node;

/* A graph with fixed shapes. Each tensor is an input, a constant, or the output of one node. */
typedef struct tn_subgraph tn_subgraph;
struct tn_subgraph {
  uint64_t size;
  const char* label; /* for messages */
  const tn_subgraph_tensor* const* tensors;
  const tn_subgraph_node* const* nodes; /* each after those whose outputs it reads */
  const uint32_t* inputs;               /* the tensors that a launch binds, in its order */
  const uint32_t* outputs;
  uint32_t tensor_count;
  uint32_t node_count;
  uint32_t input_count;
  uint32_t output_count;
  /* Gives the address of a constant tensor's element at index zero, in host memory. Its values are
   * readable until the next call, or until `compile` returns; calls must not overlap. It may read a
   * file or compute, so skip it for a constant that is already held. Return its failure as it is.
   */
  tn_status (*read_constant)(const tn_subgraph* subgraph, uint32_t tensor, const void** out_data);
  void* context; /* the runtime's own */
};

#define TN_EXTENSION_SUBGRAPHS "tenon.subgraphs.1"
typedef struct tn_subgraphs_extension {
  uint64_t size;
  /* What the compiler may take, with or without a kernel in tn_driver.operators. It may list
   * `reshape`, `transpose`, `broadcast`, `slice` and `concat`, which are then taken only between
   * other nodes; one that it does not list cuts the graph. A slice's `start` is the index of its
   * first element. The `input_count` of `concat` is the most parts that it joins. */
  const tn_driver_operator* operators;
  uint64_t operator_count;

  /* Takes a node, or declines it with TN_ERROR_UNSUPPORTED and the reason. It must be quick. A
   * subgraph may then hold the node with other strides, and with other sizes if the graph has
   * symbols. */
  tn_status (*offer_node)(tn_driver_device* device, const tn_driver_node* node,
                          tn_subgraph_terms* out_terms);
  /* Compiles nodes that were taken, once for each set of sizes. tn_driver.launch and `destroy_plan`
   * serve the plan. TN_ERROR_UNSUPPORTED, with the reason, is an ordinary answer: the runtime asks
   * again with dense inputs and outputs, and then runs the nodes one by one. One that has no kernel
   * comes as a subgraph of its own, and if that is declined too, it cannot run.
   *
   * Operands are aligned, and an output overlaps nothing. The exception is a subgraph of one node,
   * which is launched as driver.h says of that node. One whose schema has `updates` comes only so.
   */
  tn_status (*compile)(tn_driver_device* device, const tn_subgraph* subgraph,
                       tn_driver_plan_info* out_info, tn_driver_plan** out_plan);
} tn_subgraphs_extension;

#ifdef __cplusplus
}
#endif

#endif
