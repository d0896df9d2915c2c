#pragma once

#include "drivers/cambricon/operator_api.h"
#include "tests/unit/vendor_double/plain_fixture.h"

namespace tenon::testing {

// Other Neuware code in the process, which has a queue, a CNNL handle and some memory on MLU 0.
struct Neuware : PlainDouble {
  Neuware() {
    cnrt.set_device(0);
    cnrt.create_queue(&queue);
    cnrt.allocate(&memory, memory_size);
    cnnl.create(&handle);
    cnnl.set_queue(handle, queue);
  }

  ~Neuware() {
    cnrt.set_device(0);
    cnnl.destroy(handle);
    cnrt.destroy_queue(queue);
    cnrt.free(memory);
  }

  std::byte* at(size_t offset) const { return static_cast<std::byte*>(memory) + offset; }

  template <typename Number>
  void put(size_t offset, Number value) {
    cnrt.copy(at(offset), &value, sizeof value, queue, cambricon::Direction::host_to_device);
    cnrt.synchronize_queue(queue);
  }

  template <typename Number>
  Number take(const void* address) {
    Number value{};
    cnrt.copy(&value, const_cast<void*>(address), sizeof value, queue,
              cambricon::Direction::device_to_host);
    cnrt.synchronize_queue(queue);
    return value;
  }

  static constexpr size_t memory_size = 1024;
  // While it is open, the double takes nothing for a leak.
  Device device = open();
  cambricon::RuntimeApi cnrt{{"TENON_CNRT_LIBRARY", {}, "the double"}};
  cambricon::OperatorApi cnnl{{"TENON_CNNL_LIBRARY", {}, "the double"}};
  cambricon::Queue queue = nullptr;
  cambricon::Handle handle = nullptr;
  void* memory = nullptr;
};

}  // namespace tenon::testing
