/* ONNX models on Tenon, in C99: more of the ABI of libtenon_model.
 *
 * The rules at the top of model.h hold here too. docs/onnx.md lists what is read.
 */
#ifndef TENON_ONNX_H
#define TENON_ONNX_H

#include <tenon/tenon.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tn_session tn_session;
typedef struct tn_results tn_results;

/* ---- Sessions: a model on a device ----
 *
 * Properties: "opset" (of the default domain), "ir_version", "producer", "graph_name",
 *   "compilations" (graphs compiled so far), "constant_bytes" (as for an operator, summed over
 *   the list "part").
 * Lists "input" (those that a run must give) and "output": ".name", ".dtype", ".rank" (-1 if the
 *   model does not say), ".shape" (integers, with -1 where the model gives no size), ".dim_names"
 *   (text: a line for each dimension, empty if it has no name).
 * List "node", of the main graph in an order that can run: "node.name", ".operator", ".inputs"
 *   (with the outer names that its graphs read) and ".outputs" (text: a line for each name).
 * List "metadata": ".key", ".value".
 * List "part", of the operators that the latest run launched, or else that loading compiled. A
 *   model runs as several where a shape or a branch depends on data. "part.symbols" (integers),
 *   "part.reason" (why the graph was cut after it, or ""). */

/* Reads and checks a model, and compiles as much as is known before the inputs are. Its files must
 * not change while the session lives. NOT_FOUND for a missing file, INVALID_DATA for a malformed
 * one, and UNSUPPORTED, listing every operator that is missing. Options:
 *   those of tn_graph_compile;
 *   "cache_size"  how many sets of compiled graphs to keep, for sizes that symbols cannot cover.
 *                 They share their weights. 16 by default.
 *   "folder"      where its external data is; by default, beside it. */
TN_EXPORT tn_status tn_session_load(tn_runtime* runtime, tn_device* device, const char* path,
                                    const tn_named_value* options, uint32_t option_count,
                                    tn_session** out_session);

/* The same for a model in memory, which is copied. Its external data needs the option "folder". */
TN_EXPORT tn_status tn_session_load_bytes(tn_runtime* runtime, tn_device* device, const void* bytes,
                                          uint64_t size, const tn_named_value* options,
                                          uint32_t option_count, tn_session** out_session);

TN_EXPORT void tn_session_release(tn_session* session);

/* As tn_query and tn_query_item. */
TN_EXPORT tn_status tn_session_query(tn_session* session, const char* name, tn_value* out_value);
TN_EXPORT tn_status tn_session_query_item(tn_session* session, const char* name, uint64_t index,
                                          tn_value* out_value);

/* Gives a reference to item `index` of the list "part", for tn_query. */
TN_EXPORT tn_status tn_session_get_part(tn_session* session, uint64_t index,
                                        tn_operator** out_operator);

/* A dense tensor in host memory, aligned to its element. */
typedef struct tn_host_tensor {
  const char* name;
  const void* data; /* may be NULL if there are no elements */
  tn_tensor_type type;
} tn_host_tensor;

/* Runs the model and waits for it. Several threads may run one session at once. `inputs` come in
 * any order, and may also replace an initializer that the model lists as an input. `output_names`
 * are of any values of the main graph; with none, the results are the model's outputs.
 * INVALID_ARGUMENT for an input that is missing, unknown, or of the wrong dtype or shape, and
 * OUT_OF_RANGE for a bad index. The session stays usable after a failure. */
TN_EXPORT tn_status tn_session_run(tn_session* session, const tn_host_tensor* inputs,
                                   uint32_t input_count, const char* const* output_names,
                                   uint32_t output_count, tn_results** out_results);

/* ---- Results: the outputs of one run. They may outlive their session. ---- */

/* Describes output `index`. Its name and data are valid until the results are released, and the
 * caller may write to the data. */
TN_EXPORT tn_status tn_results_get(tn_results* results, uint32_t index, tn_host_tensor* out_tensor);

TN_EXPORT void tn_results_release(tn_results* results);

#ifdef __cplusplus
}
#endif

#endif
