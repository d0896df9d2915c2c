// The rules that turn MindSpore's operators into Tenon's.
#pragma once

#include <map>
#include <string>

#include "bindings/adapter/formulas.h"
#include "bindings/mindspore/call.h"

namespace tenon::mindspore_plugin {

using adapter::around_channels;
using adapter::clamped;
using adapter::inverse_deviation;
using adapter::soft_ramp;
using adapter::times;
using adapter::zero_unless;

// By the name of MindSpore's primitive.
using Rules = std::map<std::string, Rule>;

const Rules& rules();

void add_convolutions(Rules& table);
void add_elementwise(Rules& table);
void add_indexing(Rules& table);
void add_losses(Rules& table);
void add_matrices(Rules& table);
void add_normalization(Rules& table);
void add_optimizers(Rules& table);
void add_pools(Rules& table);
void add_reductions(Rules& table);

}  // namespace tenon::mindspore_plugin
