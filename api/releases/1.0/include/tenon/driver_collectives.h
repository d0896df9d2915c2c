/* A driver's own collectives, in C99. Without them, Tenon's transport carries a device's data.
 *
 * The rules at the top of driver.h apply. The calls on one communicator never overlap, and every
 * rank makes them in the same order. One that waits for another rank gives up after `timeout_ns`,
 * with TN_ERROR_COMM_LOST.
 */
#ifndef TENON_DRIVER_COLLECTIVES_H
#define TENON_DRIVER_COLLECTIVES_H

#include <tenon/driver.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As in the tn_collective of comm.h, whose rules for working in place hold too. Only a barrier has
 * a count of 0. */
typedef struct tn_driver_collective {
  uint64_t size;
  uint32_t kind;
  uint32_t reduction;
  tn_dtype dtype;
  uint32_t peer;
  uint64_t count;
} tn_driver_collective;

typedef struct tn_driver_comm tn_driver_comm;

/* The largest of the vendors' own that is known has 4,108 bytes. */
#define TN_COMM_TOKEN_SIZE 8192

/* It needs the streams extension, and is looked for only when a communicator is created. */
#define TN_EXTENSION_COLLECTIVES "tenon.collectives.1"
typedef struct tn_collectives_extension {
  uint64_t size;
  /* Called on rank 0. Fills in the TN_COMM_TOKEN_SIZE bytes by which the ranks find each other. */
  tn_status (*create_token)(tn_driver_device* device, void* out_token);
  /* Called on every rank at about the same time, with rank 0's token. */
  tn_status (*create_comm)(tn_driver_device* device, const void* token, uint32_t rank,
                           uint32_t rank_count, uint64_t timeout_ns, tn_driver_comm** out_comm);
  /* Its work has ended. The other ranks may call this much later, or never. */
  void (*destroy_comm)(tn_driver_device* device, tn_driver_comm* comm);
  /* 1 to run a collective, or 0 to leave it to the transport. Only the kind, the reduction and the
   * dtype may decide, and a send goes as its receive does, so that all ranks choose alike. The
   * runtime gives an all-to-all that is in place a copy of its source. */
  uint32_t (*accepts)(tn_driver_device* device, const tn_driver_collective* collective);
  /* Enqueues it. Offsets are any multiple of the element. An operand that this rank does not use
   * has a NULL buffer. */
  tn_status (*launch)(tn_driver_device* device, tn_driver_comm* comm, tn_driver_stream* stream,
                      const tn_driver_collective* collective, tn_driver_binding source,
                      tn_driver_binding target);
  /* Makes the enqueued collectives end, finished or not. The runtime calls it when one has failed,
   * or has run past the time-out, and afterwards calls only `destroy_comm`. */
  void (*abort)(tn_driver_device* device, tn_driver_comm* comm);
} tn_collectives_extension;

#ifdef __cplusplus
}
#endif

#endif
