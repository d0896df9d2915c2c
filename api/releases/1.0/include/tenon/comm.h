/* Collectives among the processes of a job, in C99. The rules of tenon.h hold here too.
 *
 * A communicator joins some of the processes that a launcher started, its ranks. Each of them must
 * submit the same collectives to it, in the same order. They run in that order, on whichever
 * streams. docs/distribution.md says how to start a job.
 *
 * A collective that waits longer than the time-out, fails, or is skipped because its stream had
 * failed, leaves the ranks out of step. The failure sticks to its stream, and every later use of
 * the communicator reports COMM_LOST. That collective's memory is never freed, and its target may
 * still change.
 */
#ifndef TENON_COMM_H
#define TENON_COMM_H

#include <tenon/tenon.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A handle like those of tenon.h. A rank may release it whether or not the others do.
 *
 * Properties: "rank", "size", "local_rank" and "local_size" (among its ranks on this host),
 * "engine" (text: the driver whose own collectives it uses, or else the transport, "mpi"),
 * "timeout_ns", "checking". */
typedef struct tn_comm tn_comm;

/* Joins all the processes of the job, each of which must call this; one that no launcher started is
 * a job of its own. NOT_FOUND says what is not installed, and COMM_LOST that a rank did not arrive.
 *
 * Without a `device` (optional), it serves the streams of any device. With one, it serves only that
 * device's, and uses the driver's own collectives if every rank's device has that driver. Options:
 *   "timeout_ns"  how long a rank waits for another. The default is TENON_COMM_TIMEOUT, which is in
 *                 seconds, or ten minutes.
 *   "checking"    1, on any rank, makes all compare each collective before they run it, and report
 *                 how they disagree. The default is TENON_COMM_CHECKING, or 0. */
TN_EXPORT tn_status tn_comm_create(tn_runtime* runtime, tn_device* device,
                                   const tn_named_value* options, uint32_t option_count,
                                   tn_comm** out_comm);

/* The same for some of a communicator's ranks, which become ranks 0, 1, 2 and so on. Those call it,
 * with the same list, and no others. The options default to the parent's. */
TN_EXPORT tn_status tn_comm_create_subset(tn_comm* parent, const uint32_t* ranks,
                                          uint32_t rank_count, tn_device* device,
                                          const tn_named_value* options, uint32_t option_count,
                                          tn_comm** out_comm);

/* Operands are dense, as TN_COLLECTIVE_* describes them, in memory of the stream's device that is
 * not pinned. Offsets are in bytes, and multiples of the element's size. An operand that is empty,
 * or that this rank does not use, needs no memory.
 *
 * To work in place, give the same range twice or, where only one operand has a part for each rank,
 * this rank's part of it as the other. No other overlap is allowed. */
typedef struct tn_collective {
  uint64_t size;
  uint32_t kind;      /* TN_COLLECTIVE_* */
  uint32_t reduction; /* TN_REDUCE_*, for the kinds that reduce; else 0 */
  tn_dtype dtype;     /* 0 for a barrier */
  uint32_t peer;      /* the root of a broadcast, or the other end of a send or receive; else 0 */
  uint64_t count;     /* the elements of one part */
  tn_memory* source;
  uint64_t source_offset;
  tn_memory* target;
  uint64_t target_offset;
} tn_collective;

/* Submits a collective to the stream. The call itself waits for the other ranks, unless the stream
 * has a worker thread or the driver's own collectives run it. */
TN_EXPORT tn_status tn_comm_submit(tn_comm* comm, tn_stream* stream,
                                   const tn_collective* collective);

/* Adds a collective to a graph, which retains the communicator, as its operators do. The node is
 * one of the "comm." operators of docs/distribution.md, each of which has one output. Every launch
 * runs each such node once, in the order in which they were added, whether or not its output is
 * needed. */
TN_EXPORT tn_status tn_graph_add_collective(tn_graph* graph, tn_comm* comm, const tn_node* node,
                                            tn_tensor_id* out_tensor);

#ifdef __cplusplus
}
#endif

#endif
