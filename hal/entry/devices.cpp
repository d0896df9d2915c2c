// Runtimes, devices and memory.
#include "hal/device/stream.h"
#include "hal/entry/boundary.h"

namespace tenon::hal {

extern "C" {

TN_EXPORT tn_status tn_runtime_create(const tn_named_value* options, uint32_t option_count,
                                      tn_runtime** out_runtime) {
  return create(out_runtime,
                [&] { return make_ref<Runtime>(read_options(options, option_count)); });
}

TN_EXPORT tn_status tn_device_open(tn_runtime* runtime, const char* name,
                                   const tn_named_value* options, uint32_t option_count,
                                   tn_device** out_device) {
  return create(out_device, [&] {
    return Device::open(unwrap<Runtime>(runtime, "the runtime"), optional_text(name),
                        read_options(options, option_count));
  });
}

TN_EXPORT tn_status tn_device_trim(tn_device* device) {
  return guarded([&] { unwrap<Device>(device, "the device").trim(); });
}

TN_EXPORT tn_status tn_memory_allocate(tn_device* device, tn_stream* stream, uint32_t kind,
                                       uint64_t size, tn_memory** out_memory) {
  return create(out_memory, [&] {
    return Memory::allocate(unwrap<Device>(device, "the device"),
                            unwrap_optional<Stream>(stream, "the stream"), kind, size);
  });
}

TN_EXPORT tn_status tn_memory_import(tn_device* device, const tn_import* import,
                                     tn_memory** out_memory) {
  return create(out_memory, [&] {
    Device& checked = unwrap<Device>(device, "the device");
    return Memory::import(checked, read_request(import, "tn_import"));
  });
}

TN_EXPORT tn_status tn_memory_find(tn_device* device, uint64_t address, tn_memory** out_memory,
                                   uint64_t* out_offset) {
  return create(out_memory, [&] {
    Device& checked = unwrap<Device>(device, "the device");
    std::optional<AddressMap::Found> found = checked.addresses().find(address);
    if (!found) {
      fail(TN_ERROR_NOT_FOUND, "no memory of {} holds the address {:#x}", checked.name(), address);
    }
    require(out_offset, "out_offset") = found->offset;
    return std::move(found->owner);
  });
}

}  // extern "C"
}  // namespace tenon::hal
