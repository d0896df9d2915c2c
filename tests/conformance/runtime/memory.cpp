// Allocation, the pool, and the kinds of memory.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "tests/conformance/runtime/bench.h"

namespace tenon::conformance {
namespace {

constexpr uint64_t mebibyte = uint64_t{1} << 20;

void round_trips(Bench& bench) {
  const Stream stream(bench.device());
  for (const size_t size : {1, 2, 7, 33, 257, 4096, 65537, 5'000'001}) {
    const Buffer buffer = bench.buffer(size);
    require_contents(stream, buffer.memory, buffer.bytes, "what was written");
  }
}

void no_bytes(Bench& bench) {
  const Stream stream(bench.device());
  const Memory empty(bench.device(), 0);
  const Buffer buffer = bench.buffer();
  require(empty.size() == 0, "an allocation of no bytes has a size");
  stream.write(empty, Bytes());
  stream.fill(buffer.memory, odd_size, 1, 0);
  stream.copy(buffer.memory, 5, empty, 0, 0);
  require_contents(stream, buffer.memory, buffer.bytes, "after transfers of no bytes");
}

void allocations_do_not_overlap(Bench& bench) {
  const Stream stream(bench.device());
  Random& random = bench.context().random;
  std::vector<Buffer> live;
  for (int step = 0; step < 200; ++step) {
    live.push_back(
        bench.buffer(static_cast<size_t>(random.integer(1, 1 << random.integer(1, 16)))));
    if (random.one_in(3)) {
      live.erase(live.begin() + random.integer(0, std::ssize(live) - 1));
    }
    if (step % 50 == 0) {
      bench.device().trim();
    }
  }
  for (const Buffer& buffer : live) {
    require_contents(stream, buffer.memory, buffer.bytes, "one of many allocations");
  }
}

void addresses_lead_back(Bench& bench) {
  const std::vector<Buffer> buffers = {bench.buffer(), bench.buffer()};
  for (const Buffer& buffer : buffers) {
    const auto start = static_cast<uint64_t>(buffer.memory.query("address").integer());
    for (const uint64_t offset : {size_t{0}, odd_size - 1}) {
      tn_memory* found = nullptr;
      uint64_t found_offset = 0;
      check(tn_memory_find(bench.device().get(), start + offset, &found, &found_offset));
      require(Memory::adopt(found).get() == buffer.memory.get() && found_offset == offset,
              "an address leads to another memory or offset");
    }
  }
}

void freed_memory_is_returned(Bench& bench) {
  const Device device = bench.session().open_device();
  const auto in_use = [&] { return device.query("memory.in_use").integer(); };
  const int64_t before = in_use();
  Memory memory(device, mebibyte);
  require(in_use() >= before + static_cast<int64_t>(mebibyte),
          "memory.in_use misses an allocation");
  memory = Memory();
  require(in_use() == before, "memory.in_use keeps a released allocation");
  device.trim();
  require(device.query("memory.cached").integer() == 0, "trimming left blocks in the pool");
}

void recovers_from_its_limit(Bench& bench) {
  const Device device = bench.session().open_device({{"memory_limit", mebibyte}});
  require_status(TN_ERROR_OUT_OF_MEMORY, "2 MiB under a limit of 1 MiB",
                 [&] { Memory(device, 2 * mebibyte); });
  const Buffer buffer = bench.buffer_on(device);
  require_contents(Stream(device), buffer.memory, buffer.bytes, "after running out");
}

void recovers_from_exhaustion(Bench& bench) {
  require_status(TN_ERROR_OUT_OF_MEMORY, "an allocation of 2^50 bytes",
                 [&] { Memory(bench.device(), uint64_t{1} << 50); });
  Kernel(bench).check_that_it_works(Stream(bench.device()));
}

// The pool is trimmed first, so the freed block is the only one that it could hand out.
void block_in_use_is_not_reused(Bench& bench) {
  const Stream first = bench.stream();
  const Stream second = bench.stream();
  const Buffer target = bench.buffer();
  const Bytes bytes = bench.random_bytes(odd_size);
  bench.device().trim();
  Memory source(bench.device(), odd_size, TN_MEMORY_DEVICE, first.get());
  first.write(source, bytes);
  first.synchronize();

  bench.delay(second);
  second.copy(target.memory, 0, source, 0, odd_size);
  source = Memory();
  const Memory next(bench.device(), odd_size, TN_MEMORY_DEVICE, first.get());
  first.fill(next, 0, 9, odd_size);
  first.synchronize();
  bench.device().trim();
  require_contents(second, target.memory, bytes, "a copy from a block that was freed meanwhile");
}

void block_is_reused_in_stream_order(Bench& bench) {
  const Stream stream = bench.stream();
  const std::vector<Buffer> targets = {bench.buffer(), bench.buffer(), bench.buffer()};
  bench.delay(stream);
  for (size_t index = 0; index < targets.size(); ++index) {
    const Memory block(bench.device(), odd_size, TN_MEMORY_DEVICE, stream.get());
    stream.fill(block, 0, static_cast<uint8_t>(index), odd_size);
    stream.copy(targets[index].memory, 0, block, 0, odd_size);
  }
  for (size_t index = 0; index < targets.size(); ++index) {
    require_contents(stream, targets[index].memory, Bytes(odd_size, static_cast<uint8_t>(index)),
                     "a recycled block");
  }
}

void past_4_gib(Bench& bench) {
  constexpr uint64_t far = uint64_t{1} << 32;
  Memory memory;
  if (to_status([&] { memory = Memory(bench.device(), far + 32); }) == TN_ERROR_OUT_OF_MEMORY) {
    throw Unsupported(tn_error_message());
  }
  const Stream stream(bench.device());
  const Bytes near_bytes = bench.random_bytes(32);
  const Bytes far_bytes = bench.random_bytes(32);
  stream.write(memory, near_bytes);
  stream.write(memory, far_bytes, far);
  stream.copy(memory, 64, memory, far, 32);
  for (const auto& [offset, bytes] :
       {std::pair(uint64_t{0}, near_bytes), {far, far_bytes}, {64, far_bytes}}) {
    Bytes found(bytes.size());
    stream.read(memory, offset, found.data(), found.size());
    require_equal(found, bytes, fmt::format("at offset {}", offset));
  }
}

// The host writes through `memory`'s address, the device reads, and then the other way round.
void check_both_sides(Bench& bench, const Memory& memory) {
  const Stream stream = bench.stream();
  const Buffer other = bench.buffer(memory.size());
  const Buffer target = bench.buffer(memory.size());
  const Bytes bytes = bench.random_bytes(memory.size());
  std::ranges::copy(bytes, memory.host_span<uint8_t>().begin());
  bench.delay(stream);
  stream.copy(target.memory, 0, memory, 0, bytes.size());
  stream.copy(memory, 0, other.memory, 0, bytes.size());
  stream.synchronize();
  require_equal(memory.host_span<uint8_t>(), other.bytes, "what the device wrote for the host");
  require_contents(stream, target.memory, bytes, "what the host wrote for the device");
}

void pinned(Bench& bench) {
  check_both_sides(bench, Memory(bench.device(), odd_size, TN_MEMORY_PINNED));
}

void shared(Bench& bench) {
  Memory memory;
  decline_if_unsupported([&] { memory = Memory(bench.device(), odd_size, TN_MEMORY_SHARED); });
  check_both_sides(bench, memory);
}

void imported(Bench& bench) {
  constexpr size_t page = 4096;
  std::unique_ptr<void, decltype(&std::free)> block(std::aligned_alloc(page, 4 * page), &std::free);
  const tn_import import{.size = sizeof(tn_import),
                         .byte_count = odd_size,
                         .host_address = block.get(),
                         .release = &std::free,
                         .user = block.get()};
  Memory memory;
  decline_if_unsupported([&] { memory = Memory(bench.device(), import); });
  require(memory.host_span().data() == block.release(), "imported memory was copied");
  check_both_sides(bench, memory);
}

}  // namespace

std::vector<RuntimeCase> memory_cases() {
  return {
      {"memory/round_trips", round_trips},
      {"memory/no_bytes", no_bytes},
      {"memory/allocations_do_not_overlap", allocations_do_not_overlap},
      {"memory/addresses_lead_back", addresses_lead_back},
      {"memory/freed_memory_is_returned", freed_memory_is_returned},
      {"memory/recovers_from_its_limit", recovers_from_its_limit},
      {"memory/recovers_from_exhaustion", recovers_from_exhaustion},
      {"memory/block_in_use_is_not_reused", block_in_use_is_not_reused},
      {"memory/block_is_reused_in_stream_order", block_is_reused_in_stream_order},
      {"memory/pinned", pinned},
      {.name = "memory/past_4_gib", .run = past_4_gib, .own_process = true, .large = true},
      {"optional/shared_memory", shared},
      {"optional/imported_memory", imported},
  };
}

}  // namespace tenon::conformance
