// The chip's graph compiler. Like a real vendor's, it takes its library's heavy operators, and the
// views and simple arithmetic between them.
#pragma once

#include <tenon/driver_subgraphs.h>

namespace tenon::sim {

const tn_subgraphs_extension& subgraphs_extension();

}  // namespace tenon::sim
