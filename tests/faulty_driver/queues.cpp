#include "tests/faulty_driver/queues.h"

#include "tests/faulty_driver/fault.h"

// It adds no delay of its own: making an ordering fault show is the kit's job.
struct tn_driver_stream {
  tenon::sim::Stream queue{{}};
};

struct tn_driver_event {
  std::shared_ptr<const tenon::sim::Marker> marker;
  std::chrono::steady_clock::time_point submitted;
};

namespace tenon::faulty {
namespace {

using driver::guarded;

tn_status create_stream(tn_driver_device* /*device*/, tn_driver_stream** out_stream) {
  return guarded([&] { *out_stream = new tn_driver_stream; });
}

void destroy_stream(tn_driver_device* /*device*/, tn_driver_stream* stream) {
  delete stream;
}

tn_status create_event(tn_driver_device* /*device*/, uint32_t /*timing*/,
                       tn_driver_event** out_event) {
  return guarded([&] { *out_event = new tn_driver_event; });
}

void destroy_event(tn_driver_device* /*device*/, tn_driver_event* event) {
  delete event;
}

tn_status record_event(tn_driver_device* /*device*/, tn_driver_stream* stream,
                       tn_driver_event* event) {
  return guarded([&] { *event = {stream->queue.mark(), std::chrono::steady_clock::now()}; });
}

tn_status wait_event(tn_driver_device* /*device*/, tn_driver_stream* stream,
                     tn_driver_event* event) {
  return guarded([&] {
    if (!planted("stream_wait_ignored")) {
      stream->queue.submit([marker = event->marker] { marker->wait(); });
    }
  });
}

tn_status synchronize_event(tn_driver_device* /*device*/, tn_driver_event* event) {
  return guarded([&] {
    if (planted("event_completes_when_it_is_recorded") && !event->marker->reached()) {
      return;
    }
    const sim::Marker::Arrival arrival = event->marker->wait();
    if (arrival.failure && !planted("asynchronous_failure_dropped")) {
      throw driver::Failure(*arrival.failure);
    }
  });
}

tn_status elapsed(tn_driver_device* /*device*/, tn_driver_event* start, tn_driver_event* end,
                  int64_t* out_ns) {
  const auto time = [](const tn_driver_event* event) {
    return planted("event_time_taken_on_the_host") ? event->submitted : event->marker->wait().time;
  };
  return guarded([&] { *out_ns = std::chrono::nanoseconds(time(end) - time(start)).count(); });
}

}  // namespace

void submit(tn_driver_stream* stream, sim::Stream::Work work) {
  if (stream == nullptr) {
    work();
  } else {
    stream->queue.submit(std::move(work));
  }
}

const tn_streams_extension streams_extension{
    sizeof(streams_extension),
    create_stream,
    destroy_stream,
    create_event,
    destroy_event,
    record_event,
    wait_event,
    synchronize_event,
};

const tn_timestamps_extension timestamps_extension{sizeof(timestamps_extension), elapsed};

}  // namespace tenon::faulty
