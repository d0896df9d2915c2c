// Plans, for one operator of the chip's library or for a whole subgraph, and their launches.
#pragma once

#include <tenon/driver.h>

#include <string>
#include <vector>

#include "drivers/sim/memory.h"
#include "drivers/sim/profile.h"
#include "kernels/primitives/built_kernel.h"

namespace tenon::sim {

// Where one of a kernel's buffers starts.
struct Address {
  enum class Kind : uint8_t { none, input, output, constant, temporary, scratch };

  Kind kind = Kind::none;
  size_t index = 0;  // of the input, the output or the constant
  uint64_t offset = 0;
};

struct Plan {
  struct Call {
    const kernels::BuiltKernel* kernel;
    uint64_t block_count;
    std::vector<uint64_t> arguments;
    std::vector<Address> buffers;
    uint32_t fault_code;
  };

  std::string label;
  std::vector<Call> calls;
  // The bytes from each operand's first element to the end of its last; 0 if it is left out.
  std::vector<uint64_t> input_extents;
  std::vector<uint64_t> output_extents;
  std::vector<std::shared_ptr<const Buffer>> constants;
  // The workspace holds the tensors between nodes, and then the scratch that each node uses in
  // turn.
  uint64_t temporaries_size = 0;
  uint64_t scratch_size = 0;
  bool may_run_in_place = false;
  bool takes_any_offset = false;  // as `copy` must
  bool checks_indices = false;
};

struct NodeOperands {
  std::vector<Address> inputs;
  std::vector<Address> outputs;
  uint32_t fault_code = 0;  // 0 for the launch's
};

uint64_t extent(const Profile& profile, const tn_tensor_type& type);
// Declines if the sum overflows.
uint64_t add_sizes(uint64_t first, uint64_t second);
// Appends the calls that compute the node, or declines it.
void add_node(const Profile& profile, Plan& plan, const tn_driver_node& node,
              const NodeOperands& operands);
tn_driver_plan* publish(Device& device, Plan plan, tn_driver_plan_info& info);

tn_status create_plan(tn_driver_device* handle, const tn_driver_node* node,
                      tn_driver_plan_info* out_info, tn_driver_plan** out_plan);
void destroy_plan(tn_driver_device* handle, tn_driver_plan* plan);
tn_status launch(tn_driver_device* handle, tn_driver_stream* stream,
                 const tn_driver_launch* launch);

}  // namespace tenon::sim
