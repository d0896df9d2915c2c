#include "drivers/cuda/streams.h"

namespace tenon::cuda {

// Non-blocking, or it would wait for whatever else the application puts on the default stream.
DeviceStream::DeviceStream()
    : stream_(get<Stream>(driver_api().create_stream, stream_non_blocking)), owned_(true) {}

DeviceStream::~DeviceStream() {
  if (owned_) {
    attempt([&] { call(driver_api().destroy_stream, stream_); });
  }
}

void DeviceStream::write(DeviceAddress target, const void* source, uint64_t size) {
  call(driver_api().write, target, source, size, stream_);
}

void DeviceStream::read(void* target, DeviceAddress source, uint64_t size) {
  call(driver_api().read, target, source, size, stream_);
}

void DeviceStream::copy(DeviceAddress target, DeviceAddress source, uint64_t size) {
  call(driver_api().copy, target, source, size, stream_);
}

void DeviceStream::record(void* event) {
  call(driver_api().record_event, static_cast<Event>(event), stream_);
}

void DeviceStream::wait(void* event) {
  call(driver_api().wait_event, stream_, static_cast<Event>(event), 0U);
}

void DeviceStream::synchronize() {
  call(driver_api().synchronize_stream, stream_);
}

}  // namespace tenon::cuda
