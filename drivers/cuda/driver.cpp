// The CUDA driver's table.
#include "drivers/common/extensions.h"
#include "drivers/cuda/collectives.h"
#include "drivers/cuda/device.h"
#include "drivers/cuda/kernels.h"
#include "drivers/cuda/matmul.h"
#include "drivers/cuda/memory.h"
#include "drivers/cuda/streams.h"

namespace tenon::cuda {
namespace {

const tn_native_handles_extension native_handles{
    .size = sizeof native_handles,
    .buffer_handle = buffer_address,
    .buffer_address = buffer_address,
    .stream_handle = stream_handle,
    .import_buffer = import_buffer,
    .import_stream = import_stream,
};

const void* find_extension(tn_driver_device* /*device*/, const char* name) {
  if (std::string_view(name) == TN_EXTENSION_COLLECTIVES) {
    return find_collectives();
  }
  return driver::choose_extension(name, {
                                            {TN_EXTENSION_KERNELS, &kernels},
                                            {TN_EXTENSION_NATIVE_HANDLES, &native_handles},
                                            {TN_EXTENSION_PINNED_MEMORY, &pinned_memory},
                                            {TN_EXTENSION_STREAMS, &streams},
                                            {TN_EXTENSION_TIMESTAMPS, &timestamps},
                                        });
}

const tn_driver table{
    .size = sizeof table,
    .abi_major = TN_ABI_MAJOR,
    .abi_minor = TN_ABI_MINOR,
    .name = "cuda",
    .operators = operators.data(),
    .operator_count = operators.size(),
    .enumerate = enumerate,
    .open = open,
    .close = [](tn_driver_device* device) { delete device; },
    .query = query,
    .allocate = allocate,
    .free = free,
    .write = write,
    .read = read,
    .copy = copy,
    .create_plan = create_plan,
    .destroy_plan = destroy_plan,
    .launch = launch,
    .find_extension = find_extension,
};

}  // namespace
}  // namespace tenon::cuda

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  tenon::driver::host = host;
  *out_driver = &tenon::cuda::table;
  return TN_OK;
}
