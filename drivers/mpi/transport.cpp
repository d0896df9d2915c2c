// The MPI transport's table.
#include "drivers/common/errors.h"
#include "drivers/mpi/group.h"

namespace tenon::mpi {
namespace {

Group& group_of(tn_transport_group* handle) {
  return *reinterpret_cast<Group*>(handle);
}

tn_transport_group* hand_over(std::unique_ptr<Group> group, tn_transport_group_info& info) {
  group->describe(info);
  return reinterpret_cast<tn_transport_group*>(group.release());
}

tn_status create_group(uint64_t timeout_ns, tn_transport_group_info* out_info,
                       tn_transport_group** out_group) {
  return driver::guarded([&] {
    start(Duration(timeout_ns));
    const Access access;
    *out_group = hand_over(Group::of_all(Duration(timeout_ns)), *out_info);
  });
}

tn_status create_subset(tn_transport_group* parent, const uint32_t* ranks, uint32_t rank_count,
                        uint64_t timeout_ns, tn_transport_group_info* out_info,
                        tn_transport_group** out_group) {
  return driver::guarded([&] {
    const Access access;
    *out_group =
        hand_over(group_of(parent).subset({ranks, rank_count}, Duration(timeout_ns)), *out_info);
  });
}

void destroy_group(tn_transport_group* handle) {
  if (group_of(handle).has_failed()) {
    return;
  }
  const std::unique_ptr<Group> group(&group_of(handle));
  try {
    const Access access;
    group->free_communicator();
  } catch (const driver::Failure& reason) {
    // MPI has ended, or will free the communicator when it does.
    driver::host.load()->log(TN_LOG_DEBUG, reason.what());
  }
}

tn_status run(tn_transport_group* group, const tn_driver_collective* collective,
              tn_transport_operand source, tn_transport_operand target) {
  return driver::guarded([&] {
    const Access access;
    group_of(group).run(*collective, source, target);
  });
}

constexpr tn_transport table{
    .size = sizeof table,
    .abi_major = TN_ABI_MAJOR,
    .abi_minor = TN_ABI_MINOR,
    .name = "mpi",
    .create_group = create_group,
    .create_subset = create_subset,
    .destroy_group = destroy_group,
    .run = run,
};

}  // namespace
}  // namespace tenon::mpi

tn_status tenon_transport_entry(const tn_driver_host* host, const tn_transport** out_transport) {
  tenon::driver::host = host;
  *out_transport = &tenon::mpi::table;
  return TN_OK;
}
