// The reference driver's table, for its own entry point and for test drivers that wrap it.
#pragma once

#include <tenon/driver.h>

namespace tenon::reference {

// Set driver::host before calling through it. Its buffers are those of host_memory.h, and its plans
// are reference::Plan objects.
const tn_driver& driver_table();

}  // namespace tenon::reference
