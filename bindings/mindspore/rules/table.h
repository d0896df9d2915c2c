// The rules that turn MindSpore's operators into Tenon's, and what several of them share.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "bindings/adapter/windows.h"
#include "bindings/mindspore/call.h"

namespace tenon::mindspore_plugin {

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

// Declines any layout but NCHW and NCDHW, given by name or by number.
void require_channels_first(const Value& format);

// Every axis of x [N, C, ...] but that of the channels.
Dims around_channels(const Term& x);

// An entry for each of so many spatial dimensions. MindSpore may give one for all, or put entries
// for the batch and the channels in front.
Dims spatial(const Dims& given, int64_t count);

// With the same padding at both ends.
adapter::Windows padded_windows(const Dims& kernel, const Dims& strides, const Dims& dilations,
                                const Dims& pads);

// With padding by MindSpore's pad_mode, given by name or by number. The mode "pad" takes it from
// the attribute pad_list.
adapter::Windows windows_by_mode(const Call& call, const Term& x, const Value& mode,
                                 const Dims& kernel, const Dims& strides, const Dims& dilations);

}  // namespace tenon::mindspore_plugin
