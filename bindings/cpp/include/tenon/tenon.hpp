// The C++20 binding of Tenon: header-only, over the C ABI, whose contracts <tenon/tenon.h> states.
//
// Each class holds one reference to a handle, and a copy shares it. A failure throws tenon::Error.
#pragma once

// IWYU pragma: begin_exports
#include <tenon/tenon.h>

#include <tenon/cpp/comm.hpp>
#include <tenon/cpp/device.hpp>
#include <tenon/cpp/error.hpp>
#include <tenon/cpp/graph.hpp>
#include <tenon/cpp/handle.hpp>
#include <tenon/cpp/operator.hpp>
#include <tenon/cpp/stream.hpp>
#include <tenon/cpp/tensor_type.hpp>
#include <tenon/cpp/values.hpp>
// IWYU pragma: end_exports
