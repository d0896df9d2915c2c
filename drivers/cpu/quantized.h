// The private layouts of quantized_linear's weights and scales.
#pragma once

#include <optional>

#include "drivers/cpu/plan.h"

namespace tenon::cpu {

struct QuantizedPacking {
  uint64_t layout;
  uint64_t size;
};

// Nothing for any other operator or input.
std::optional<QuantizedPacking> choose_quantized_packing(const NodeView& node, uint32_t input,
                                                         const Kernels& kernels);

bool is_quantized_layout(uint64_t layout);
void pack_quantized(const tn_tensor_type& type, const std::byte* source, std::byte* target,
                    const Kernels& kernels, Team& team);

}  // namespace tenon::cpu
