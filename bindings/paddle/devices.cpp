#include "bindings/paddle/devices.h"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <numeric>

#include "bindings/adapter/launch.h"
#include "bindings/adapter/numbering.h"
#include "bindings/paddle/errors.h"

namespace tenon::paddlepaddle {
namespace {

struct OpenDevice {
  Device device;
  Stream transfers;
  std::list<Stream> streams;  // a C_Stream points at one
};

struct Table {
  Runtime runtime = Runtime::create();
  std::mutex mutex;
  std::map<int, OpenDevice> devices;
};

// Never destroyed, since Paddle frees memory while the process exits.
Table& table() {
  static auto* const instance = new Table;
  return *instance;
}

thread_local int chosen_device = 0;

OpenDevice& opened(int index) {
  const std::lock_guard lock(table().mutex);
  auto found = table().devices.find(index);
  if (found == table().devices.end()) {
    const Device device = adapter::open_device(table().runtime, index);
    found = table().devices.emplace(index, OpenDevice{device, Stream(device), {}}).first;
  }
  return found->second;
}

size_t count_devices() {
  return adapter::device_names(runtime()).size();
}

const Event& event_of(C_Event event) {
  return *reinterpret_cast<const Event*>(event);
}

// Work that failed has ended too, and the next wait reports it.
C_Status has_ended(tn_status polled) {
  return polled == TN_ERROR_TIMEOUT ? C_FAILED : C_SUCCESS;
}

template <tn_dtype dtype>
C_Status has_dtype(C_Device device, bool* answer) {
  return succeed("listing dtypes", [&] {
    *answer = std::ranges::count(device_at(device->id).query("dtypes").integers(), dtype) != 0;
  });
}

void provide_choice(C_DeviceInterface& interface) {
  interface.get_device_count = [](size_t* count) {
    return succeed("listing devices", [&] { *count = count_devices(); });
  };
  interface.get_device_list = [](size_t* indices) {
    std::iota(indices, indices + count_devices(), 0);
    return C_SUCCESS;
  };
  interface.set_device = [](C_Device device) {
    chosen_device = device->id;
    return C_SUCCESS;
  };
  interface.get_device = [](C_Device device) {
    device->id = chosen_device;
    return C_SUCCESS;
  };
  interface.is_float16_supported = has_dtype<TN_F16>;
  interface.is_bfloat16_supported = has_dtype<TN_BF16>;
}

void provide_streams(C_DeviceInterface& interface) {
  interface.create_stream = [](C_Device device, C_Stream* stream) {
    return succeed("creating a stream", [&] {
      OpenDevice& entry = opened(device->id);
      const std::lock_guard lock(table().mutex);
      *stream = reinterpret_cast<C_Stream>(&entry.streams.emplace_back(entry.device));
    });
  };
  interface.destroy_stream = [](C_Device device, C_Stream stream) {
    if (stream == nullptr) {  // its creation failed
      return C_SUCCESS;
    }
    OpenDevice& entry = opened(device->id);
    const Stream last = stream_of(stream);  // so that the wait for its work holds no lock
    const std::lock_guard lock(table().mutex);
    entry.streams.remove_if([&](const Stream& each) { return each.get() == last.get(); });
    return C_SUCCESS;
  };
  interface.query_stream = [](C_Device, C_Stream stream) {
    return has_ended(tn_stream_synchronize(stream_of(stream).get(), 0));
  };
  interface.synchronize_stream = [](C_Device, C_Stream stream) {
    return succeed("waiting for a stream", [&] { synchronize(stream_of(stream)); });
  };
  interface.synchronize_device = [](C_Device device) {
    return succeed("waiting for a device", [&] { synchronize_device(device->id); });
  };
  interface.stream_add_callback = [](C_Device device, C_Stream stream, C_Callback callback,
                                     void* user) {
    C_Status status = succeed("waiting for a stream", [&] { synchronize(stream_of(stream)); });
    callback(device, stream, user, &status);
    return status;
  };
}

void provide_events(C_DeviceInterface& interface) {
  interface.create_event = [](C_Device device, C_Event* event) {
    return succeed("creating an event",
                   [&] { *event = reinterpret_cast<C_Event>(new Event(device_at(device->id))); });
  };
  interface.destroy_event = [](C_Device, C_Event event) {
    delete reinterpret_cast<Event*>(event);
    return C_SUCCESS;
  };
  interface.record_event = [](C_Device, C_Stream stream, C_Event event) {
    const Stream& recorded = stream_of(stream);
    return succeed("recording an event", [&] {
      adapter::recovering(recorded, [&] { recorded.record(event_of(event)); });
    });
  };
  interface.query_event = [](C_Device, C_Event event) {
    return has_ended(tn_event_synchronize(event_of(event).get(), 0));
  };
  interface.synchronize_event = [](C_Device, C_Event event) {
    return succeed("waiting for an event", [&] { event_of(event).synchronize(); });
  };
  interface.stream_wait_event = [](C_Device, C_Stream stream, C_Event event) {
    const Stream& waiting = stream_of(stream);
    return succeed("waiting for an event",
                   [&] { adapter::recovering(waiting, [&] { waiting.wait(event_of(event)); }); });
  };
}

}  // namespace

const Runtime& runtime() {
  return table().runtime;
}

const Device& device_at(int index) {
  return opened(index).device;
}

const Stream& transfer_stream(int index) {
  return opened(index).transfers;
}

const Stream& stream_of(C_Stream stream) {
  return *reinterpret_cast<const Stream*>(stream);
}

void synchronize(const Stream& stream) {
  adapter::recovering(stream, [&] { stream.synchronize(); });
}

void synchronize_device(int index) {
  const OpenDevice& entry = opened(index);
  std::unique_lock lock(table().mutex);
  const std::list<Stream> streams = entry.streams;
  lock.unlock();
  std::ranges::for_each(streams, synchronize);
}

void provide_devices(C_DeviceInterface& interface) {
  provide_choice(interface);
  provide_streams(interface);
  provide_events(interface);
}

}  // namespace tenon::paddlepaddle
