// Collectives on NCCL. Like the rest of the driver, this has never run on a GPU.
#pragma once

#include <tenon/driver_collectives.h>

namespace tenon::cuda {

// Loads NCCL. Null if that fails, with the reason in the log.
const tn_collectives_extension* find_collectives() noexcept;

}  // namespace tenon::cuda
