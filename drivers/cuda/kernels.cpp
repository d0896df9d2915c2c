#include "drivers/cuda/kernels.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "drivers/cuda/device.h"

struct tn_driver_kernel {
  tenon::cuda::Owned<tenon::cuda::Module> module;
  tenon::cuda::Function function;
};

namespace tenon::cuda {
namespace {

// The header's tn_grid.
struct Grid {
  std::array<Address, TN_KERNEL_MAX_BUFFERS> buffers;
  Address fault;
  uint64_t fault_code;
  uint64_t first_block;
};

tn_status get_limits(tn_driver_device* device, tn_kernel_limits* out_limits) {
  return driver::guarded([&] {
    out_limits->dialect_level = 1;
    out_limits->block_threads = block_threads;
    out_limits->local_memory_size =
        device_of(device).attribute(DeviceAttribute::max_shared_memory_per_block);
    out_limits->supports_f64 = 1;
  });
}

tn_status build_kernel(tn_driver_device* device, const tn_kernel_source* source,
                       tn_driver_kernel** out_kernel) {
  return device_of(device).run([&] {
    const Compiler& compiler = device_of(device).compiler;
    const std::string text = Compiler::complete(source->text);
    auto kernel = std::make_unique<tn_driver_kernel>();
    const auto load = [&](const std::string& image) {
      kernel->module.reset(get<Module>(driver_api().load_module, image.data()));
      kernel->function = get<Function>(driver_api().get_function, kernel->module.get(), "tn_main");
    };
    // An image depends on the device only through the architecture, which is in the options.
    device_of(device).cache.load_or_compile(
        {"cuda", compiler.version(), compiler.options(), text}, load, [&] {
          std::string image = compiler.compile(text, source->name);
          load(image);
          return image;
        });
    *out_kernel = kernel.release();
  });
}

void destroy_kernel(tn_driver_device* device, tn_driver_kernel* kernel) {
  device_of(device).clean_up([&] { kernel->module.reset(); });
  delete kernel;
}

void enqueue(const Device& device, Stream stream, const tn_kernel_launch& launch) {
  Grid grid{.fault = address(launch.fault), .fault_code = launch.fault_code};
  std::transform(launch.buffers, launch.buffers + launch.buffer_count, grid.buffers.begin(),
                 address);
  // CUDA reads as many bytes as the kernel declares, whatever the launch holds.
  alignas(uint64_t) std::array<std::byte, TN_KERNEL_MAX_ARGUMENT_SIZE> arguments{};
  std::memcpy(arguments.data(), launch.arguments, launch.argument_size);
  std::array<void*, 2> parameters{&grid, arguments.data()};

  while (grid.first_block < launch.block_count) {
    const auto blocks =
        static_cast<unsigned>(std::min(device.largest_grid, launch.block_count - grid.first_block));
    call(driver_api().launch, launch.kernel->function, blocks, 1U, 1U, block_threads, 1U, 1U, 0U,
         stream, parameters.data(), nullptr);
    grid.first_block += blocks;
  }
}

// For a launch that was given no fault word.
void run_and_check(const Device& device, Stream stream, tn_kernel_launch launch) {
  uint32_t faulted = 0;
  driver::VendorBuffer word{get<Address>(driver_api().allocate, sizeof faulted)};
  const auto release = [](const driver::VendorBuffer* buffer) {
    attempt([&] { call(driver_api().free, buffer->address); });
  };
  const std::unique_ptr<driver::VendorBuffer, decltype(release)> owner(&word);
  launch.fault = {reinterpret_cast<tn_driver_buffer*>(&word), 0};
  launch.fault_code = 1;
  call(driver_api().write, word.address, &faulted, sizeof faulted, stream);
  enqueue(device, stream, launch);
  call(driver_api().read, &faulted, word.address, sizeof faulted, stream);
  call(driver_api().synchronize_stream, stream);
  if (faulted != 0) {
    driver::fail(TN_ERROR_OUT_OF_RANGE, "{}: an index is out of range", launch.label);
  }
}

tn_status launch_kernel(tn_driver_device* device, tn_driver_stream* stream,
                        const tn_kernel_launch* launch) {
  Device& gpu = device_of(device);
  return gpu.submit(stream, [&](driver::VendorStream& queue) {
    Stream handle = handle_of(queue);
    if (launch->reports_faults != 0 && launch->fault.buffer == nullptr) {
      run_and_check(gpu, handle, *launch);
    } else {
      enqueue(gpu, handle, *launch);
    }
  });
}

}  // namespace

const tn_kernels_extension kernels{sizeof kernels, get_limits,     build_kernel,
                                   nullptr,        destroy_kernel, launch_kernel};

}  // namespace tenon::cuda
