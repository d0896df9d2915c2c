// The tuned operators, a family to a file.
#pragma once

#include <span>

#include "drivers/cpu/plan.h"

namespace tenon::cpu {

std::span<const Operator> attention_operators();
std::span<const Operator> batch_norm_operators();
std::span<const Operator> gradient_operators();
std::span<const Operator> matmul_operators();
std::span<const Operator> movement_operators();
std::span<const Operator> optimizer_operators();
std::span<const Operator> quantized_operators();
std::span<const Operator> random_operators();
std::span<const Operator> rotary_operators();
std::span<const Operator> tile_operators();
std::span<const Operator> window_operators();

}  // namespace tenon::cpu
