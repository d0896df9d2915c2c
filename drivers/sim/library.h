// The chip's own kernel library. Like a real vendor's, it covers the common operators and makes
// demands of their operands. Every other node goes to the runtime's portable kernels.
#pragma once

#include <tenon/driver.h>

#include <span>
#include <string_view>

namespace tenon::sim {

class Device;
struct Profile;

std::span<const tn_driver_operator> library_operators();
bool is_in_library(std::string_view name);

// Whether the operator's first output may be exactly one of its inputs.
bool may_run_in_place(std::string_view name);

// It is a breach if the node is not in the canonical form that a driver is promised.
void check_canonical(Device& device, const tn_driver_node& node,
                     std::span<const tn_driver_operator> declared);

// These decline a node that the profile rules out: for its dtype or its sizes, and for its strides.
void check_limits(const Profile& profile, const tn_driver_node& node);
void check_layouts(const Profile& profile, const tn_driver_node& node);

extern const tn_operand_order_extension operand_order_extension;

}  // namespace tenon::sim
