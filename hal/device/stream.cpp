#include "hal/device/stream.h"

#include <cstring>
#include <thread>

#include "hal/base/fork.h"
#include "hal/base/log.h"
#include "hal/base/trace.h"

namespace tenon::hal {
namespace {

// Transfers are staged in pieces of this size, which bounds the host memory that they take and is
// large enough to reach a bus's full rate.
constexpr int64_t staging_size = 16 << 20;

std::unique_ptr<Queue> make_queue(Device& device, Options& options) {
  const bool is_asynchronous = options.take_flag("asynchronous");
  const std::optional<int64_t> imported = options.take_integer("native_handle");
  options.refuse_remaining();

  const DriverDevice& driver = *device.driver();
  if (imported &&
      (!driver.has_streams() || driver.extensions().native_handles.import_stream == nullptr)) {
    unsupported("{} cannot import a native stream", device.name());
  }
  if (driver.has_streams()) {
    return device.with_memory_reclaimed(
        [&] { return make_native_queue(device.driver(), device.pinned_pool(), imported); });
  }
  return is_asynchronous ? make_worker_queue() : make_inline_queue();
}

bool is_pinned(const Place& place) {
  return place.block->buffer == nullptr && place.block->host != nullptr;
}

std::byte* host_address(const Place& place) {
  return place.block->host + place.offset;
}

}  // namespace

Stream::Stream(Device& device, Options options)
    : DeviceObject(object_kind, device),
      generation_(process_generation()),
      queue_(make_queue(device, options)) {
  device.add_stream(*this);
}

Stream::~Stream() {
  device().remove_stream(*this);
  if (queue_->is_own_thread()) {
    // A thread cannot wait for itself. If no other can start, the queue stays, idle, for good.
    try {
      std::thread([queue = queue_.release()] { delete queue; }).detach();
    } catch (const std::exception&) {
      write_log(TN_LOG_ERROR, "a stream is not destroyed, for want of a thread to wait for it");
    }
  }
}

bool Stream::is_orphaned() const {
  return DeviceObject::is_orphaned() || (!is_inline() && generation_ != process_generation());
}

void Stream::require_own(std::string_view role, const Device& other) const {
  if (&other != &device()) {
    invalid("{} belongs to another device ({}) than the stream ({}{})", role, other.name(),
            device().name(), other.name() == device().name() ? ", opened separately" : "");
  }
}

Place Stream::use(Memory& memory, uint64_t offset) {
  if (!is_inline()) {
    memory.block()->note_use(id_);
  }
  if (std::shared_ptr<Marker> earlier = memory.work_to_await(id_)) {
    queue_->wait(std::move(earlier), Queue::Wait::order_only);
  }
  return {memory.block(), static_cast<int64_t>(offset)};
}

void Stream::submit(Command command, bool may_fault) {
  queue_->submit(std::move(command), may_fault);
}

void Stream::wait(std::shared_ptr<Marker> marker) {
  queue_->wait(std::move(marker), Queue::Wait::with_failure);
}

void Stream::poison(const Error& failure) {
  auto marker = std::make_shared<Marker>();
  marker->complete(failure);
  wait(std::move(marker));
  mark()->outcome();  // so that the very next submission is refused
}

void Stream::submit_write(const Place& target, const std::byte* source, int64_t size,
                          std::shared_ptr<Block> source_owner) {
  submit([driver = device().driver().get(), target, source, size,
          owner = std::move(source_owner)](const CommandTarget& on) {
    const TraceSpan span("transfer", "write", driver->info().name);
    driver->call(driver->table().write, on.stream, target.binding(), source, size);
  });
}

void Stream::submit_read(const Place& source, std::byte* target, int64_t size,
                         std::shared_ptr<Block> target_owner) {
  submit([driver = device().driver().get(), source, target, size,
          owner = std::move(target_owner)](const CommandTarget& on) {
    const TraceSpan span("transfer", "read", driver->info().name);
    driver->call(driver->table().read, on.stream, source.binding(), target, size);
  });
}

void Stream::write(const Place& target, const std::byte* source, int64_t size) {
  if (is_inline() && !is_pinned(target)) {
    submit_write(target, source, size, nullptr);
    return;
  }
  for (int64_t done = 0; done < size; done += staging_size) {
    if (done > 0) {
      synchronize();
    }
    const int64_t piece = std::min(staging_size, size - done);
    const Place staged{device().pinned_pool().take(piece)};
    std::memcpy(host_address(staged), source + done, piece);
    copy(target + done, staged, piece);
  }
}

void Stream::read(const Place& source, std::byte* target, int64_t size) {
  if (is_pinned(source)) {
    synchronize();
    std::memcpy(target, host_address(source), size);
    return;
  }
  if (is_inline()) {
    submit_read(source, target, size, nullptr);
    return;
  }
  // Staged, so that a failure cannot leave the device writing to the caller's memory.
  for (int64_t done = 0; done < size; done += staging_size) {
    const int64_t piece = std::min(staging_size, size - done);
    const Place staged{device().pinned_pool().take(piece)};
    copy(staged, source + done, piece);
    synchronize();
    std::memcpy(target + done, host_address(staged), piece);
  }
}

// For what a driver's stream cannot do: waits for the stream, and works synchronously.
void Stream::submit_on_host(const std::function<void(const DriverDevice&)>& work) {
  if (queue_->mode() == Queue::Mode::native) {
    synchronize();
  }
  submit([driver = device().driver().get(), work](const CommandTarget&) { work(*driver); });
}

void Stream::copy(const Place& target, const Place& source, int64_t size) {
  const int64_t alignment = device().limits().copy_alignment;
  // To a vendor's library, what another driver pinned is ordinary memory.
  const auto is_foreign = [pinner = device().driver()->pinner()](const Place& place) {
    return is_pinned(place) && pinner != nullptr && place.block->pinner != pinner;
  };
  if (is_pinned(target) && is_pinned(source)) {
    submit_on_host([target, source, size](const DriverDevice&) {
      std::memcpy(host_address(target), host_address(source), size);
    });
  } else if (is_foreign(source)) {
    submit_on_host([target, source, size](const DriverDevice& driver) {
      driver.call(driver.table().write, nullptr, target.binding(), host_address(source), size);
    });
  } else if (is_foreign(target)) {
    submit_on_host([target, source, size](const DriverDevice& driver) {
      driver.call(driver.table().read, nullptr, source.binding(), host_address(target), size);
    });
  } else if (is_pinned(source)) {
    submit_write(target, host_address(source), size, source.block);
  } else if (is_pinned(target)) {
    submit_read(source, host_address(target), size, target.block);
  } else if (target.offset % alignment != 0 || source.offset % alignment != 0) {
    submit_on_host([target, source, size](const DriverDevice& driver) {
      driver.call(driver.table().copy, nullptr, target.binding(), source.binding(), size);
    });
  } else {
    submit([driver = device().driver().get(), target, source, size](const CommandTarget& on) {
      const TraceSpan span("transfer", "copy", driver->info().name);
      driver->call(driver->table().copy, on.stream, target.binding(), source.binding(), size);
    });
  }
}

void Stream::fill(const Place& target, std::byte value, int64_t size) {
  // Small enough to stay in the cache while it is written again and again.
  constexpr int64_t pattern_size = 1 << 20;
  const Place pattern{device().pinned_pool().take(std::min(size, pattern_size))};
  std::memset(host_address(pattern), static_cast<int>(value), std::min(size, pattern_size));
  for (int64_t done = 0; done < size; done += pattern_size) {
    copy(target + done, pattern, std::min(pattern_size, size - done));
  }
}

void Stream::abandon_scratch() {
  scratch_size_ = 0;
  if (scratch_ != nullptr) {
    device().pool().abandon(std::move(scratch_));
  }
}

void Stream::drop_scratch() {
  if (const std::unique_lock lock(launch_mutex_, std::try_to_lock); lock.owns_lock()) {
    abandon_scratch();
  }
}

Place Stream::scratch(int64_t size) {
  if (size > scratch_size_ || (scratch_ != nullptr && scratch_->is_written_off())) {
    abandon_scratch();
    scratch_ = device().pool().take(size, false);
    scratch_size_ = scratch_->size - device().limits().tail_padding;
  }
  return {scratch_};
}

std::optional<Value> Stream::property(std::string_view name) {
  if (name == "mode") {
    constexpr std::array names{"inline", "worker", "native"};
    return std::string(names[static_cast<size_t>(queue_->mode())]);
  }
  if (name == "native_handle") {
    const DriverDevice& driver = *device().driver();
    const auto stream_handle = driver.extensions().native_handles.stream_handle;
    if (stream_handle == nullptr || !driver.has_streams()) {
      unsupported("the streams of {} have no native handle", device().name());
    }
    return static_cast<int64_t>(driver.ask(stream_handle, queue_->native_stream()));
  }
  return std::nullopt;
}

}  // namespace tenon::hal
