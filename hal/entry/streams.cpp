// Streams and events.
#include "hal/device/event.h"
#include "hal/entry/boundary.h"

namespace tenon::hal {
namespace {

// One end of a transfer.
struct End {
  End(const Stream& stream, tn_memory* handle, std::string_view role, uint64_t offset,
      uint64_t size)
      : memory(unwrap<Memory>(handle, role)), offset(offset) {
    if (memory.memory_kind() != TN_MEMORY_PINNED) {
      stream.require_own(role, memory.device());
    }
    memory.check_range(role, offset, size);
  }

  Place on(Stream& stream) const { return stream.use(memory, offset); }

  Memory& memory;
  uint64_t offset;
};

}  // namespace

extern "C" {

TN_EXPORT tn_status tn_stream_create(tn_device* device, const tn_named_value* options,
                                     uint32_t option_count, tn_stream** out_stream) {
  return create(out_stream, [&] {
    return make_ref<Stream>(unwrap<Device>(device, "the device"),
                            read_options(options, option_count));
  });
}

TN_EXPORT tn_status tn_stream_write(tn_stream* stream, tn_memory* target, uint64_t offset,
                                    const void* source, uint64_t size) {
  return guarded([&] {
    Stream& checked = unwrap<Stream>(stream, "the stream");
    const End end(checked, target, "the target", offset, size);
    const std::span bytes =
        require_array(static_cast<const std::byte*>(source), size, "the source");
    if (size != 0) {
      checked.write(end.on(checked), bytes.data(), std::ssize(bytes));
    }
  });
}

TN_EXPORT tn_status tn_stream_read(tn_stream* stream, tn_memory* source, uint64_t offset,
                                   void* target, uint64_t size) {
  return guarded([&] {
    Stream& checked = unwrap<Stream>(stream, "the stream");
    const End end(checked, source, "the source", offset, size);
    const std::span bytes = require_array(static_cast<std::byte*>(target), size, "the target");
    if (size == 0) {
      checked.synchronize();
    } else {
      checked.read(end.on(checked), bytes.data(), std::ssize(bytes));
    }
  });
}

TN_EXPORT tn_status tn_stream_copy(tn_stream* stream, tn_memory* target, uint64_t target_offset,
                                   tn_memory* source, uint64_t source_offset, uint64_t size) {
  return guarded([&] {
    Stream& checked = unwrap<Stream>(stream, "the stream");
    const End to(checked, target, "the target", target_offset, size);
    const End from(checked, source, "the source", source_offset, size);
    if (to.memory.range(target_offset, size).overlaps(from.memory.range(source_offset, size))) {
      invalid("the source and the target overlap: {} bytes from offset {} to offset {}", size,
              source_offset, target_offset);
    }
    if (size != 0) {
      checked.copy(to.on(checked), from.on(checked), static_cast<int64_t>(size));
    }
  });
}

TN_EXPORT tn_status tn_stream_fill(tn_stream* stream, tn_memory* target, uint64_t offset,
                                   uint8_t byte, uint64_t size) {
  return guarded([&] {
    Stream& checked = unwrap<Stream>(stream, "the stream");
    const End end(checked, target, "the target", offset, size);
    if (size != 0) {
      checked.fill(end.on(checked), std::byte{byte}, static_cast<int64_t>(size));
    }
  });
}

TN_EXPORT tn_status tn_stream_synchronize(tn_stream* stream, uint64_t timeout_ns) {
  return guarded([&] { unwrap<Stream>(stream, "the stream").synchronize(timeout_ns); });
}

TN_EXPORT tn_status tn_stream_clear_error(tn_stream* stream) {
  return guarded([&] {
    Stream& checked = unwrap<Stream>(stream, "the stream");
    checked.clear_failure();
    checked.device().ensure_usable();
  });
}

TN_EXPORT tn_status tn_event_create(tn_device* device, const tn_named_value* options,
                                    uint32_t option_count, tn_event** out_event) {
  return create(out_event, [&] {
    return make_ref<Event>(unwrap<Device>(device, "the device"),
                           read_options(options, option_count));
  });
}

TN_EXPORT tn_status tn_event_record(tn_event* event, tn_stream* stream) {
  return guarded(
      [&] { unwrap<Event>(event, "the event").record(unwrap<Stream>(stream, "the stream")); });
}

TN_EXPORT tn_status tn_stream_wait_event(tn_stream* stream, tn_event* event) {
  return guarded([&] {
    Stream& checked = unwrap<Stream>(stream, "the stream");
    if (std::shared_ptr<Marker> marker = unwrap<Event>(event, "the event").marker()) {
      checked.wait(std::move(marker));
    }
  });
}

TN_EXPORT tn_status tn_event_synchronize(tn_event* event, uint64_t timeout_ns) {
  return guarded([&] {
    if (const std::shared_ptr<Marker> marker = unwrap<Event>(event, "the event").marker()) {
      marker->synchronize(timeout_ns);
    }
  });
}

TN_EXPORT tn_status tn_event_elapsed(tn_event* start, tn_event* end, int64_t* out_ns) {
  return guarded([&] {
    require(out_ns, "out_ns") = Event::elapsed_ns(unwrap<Event>(start, "the start event"),
                                                  unwrap<Event>(end, "the end event"));
  });
}

}  // extern "C"
}  // namespace tenon::hal
