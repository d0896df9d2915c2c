// CUDA streams and events.
#pragma once

#include <tenon/driver.h>

namespace tenon::cuda {

extern const tn_streams_extension streams;
extern const tn_timestamps_extension timestamps;

uint64_t stream_handle(tn_driver_device* device, tn_driver_stream* stream);
tn_status import_stream(tn_driver_device* device, uint64_t handle, tn_driver_stream** out_stream);

}  // namespace tenon::cuda
