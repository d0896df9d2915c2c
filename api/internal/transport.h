/* The transport of collectives: a module of Tenon's own, which finds the ranks and works on host
 * memory. It is built with libtenon, so this header is neither installed nor frozen.
 *
 * The rules of driver_collectives.h hold for a group, except that `create_subset` may overlap other
 * calls.
 */
#ifndef TENON_INTERNAL_TRANSPORT_H
#define TENON_INTERNAL_TRANSPORT_H

#include <tenon/driver_collectives.h>

#ifdef __cplusplus
extern "C" {
#endif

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
