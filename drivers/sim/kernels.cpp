#include "drivers/sim/kernels.h"

#include <algorithm>
#include <cstring>

#include "drivers/sim/device.h"

namespace tenon::sim {
namespace {

using kernels::BuiltKernel;

// Gives the first step that met a bad index, or null.
const Job::Step* run(Device& device, const Job& job) {
  std::ranges::fill(job.workspace, poison);
  const Job::Step* faulted = nullptr;
  try {
    for (const Job::Step& step : job.steps) {
      if (run_kernel(*step.kernel, step.block_count, step.arguments.data(), step.ports) &&
          faulted == nullptr) {
        faulted = &step;
      }
    }
  } catch (const TransferError& error) {
    device.ledger.breach("the kernel of {} was stopped: {}", job.label, error.what());
  }
  return faulted;
}

tn_status get_limits(tn_driver_device* /*handle*/, tn_kernel_limits* out_limits) {
  out_limits->dialect_level = 1;
  out_limits->block_threads = 1;
  out_limits->local_memory_size = TN_KERNEL_MAX_SCRATCH_SIZE;
  return TN_OK;
}

tn_status find_kernel(tn_driver_device* handle, const char* variant, uint32_t revision,
                      tn_driver_kernel** out_kernel) {
  return serve(handle, [&](Device& device) {
    const BuiltKernel* kernel = kernels::find_built_kernel(variant, revision);
    if (kernel == nullptr) {
      driver::fail(TN_ERROR_NOT_FOUND, "sim was built without revision {} of {}", revision,
                   variant);
    }
    *out_kernel = device.kernels.add(std::make_shared<const BuiltKernel*>(kernel));
  });
}

void destroy_kernel(tn_driver_device* handle, tn_driver_kernel* kernel) {
  serve_release(handle, [&](Device& device) {
    device.expect_unused(device.kernels.remove(kernel).use_count() > 1,
                         "a kernel is destroyed while work still uses it");
  });
}

// The launch does not say how large an operand is, so each port is a whole buffer.
Job make_job(Device& device, const tn_kernel_launch& launch) {
  const std::shared_ptr<const BuiltKernel*> kernel = device.kernels.find(launch.kernel);
  if (launch.block_count == 0 || launch.buffer_count > TN_KERNEL_MAX_BUFFERS ||
      launch.argument_size != (*kernel)->argument_size) {
    device.ledger.breach("{} is launched with {} blocks, {} buffers and {} bytes of arguments",
                         launch.label, launch.block_count, launch.buffer_count,
                         launch.argument_size);
  }
  Job job{.label = launch.label, .in_use = {kernel}};
  const auto* words = static_cast<const uint64_t*>(launch.arguments);
  Job::Step step{
      *kernel, launch.block_count, {words, words + launch.argument_size / sizeof(*words)}};
  for (const tn_driver_binding& binding : std::span(launch.buffers, launch.buffer_count)) {
    Port& port = step.ports.emplace_back();
    if (binding.buffer != nullptr) {
      const Range start = resolve(device, binding, 1, "a kernel's operand");
      port = {start.buffer->bytes(), binding.offset};
      job.in_use.push_back(start.buffer);
    }
  }
  job.steps.push_back(std::move(step));
  return job;
}

tn_status launch_kernel(tn_driver_device* handle, tn_driver_stream* stream,
                        const tn_kernel_launch* launch) {
  return serve(handle, [&](Device& device) {
    submit(device, stream, make_job(device, *launch),
           {launch->reports_faults != 0, launch->fault, launch->fault_code});
  });
}

}  // namespace

void submit(Device& device, tn_driver_stream* stream, Job job, const FaultReporting& reporting) {
  Range word;
  if (reporting.expected && reporting.word.buffer != nullptr) {
    if (stream == nullptr || reporting.word.offset % sizeof(uint32_t) != 0) {
      device.ledger.breach("the fault word of {} is misaligned, or has no stream", job.label);
    }
    word = resolve(device, reporting.word, sizeof(uint32_t), "the fault word");
  }
  std::string what = "the launch of " + job.label;
  device.ledger.add(Count::launches, 1);
  device.submit(
      stream, std::move(what), device.options.fail_launch,
      [&device, job = std::move(job), word = std::move(word), reporting] {
        const Job::Step* faulted = run(device, job);
        if (faulted == nullptr) {
          return;
        }
        if (!reporting.expected) {
          device.ledger.breach("a bad index reached {}, which does not check indices", job.label);
        }
        if (!word.buffer) {
          driver::fail(TN_ERROR_OUT_OF_RANGE, "{}: an index or a length is out of range",
                       job.label);
        }
        const uint32_t code = faulted->fault_code != 0 ? faulted->fault_code : reporting.code;
        std::memcpy(word.bytes.data(), &code, sizeof(code));
      });
}

const tn_kernels_extension kernels_extension{
    .size = sizeof(kernels_extension),
    .get_limits = get_limits,
    .find_kernel = find_kernel,
    .destroy_kernel = destroy_kernel,
    .launch_kernel = launch_kernel,
};

}  // namespace tenon::sim
