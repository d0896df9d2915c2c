// Streams, events and timestamps as the driver ABI offers them.
#pragma once

#include <tenon/driver.h>

namespace tenon::sim {

extern const tn_streams_extension streams_extension;
extern const tn_timestamps_extension timestamps_extension;

}  // namespace tenon::sim
