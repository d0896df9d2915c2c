#include "drivers/common/vendor_driver.h"

#include <utility>

#include "drivers/common/extensions.h"

namespace tenon::driver {

// A device's own stream is made after the device and destroyed before it.
struct DeviceLifetime {
  static void begin(VendorDevice& device) {
    const VendorDevice::Scope scope(device);
    device.own_stream_ = device.create_stream();
  }

  static void end(VendorDevice& device) {
    device.clean_up([&] { device.own_stream_.reset(); });
  }
};

namespace {

struct Module {
  Vendor vendor;
  std::vector<PlanRow> rows;
  std::vector<tn_driver_operator> operators;
  tn_driver table;
};

// Never destroyed, since handles may be released by the application's static destructors.
const Module* loaded_module = nullptr;

VendorDevice& device_of(tn_driver_device* device) {
  return *reinterpret_cast<VendorDevice*>(device);
}

// If the device cannot even be bound, the object is deleted all the same.
template <typename Object>
void delete_while_bound(tn_driver_device* device, Object* object) {
  std::unique_ptr<Object> owner(object);
  device_of(device).clean_up([&] { owner.reset(); });
}

// ---- Devices ----

int find_ordinal(uint32_t index) {
  const Vendor& vendor = loaded_module->vendor;
  const int count = vendor.count_devices();
  if (std::cmp_greater_equal(index, count)) {
    fail(TN_ERROR_NOT_FOUND, "there is no {} device {}; there are {}", vendor.name, index, count);
  }
  return static_cast<int>(index);
}

tn_status enumerate(uint32_t index, tn_driver_device_info* out_info) {
  return guarded([&] {
    const Vendor& vendor = loaded_module->vendor;
    out_info->kind = vendor.kind;
    vendor.describe(find_ordinal(index))
        .copy(out_info->description, sizeof out_info->description - 1);
  });
}

tn_status open(uint32_t index, const tn_named_value* options, uint32_t option_count,
               tn_driver_device** out_device) {
  return guarded([&] {
    const Vendor& vendor = loaded_module->vendor;
    if (option_count > 0) {
      fail(TN_ERROR_INVALID_ARGUMENT, "{} has no option {}", vendor.name, options[0].name);
    }
    std::unique_ptr<VendorDevice> device = vendor.open(find_ordinal(index));
    DeviceLifetime::begin(*device);
    *out_device = reinterpret_cast<tn_driver_device*>(device.release());
  });
}

void close(tn_driver_device* device) {
  DeviceLifetime::end(device_of(device));
  delete &device_of(device);
}

tn_status query(tn_driver_device* device, const char* name, tn_value* out_value) {
  const std::optional<tn_value> value = device_of(device).query(name);
  if (!value) {
    return TN_ERROR_NOT_FOUND;
  }
  *out_value = *value;
  return TN_OK;
}

const void* find_extension(tn_driver_device* device, const char* name) {
  return device_of(device).find_extension(name);
}

// ---- Memory ----

tn_status allocate(tn_driver_device* device, uint64_t size, tn_driver_buffer** out_buffer) {
  return device_of(device).run([&] {
    auto buffer = std::make_unique<VendorBuffer>();
    *buffer = {device_of(device).allocate(size), true};
    *out_buffer = reinterpret_cast<tn_driver_buffer*>(buffer.release());
  });
}

void free(tn_driver_device* device, tn_driver_buffer* handle) {
  const std::unique_ptr<VendorBuffer> buffer(reinterpret_cast<VendorBuffer*>(handle));
  if (buffer->owned) {
    device_of(device).clean_up([&] { device_of(device).free(buffer->address); });
  }
}

tn_status write(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
                const void* source, uint64_t size) {
  return device_of(device).submit(
      stream, [&](VendorStream& queue) { queue.write(address(target), source, size); });
}

tn_status read(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding source,
               void* target, uint64_t size) {
  return device_of(device).submit(
      stream, [&](VendorStream& queue) { queue.read(target, address(source), size); });
}

tn_status copy(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
               tn_driver_binding source, uint64_t size) {
  return device_of(device).submit(
      stream, [&](VendorStream& queue) { queue.copy(address(target), address(source), size); });
}

tn_status allocate_pinned(tn_driver_device* device, uint64_t size, void** out_address) {
  return device_of(device).run([&] { *out_address = device_of(device).allocate_pinned(size); });
}

void free_pinned(tn_driver_device* device, void* start) {
  device_of(device).clean_up([&] { device_of(device).free_pinned(start); });
}

uint64_t buffer_address(tn_driver_device* /*device*/, tn_driver_buffer* buffer) {
  return address({buffer, 0});
}

// Only the two ends are checked: a range may span several mappings of a virtual memory API.
void check_import(const VendorDevice& device, DeviceAddress start, uint64_t size) {
  // Offsets are multiples of the element, so a buffer must start on the largest.
  constexpr uint64_t alignment = 8;
  const DeviceAddress last = size == 0 ? start : start + size - 1;
  if (last < start || !device.holds(start) || !device.holds(last)) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the {} bytes at {:#x} are not memory of this {} device", size,
         start, loaded_module->vendor.name);
  }
  if (start % alignment != 0) {
    unsupported("the address {:#x} is not a multiple of {}", start, alignment);
  }
}

tn_status import_buffer(tn_driver_device* device, uint64_t handle, uint64_t size,
                        tn_driver_buffer** out_buffer) {
  return device_of(device).run([&] {
    check_import(device_of(device), handle, size);
    *out_buffer = reinterpret_cast<tn_driver_buffer*>(new VendorBuffer{handle, false});
  });
}

// ---- Streams and events ----

tn_status create_stream(tn_driver_device* device, tn_driver_stream** out_stream) {
  return device_of(device).run([&] {
    *out_stream = reinterpret_cast<tn_driver_stream*>(device_of(device).create_stream().release());
  });
}

tn_status import_stream(tn_driver_device* device, uint64_t handle, tn_driver_stream** out_stream) {
  return device_of(device).run([&] {
    std::unique_ptr<VendorStream> stream = device_of(device).import_stream(pointer(handle));
    *out_stream = reinterpret_cast<tn_driver_stream*>(stream.release());
  });
}

void destroy_stream(tn_driver_device* device, tn_driver_stream* stream) {
  delete_while_bound(device, &stream_of(stream));
}

uint64_t stream_handle(tn_driver_device* /*device*/, tn_driver_stream* stream) {
  return reinterpret_cast<uintptr_t>(stream_of(stream).handle());
}

tn_status create_event(tn_driver_device* device, uint32_t timing, tn_driver_event** out_event) {
  return device_of(device).run([&] {
    *out_event = static_cast<tn_driver_event*>(device_of(device).create_event(timing != 0));
  });
}

void destroy_event(tn_driver_device* device, tn_driver_event* event) {
  device_of(device).clean_up([&] { device_of(device).destroy_event(event); });
}

tn_status record_event(tn_driver_device* device, tn_driver_stream* stream, tn_driver_event* event) {
  return device_of(device).run([&] { stream_of(stream).record(event); });
}

tn_status wait_event(tn_driver_device* device, tn_driver_stream* stream, tn_driver_event* event) {
  return device_of(device).run([&] { stream_of(stream).wait(event); });
}

tn_status synchronize_event(tn_driver_device* device, tn_driver_event* event) {
  return device_of(device).run([&] { device_of(device).synchronize_event(event); });
}

tn_status elapsed(tn_driver_device* device, tn_driver_event* start, tn_driver_event* end,
                  int64_t* out_ns) {
  return device_of(device).run([&] { *out_ns = device_of(device).elapsed_ns(start, end); });
}

// ---- Plans ----

tn_status create_plan(tn_driver_device* device, const tn_driver_node* node,
                      tn_driver_plan_info* out_info, tn_driver_plan** out_plan) {
  return device_of(device).run([&] {
    const PlanRow& row = loaded_module->rows.at(node->operator_index);
    std::unique_ptr<VendorPlan> plan = row.plan(device_of(device), NodeView(*node));
    out_info->workspace_size = plan->workspace_size();
    out_info->checks_indices = plan->checks_indices() ? 1 : 0;
    out_info->irreproducible = plan->is_reproducible() ? 0 : 1;
    *out_plan = reinterpret_cast<tn_driver_plan*>(plan.release());
  });
}

void destroy_plan(tn_driver_device* device, tn_driver_plan* plan) {
  delete_while_bound(device, reinterpret_cast<VendorPlan*>(plan));
}

tn_status launch(tn_driver_device* device, tn_driver_stream* stream,
                 const tn_driver_launch* launch) {
  return device_of(device).submit(stream, [&](VendorStream& queue) {
    reinterpret_cast<const VendorPlan*>(launch->plan)->enqueue(*launch, queue);
  });
}

// ---- Tables ----

const tn_streams_extension streams{sizeof streams, create_stream,    destroy_stream,
                                   create_event,   destroy_event,    record_event,
                                   wait_event,     synchronize_event};

const tn_timestamps_extension timestamps{sizeof timestamps, elapsed};

const tn_pinned_memory_extension pinned_memory{sizeof pinned_memory, allocate_pinned, free_pinned};

const tn_native_handles_extension native_handles{
    .size = sizeof native_handles,
    .buffer_handle = buffer_address,
    .buffer_address = buffer_address,
    .stream_handle = stream_handle,
    .import_buffer = import_buffer,
    .import_stream = import_stream,
};

const Module* make_module(const Vendor& vendor) {
  auto made = std::make_unique<Module>(Module{vendor, vendor.operators()});
  for (const PlanRow& row : made->rows) {
    made->operators.push_back({row.name, row.attributes, 1, row.input_count});
  }
  made->table = {
      .size = sizeof(tn_driver),
      .abi_major = TN_ABI_MAJOR,
      .abi_minor = TN_ABI_MINOR,
      .name = vendor.name,
      .operators = made->operators.data(),
      .operator_count = made->operators.size(),
      .enumerate = enumerate,
      .open = open,
      .close = close,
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
  return made.release();
}

}  // namespace

const void* VendorDevice::find_extension(std::string_view name) const {
  return choose_extension(name, {
                                    {TN_EXTENSION_NATIVE_HANDLES, &native_handles},
                                    {TN_EXTENSION_PINNED_MEMORY, &pinned_memory},
                                    {TN_EXTENSION_STREAMS, &streams},
                                    {TN_EXTENSION_TIMESTAMPS, &timestamps},
                                });
}

tn_status enter_vendor_driver(const Vendor& vendor, const tn_driver_host* runtime,
                              const tn_driver** out_driver) {
  host = runtime;
  return guarded([&] {
    static const Module* const once = loaded_module = make_module(vendor);
    *out_driver = &once->table;
  });
}

}  // namespace tenon::driver
