// Turns a node into launches of the portable kernels. It touches no device, so a driver that built
// the kernels ahead of time can use it just as the runtime does.
#pragma once

#include <tenon/driver_kernels.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace tenon::portable {

// One of a kernel's buffers.
struct Place {
  enum class Kind : uint8_t { none, input, output, workspace };

  Kind kind = Kind::none;
  uint64_t position = 0;  // which operand, or how many bytes into the workspace

  tn_driver_binding in(const tn_driver_launch& launch) const;
};

struct Launch {
  std::string variant;
  uint64_t block_count;
  std::vector<Place> buffers;
  std::vector<uint64_t> arguments;
};

// The launches run in order.
struct Recipe {
  std::vector<Launch> launches;
  uint64_t workspace_size = 0;
  bool checks_indices = false;
};

// An ordinary refusal, with its reason.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The operators that have portable kernels.
std::span<const tn_driver_operator> operators();

// The node's name and attributes are those of one of operators(). May throw Unsupported.
Recipe plan(const tn_driver_node& node);

// The TN_PORTABLE_REVISION of the kernels that recipes name.
uint32_t revision();

}  // namespace tenon::portable
