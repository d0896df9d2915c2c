// The rules of recognize_composites, by family. Each is offered the nodes with a float result, and
// gives what computes the same, or nothing. The pass drops an answer that lacks a broadcast of the
// original, so a rule need not check the shapes of the numbers that it read.
#pragma once

#include <map>

#include "hal/passes/composites/algebra.h"

namespace tenon::hal {

// gelu, silu and swiglu.
Expr recognize_activation(Rewriter& graph, const Node& node);

// layer_norm and rms_norm, at first alone and then with the weight and the bias that follow them.
Expr recognize_norm(Rewriter& graph, const Node& node);
Expr recognize_softmax(Rewriter& graph, const Node& node);

// Whether a constant holds each angle twice, by its id and by whether the pairs are adjacent. Every
// layer of a model asks about the same large table.
using CheckedTables = std::map<std::pair<TensorId, bool>, bool>;
Expr recognize_rotary(Rewriter& graph, const Node& node, CheckedTables& checked);

Expr recognize_attention(Rewriter& graph, const Node& node);

}  // namespace tenon::hal
