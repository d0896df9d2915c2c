// Turns the members of a group into one node, whose kernel runs a tile program.
#pragma once

#include "hal/ir/ir.h"

namespace tenon::hal {

// It is in no registry, since only the compiler makes such nodes.
const Schema& fused_schema();

// What a member's inputs are broadcast to: the group's shape, or one element for each of its rows,
// with the last axis kept at size 1 or dropped.
enum class Level : uint8_t { full, kept, dropped };

Shape shape_at(Level level, Shape shape);

// Whether the tensor is one small constant number throughout, which a program can hold itself.
bool is_literal(const Tensor& tensor);

struct FusedMember {
  const Node* node;
  Level level;
};

// The members are in an order that can run, and the inputs of each have the rank of its level if
// another member makes them. `results` are the tensors that are needed outside the group.
Node make_fused_node(const Ir& ir, const Shape& shape, std::span<const FusedMember> members,
                     std::vector<TensorId> results);

}  // namespace tenon::hal
