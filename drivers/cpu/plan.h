// What every operator of this driver is made of.
#pragma once

#include <tenon/driver.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>

#include "drivers/common/dtypes.h"
#include "drivers/common/host_memory.h"
#include "drivers/common/node.h"
#include "drivers/cpu/strided_loop.h"
#include "drivers/cpu/team.h"
#include "drivers/cpu/thread_slot.h"
#include "kernels/cpu/kernels.h"

namespace tenon::cpu {

using driver::element_size;
using driver::NodeView;

// The addresses of one launch.
class Operands {
 public:
  explicit Operands(const tn_driver_launch& launch) : launch_(launch) {}

  const tn_driver_launch& launch() const { return launch_; }

  template <typename Element = std::byte>
  const Element* input(size_t index) const {
    return address<Element>(launch_.inputs[index]);
  }

  template <typename Element = std::byte>
  Element* output(size_t index = 0) const {
    return address<Element>(launch_.outputs[index]);
  }

  template <typename Element>
  Element* workspace() const {
    return address<Element>(launch_.workspace);
  }

 private:
  template <typename Element>
  static Element* address(tn_driver_binding binding) {
    return reinterpret_cast<Element*>(driver::host_memory::address(binding));
  }

  const tn_driver_launch& launch_;
};

// A node with its kernels and loops chosen. Every plan checks its indices, and gives the same bits
// whichever threads run it.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual uint64_t workspace_size() const { return 0; }
  // Several threads may run one plan at once. Throws driver::Failure for a bad index.
  virtual void run(const Operands& operands, Team& team) const = 0;
};

using PlanPointer = std::unique_ptr<Plan>;

// An operator that the driver lists. `plan` declines a node through driver::unsupported.
struct Operator {
  tn_driver_operator declaration;
  PlanPointer (*plan)(const NodeView& node, const Kernels& kernels);
};

template <typename Kind>
PlanPointer make_plan(const NodeView& node, const Kernels& kernels) {
  return std::make_unique<Kind>(node, kernels);
}

// Calls body(blocks, first, last) as Team::for_ranges does, giving each thread `Blocks` of its own.
// They stay in that core's caches from launch to launch, and are too large for a caller's stack.
template <typename Blocks, typename Body>
void for_ranges_with(Team& team, int64_t count, int64_t unit_cost, const Body& body) {
  std::atomic<bool> exhausted{false};
  team.for_ranges(count, unit_cost, [&](int64_t first, int64_t last) {
    auto* blocks = thread_slot<Blocks>();
    if (blocks == nullptr) {
      exhausted = true;
      return;
    }
    body(*blocks, first, last);
  });
  if (exhausted) {
    throw std::bad_alloc();
  }
}

constexpr int64_t divide_up(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

// The size of equal blocks, a multiple of `step`, that cover `count` and are at most about `most`.
constexpr int64_t even_block(int64_t count, int64_t most, int64_t step) {
  return divide_up(divide_up(count, divide_up(count, most)), step) * step;
}

// Rounded up, so that what follows in a workspace starts on a cache line.
constexpr uint64_t whole_lines(uint64_t size) {
  constexpr uint64_t line = 64;
  return (size + line - 1) / line * line;
}

constexpr bool is_computed_as_f32(tn_dtype dtype) {
  return dtype == TN_F32 || dtype == TN_F16 || dtype == TN_BF16;
}

template <typename Function>
Function for_dtype(const PerFormat<Function>& functions, tn_dtype dtype) {
  if (dtype == TN_F32) {
    return functions.f32;
  }
  return dtype == TN_F16 ? functions.f16 : functions.bf16;
}

// Element `position` of a tensor of i32 or i64.
inline int64_t read_index(const std::byte* indices, tn_dtype dtype, int64_t position) {
  if (dtype == TN_I32) {
    return reinterpret_cast<const int32_t*>(indices)[position];
  }
  return reinterpret_cast<const int64_t*>(indices)[position];
}

inline void require_f32(const NodeView& node) {
  if (node.input(0).dtype != TN_F32) {
    driver::unsupported("the tuned kernel takes only f32");
  }
}

inline bool is_row_major(const tn_tensor_type& type) {
  int64_t stride = 1;
  for (uint32_t axis = type.rank; axis-- > 0; stride *= type.shape[axis]) {
    if (type.shape[axis] > 1 && type.strides[axis] != stride) {
      return false;
    }
  }
  return true;
}

// Over tensors of one shape, which must all be contiguous along the first one's innermost axis.
template <size_t Tensors>
StridedLoop<Tensors> contiguous_runs(const std::array<const tn_tensor_type*, Tensors>& types) {
  auto loop = StridedLoop<Tensors>::in_memory_order(StridedLoop<Tensors>::dimensions_of(types));
  if (loop.count() > 1 && std::ranges::count(loop.inner().strides, 1) != Tensors) {
    driver::unsupported("the tuned kernel needs operands that are contiguous along the same axis");
  }
  return loop;
}

inline void require_contiguous(const tn_tensor_type& type, uint32_t axis, const char* name) {
  if (type.shape[axis] > 1 && type.strides[axis] != 1) {
    driver::unsupported("the tuned kernel needs a stride of 1 along axis {} of {}, not {}", axis,
                        name, type.strides[axis]);
  }
}

}  // namespace tenon::cpu
