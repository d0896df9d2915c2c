// Collectives among other work: on streams, in graphs, and on subsets. They need no kernel.
#include <fmt/format.h>

#include <chrono>
#include <numeric>
#include <thread>

#include "tests/conformance/collectives/rank.h"

namespace tenon::conformance {
namespace {

using Numbers = std::vector<int32_t>;

Memory upload_numbers(Rank& rank, const Stream& stream, const Numbers& numbers) {
  Memory memory(rank.bench.device(), numbers.size() * sizeof(int32_t));
  stream.write(memory, numbers);
  return memory;
}

void expect_numbers(Rank& rank, const Stream& stream, const Memory& memory, const Numbers& expected,
                    std::string_view what) {
  if (const Numbers found = stream.read<int32_t>(memory); found != expected) {
    rank.note(fmt::format("{} is [{}], expected [{}]", what, fmt::join(found, ", "),
                          fmt::join(expected, ", ")));
  }
}

// What each rank contributes, so that a sum shows who took part.
int32_t flag_of(uint32_t rank) {
  return 1 << rank;
}

int32_t all_flags(const Rank& rank) {
  return flag_of(rank.count) - 1;
}

void between_copies(Rank& rank) {
  const Stream stream = rank.bench.stream();
  const Memory own = upload_numbers(rank, stream, {flag_of(rank.index)});
  const Memory working = upload_numbers(rank, stream, {-1});
  const Memory result = upload_numbers(rank, stream, {-1});
  rank.bench.delay(stream);
  stream.copy(working, 0, own, 0, own.size());
  rank.comm.all_reduce(stream, working, working, 1, TN_I32);
  stream.copy(result, 0, working, 0, own.size());
  expect_numbers(rank, stream, result, {all_flags(rank)}, "a sum between two copies");
}

// On odd ranks the second stream is free to run first, and would meet the others' first collective.
void on_two_streams(Rank& rank) {
  const Stream first = rank.bench.stream();
  const Stream second = rank.bench.stream();
  const Memory positive = upload_numbers(rank, first, {flag_of(rank.index)});
  const Memory negative = upload_numbers(rank, second, {-flag_of(rank.index)});
  rank.bench.delay(rank.index % 2 == 1 ? first : second);
  rank.comm.all_reduce(first, positive, positive, 1, TN_I32);
  rank.comm.all_reduce(second, negative, negative, 1, TN_I32);
  expect_numbers(rank, first, positive, {all_flags(rank)}, "the first stream's sum");
  expect_numbers(rank, second, negative, {-all_flags(rank)}, "the second stream's sum");
}

// Rank 0's clock starts before it lets the last rank start being late, so hosts need share none.
void barrier_waits(Rank& rank) {
  constexpr std::chrono::milliseconds lateness(50);
  const Stream stream = rank.bench.stream();
  const Memory signal = upload_numbers(rank, stream, {1});
  const auto start = std::chrono::steady_clock::now();
  rank.comm.broadcast(stream, signal, signal, 1, TN_I32, 0);
  stream.synchronize();
  if (rank.index == rank.count - 1) {
    std::this_thread::sleep_for(lateness);
  }
  rank.comm.barrier(stream);
  stream.synchronize();
  if (rank.index == 0 && std::chrono::steady_clock::now() - start < lateness) {
    rank.note("the barrier ended before the last rank had reached it");
  }
}

void in_a_graph(Rank& rank) {
  const Comm& comm = rank.comm;
  const uint32_t last = rank.count - 1;
  Graph graph(rank.bench.session().runtime());
  const int64_t length = graph.symbol("length", 0, 8);
  const tn_tensor_id x = graph.input("x", dense(TN_I32, {length}));
  const tn_tensor_id gathered = comm.node(graph, "comm.all_gather", {x});
  comm.node(graph, "comm.barrier", {});
  const tn_tensor_id spread = comm.node(graph, "comm.all_to_all", {gathered});
  graph.output("sum", comm.node(graph, "comm.all_reduce", {x}));
  graph.output("own_times_ranks", comm.node(graph, "comm.reduce_scatter", {gathered}));
  graph.output("own",
               comm.node(graph, "comm.reduce_scatter",
                         {comm.node(graph, "comm.all_to_all", {spread})}, {{"reduction", "mean"}}));
  tn_tensor_id of_last = comm.node(graph, "comm.broadcast", {x}, {{"root", last}});
  if (last != 0 && rank.index == last) {
    comm.node(graph, "comm.send", {of_last}, {{"peer", 0}});
  } else if (last != 0 && rank.index == 0) {
    of_last = comm.node(graph, "comm.receive", {},
                        {{"peer", last}, {"shape", Dims{length}}, {"dtype", TN_I32}});
  }
  graph.output("last", of_last);
  const Operator compiled = graph.compile(rank.bench.device());

  const Stream stream = rank.bench.stream();
  const int32_t own = flag_of(rank.index);
  const Numbers expected{all_flags(rank), own * static_cast<int32_t>(rank.count), own,
                         flag_of(last)};
  for (const size_t count : {3, 0, 8}) {
    const Memory input = upload_numbers(rank, stream, Numbers(count, own));
    std::vector<Memory> outputs;
    for (size_t index = 0; index < expected.size(); ++index) {
      outputs.push_back(upload_numbers(rank, stream, Numbers(count, -1)));
    }
    compiled.launch(stream, {input}, {outputs.begin(), outputs.end()},
                    {static_cast<int64_t>(count)});
    for (size_t index = 0; index < expected.size(); ++index) {
      expect_numbers(rank, stream, outputs[index], Numbers(count, expected[index]),
                     "the output " + compiled.query("output.name", index).text());
    }
  }
}

// The even ranks and the odd ones, each from the last to the first.
void on_subsets(Rank& rank) {
  std::vector<uint32_t> members;
  for (uint32_t member = rank.count; member-- > 0;) {
    if (member % 2 == rank.index % 2) {
      members.push_back(member);
    }
  }
  const Comm subset = rank.comm.subset(members, rank.bench.device());
  const Stream stream = rank.bench.stream();
  const Memory own = upload_numbers(rank, stream, {static_cast<int32_t>(rank.index)});
  const Memory all = upload_numbers(rank, stream, Numbers(members.size(), -1));
  subset.all_gather(stream, own, all, 1, TN_I32);
  expect_numbers(rank, stream, all, {members.begin(), members.end()}, "the subset's ranks");
}

}  // namespace

std::vector<RankCase> context_cases() {
  return {
      {"barrier/waits_for_the_last", barrier_waits}, {"ordering/between_copies", between_copies},
      {"ordering/two_streams", on_two_streams},      {"graph/every_node", in_a_graph},
      {"subset/odd_and_even", on_subsets},
  };
}

}  // namespace tenon::conformance
