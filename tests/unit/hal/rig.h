// What the tests of libtenon share: a device with a stream, and a way to expect an error.
#pragma once

#include <doctest/doctest.h>
#include <tenon/custom.h>

#include <functional>
#include <tenon/tenon.hpp>

#include "tests/unit/common/errors.h"

namespace tenon::testing {

using Floats = std::vector<float>;

inline std::string mock_module(const std::string& flaw = "none") {
  return MOCK_FOLDER "/libmock_" + flaw + ".so";
}

struct Rig {
  explicit Rig(const std::string& name = "reference", const NamedValues& device_options = {},
               const NamedValues& stream_options = {})
      : runtime(name == "mock" ? Runtime::create({{"driver", mock_module()}}) : Runtime::create()),
        device(runtime, name, device_options),
        stream(device, stream_options) {}

  template <typename Element = float>
  Memory upload(const std::vector<Element>& elements) const {
    Memory memory(device, elements.size() * sizeof(Element));
    stream.write(memory, elements);
    return memory;
  }

  // Filled with NaN, so that an element that was never written shows.
  Memory poisoned(uint64_t float_count) const {
    Memory memory(device, float_count * sizeof(float));
    stream.fill(memory, 0, 0xFF, memory.size());
    return memory;
  }

  Floats read(const Memory& memory) const { return stream.read<float>(memory); }
  int64_t statistic(const std::string& name) const { return device.query(name).integer(); }

  // Launches an operator with one dense f32 output, and reads that.
  Floats run(const Operator& op, const std::vector<Binding>& inputs,
             const Dims& symbols = {}) const {
    const Memory output = poisoned(element_count(op.output_type(0, symbols)));
    op.launch(stream, inputs, {output}, symbols);
    return read(output);
  }

  Runtime runtime;
  Device device;
  Stream stream;
};

inline tn_tensor_type f32(const Dims& shape) {
  return dense(TN_F32, shape);
}

// Checks that `action` fails with that status, and a message that holds `phrase`.
inline void expect_error(tn_status status, const std::string& phrase,
                         const std::function<void()>& action) {
  check_refused(action, status, {phrase});
}

inline void expect_invalid(const std::string& phrase, const std::function<void()>& action) {
  expect_error(TN_ERROR_INVALID_ARGUMENT, phrase, action);
}

}  // namespace tenon::testing
