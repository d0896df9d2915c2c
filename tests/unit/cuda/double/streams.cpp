// The double's libcuda: streams and events.
#include "tests/unit/cuda/double/machine.h"

namespace tenon::cuda {

using vendor_double::Recording;

struct EventObject : Object {
  bool timing = false;
  std::shared_ptr<Recording> recording;
};

}  // namespace tenon::cuda

namespace tenon::cuda_double {
namespace {

using cuda::Event;
using cuda::Stream;

std::shared_ptr<cuda::Recording> recording_of(Event event) {
  require(use(event).recording != nullptr, "the event must have been recorded");
  return event->recording;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

DOUBLE_EXPORT int cuStreamCreate(Stream* stream, unsigned flags) {
  return enter(__func__, [&] {
    require(flags == cuda::stream_non_blocking, "a stream must not wait for the default stream");
    *stream = create<cuda::StreamObject>("stream", current_context());
  });
}

// CUDA lets what is queued run to its end.
DOUBLE_EXPORT int cuStreamDestroy_v2(Stream stream) {
  return enter(__func__, [&] {
    use(stream).queue->finish();
    destroy(stream);
  });
}

DOUBLE_EXPORT int cuStreamGetCtx(Stream stream, cuda::Context* context) {
  return enter(__func__, [&] {
    require(objects().contains(stream), "the stream must be live");
    *context = stream->context;
  });
}

DOUBLE_EXPORT int cuStreamSynchronize(Stream stream) {
  return enter(__func__, [&] {
    use(stream).queue->finish();
    current_context();
  });
}

DOUBLE_EXPORT int cuStreamWaitEvent(Stream stream, Event event, unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    enqueue(stream, [recording = recording_of(event)] { recording->finish(); });
  });
}

DOUBLE_EXPORT int cuEventCreate(Event* event, unsigned flags) {
  return enter(__func__, [&] {
    *event = create<cuda::EventObject>("event", current_context());
    (*event)->timing = (flags & cuda::event_disable_timing) == 0;
  });
}

DOUBLE_EXPORT int cuEventDestroy_v2(Event event) {
  return enter(__func__, [&] { destroy(event); });
}

DOUBLE_EXPORT int cuEventRecord(Event event, Stream stream) {
  return enter(__func__,
               [&] { use(event).recording = cuda::Recording::at_end_of(use(stream).queue); });
}

DOUBLE_EXPORT int cuEventSynchronize(Event event) {
  return enter(__func__, [&] {
    recording_of(event)->finish();
    current_context();
  });
}

DOUBLE_EXPORT int cuEventElapsedTime(float* milliseconds, Event start, Event end) {
  return enter(__func__, [&] {
    const auto time_of = [](Event event) {
      const auto recording = recording_of(event);
      require(event->timing && recording->is_complete(), "an event must be timed and complete");
      return recording->time;
    };
    *milliseconds = std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count();
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tenon::cuda_double
