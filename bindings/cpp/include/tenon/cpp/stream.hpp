// Streams and events.
#pragma once

#include <tenon/tenon.h>

#include <cstdint>
#include <span>
#include <tenon/cpp/device.hpp>
#include <tenon/cpp/error.hpp>
#include <tenon/cpp/handle.hpp>
#include <tenon/cpp/values.hpp>
#include <vector>

namespace tenon {

class Event : public Handle<Event, tn_event> {
 public:
  Event() = default;

  explicit Event(const Device& device, const NamedValues& options = {}) {
    check(tn_event_create(device.get(), to_c(options).data(), count_of(options), out()));
  }

  void synchronize(uint64_t timeout_ns = TN_WAIT_FOREVER) const {
    check(tn_event_synchronize(get(), timeout_ns));
  }

  [[nodiscard]] int64_t nanoseconds_since(const Event& start) const {
    int64_t nanoseconds = 0;
    check(tn_event_elapsed(start.get(), get(), &nanoseconds));
    return nanoseconds;
  }
};

// Offsets and sizes are in bytes.
class Stream : public Handle<Stream, tn_stream> {
 public:
  Stream() = default;

  explicit Stream(const Device& device, const NamedValues& options = {}) {
    check(tn_stream_create(device.get(), to_c(options).data(), count_of(options), out()));
  }

  void write(const Memory& target, uint64_t offset, const void* source, uint64_t size) const {
    check(tn_stream_write(get(), target.get(), offset, source, size));
  }

  // Writes the elements of a vector, an array or a span.
  template <typename Elements>
  void write(const Memory& target, const Elements& source, uint64_t offset = 0) const {
    const std::span elements(source);
    write(target, offset, elements.data(), elements.size_bytes());
  }

  void read(const Memory& source, uint64_t offset, void* target, uint64_t size) const {
    check(tn_stream_read(get(), source.get(), offset, target, size));
  }

  // Reads the whole memory, as in `stream.read<float>(memory)`.
  template <typename Element>
  [[nodiscard]] std::vector<Element> read(const Memory& source) const {
    std::vector<Element> elements(source.size() / sizeof(Element));
    read(source, 0, elements.data(), elements.size() * sizeof(Element));
    return elements;
  }

  void copy(const Memory& target, uint64_t target_offset, const Memory& source,
            uint64_t source_offset, uint64_t size) const {
    check(tn_stream_copy(get(), target.get(), target_offset, source.get(), source_offset, size));
  }

  void fill(const Memory& target, uint64_t offset, uint8_t byte, uint64_t size) const {
    check(tn_stream_fill(get(), target.get(), offset, byte, size));
  }

  void record(const Event& event) const { check(tn_event_record(event.get(), get())); }
  void wait(const Event& event) const { check(tn_stream_wait_event(get(), event.get())); }

  void synchronize(uint64_t timeout_ns = TN_WAIT_FOREVER) const {
    check(tn_stream_synchronize(get(), timeout_ns));
  }

  void clear_error() const { check(tn_stream_clear_error(get())); }
};

}  // namespace tenon
