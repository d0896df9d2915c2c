// Reads the settings of operators over images: their layout, and their windows.
#pragma once

#include <cstdint>

#include "bindings/adapter/windows.h"
#include "bindings/mindspore/call.h"

namespace tenon::mindspore_plugin {

// Declines any layout but NCHW and NCDHW, given by name or by number.
void require_channels_first(const Value& format);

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
