// What PyTorch asks of any accelerator: devices, streams, events, allocators and generators.
#pragma once

namespace tenon::pytorch {

// Starts no driver.
void register_accelerator();

}  // namespace tenon::pytorch
