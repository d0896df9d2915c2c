// Work that holds a worker stream up until the test lets it go, so that order is tested without
// relying on time.
#pragma once

#include <atomic>

#include "tests/unit/hal/rig.h"

namespace tenon::testing {

class Gate {
 public:
  explicit Gate(const Rig& rig) : stream_(rig.stream), memory_(rig.device, sizeof(float)) {
    const tn_operator_definition definition{
        .size = sizeof(definition),
        .schema = R"(
          format = 1
          [[operator]]
          name = "test.gate"
          class = "core"
          shape = "elementwise"
          outputs = [{ name = "result", type = "f32" }])",
        .run_on_host =
            [](void* user, const tn_custom_node*, const void* const*, void* const*) {
              static_cast<Gate*>(user)->is_open_.wait(false);
              return TN_OK;
            },
        .user = this,
    };
    check(tn_runtime_register_operator(rig.runtime.get(), &definition));
    Operator(rig.device, {"test.gate"}).launch(stream_, {}, {memory_});
  }

  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  ~Gate() {
    open();
    tn_stream_synchronize(stream_.get(), TN_WAIT_FOREVER);
  }

  void open() {
    is_open_ = true;
    is_open_.notify_all();
  }

 private:
  Stream stream_;
  Memory memory_;
  std::atomic<bool> is_open_{false};
};

}  // namespace tenon::testing
