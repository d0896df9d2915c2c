// The devices behind `tenon:N`, and their streams and events.
#pragma once

#include <paddle/phi/backends/device_ext.h>

#include <tenon/tenon.hpp>

namespace tenon::paddlepaddle {

constexpr const char* device_type = "tenon";

const Runtime& runtime();

// Opens it at the first call.
const Device& device_at(int index);
// For the copies to which Paddle gives no stream. Whoever uses it waits for it.
const Stream& transfer_stream(int index);
const Stream& stream_of(C_Stream stream);

// These two raise a bad index once, and leave the streams usable.
void synchronize(const Stream& stream);
void synchronize_device(int index);

void provide_devices(C_DeviceInterface& interface);

}  // namespace tenon::paddlepaddle
