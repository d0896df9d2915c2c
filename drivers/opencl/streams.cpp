#include "drivers/opencl/streams.h"

#include "drivers/opencl/device.h"

struct tn_driver_event {
  tenon::opencl::Owned<cl_event> marker;
};

namespace tenon::opencl {
namespace {

using driver::fail;
using driver::guarded;

// Profiling belongs to the queue, and any stream may be asked to record a timing event.
tn_status create_stream(tn_driver_device* device, tn_driver_stream** out_stream) {
  return guarded([&] {
    *out_stream = new tn_driver_stream{create(api().clCreateCommandQueue, device->context.get(),
                                              device->id, CL_QUEUE_PROFILING_ENABLE)};
  });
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

// Without the flush the work need never start, and another queue could wait for ever.
tn_status record_event(tn_driver_device* /*device*/, tn_driver_stream* stream,
                       tn_driver_event* event) {
  return guarded([&] {
    cl_event marker = nullptr;
    call(api().clEnqueueMarkerWithWaitList, stream->queue.get(), 0U, nullptr, &marker);
    event->marker.reset(marker);
    call(api().clFlush, stream->queue.get());
  });
}

tn_status wait_event(tn_driver_device* /*device*/, tn_driver_stream* stream,
                     tn_driver_event* event) {
  return guarded([&] {
    cl_event marker = event->marker.get();
    call(api().clEnqueueBarrierWithWaitList, stream->queue.get(), 1U, &marker, nullptr);
  });
}

// OpenCL promises nothing of a context in which a command was terminated, so the device is lost.
tn_status synchronize_event(tn_driver_device* /*device*/, tn_driver_event* event) {
  return guarded([&] {
    cl_event marker = event->marker.get();
    cl_int code = api().clWaitForEvents(1, &marker);
    if (code == CL_SUCCESS || code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
      code = info<cl_int>(api().clGetEventInfo, marker, CL_EVENT_COMMAND_EXECUTION_STATUS);
    }
    if (code != CL_COMPLETE) {
      throw driver::Failure(TN_ERROR_DEVICE_LOST, "queued work ended with " + error_name(code),
                            code);
    }
  });
}

tn_status elapsed(tn_driver_device* /*device*/, tn_driver_event* start, tn_driver_event* end,
                  int64_t* out_ns) {
  return guarded([&] {
    const auto time = [](const tn_driver_event* event) {
      return info<cl_ulong>(api().clGetEventProfilingInfo, event->marker.get(),
                            CL_PROFILING_COMMAND_END);
    };
    *out_ns = static_cast<int64_t>(time(end) - time(start));
  });
}

}  // namespace

const tn_streams_extension streams{sizeof streams, create_stream,    destroy_stream,
                                   create_event,   destroy_event,    record_event,
                                   wait_event,     synchronize_event};

const tn_timestamps_extension timestamps{sizeof timestamps, elapsed};

uint64_t stream_handle(tn_driver_device* /*device*/, tn_driver_stream* stream) {
  return reinterpret_cast<uintptr_t>(stream->queue.get());
}

tn_status import_stream(tn_driver_device* device, uint64_t handle, tn_driver_stream** out_stream) {
  return guarded([&] {
    auto* queue = reinterpret_cast<cl_command_queue>(handle);
    const auto& get = api().clGetCommandQueueInfo;
    if (queue == nullptr ||
        info<cl_context>(get, queue, CL_QUEUE_CONTEXT) != device->context.get()) {
      fail(TN_ERROR_INVALID_ARGUMENT, "the queue is not of this device's \"opencl.context\"");
    }
    const auto properties = info<cl_command_queue_properties>(get, queue, CL_QUEUE_PROPERTIES);
    if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
      driver::unsupported("the queue runs out of order, and a stream must not");
    }
    call(api().clRetainCommandQueue, queue);
    *out_stream = new tn_driver_stream{Owned<cl_command_queue>(queue)};
  });
}

}  // namespace tenon::opencl
