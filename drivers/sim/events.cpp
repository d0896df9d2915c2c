#include "drivers/sim/events.h"

#include "drivers/sim/device.h"

namespace tenon::sim {

struct Event {
  explicit Event(bool timing) : timing(timing) {}

  // Null if it was never recorded.
  std::shared_ptr<const Marker> recording() const {
    const std::lock_guard lock(mutex);
    return marker;
  }

  bool pending() const {
    const std::shared_ptr<const Marker> latest = recording();
    return latest && !latest->reached();
  }

  const bool timing;
  std::atomic<int> waiting_streams{0};
  mutable std::mutex mutex;
  std::shared_ptr<const Marker> marker;
};

namespace {

std::shared_ptr<const Marker> recording_of(Device& device, const Event& event) {
  std::shared_ptr<const Marker> marker = event.recording();
  if (!marker) {
    device.ledger.breach("an event is used before it is recorded");
  }
  return marker;
}

tn_status create_stream(tn_driver_device* handle, tn_driver_stream** out_stream) {
  return serve(handle, [&](Device& device) {
    Pace pace = device.options.pace;
    pace.seed = Random(pace.seed).next() + device.streams_created++;
    *out_stream = device.streams.add(std::make_shared<Queue>(pace));
  });
}

void destroy_stream(tn_driver_device* handle, tn_driver_stream* stream) {
  serve_release(handle, [&](Device& device) {
    const std::shared_ptr<Queue> queue = device.streams.remove(stream);
    device.expect_unused(!queue->stream.idle(), "a stream is destroyed before it is idle");
  });
}

tn_status create_event(tn_driver_device* handle, uint32_t timing, tn_driver_event** out_event) {
  return serve(handle, [&](Device& device) {
    if (timing != 0 && !device.profile.timestamps) {
      device.ledger.breach("a timing event is asked of a device without timestamps");
    }
    const std::lock_guard lock(device.event_creation);
    if (device.ledger.get(Count::events) >= device.profile.max_events) {
      driver::fail(TN_ERROR_OUT_OF_MEMORY, "all {} events are in use", device.profile.max_events);
    }
    *out_event = device.events.add(std::make_shared<Event>(timing != 0));
  });
}

void destroy_event(tn_driver_device* handle, tn_driver_event* event) {
  serve_release(handle, [&](Device& device) {
    const std::shared_ptr<Event> destroyed = device.events.remove(event);
    device.expect_unused(destroyed->pending() || destroyed->waiting_streams > 0,
                         "an event is destroyed while a stream still uses it");
  });
}

tn_status record_event(tn_driver_device* handle, tn_driver_stream* stream, tn_driver_event* event) {
  return serve(handle, [&](Device& device) {
    const std::shared_ptr<Event> recorded = device.events.find(event);
    if (recorded->pending()) {
      device.ledger.breach("an event is recorded again before it is complete");
    }
    if (recorded->waiting_streams > 0) {
      device.ledger.breach("an event is recorded again while a stream still waits for it");
    }
    device.with_stream(stream, [&](Stream& queue) {
      const std::lock_guard lock(recorded->mutex);
      recorded->marker = queue.mark();
    });
  });
}

tn_status wait_event(tn_driver_device* handle, tn_driver_stream* stream, tn_driver_event* event) {
  return serve(handle, [&](Device& device) {
    const std::shared_ptr<Event> awaited = device.events.find(event);
    const std::shared_ptr<const Marker> marker = recording_of(device, *awaited);
    device.with_stream(stream, [&](Stream& queue) {
      queue.submit([awaited, marker] {
        marker->wait();
        --awaited->waiting_streams;
      });
      ++awaited->waiting_streams;
    });
  });
}

// It waits even after a breach, so that the caller's memory is safe once this returns.
tn_status synchronize_event(tn_driver_device* handle, tn_driver_event* event) {
  return driver::guarded([&] {
    Device& device = Device::from(handle);
    const Marker::Arrival arrival = recording_of(device, *device.events.find(event))->wait();
    device.check();
    if (arrival.failure) {
      throw driver::Failure(*arrival.failure);
    }
  });
}

std::chrono::steady_clock::time_point timestamp(Device& device, tn_driver_event* event) {
  const std::shared_ptr<Event> timed = device.events.find(event);
  if (!timed->timing) {
    device.ledger.breach("the time is asked of an event that was not made for timing");
  }
  if (timed->pending()) {
    device.ledger.breach("the time is asked of an event that is not complete");
  }
  return recording_of(device, *timed)->wait().time;
}

tn_status elapsed(tn_driver_device* handle, tn_driver_event* start, tn_driver_event* end,
                  int64_t* out_ns) {
  return serve(handle, [&](Device& device) {
    *out_ns = std::chrono::nanoseconds(timestamp(device, end) - timestamp(device, start)).count();
  });
}

}  // namespace

const tn_streams_extension streams_extension{
    .size = sizeof(streams_extension),
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record_event = record_event,
    .wait_event = wait_event,
    .synchronize_event = synchronize_event,
};

const tn_timestamps_extension timestamps_extension{sizeof(timestamps_extension), elapsed};

}  // namespace tenon::sim
