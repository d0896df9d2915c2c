// The faulty driver's streams and events.
#pragma once

#include <tenon/driver.h>

#include "drivers/sim/streams.h"

namespace tenon::faulty {

// Runs `work` at once if there is no stream.
void submit(tn_driver_stream* stream, sim::Stream::Work work);

extern const tn_streams_extension streams_extension;
extern const tn_timestamps_extension timestamps_extension;

}  // namespace tenon::faulty
