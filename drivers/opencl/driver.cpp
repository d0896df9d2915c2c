// The OpenCL driver's table. It has no kernels of its own, so it is never asked for a plan.
#include "drivers/common/extensions.h"
#include "drivers/opencl/device.h"
#include "drivers/opencl/kernels.h"
#include "drivers/opencl/memory.h"
#include "drivers/opencl/streams.h"

namespace tenon::opencl {
namespace {

tn_status no_plans() {
  return driver::host.load()->fail(TN_ERROR_UNSUPPORTED, 0, "opencl runs only portable kernels");
}

const tn_native_handles_extension native_handles{
    .size = sizeof native_handles,
    .buffer_handle = buffer_handle,
    .stream_handle = stream_handle,
    .import_buffer = import_buffer,
    .import_stream = import_stream,
};

const void* find_extension(tn_driver_device* device, const char* name) {
  const bool has_streams = !device->synchronous;
  return driver::choose_extension(
      name, {
                {TN_EXTENSION_KERNELS, &kernels},
                {TN_EXTENSION_NATIVE_HANDLES, &native_handles},
                {TN_EXTENSION_STREAMS, has_streams ? &streams : nullptr},
                {TN_EXTENSION_TIMESTAMPS, has_streams ? &timestamps : nullptr},
            });
}

const tn_driver table{
    .size = sizeof table,
    .abi_major = TN_ABI_MAJOR,
    .abi_minor = TN_ABI_MINOR,
    .name = "opencl",
    .enumerate = enumerate,
    .open = open,
    .close = [](tn_driver_device* device) { delete device; },
    .query = query,
    .allocate = allocate,
    .free = free,
    .write = write,
    .read = read,
    .copy = copy,
    .create_plan = [](auto... /*arguments*/) { return no_plans(); },
    .destroy_plan = [](auto... /*arguments*/) {},
    .launch = [](auto... /*arguments*/) { return no_plans(); },
    .find_extension = find_extension,
};

}  // namespace
}  // namespace tenon::opencl

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  tenon::driver::host = host;
  *out_driver = &tenon::opencl::table;
  return TN_OK;
}
