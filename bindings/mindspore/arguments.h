// Reads what MindSpore gives a kernel. What Tenon has no form for is declined.
#pragma once

#include "bindings/mindspore/framework.h"
#include "bindings/mindspore/invocation.h"

namespace tenon::mindspore_plugin {

// 0 for one that Tenon lacks.
tn_dtype dtype_of(ms::TypeId type);

HostTensor tensor_of(const ms::kernel::KernelTensor& given);
Argument argument_of(ms::kernel::KernelTensor& given);

// It leaves out the kinds that no rule reads.
Attributes attributes_of(const ms::Primitive& primitive);

}  // namespace tenon::mindspore_plugin
