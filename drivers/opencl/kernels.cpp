#include "drivers/opencl/kernels.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <span>

#include "drivers/opencl/device.h"

struct tn_driver_kernel {
  tenon::opencl::Owned<cl_program> program;
  tenon::opencl::Owned<cl_kernel> kernel;
  uint32_t threads = 0;  // its TN_THREADS, and so the size of its work-groups
  // Arguments are state of the cl_kernel, from when they are set until it is enqueued.
  std::mutex arguments;
};

namespace tenon::opencl {

// kernels/primitives/targets/opencl.h, embedded by the build.
std::span<const std::pair<std::string_view, std::string_view>> target_header();

namespace {

using driver::guarded;

// The header's tn_grid.
struct Grid {
  std::array<uint64_t, TN_KERNEL_MAX_BUFFERS> offsets;
  uint64_t fault_offset;
  uint64_t fault_code;
  uint64_t first_block;
};

tn_status get_limits(tn_driver_device* device, tn_kernel_limits* out_limits) {
  return guarded([&] {
    out_limits->dialect_level = 1;
    out_limits->block_threads = device->block_threads;
    out_limits->local_memory_size = device->info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
    out_limits->supports_f64 = device->supports_f64 ? 1 : 0;
  });
}

// Warnings are off because some compilers print them.
std::string build_options(const tn_driver_device& device) {
  const auto arithmetic = device.info<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG);
  const bool exact = (arithmetic & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  return fmt::format("-cl-std=CL1.2 -w{}", exact ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

void build(tn_driver_kernel& kernel, const tn_driver_device& device, const std::string& options,
           std::string_view name) {
  cl_program program = kernel.program.get();
  const cl_int code =
      api().clBuildProgram(program, 1, &device.id, options.c_str(), nullptr, nullptr);
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    const std::string log =
        info_text(api().clGetProgramBuildInfo, program, device.id, CL_PROGRAM_BUILD_LOG);
    throw driver::Failure(
        TN_ERROR_DRIVER,
        fmt::format("the kernel {} failed with {}:\n{}", name, error_name(code), log), code);
  }
  check(code, "clBuildProgram");
  kernel.kernel = create(api().clCreateKernel, program, "tn_main");
}

// Empty if the platform keeps its binaries to itself.
std::string binary_of(cl_program program) {
  std::string binary(info<size_t>(api().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  if (char* data = binary.data(); !binary.empty()) {
    call(api().clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof data, &data, nullptr);
  }
  return binary;
}

std::unique_ptr<tn_driver_kernel> build_for(tn_driver_device& device,
                                            const tn_kernel_source& source, uint32_t threads) {
  const std::string options = build_options(device);
  const std::string text = fmt::format("#define TN_THREADS {}\n{}#line 1\n{}", threads,
                                       target_header().front().second, source.text);
  auto kernel = std::make_unique<tn_driver_kernel>();
  kernel->threads = threads;
  const auto load = [&](const std::string& binary) {
    const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
    const size_t size = binary.size();
    kernel->program = create(api().clCreateProgramWithBinary, device.context.get(), 1U, &device.id,
                             &size, &data, nullptr);
    build(*kernel, device, options, source.name);
  };
  const auto compile = [&] {
    const char* data = text.c_str();
    kernel->program =
        create(api().clCreateProgramWithSource, device.context.get(), 1U, &data, nullptr);
    build(*kernel, device, options, source.name);
    return binary_of(kernel->program.get());
  };
  device.cache.load_or_compile({device.identity, device.compiler_version, options, text}, load,
                               compile);
  return kernel;
}

// A kernel that needs many registers fits fewer threads than its device does.
bool fits(const tn_driver_kernel& kernel, const tn_driver_device& device) {
  return kernel.threads <= info<size_t>(api().clGetKernelWorkGroupInfo, kernel.kernel.get(),
                                        device.id, CL_KERNEL_WORK_GROUP_SIZE);
}

tn_status build_kernel(tn_driver_device* device, const tn_kernel_source* source,
                       tn_driver_kernel** out_kernel) {
  return guarded([&] {
    for (uint32_t threads = device->block_threads; threads != 0; threads /= 2) {
      if (auto kernel = build_for(*device, *source, threads); fits(*kernel, *device)) {
        *out_kernel = kernel.release();
        return;
      }
    }
    driver::unsupported("the kernel {} does not fit the device even with one thread", source->name);
  });
}

void destroy_kernel(tn_driver_device* /*device*/, tn_driver_kernel* kernel) {
  delete kernel;
}

cl_mem memory_of(tn_driver_binding binding) {
  return binding.buffer == nullptr ? nullptr : binding.buffer->memory.get();
}

// 65,535 groups fit every device. PoCL compiles a kernel again for a grid of that many threads.
uint64_t blocks_per_launch(const tn_driver_device& device, size_t group_size) {
  constexpr uint64_t most = 65534;
  return device.kind == TN_DEVICE_CPU ? most / group_size : most;
}

void enqueue(const tn_driver_device& device, cl_command_queue queue,
             const tn_kernel_launch& launch) {
  const std::scoped_lock lock(launch.kernel->arguments);
  cl_kernel kernel = launch.kernel->kernel.get();
  const auto set = [&](cl_uint index, const auto& value) {
    call(api().clSetKernelArg, kernel, index, sizeof value, &value);
  };
  Grid grid{.fault_offset = launch.fault.offset, .fault_code = launch.fault_code};
  for (cl_uint index = 0; index < TN_KERNEL_MAX_BUFFERS; ++index) {
    const tn_driver_binding binding =
        index < launch.buffer_count ? launch.buffers[index] : tn_driver_binding{};
    set(index, memory_of(binding));
    grid.offsets[index] = binding.offset;
  }
  constexpr cl_uint fault_index = TN_KERNEL_MAX_BUFFERS;
  constexpr cl_uint grid_index = fault_index + 1;
  set(fault_index, memory_of(launch.fault));
  call(api().clSetKernelArg, kernel, grid_index + 1, launch.argument_size, launch.arguments);

  const size_t group_size = launch.kernel->threads;
  while (grid.first_block < launch.block_count) {
    const uint64_t blocks =
        std::min(blocks_per_launch(device, group_size), launch.block_count - grid.first_block);
    const size_t size = blocks * group_size;
    set(grid_index, grid);
    call(api().clEnqueueNDRangeKernel, queue, kernel, 1U, nullptr, &size, &group_size, 0U, nullptr,
         nullptr);
    grid.first_block += blocks;
  }
}

// For a launch that was given no fault word.
void run_and_check(const tn_driver_device& device, cl_command_queue queue,
                   tn_kernel_launch launch) {
  uint32_t faulted = 0;
  tn_driver_buffer word{create(api().clCreateBuffer, device.context.get(), CL_MEM_COPY_HOST_PTR,
                               sizeof faulted, &faulted)};
  launch.fault = {&word, 0};
  launch.fault_code = 1;
  enqueue(device, queue, launch);
  call(api().clEnqueueReadBuffer, queue, word.memory.get(), CL_TRUE, 0U, sizeof faulted, &faulted,
       0U, nullptr, nullptr);
  if (faulted != 0) {
    driver::fail(TN_ERROR_OUT_OF_RANGE, "{}: an index is out of range", launch.label);
  }
}

tn_status launch_kernel(tn_driver_device* device, tn_driver_stream* stream,
                        const tn_kernel_launch* launch) {
  return guarded([&] {
    device->submit(stream, [&](cl_command_queue queue) {
      if (launch->reports_faults != 0 && launch->fault.buffer == nullptr) {
        run_and_check(*device, queue, *launch);
      } else {
        enqueue(*device, queue, *launch);
      }
    });
  });
}

}  // namespace

const tn_kernels_extension kernels{sizeof kernels, get_limits,     build_kernel,
                                   nullptr,        destroy_kernel, launch_kernel};

}  // namespace tenon::opencl
