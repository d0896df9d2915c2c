#pragma once

#include <tenon/tenon.hpp>

#include "drivers/ascend/aclnn.h"
#include "tests/unit/ascend/double/control.h"
#include "tests/unit/common/errors.h"
#include "tests/unit/common/operators.h"
#include "tests/unit/vendor_double/fixture.h"

namespace tenon::testing {

struct AscendDouble : VendorDouble {
  AscendDouble() { ascend_double::settings() = {}; }

  static Device open(const std::string& name = "ascend") { return Device(Runtime::create(), name); }
};

// Other CANN code in the process, which has a device, a stream and 256 bytes of memory.
struct Neighbour {
  explicit Neighbour(int ordinal = 0) : device(ordinal) {
    api.init(nullptr);
    api.set_device(device);
    api.set_overflow_mode(ascend::OverflowMode::infinity);
    api.create_stream(&stream);
    api.allocate(&memory, size, ascend::PagePolicy::huge_first);
  }
  Neighbour(const Neighbour&) = delete;
  Neighbour& operator=(const Neighbour&) = delete;
  ~Neighbour() {
    api.synchronize_stream(stream);
    api.destroy_stream(stream);
    api.free(memory);
    api.reset_device(device);
  }

  std::byte* at(size_t offset) const { return static_cast<std::byte*>(memory) + offset; }

  static constexpr size_t size = 256;
  ascend::RuntimeApi api;
  int device;
  ascend::Stream stream = nullptr;
  void* memory = nullptr;
};

}  // namespace tenon::testing
