// Memory and copies. Paddle divides what it is given among its tensors, and knows them by address.
#pragma once

#include <paddle/phi/backends/device_ext.h>

namespace tenon::paddlepaddle {

void provide_memory(C_DeviceInterface& interface);

}  // namespace tenon::paddlepaddle
