/* What runs collectives, in C99: a driver's own engine, and the transport that serves every driver.
 *
 * A driver needs neither. The rules at the top of driver.h apply to both. The calls on one
 * communicator or group never overlap, but for `create_subset`, and every rank makes them in the
 * same order. One that waits for another rank gives up after `timeout_ns`, with TN_ERROR_COMM_LOST.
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

/* ---- A driver's own collectives, between its devices' memories ---- */

typedef struct tn_driver_comm tn_driver_comm;

#define TN_COMM_TOKEN_SIZE 512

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

/* ---- The transport: a module of its own, which finds the ranks and works on host memory ---- */

typedef struct tn_transport_group tn_transport_group;

typedef struct tn_transport_group_info {
  uint64_t size;
  uint32_t rank;
  uint32_t rank_count;
  uint32_t local_rank; /* these two among the ranks on this host */
  uint32_t local_rank_count;
  uint32_t caller_only; /* 1 if only the application's own threads may call `run` */
  uint32_t reserved;
} tn_transport_group_info;

/* The address is NULL if this rank does not use the operand. */
typedef struct tn_transport_operand {
  void* address;
  uint64_t stride; /* in bytes, from one rank's part to the next */
} tn_transport_operand;

typedef struct tn_transport {
  uint64_t size;
  uint32_t abi_major; /* TN_ABI_MAJOR */
  uint32_t abi_minor; /* TN_ABI_MINOR */
  const char* name;

  /* As tn_comm_create and tn_comm_create_subset. */
  tn_status (*create_group)(uint64_t timeout_ns, tn_transport_group_info* out_info,
                            tn_transport_group** out_group);
  tn_status (*create_subset)(tn_transport_group* parent, const uint32_t* ranks, uint32_t rank_count,
                             uint64_t timeout_ns, tn_transport_group_info* out_info,
                             tn_transport_group** out_group);
  /* The other ranks may call this much later, or never. */
  void (*destroy_group)(tn_transport_group* group);
  /* Finishes before it returns. A part has less than 2^31 bytes. After a failure the runtime keeps
   * the operands' memory for ever, and calls only `destroy_group`. */
  tn_status (*run)(tn_transport_group* group, const tn_driver_collective* collective,
                   tn_transport_operand source, tn_transport_operand target);
} tn_transport;

/* A transport's one exported symbol. The table lives as long as the process. */
TN_EXPORT tn_status tenon_transport_entry(const tn_driver_host* host,
                                          const tn_transport** out_transport);

#ifdef __cplusplus
}
#endif

#endif
