// Streams and events. Each case first delays the work that must come first.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "tests/conformance/runtime/bench.h"

namespace tenon::conformance {
namespace {

void copy_all(const Stream& stream, const Memory& target, const Memory& source) {
  stream.copy(target, 0, source, 0, source.size());
}

// Host memory that receives a buffer late. Only a wait that works makes it right.
class LateCopy {
 public:
  LateCopy(Bench& bench, const Stream& stream)
      : source_(bench.buffer()), target_(bench.device(), odd_size, TN_MEMORY_PINNED) {
    std::ranges::fill(target_.host_span<uint8_t>(), 0);
    bench.delay(stream);
    copy_all(stream, target_, source_.memory);
  }

  void require_done(const std::string& when) const {
    require_equal(target_.host_span<uint8_t>(), source_.bytes, "the work is unfinished " + when);
  }

 private:
  Buffer source_;
  Memory target_;
};

void poll_until_done(const std::function<void()>& poll) {
  tn_status status = TN_OK;
  while ((status = to_status(poll)) == TN_ERROR_TIMEOUT) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  check(status);
}

void read_waits_for_earlier_work(Bench& bench) {
  const Stream stream = bench.stream();
  const Buffer buffer = bench.buffer();
  bench.delay(stream);
  stream.fill(buffer.memory, 0, 7, odd_size);
  require_contents(stream, buffer.memory, Bytes(odd_size, 7), "a read behind a fill");
}

void write_waits_for_earlier_work(Bench& bench) {
  const Stream stream = bench.stream();
  const Buffer source = bench.buffer();
  const Buffer target = bench.buffer();
  const Bytes later = bench.random_bytes(odd_size);
  bench.delay(stream);
  copy_all(stream, target.memory, source.memory);
  stream.write(source.memory, later);
  require_contents(stream, target.memory, source.bytes, "a copy whose source was written later");
  require_contents(stream, source.memory, later, "a write behind a copy");
}

// The host does the same to its own bytes as it submits each step.
void mixed_work_keeps_its_order(Bench& bench) {
  constexpr size_t size = 256;
  Random& random = bench.context().random;
  const Stream stream = bench.stream();
  std::vector<Buffer> buffers = {bench.buffer(size), bench.buffer(size), bench.buffer(size)};
  Buffer history = bench.buffer(size * 100);
  bench.delay(stream);
  for (size_t offset = 0; offset < history.bytes.size(); offset += size) {
    std::swap(buffers[0], buffers[random.bits() % 3]);
    Buffer& buffer = buffers[0];
    if (random.one_in(3)) {
      buffer.bytes = bench.random_bytes(size);
      stream.write(buffer.memory, buffer.bytes);
    } else if (random.one_in(2)) {
      buffer.bytes.assign(size, static_cast<uint8_t>(random.bits()));
      stream.fill(buffer.memory, 0, buffer.bytes[0], size);
    } else {
      buffer.bytes = buffers[1].bytes;
      copy_all(stream, buffer.memory, buffers[1].memory);
    }
    stream.copy(history.memory, offset, buffer.memory, 0, size);
    std::ranges::copy(buffer.bytes, &history.bytes[offset]);
  }
  require_contents(stream, history.memory, history.bytes, "writes, fills and copies in a row");
}

// A driver may have to leave its stream for such a copy.
void unaligned_copy_keeps_its_place(Bench& bench) {
  const Stream stream = bench.stream();
  const Buffer source = bench.buffer();
  Buffer target = bench.buffer();
  bench.delay(stream);
  stream.fill(source.memory, 0, 7, odd_size);
  stream.copy(target.memory, 1, source.memory, 3, 101);
  stream.fill(source.memory, 0, 8, odd_size);
  std::fill_n(&target.bytes[1], 101, 7);
  require_contents(stream, target.memory, target.bytes, "an unaligned copy between two fills");
}

void synchronize_waits(Bench& bench) {
  const Stream stream = bench.stream();
  const LateCopy copy(bench, stream);
  stream.synchronize();
  copy.require_done("after the stream was synchronised");
}

void polling_tells_the_truth(Bench& bench) {
  const Stream stream = bench.stream();
  const LateCopy copy(bench, stream);
  poll_until_done([&] { stream.synchronize(0); });
  copy.require_done("after a poll of the stream succeeded");
}

void many_streams(Bench& bench) {
  std::vector<std::pair<Stream, Buffer>> lanes;
  for (int lane = 0; lane < 8; ++lane) {
    lanes.emplace_back(bench.stream(), bench.buffer());
  }
  bench.delay(lanes.front().first);
  for (auto& [stream, buffer] : lanes) {
    buffer.bytes = bench.random_bytes(odd_size);
    stream.write(buffer.memory, buffer.bytes);
  }
  for (const auto& [stream, buffer] : lanes) {
    require_contents(stream, buffer.memory, buffer.bytes, "a write on one of eight streams");
  }
}

void host_waits_for_event(Bench& bench) {
  const Stream stream = bench.stream();
  const Event event(bench.device());
  // Each round after the first shows an event that stays complete once it has been.
  for (int round = 0; round < 3; ++round) {
    const LateCopy copy(bench, stream);
    stream.record(event);
    if (round == 1) {
      poll_until_done([&] { event.synchronize(0); });
    } else {
      event.synchronize();
    }
    copy.require_done(fmt::format("after recording {} of an event completed", round + 1));
  }
}

// One stream writes late, and another copies that after an event. `meddle` runs after the wait.
void hand_over(Bench& bench, const std::function<void(const Event&)>& meddle) {
  const Stream producer = bench.stream();
  const Stream consumer = bench.stream();
  const Buffer middle = bench.buffer();
  const Buffer target = bench.buffer();
  const Bytes bytes = bench.random_bytes(odd_size);
  {
    const Event event(bench.device());
    bench.delay(producer);
    producer.write(middle.memory, bytes);
    producer.record(event);
    consumer.wait(event);
    meddle(event);
  }
  copy_all(consumer, target.memory, middle.memory);
  require_contents(consumer, target.memory, bytes, "a copy that had to wait for an event");
}

void stream_waits_for_event(Bench& bench) {
  Event kept;
  hand_over(bench, [&](const Event& event) { kept = event; });
}

void released_event_still_orders(Bench& bench) {
  hand_over(bench, [](const Event&) {});
}

void recording_again_keeps_earlier_waits(Bench& bench) {
  const Stream idle = bench.stream();
  hand_over(bench, [&](const Event& event) { idle.record(event); });
}

void unrecorded_event_is_complete(Bench& bench) {
  const Stream stream = bench.stream();
  const Event event(bench.device());
  const Buffer buffer = bench.buffer();
  event.synchronize(0);
  stream.wait(event);
  stream.fill(buffer.memory, 0, 7, odd_size);
  require_contents(stream, buffer.memory, Bytes(odd_size, 7), "work behind an unrecorded event");
}

// The stream in the middle does nothing but wait and record.
void waits_are_transitive(Bench& bench) {
  const Stream first = bench.stream();
  const Stream middle = bench.stream();
  const Event done(bench.device());
  const Event relayed(bench.device());
  const LateCopy copy(bench, first);
  first.record(done);
  middle.wait(done);
  middle.record(relayed);
  relayed.synchronize();
  copy.require_done("after an event that was recorded behind a wait for it");
}

// More events than some chips have.
void streams_take_turns(Bench& bench) {
  constexpr size_t turns = 100;
  constexpr size_t size = 64;
  const std::vector<Stream> streams = {bench.stream(), bench.stream(), bench.stream()};
  Buffer chain = bench.buffer(size * (turns + 1));
  std::vector<Event> events;
  bench.delay(streams[0]);
  for (size_t turn = 0; turn < turns; ++turn) {
    const Stream& stream = streams[turn % streams.size()];
    if (turn > 0) {
      stream.wait(events.back());
    }
    stream.copy(chain.memory, (turn + 1) * size, chain.memory, turn * size, size);
    stream.record(events.emplace_back(bench.device()));
    std::copy_n(&chain.bytes[turn * size], size, &chain.bytes[(turn + 1) * size]);
  }
  streams[0].wait(events.back());
  require_contents(streams[0], chain.memory, chain.bytes, "bytes passed from stream to stream");
}

void event_of_another_device(Bench& bench) {
  const Device other = bench.session().open_device();
  const Stream producer = bench.stream();
  const Stream consumer = Bench::stream_on(other);
  const Buffer source = bench.buffer();
  const Buffer target = bench.buffer_on(other);
  const Memory middle(bench.device(), odd_size, TN_MEMORY_PINNED);
  std::ranges::fill(middle.host_span<uint8_t>(), 0);
  const Event event(bench.device());
  bench.delay(producer);
  copy_all(producer, middle, source.memory);
  producer.record(event);
  consumer.wait(event);
  copy_all(consumer, target.memory, middle);
  require_contents(consumer, target.memory, source.bytes, "bytes passed from device to device");
}

// A busy host can only lengthen the wait that it sees, so one good round in several is enough.
void events_time_the_device(Bench& bench) {
  using Clock = std::chrono::steady_clock;
  const Stream stream = bench.stream();
  Event start;
  decline_if_unsupported([&] { start = Event(bench.device(), {{"timing", 1}}); });
  const Event end(bench.device(), {{"timing", 1}});
  std::string complaint;
  for (int round = 0; round < 5; ++round) {
    bench.delay(stream);  // so that all of the timed work is queued before it starts
    const Clock::time_point begun = Clock::now();
    stream.record(start);
    bench.delay(stream);
    stream.record(end);
    start.synchronize();
    const Clock::time_point started = Clock::now();
    end.synchronize();
    const std::chrono::nanoseconds waited = Clock::now() - started;
    const std::chrono::nanoseconds elapsed(end.nanoseconds_since(start));
    if (elapsed >= waited / 2 && elapsed <= 2 * (Clock::now() - begun)) {
      return;
    }
    complaint = fmt::format("two events are {} ns apart, but the host waited {} ns between them",
                            elapsed.count(), waited.count());
  }
  throw Failure(complaint);
}

}  // namespace

std::vector<RuntimeCase> ordering_cases() {
  return {
      {"streams/read_waits_for_earlier_work", read_waits_for_earlier_work},
      {"streams/write_waits_for_earlier_work", write_waits_for_earlier_work},
      {"streams/mixed_work_keeps_its_order", mixed_work_keeps_its_order},
      {"streams/unaligned_copy_keeps_its_place", unaligned_copy_keeps_its_place},
      {"streams/synchronize_waits", synchronize_waits},
      {"streams/polling_tells_the_truth", polling_tells_the_truth},
      {"streams/many_streams", many_streams},
      {"events/host_waits_for_event", host_waits_for_event},
      {"events/stream_waits_for_event", stream_waits_for_event},
      {"events/released_event_still_orders", released_event_still_orders},
      {"events/recording_again_keeps_earlier_waits", recording_again_keeps_earlier_waits},
      {"events/unrecorded_event_is_complete", unrecorded_event_is_complete},
      {"events/waits_are_transitive", waits_are_transitive},
      {"events/streams_take_turns", streams_take_turns},
      {"events/event_of_another_device", event_of_another_device},
      {"optional/events_time_the_device", events_time_the_device},
  };
}

}  // namespace tenon::conformance
