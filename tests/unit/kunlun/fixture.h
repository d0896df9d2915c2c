#pragma once

#include "drivers/kunlun/api.h"
#include "tests/unit/vendor_double/plain_fixture.h"

namespace tenon::testing {

// Other XRE code in the process, which has a stream, an XBLAS handle and some memory on XPU 1.
struct Xre : PlainDouble {
  Xre() {
    xre.set_device(1);
    xre.create_stream(&stream);
    xre.allocate(&memory, memory_size, kunlun::MemoryKind::main);
    xblas.create(&blas);
    xblas.set_stream(blas, static_cast<kunlun::BlasStream>(stream));
  }

  ~Xre() {
    xre.set_device(1);
    xblas.destroy(blas);
    xre.free(memory);
    xre.destroy_stream(stream);
    xre.set_device(0);
  }

  float* at(size_t index) const { return static_cast<float*>(memory) + index; }

  void put(size_t index, float value) const {
    xre.copy(at(index), &value, sizeof value, kunlun::Direction::host_to_device);
  }

  float take(const void* address) const {
    float value = 0;
    xre.copy(&value, address, sizeof value, kunlun::Direction::device_to_host);
    return value;
  }

  // Element 2 becomes element 0 times element 1.
  kunlun::BlasResult multiply(int compute_type, int leading = 1, int data_type = 0) const {
    const float one = 1;
    const float zero = 0;
    const auto type = static_cast<kunlun::DataType>(data_type);
    return xblas.multiply(blas, kunlun::Transpose::no, kunlun::Transpose::no, 1, 1, 1, &one, at(0),
                          type, leading, 0, at(1), type, 1, 0, &zero, at(2), type, 1, 0, 1,
                          static_cast<kunlun::ComputeType>(compute_type),
                          kunlun::Algorithm::automatic);
  }

  static constexpr uint64_t memory_size = uint64_t{2} << 20;
  static constexpr int in_f16 = 64;
  static constexpr int in_f32 = 68;
  static constexpr int in_tf32 = 77;
  kunlun::RuntimeApi xre{{"TENON_XPURT_LIBRARY", {}, "the double"}};
  kunlun::BlasApi xblas{{"TENON_XBLAS_LIBRARY", {}, "the double"}};
  kunlun::Stream stream = nullptr;
  kunlun::Blas blas = nullptr;
  void* memory = nullptr;
};

}  // namespace tenon::testing
