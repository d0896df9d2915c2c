// What runs a stream's work: the calling thread, a worker thread, or the driver's own stream.
#pragma once

#include <functional>

#include "hal/device/driver_device.h"
#include "hal/device/marker.h"
#include "hal/device/pool.h"

namespace tenon::hal {

// What a command passes on to the driver. Both are null unless the stream is the driver's own.
struct CommandTarget {
  tn_driver_stream* stream = nullptr;
  tn_driver_binding fault{};
};

// Makes driver calls. It owns what they use, and is destroyed only when their work is done.
using Command = std::function<void(const CommandTarget&)>;

// A thread that is this many commands ahead of a queue waits in `submit`, which bounds the memory
// that they hold. It is several passes through a large model, so the device never runs dry.
inline constexpr size_t most_pending_commands = 8192;

// Every function is thread-safe. The destructor waits for the work.
class Queue {
 public:
  enum class Mode : uint8_t { in_line, worker, native };
  // Whether waiting for a marker also takes on its failure.
  enum class Wait : uint8_t { order_only, with_failure };

  virtual ~Queue() = default;

  virtual Mode mode() const = 0;

  // Throws the queue's failure, without taking the command, if there is one.
  virtual void submit(Command command, bool may_fault) = 0;
  virtual std::shared_ptr<Marker> mark(bool is_timing) = 0;
  // Waits for the work so far, and throws its failure or a time-out.
  virtual void synchronize(uint64_t timeout_ns) { mark(false)->synchronize(timeout_ns); }
  virtual void wait(std::shared_ptr<Marker> marker, Wait kind) = 0;
  // Waits for the work, and forgets its failure.
  virtual void clear_failure() = 0;

  // A user's release callback runs on the queue's thread, and may drop the stream from there.
  virtual bool is_own_thread() const { return false; }
  virtual tn_driver_stream* native_stream() const { return nullptr; }
};

std::unique_ptr<Queue> make_inline_queue();
std::unique_ptr<Queue> make_worker_queue();
std::unique_ptr<Queue> make_native_queue(std::shared_ptr<DriverDevice> device, Pool& pinned_pool,
                                         std::optional<uint64_t> imported_handle);

}  // namespace tenon::hal
