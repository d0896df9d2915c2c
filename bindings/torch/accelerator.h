// What PyTorch asks of any accelerator: devices, streams, events, allocators and generators.
#pragma once

namespace tenon::pytorch {

// Starts no driver.
void register_accelerator();

// Waits until autograd's threads have let go of every earlier backward pass. That needs Python, and
// a thread that asks for Python while it shuts down aborts the process.
void let_autograd_finish();

}  // namespace tenon::pytorch
