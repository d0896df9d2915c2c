#include "bindings/torch/devices.h"

#include <array>
#include <atomic>
#include <limits>
#include <mutex>

#include "bindings/adapter/numbering.h"

namespace tenon::pytorch {
namespace {

constexpr size_t most_devices = std::numeric_limits<c10::DeviceIndex>::max() + 1;
// PyTorch never says that it has finished with a stream, so their number must be bounded.
constexpr size_t side_streams = 32;

struct OpenDevice {
  Device device;
  std::mutex mutex;  // for making streams
  size_t streams_given = 0;
  std::array<Stream, 1 + side_streams> streams;  // by id, and 0 is the default one
};

struct Table {
  Runtime runtime;
  std::mutex mutex;  // for opening devices
  std::array<std::atomic<OpenDevice*>, most_devices> devices{};
};

// Never destroyed, since tensors may outlive static objects.
Table& table() {
  static auto* const instance = new Table;
  return *instance;
}

thread_local c10::DeviceIndex chosen_device = 0;
thread_local std::array<c10::StreamId, most_devices> chosen_streams{};

OpenDevice& opened(c10::DeviceIndex index) {
  std::atomic<OpenDevice*>& entry = table().devices.at(index);
  if (OpenDevice* known = entry.load(std::memory_order_acquire)) {
    return *known;
  }
  const std::lock_guard lock(table().mutex);
  if (entry == nullptr) {
    try {
      auto fresh = std::make_unique<OpenDevice>();
      fresh->device = adapter::open_device(table().runtime, index);
      fresh->streams[0] = Stream(fresh->device);
      entry = fresh.release();
    } catch (const Error& error) {
      raise(error, c10::str("opening tenon:", int{index}));
    }
  }
  return *entry;
}

c10::Stream stream_with_id(c10::DeviceIndex index, c10::StreamId id) {
  return c10::Stream(c10::Stream::UNSAFE, {device_type, index}, id);
}

}  // namespace

void use_runtime(Runtime runtime) {
  table().runtime = std::move(runtime);
}

const Runtime& runtime() {
  return table().runtime;
}

const std::vector<std::string>& device_names() {
  return adapter::device_names(table().runtime);
}

const Device& device_at(c10::DeviceIndex index) {
  return opened(index).device;
}

bool is_open(c10::DeviceIndex index) {
  return table().devices.at(index) != nullptr;
}

c10::DeviceIndex current_device() {
  return chosen_device;
}

void set_current_device(c10::DeviceIndex index) noexcept {
  if (index >= 0) {
    chosen_device = index;
  }
}

c10::DeviceIndex index_of(c10::Device device) {
  return device.has_index() ? device.index() : chosen_device;
}

c10::Stream current_stream(c10::DeviceIndex index) {
  return stream_with_id(index, chosen_streams.at(index));
}

void set_current_stream(c10::Stream stream) {
  chosen_streams.at(stream.device_index()) = stream.id();
}

c10::Stream side_stream(c10::DeviceIndex index) {
  OpenDevice& entry = opened(index);
  const std::lock_guard lock(entry.mutex);
  const size_t id = 1 + entry.streams_given % side_streams;
  if (!entry.streams[id]) {
    entry.streams[id] = Stream(entry.device, {{"asynchronous", 1}});
  }
  ++entry.streams_given;
  return stream_with_id(index, static_cast<c10::StreamId>(id));
}

const Stream& stream_of(c10::Stream stream) {
  return opened(stream.device_index()).streams.at(stream.id());
}

void synchronize(c10::DeviceIndex index) {
  OpenDevice& entry = opened(index);
  std::unique_lock lock(entry.mutex);
  const auto last_id = static_cast<c10::StreamId>(std::min(entry.streams_given, side_streams));
  lock.unlock();
  for (c10::StreamId id = 0; id <= last_id; ++id) {
    on_stream(stream_with_id(index, id), "synchronize",
              [](const Stream& stream) { stream.synchronize(); });
  }
}

void raise(const Error& error, std::string_view what) {
  const std::string message = c10::str(what, ": ", error.what());
  switch (error.status()) {
    case TN_ERROR_OUT_OF_MEMORY:
      C10_THROW_ERROR(OutOfMemoryError, message);
    case TN_ERROR_OUT_OF_RANGE:
      C10_THROW_ERROR(IndexError, message);
    case TN_ERROR_UNSUPPORTED:
      C10_THROW_ERROR(NotImplementedError, message);
    case TN_ERROR_COMM_LOST:
      C10_THROW_ERROR(DistBackendError, message);
    default:
      C10_THROW_ERROR(Error, message);
  }
}

}  // namespace tenon::pytorch
