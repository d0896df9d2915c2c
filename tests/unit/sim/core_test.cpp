// The scratchpad and its DMA, under kernels that are written to go wrong.
#include "drivers/sim/core.h"

#include <doctest/doctest.h>

#include <functional>

#include "drivers/sim/primitives.h"

namespace tenon::sim_test {
namespace {

struct Scratch {
  tn_u32 tile[4];
  tn_i64 offsets[2];
};

using Body = std::function<void(const tn_context& context, Scratch& scratch)>;
using Elements = std::array<uint16_t, 6>;

// Runs two blocks. Buffer 0 starts at the third element, and buffer 1 is the whole, read-only.
bool run(Elements& memory, const Body& body) {
  const kernels::BuiltKernel kernel{
      [](const tn_context& context, const void* arguments, void* scratch) {
        (*static_cast<const Body*>(arguments))(context, *static_cast<Scratch*>(scratch));
      },
      sizeof(Body), sizeof(Scratch)};
  const auto bytes = std::as_writable_bytes(std::span(memory));
  const std::array<sim::Port, 2> ports{{{bytes, 4}, {bytes, 0, false}}};
  return sim::run_kernel(kernel, 2, &body, ports);
}

void check_stopped(const char* words, const Body& body) {
  Elements memory{};
  CHECK_THROWS_WITH_AS(run(memory, body), doctest::Contains(words), sim::TransferError);
}

TEST_CASE("every block starts from a poisoned scratchpad, and transfers widen and narrow") {
  Elements memory{10, 11, 12, 13, 14, 15};
  const bool faulted = run(memory, [](const tn_context& context, Scratch& scratch) {
    CHECK(scratch.tile[0] == UINT32_MAX);
    tn_copy_in(scratch.tile, 4, context.buffers[0], 2, {0, 0, -2, 1, 2, 2});
    CHECK(scratch.tile[0] == 12);
    scratch.offsets[0] = TN_NOWHERE;
    scratch.offsets[1] = 2 + context.block;
    tn_copy_out_at(context.buffers[0], 2, scratch.tile, 4, scratch.offsets, 2);
  });
  CHECK_FALSE(faulted);
  CHECK(memory == Elements{10, 11, 12, 13, 10, 10});
}

TEST_CASE("a transfer that leaves its buffer stops the kernel") {
  check_stopped("element 4", [](const tn_context& context, Scratch& scratch) {
    tn_copy_in(scratch.tile, 4, context.buffers[0], 2, {0, 3, 1, 2, 2, 2});
  });
  check_stopped("element -3", [](const tn_context& context, Scratch& scratch) {
    tn_copy_out(context.buffers[0], 2, scratch.tile, 4, {0, -3, 1, 2, 2, 2});
  });
  check_stopped("element 6", [](const tn_context& context, Scratch& scratch) {
    scratch.offsets[0] = 6;
    tn_copy_in_at(scratch.tile, 4, context.buffers[1], 2, scratch.offsets, 1);
  });
  check_stopped("a range of 0", [](const tn_context& context, Scratch& scratch) {
    tn_copy_in(scratch.tile, 4, context.buffers[2], 2, {0, 0, 1, 1, 1, 1});
  });
  check_stopped("writes to an input", [](const tn_context& context, Scratch& scratch) {
    tn_copy_out(context.buffers[1], 2, scratch.tile, 4, {0, 0, 1, 1, 1, 1});
  });
}

TEST_CASE("a tile that is not in the scratchpad stops the kernel") {
  check_stopped("not inside the scratchpad", [](const tn_context& context, Scratch& scratch) {
    tn_copy_in(scratch.tile, 4, context.buffers[0], 2, {0, 0, 0, 2, 1, 8});
  });
  check_stopped("not inside the scratchpad", [](const tn_context& context, Scratch& /*scratch*/) {
    tn_u32 on_the_stack = 0;
    tn_copy_in(&on_the_stack, 4, context.buffers[0], 2, {0, 0, 1, 1, 1, 1});
  });
}

}  // namespace
}  // namespace tenon::sim_test
