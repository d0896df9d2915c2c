// What comm.h refuses. Two ranks run these cases side by side.
#include <doctest/doctest.h>

#include <tenon/tenon.hpp>

namespace tenon {
namespace {

using doctest::Contains;

// Static, so that it is released after main has returned, and after MPI has ended.
const Runtime runtime = Runtime::create();
Comm everyone;

struct Ranks {
  Ranks() { everyone = everyone ? everyone : Comm(runtime); }

  const Comm& comm = everyone;
  Device device{runtime, "cpu"};
  Stream stream{device};
  Memory memory{device, 64};

  [[nodiscard]] uint32_t other() const { return 1 - comm.rank(); }

  // A refusal must leave the ranks in step.
  void check_that_it_still_works() const {
    stream.write(memory, std::vector<int32_t>{static_cast<int32_t>(comm.rank()) + 1});
    comm.all_reduce(stream, memory, memory, 1, TN_I32);
    CHECK(stream.read<int32_t>(memory).front() == 3);
  }
};

TEST_CASE_FIXTURE(Ranks, "a communicator describes itself") {
  CHECK(comm.size() == 2);
  CHECK(comm.query("local_size").integer() == 2);
  CHECK(comm.query("local_rank").integer() == comm.rank());
  CHECK(comm.query("engine").text() == "mpi");
  const Comm child = comm.subset({1, 0}, {}, {{"timeout_ns", 70'000'000'000}});
  CHECK(child.rank() == other());
  CHECK(child.subset({child.rank()}).query("timeout_ns").integer() == 70'000'000'000);
}

TEST_CASE_FIXTURE(Ranks, "a request that makes no sense is refused by name") {
  CHECK_THROWS_WITH(comm.submit(stream, 0, memory, memory, 1, TN_F32), Contains("kind is 0"));
  CHECK_THROWS_WITH(comm.submit(stream, 9, memory, memory, 1, TN_F32), Contains("kind is 9"));
  CHECK_THROWS_WITH(comm.all_reduce(stream, memory, memory, 1, 7), Contains("dtype 0x7"));
  CHECK_THROWS_WITH(comm.all_reduce(stream, memory, memory, 1, TN_F32, 5),
                    Contains("no TN_REDUCE_"));
  CHECK_THROWS_WITH(comm.all_reduce(stream, memory, memory, 1, TN_BOOL), Contains("but no sum"));
  CHECK_THROWS_WITH(comm.all_gather(stream, memory, memory, UINT64_MAX / 4, TN_F32),
                    Contains("more than any memory"));
  CHECK_THROWS_WITH(comm.broadcast(stream, memory, memory, 1, TN_F32, 2), Contains("no rank 2"));
  CHECK_THROWS_WITH(comm.send(stream, memory, 1, TN_F32, comm.rank()), Contains("its own peer"));
  CHECK_THROWS_WITH(comm.submit(stream, TN_COLLECTIVE_BARRIER, {}, {}, 1, 0),
                    Contains("count must be 0"));
  CHECK_THROWS_WITH(comm.submit(stream, TN_COLLECTIVE_ALL_GATHER, {}, {}, 0, TN_F32, 1),
                    Contains("reduction must be 0"));
  CHECK_THROWS_WITH(comm.submit(stream, TN_COLLECTIVE_ALL_GATHER, {}, {}, 0, TN_F32, 0, 1),
                    Contains("peer must be 0"));
  const tn_collective unsized{};
  CHECK(tn_comm_submit(comm.get(), stream.get(), &unsized) == TN_ERROR_INVALID_ARGUMENT);
  CHECK(tn_comm_submit(comm.get(), stream.get(), nullptr) == TN_ERROR_INVALID_ARGUMENT);
  CHECK(tn_comm_submit(reinterpret_cast<tn_comm*>(stream.get()), stream.get(), &unsized) ==
        TN_ERROR_INVALID_HANDLE);
  CHECK(tn_error_message() == Contains("a stream, not a communicator"));
  check_that_it_still_works();
}

TEST_CASE_FIXTURE(Ranks, "operands must lie in the device's memory, apart or exactly in place") {
  CHECK_THROWS_WITH(comm.all_reduce(stream, {}, memory, 1, TN_F32), Contains("source is null"));
  CHECK_THROWS_WITH(comm.all_gather(stream, memory, {memory, 32}, 5, TN_F32),
                    Contains("past the end of the target"));
  CHECK_THROWS_WITH(comm.all_reduce(stream, {memory, 2}, {memory, 2}, 1, TN_F32),
                    Contains("not aligned"));
  CHECK_THROWS_WITH(comm.all_reduce(stream, memory, {memory, 4}, 2, TN_F32),
                    Contains("not the same range"));
  CHECK_THROWS_WITH(comm.all_gather(stream, {memory, 8 * other()}, memory, 2, TN_F32),
                    Contains("not this rank's part"));
  CHECK_THROWS_WITH(comm.reduce_scatter(stream, memory, {memory, 8 * other()}, 2, TN_F32),
                    Contains("not this rank's part"));
  CHECK_THROWS_WITH(comm.all_reduce(stream, Memory(device, 4, TN_MEMORY_PINNED), memory, 1, TN_F32),
                    Contains("pinned"));
  CHECK_THROWS_WITH(comm.all_reduce(stream, Memory(Device(runtime, "sim"), 4), memory, 1, TN_F32),
                    Contains("another device"));
  comm.all_to_all(stream, {}, {}, 0, TN_F32);
  check_that_it_still_works();
}

TEST_CASE_FIXTURE(Ranks, "bad options and subsets are refused before any rank is asked") {
  CHECK_THROWS_WITH(Comm(runtime, {}, {{"colour", 1}}), Contains("colour"));
  CHECK_THROWS_WITH(Comm(runtime, {}, {{"timeout_ns", 0}}), Contains("must be positive"));
  CHECK_THROWS_WITH(Comm(runtime, {}, {{"checking", 2}}), Contains("must be 0 or 1"));
  CHECK_THROWS_WITH(Comm(Runtime::create(), device), Contains("different runtimes"));
  CHECK_THROWS_WITH(std::ignore = comm.subset({0, 1, 2}), Contains("no rank 2"));
  CHECK_THROWS_WITH(std::ignore = comm.subset({0, 1, 0}), Contains("listed twice"));
  CHECK_THROWS_WITH(std::ignore = comm.subset({other()}), Contains("not listed"));
  CHECK_THROWS_WITH(std::ignore = comm.subset({}), Contains("not listed"));
  check_that_it_still_works();
}

TEST_CASE_FIXTURE(Ranks, "a communicator that has a device serves no other") {
  const Comm bound(runtime, Device(runtime, "sim"));
  CHECK_THROWS_WITH(bound.barrier(stream), Contains("created for sim"));
  Graph graph(runtime);
  bound.node(graph, "comm.barrier", {});
  CHECK_THROWS_WITH(std::ignore = graph.compile(device), Contains("created for sim"));
}

TEST_CASE_FIXTURE(Ranks, "nodes are checked as they are added") {
  Graph graph(runtime);
  const tn_tensor_id x = graph.input("x", dense(TN_F32, {3}));
  CHECK_THROWS_WITH(comm.node(graph, "add", {x, x}), Contains("there are: comm.all_reduce"));
  CHECK_THROWS_WITH(graph.node("comm.all_reduce", {x}), Contains("tn_graph_add_collective"));
  CHECK_THROWS_WITH(comm.node(graph, "comm.all_to_all", {x}), Contains("the number of ranks, 2"));
  CHECK_THROWS_WITH(comm.node(graph, "comm.broadcast", {x}, {{"root", -1}}),
                    Contains("no rank -1"));
  CHECK_THROWS_WITH(comm.node(graph, "comm.send", {x}), Contains("peer"));
  CHECK_THROWS_WITH(comm.node(graph, "comm.all_reduce", {x}, {{"reduction", "median"}}),
                    Contains("median"));
  CHECK(graph.compile(device).count("node") == 0);
}

TEST_CASE_FIXTURE(Ranks, "a collective may read an empty constant") {
  Graph graph(runtime);
  const float unread = 0;
  comm.node(graph, "comm.all_reduce", {graph.constant(Constant(dense(TN_F32, {0}), &unread))});
  graph.compile(device).launch(stream, {}, {});
  check_that_it_still_works();
}

TEST_CASE_FIXTURE(Ranks, "work in flight outlives every handle, and a strided output is filled") {
  const Stream worker(device, {{"asynchronous", 1}});
  worker.write(memory, std::vector<int32_t>{1, 2, -1, -1, -1});
  {
    Graph graph(runtime);
    const tn_tensor_id x = graph.input("x", dense(TN_I32, {2}));
    graph.output("sum", Comm(runtime).node(graph, "comm.all_reduce", {x}), {2});
    graph.compile(device).launch(worker, {memory}, {{memory, 8}});
  }
  std::vector<int32_t> found = worker.read<int32_t>(memory);
  found.resize(5);
  CHECK(found == std::vector<int32_t>{1, 2, 2, -1, 4});
}

}  // namespace
}  // namespace tenon
