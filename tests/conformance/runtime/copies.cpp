// Writes, reads, copies and fills, at every alignment.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tests/conformance/runtime/bench.h"

namespace tenon::conformance {
namespace {

struct Span {
  size_t offset;
  size_t size;
};

// Inside a word, across words, whole words, whole lines, and up to the very end.
constexpr std::array<Span, 9> spans = {
    {{0, 1}, {1, 5}, {3, 2}, {4, 8}, {7, 257}, {64, 64}, {128, 1001}, {33, 4096}, {6200, 6145}}};

std::string describe(std::string_view action, Span span) {
  return fmt::format("after {} {} bytes at offset {}", action, span.size, span.offset);
}

std::span<uint8_t> part(Bytes& bytes, Span span) {
  return std::span(bytes).subspan(span.offset, span.size);
}

void writes(Bench& bench) {
  const Stream stream(bench.device());
  Buffer buffer = bench.buffer();
  for (const Span span : spans) {
    // The host's address is odd too.
    const Bytes source = bench.random_bytes(span.size + 1);
    stream.write(buffer.memory, span.offset, &source[1], span.size);
    std::ranges::copy(std::span(source).subspan(1), part(buffer.bytes, span).begin());
    require_contents(stream, buffer.memory, buffer.bytes, describe("writing", span));
  }
}

void reads(Bench& bench) {
  const Stream stream(bench.device());
  Buffer buffer = bench.buffer();
  for (const Span span : spans) {
    constexpr size_t guard = 65;
    Bytes found = bench.random_bytes(span.size + (2 * guard));
    Bytes expected = found;
    std::ranges::copy(part(buffer.bytes, span), &expected[guard]);
    stream.read(buffer.memory, span.offset, &found[guard], span.size);
    require_equal(found, expected, "the host's memory " + describe("reading", span));
  }
}

void fills(Bench& bench) {
  const Stream stream(bench.device());
  for (const Span span : spans) {
    Buffer buffer = bench.buffer();
    stream.fill(buffer.memory, span.offset, 0xAB, span.size);
    std::ranges::fill(part(buffer.bytes, span), 0xAB);
    require_contents(stream, buffer.memory, buffer.bytes, describe("filling", span));
  }
}

void between_buffers(Bench& bench) {
  const Stream stream(bench.device());
  Buffer source = bench.buffer();
  for (const Span span : spans) {
    Buffer target = bench.buffer();
    for (const size_t from : {size_t{0}, size_t{5}, span.offset}) {
      stream.copy(target.memory, span.offset, source.memory, from, span.size);
      std::ranges::copy(part(source.bytes, {from, span.size}), part(target.bytes, span).begin());
      require_contents(stream, target.memory, target.bytes,
                       describe(fmt::format("copying from offset {} the", from), span));
    }
  }
  require_contents(stream, source.memory, source.bytes, "the source of copies");
}

void within_a_buffer(Bench& bench) {
  const Stream stream(bench.device());
  Buffer buffer = bench.buffer();
  for (const auto& [to, from] : {std::pair<size_t, size_t>(1001, 0), {3, 1004}}) {
    stream.copy(buffer.memory, to, buffer.memory, from, 1001);
    std::ranges::copy(part(buffer.bytes, {from, 1001}), &buffer.bytes[to]);
    require_contents(stream, buffer.memory, buffer.bytes, "a copy between adjacent ranges");
  }
}

void host_memory_is_free_on_return(Bench& bench) {
  const Stream stream = bench.stream();
  for (const size_t size : {size_t{16}, size_t{3'000'001}}) {
    const Buffer target = bench.buffer(size);
    const Bytes bytes = bench.random_bytes(size);
    Bytes source = bytes;
    bench.delay(stream);
    stream.write(target.memory, source);
    std::ranges::fill(source, 9);
    require_contents(stream, target.memory, bytes, "a write whose source was then reused");
  }
}

void queued_writes_keep_their_own_bytes(Bench& bench) {
  constexpr size_t piece = 15;
  const Stream stream = bench.stream();
  const Buffer target = bench.buffer();
  const Bytes bytes = bench.random_bytes(odd_size);
  bench.delay(stream);
  for (size_t offset = 0; offset < odd_size; offset += piece) {
    stream.write(target.memory, offset, &bytes[offset], std::min(piece, odd_size - offset));
  }
  require_contents(stream, target.memory, bytes, "many small writes behind other work");
}

}  // namespace

std::vector<RuntimeCase> copy_cases() {
  return {
      {"copies/writes", writes},
      {"copies/reads", reads},
      {"copies/fills", fills},
      {"copies/between_buffers", between_buffers},
      {"copies/within_a_buffer", within_a_buffer},
      {"copies/host_memory_is_free_on_return", host_memory_is_free_on_return},
      {"copies/queued_writes_keep_their_own_bytes", queued_writes_keep_their_own_bytes},
  };
}

}  // namespace tenon::conformance
