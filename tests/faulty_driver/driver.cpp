// A driver for testing the conformance kit: the reference operators behind asynchronous streams,
// with at most one fault planted. It is never installed.
#include "drivers/reference/driver.h"

#include <cstdlib>
#include <cstring>
#include <map>

#include "drivers/common/extensions.h"
#include "drivers/common/host_memory.h"
#include "drivers/reference/plan.h"
#include "tests/faulty_driver/fault.h"
#include "tests/faulty_driver/queues.h"

// All but the kernel serve only to plant faults, as does all of a device.
struct tn_driver_plan {
  std::shared_ptr<const tenon::reference::Plan> kernel;
  std::mutex mutex;
  std::optional<tenon::faulty::Invocation> latest_launch;
  std::vector<std::byte> scratch;
};

struct tn_driver_device {
  bool declines_every_node = false;
  std::thread::id opener = std::this_thread::get_id();
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const tenon::reference::Plan>> kernels;
};

namespace tenon::faulty {
namespace {

using driver::guarded;
namespace host_memory = driver::host_memory;

constexpr uint64_t workspace_size = 64;
constexpr uint64_t word_size = 4;

tn_status open(uint32_t /*index*/, const tn_named_value* options, uint32_t option_count,
               tn_driver_device** out_device) {
  return guarded([&] {
    auto device = std::make_unique<tn_driver_device>();
    for (const auto& [name, value] : std::span(options, option_count)) {
      if (std::string_view(name) != "declines_every_node" || value.kind != TN_VALUE_INTEGER) {
        driver::fail(TN_ERROR_INVALID_ARGUMENT, "there is no such option as {}", name);
      }
      device->declines_every_node = value.as.integer != 0;
    }
    *out_device = device.release();
  });
}

void close(tn_driver_device* device) {
  if (planted("crash_at_close")) {
    std::abort();
  }
  delete device;
}

tn_status allocate(tn_driver_device* device, uint64_t size, tn_driver_buffer** out_buffer) {
  const tn_status status = host_memory::allocate(device, size, out_buffer);
  if (status != TN_OK && planted("failed_allocation_reported_as_success")) {
    return host_memory::allocate(device, 1, out_buffer);
  }
  return status;
}

std::byte* transfer_address(tn_driver_binding binding) {
  if (planted("transfer_offset_cut_to_32_bits")) {
    binding.offset &= UINT32_MAX;
  }
  return host_memory::address(binding);
}

tn_status transfer(tn_driver_stream* stream, bool overtakes, void* target, const void* source,
                   uint64_t size) {
  return guarded(
      [&] { submit(overtakes ? nullptr : stream, [=] { std::memcpy(target, source, size); }); });
}

tn_status write(tn_driver_device* /*device*/, tn_driver_stream* stream, tn_driver_binding target,
                const void* source, uint64_t size) {
  return transfer(stream, planted("write_overtakes_the_stream"), transfer_address(target), source,
                  size);
}

tn_status read(tn_driver_device* /*device*/, tn_driver_stream* stream, tn_driver_binding source,
               void* target, uint64_t size) {
  return transfer(stream, planted("read_overtakes_the_stream"), target, transfer_address(source),
                  size);
}

tn_status copy(tn_driver_device* /*device*/, tn_driver_stream* stream, tn_driver_binding target,
               tn_driver_binding source, uint64_t size) {
  if (planted("copy_moves_whole_words_only")) {
    size -= size % word_size;
  }
  return transfer(stream, planted("copy_overtakes_the_stream"), transfer_address(target),
                  transfer_address(source), size);
}

// What the faulty cache tells nodes apart by.
std::string cache_key(const tn_driver_node& node) {
  const driver::NodeView view(node);
  std::string key = node.name;
  const auto append = [&](std::span<const int64_t> numbers) {
    for (const int64_t number : numbers) {
      key += fmt::format(" {}", number);
    }
    key += ';';
  };
  for (const std::span<const tn_tensor_type> types : {view.inputs(), view.outputs()}) {
    for (const tn_tensor_type& type : types) {
      key += std::to_string(type.dtype);
      append({type.shape, type.rank});
      append({type.strides, planted("plan_cache_omits_strides") ? 0 : type.rank});
    }
  }
  const size_t attribute_count = planted("plan_cache_omits_attributes") ? 0 : node.attribute_count;
  for (const auto& [name, value] : std::span(node.attributes, attribute_count)) {
    if (value.kind == TN_VALUE_TEXT) {
      key += value.as.text;
    } else {
      append(value.kind == TN_VALUE_INTEGERS ? view.integers(name)
                                             : std::span(&value.as.integer, 1));
    }
  }
  return key;
}

tn_status create_plan(tn_driver_device* device, const tn_driver_node* node,
                      tn_driver_plan_info* out_info, tn_driver_plan** out_plan) {
  return guarded([&] {
    if (device->declines_every_node) {
      driver::unsupported("it declines every node");
    }
    auto kernel = std::make_shared<const reference::Plan>(*node);
    if (planted_fault().name.starts_with("plan_cache_") &&
        planted_fault().operator_name == node->name) {
      const std::lock_guard lock(device->mutex);
      kernel = device->kernels.emplace(cache_key(*node), kernel).first->second;
    }
    out_info->workspace_size = workspace_size;
    out_info->checks_indices = 1;
    *out_plan = new tn_driver_plan{kernel};
  });
}

void destroy_plan(tn_driver_device* /*device*/, tn_driver_plan* plan) {
  delete plan;
}

// Passes the first input through memory that belongs to the plan, not to the launch.
void run_through_shared_scratch(tn_driver_plan& plan, Invocation& call) {
  const Tensor staged = call.stage(0);
  const size_t size = staged.indices().count() * reference::element_size(staged.dtype());
  {
    const std::lock_guard lock(plan.mutex);
    plan.scratch.resize(size);
    std::memcpy(plan.scratch.data(), call.inputs[0].data, size);
  }
  call.inputs[0].data = plan.scratch.data();
  call.run();
}

void execute(tn_driver_plan& plan, Invocation& call) {
  const Fault& fault = planted_fault();
  if (fault.run != nullptr && fault.operator_name == call.node().name()) {
    fault.run(call);
  } else if (planted("arguments_shared_between_launches")) {
    std::unique_lock lock(plan.mutex);
    const Invocation latest = *plan.latest_launch;
    lock.unlock();
    latest.run();
  } else if (planted("scratch_shared_between_streams") && !call.inputs.empty()) {
    run_through_shared_scratch(plan, call);
  } else {
    call.run();
  }
}

tn_status launch(tn_driver_device* device, tn_driver_stream* stream,
                 const tn_driver_launch* launch) {
  return guarded([&] {
    // Another thread's launch goes to whichever device is current there, and not to this one.
    if (planted("device_chosen_per_thread") && std::this_thread::get_id() != device->opener) {
      return;
    }
    tn_driver_plan* plan = launch->plan;
    Invocation call(plan->kernel->node(), *launch);
    if (planted("arguments_shared_between_launches")) {
      const std::lock_guard lock(plan->mutex);
      plan->latest_launch = call;
    }
    submit(stream, [plan, call]() mutable { execute(*plan, call); });
  });
}

const void* find_extension(tn_driver_device* /*device*/, const char* name) {
  return driver::choose_extension(name, {{TN_EXTENSION_STREAMS, &streams_extension},
                                         {TN_EXTENSION_TIMESTAMPS, &timestamps_extension}});
}

tn_driver make_table() {
  tn_driver table = reference::driver_table();
  table.name = "faulty";
  table.open = open;
  table.close = close;
  table.allocate = allocate;
  table.write = write;
  table.read = read;
  table.copy = copy;
  table.create_plan = create_plan;
  table.destroy_plan = destroy_plan;
  table.launch = launch;
  table.find_extension = find_extension;
  return table;
}

}  // namespace
}  // namespace tenon::faulty

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  tenon::driver::host = host;
  return tenon::driver::guarded([&] {
    tenon::faulty::planted_fault();
    static const tn_driver table = tenon::faulty::make_table();
    *out_driver = &table;
  });
}
