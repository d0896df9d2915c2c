#include "drivers/cpu/portable.h"

#include "drivers/cpu/device.h"
#include "drivers/cpu/plan.h"
#include "kernels/primitives/targets/host.h"

namespace tenon::cpu {
namespace {

using kernels::BuiltKernel;

struct alignas(64) Scratch {
  std::array<std::byte, TN_KERNEL_MAX_SCRATCH_SIZE> bytes;
};

// The lightest blocks move about this many bytes, but the heaviest run for milliseconds and the
// driver cannot tell which it has. At this cost, any three blocks are shared.
constexpr int64_t block_cost = int64_t{64} << 10;

tn_status get_limits(tn_driver_device* /*device*/, tn_kernel_limits* out_limits) {
  out_limits->dialect_level = TN_DIALECT_LEVEL;
  out_limits->block_threads = TN_THREADS;
  out_limits->local_memory_size = sizeof(Scratch);
  out_limits->supports_f64 = 1;
  return TN_OK;
}

tn_status find_kernel(tn_driver_device* /*device*/, const char* variant, uint32_t revision,
                      tn_driver_kernel** out_kernel) {
  return driver::guarded([&] {
    const BuiltKernel* kernel = kernels::find_built_kernel(variant, revision);
    if (kernel == nullptr) {
      driver::fail(TN_ERROR_NOT_FOUND, "the driver was built without revision {} of {}", revision,
                   variant);
    }
    *out_kernel = reinterpret_cast<tn_driver_kernel*>(const_cast<BuiltKernel*>(kernel));
  });
}

void destroy_kernel(tn_driver_device* /*device*/, tn_driver_kernel* /*kernel*/) {}

tn_status launch_kernel(tn_driver_device* device, tn_driver_stream* /*stream*/,
                        const tn_kernel_launch* launch) {
  return driver::guarded([&] {
    const auto& kernel = *reinterpret_cast<const BuiltKernel*>(launch->kernel);
    std::atomic<bool> faulted{false};
    tn_context shared{.faulted = &faulted};
    for (uint32_t index = 0; index < launch->buffer_count; ++index) {
      shared.buffers.at(index).address =
          reinterpret_cast<tn_u8*>(driver::host_memory::address(launch->buffers[index]));
    }
    for_ranges_with<Scratch>(device->team, static_cast<int64_t>(launch->block_count), block_cost,
                             [&](Scratch& scratch, int64_t first, int64_t last) {
                               tn_context context = shared;
                               for (context.block = first; context.block < last; ++context.block) {
                                 kernel.run(context, launch->arguments, &scratch);
                               }
                             });
    if (faulted) {
      driver::fail(TN_ERROR_OUT_OF_RANGE, "an index or a length is out of range");
    }
  });
}

}  // namespace

const tn_kernels_extension portable_kernels{.size = sizeof(tn_kernels_extension),
                                            .get_limits = get_limits,
                                            .find_kernel = find_kernel,
                                            .destroy_kernel = destroy_kernel,
                                            .launch_kernel = launch_kernel};

}  // namespace tenon::cpu
