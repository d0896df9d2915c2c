// Puts a program's constants on its device.
#include <algorithm>

#include "hal/base/dtype.h"
#include "hal/base/trace.h"
#include "hal/compiler/program.h"

namespace tenon::hal {
namespace {

std::shared_ptr<Block> load_packed(Device& device, const Storage& storage) {
  const TraceSpan span("compile", "pack", device.name());
  const DriverDevice& driver = *device.driver();
  const View& view = storage.packed_view;
  const tn_tensor_type type = view.evaluate({});
  std::shared_ptr<Block> block = device.pool().take_exact(storage.packing.size);
  const std::shared_ptr<const std::byte> bytes = storage.constant->map();
  driver.call(driver.extensions().packing.pack, &type, storage.packing.layout,
              bytes.get() + view.offset.value() * element_size(view.dtype), block->buffer);
  return block;
}

std::shared_ptr<Block> load_plain(Device& device, Constant& constant) {
  const TraceSpan span("compile", "upload", device.name());
  const DriverDevice& driver = *device.driver();
  const int64_t size = constant.byte_count();
  const std::shared_ptr<const std::byte> bytes = constant.map();
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes.get()) % device.limits().alignment == 0;
  if (driver.is_host_addressable() && is_aligned && device.limits().tail_padding == 0) {
    // Kernels only read it, so a mapped file's pages are touched only as they are needed.
    Allocation allocation{.host = const_cast<std::byte*>(bytes.get()), .size = size};
    driver.call(driver.extensions().host_memory.import_host, allocation.host, size,
                &allocation.buffer);
    return adopt_buffer(device.driver(), allocation, bytes);
  }
  std::shared_ptr<Block> block = device.pool().take_exact(size);
  driver.call(driver.table().write, nullptr, tn_driver_binding{block->buffer, 0}, bytes.get(),
              size);
  return block;
}

void load(Device& device, Storage& storage) {
  const View& view = storage.packed_view;
  const std::string key = fmt::format("{} {} {} {} {}", device.id(), storage.packing.layout,
                                      to_text(view.shape), to_text(view.strides), view.offset);
  storage.block = storage.constant->device_copy(key, [&] {
    return storage.packing.layout != 0 ? load_packed(device, storage)
                                       : load_plain(device, *storage.constant);
  });
}

}  // namespace

void load_constants(Program& program) {
  std::vector<bool> is_used(program.storages.size());
  for (const Step& step : program.steps) {
    for (const Operand& input : step.inputs) {
      if (input.dtype != 0 && !is_empty(input.shape)) {
        is_used[input.storage] = true;
      }
    }
  }
  std::vector<Storage*> pending;
  for (size_t index = 0; index < is_used.size(); ++index) {
    if (is_used[index] && program.storages[index].kind == Storage::Kind::constant) {
      pending.push_back(&program.storages[index]);
    }
  }
  // Largest first: a constant is briefly in memory twice, which costs least while little else is.
  std::ranges::sort(pending, std::greater(),
                    [](const Storage* storage) { return storage->constant->byte_count(); });
  for (Storage* storage : pending) {
    load(*program.device, *storage);
  }
}

}  // namespace tenon::hal
