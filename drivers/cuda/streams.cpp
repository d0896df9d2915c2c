#include "drivers/cuda/streams.h"

#include <cmath>

#include "drivers/cuda/device.h"

namespace tenon::cuda {
namespace {

Event handle_of(tn_driver_event* event) {
  return reinterpret_cast<Event>(event);
}

// Non-blocking, or it would wait for whatever else the application puts on the default stream.
tn_status create_stream(tn_driver_device* device, tn_driver_stream** out_stream) {
  return device->run([&] {
    auto stream = std::make_unique<tn_driver_stream>(tn_driver_stream{nullptr, true});
    call(driver_api().create_stream, &stream->handle, stream_non_blocking);
    *out_stream = stream.release();
  });
}

void destroy_stream(tn_driver_device* device, tn_driver_stream* stream) {
  if (stream->owned) {
    device->clean_up([&] { call(driver_api().destroy_stream, stream->handle); });
  }
  delete stream;
}

// By default a thread that waits for an event would spin.
tn_status create_event(tn_driver_device* device, uint32_t timing, tn_driver_event** out_event) {
  return device->run([&] {
    const unsigned flags = event_blocking_sync | (timing != 0 ? 0 : event_disable_timing);
    *out_event = reinterpret_cast<tn_driver_event*>(get<Event>(driver_api().create_event, flags));
  });
}

void destroy_event(tn_driver_device* device, tn_driver_event* event) {
  device->clean_up([&] { call(driver_api().destroy_event, handle_of(event)); });
}

tn_status record_event(tn_driver_device* device, tn_driver_stream* stream, tn_driver_event* event) {
  return device->run([&] { call(driver_api().record_event, handle_of(event), stream->handle); });
}

tn_status wait_event(tn_driver_device* device, tn_driver_stream* stream, tn_driver_event* event) {
  return device->run([&] { call(driver_api().wait_event, stream->handle, handle_of(event), 0U); });
}

tn_status synchronize_event(tn_driver_device* device, tn_driver_event* event) {
  return device->run([&] { call(driver_api().synchronize_event, handle_of(event)); });
}

tn_status elapsed(tn_driver_device* device, tn_driver_event* start, tn_driver_event* end,
                  int64_t* out_ns) {
  return device->run([&] {
    const double milliseconds = get<float>(driver_api().elapsed, handle_of(start), handle_of(end));
    *out_ns = std::llround(milliseconds * 1e6);
  });
}

}  // namespace

const tn_streams_extension streams{sizeof streams, create_stream,    destroy_stream,
                                   create_event,   destroy_event,    record_event,
                                   wait_event,     synchronize_event};

const tn_timestamps_extension timestamps{sizeof timestamps, elapsed};

uint64_t stream_handle(tn_driver_device* /*device*/, tn_driver_stream* stream) {
  return reinterpret_cast<uintptr_t>(stream->handle);
}

// The handle 0 is CUDA's default stream.
tn_status import_stream(tn_driver_device* device, uint64_t handle, tn_driver_stream** out_stream) {
  return device->run([&] {
    auto* stream = reinterpret_cast<Stream>(handle);
    Context context = nullptr;
    call(driver_api().stream_context, stream, &context);
    if (context != device->context.handle()) {
      driver::fail(TN_ERROR_INVALID_ARGUMENT,
                   "the stream is not of the primary context of CUDA device {}", device->ordinal);
    }
    *out_stream = new tn_driver_stream{stream, false};
  });
}

}  // namespace tenon::cuda
