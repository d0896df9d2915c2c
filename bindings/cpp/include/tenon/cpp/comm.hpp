// Communicators and their collectives, under the contracts of <tenon/comm.h>.
#pragma once

#include <tenon/comm.h>

#include <cstdint>
#include <string>
#include <tenon/cpp/device.hpp>
#include <tenon/cpp/error.hpp>
#include <tenon/cpp/graph.hpp>
#include <tenon/cpp/handle.hpp>
#include <tenon/cpp/operator.hpp>
#include <tenon/cpp/stream.hpp>
#include <tenon/cpp/values.hpp>
#include <vector>

namespace tenon {

// A count is of the elements in one part. An operand is a Memory, or `{memory, byte_offset}`.
class Comm : public Handle<Comm, tn_comm> {
 public:
  Comm() = default;

  explicit Comm(const Runtime& runtime, const Device& device = {},
                const NamedValues& options = {}) {
    check(tn_comm_create(runtime.get(), device.get(), to_c(options).data(), count_of(options),
                         out()));
  }

  [[nodiscard]] Comm subset(const std::vector<uint32_t>& ranks, const Device& device = {},
                            const NamedValues& options = {}) const {
    Comm made;
    check(tn_comm_create_subset(get(), ranks.data(), count_of(ranks), device.get(),
                                to_c(options).data(), count_of(options), made.out()));
    return made;
  }

  [[nodiscard]] uint32_t rank() const { return static_cast<uint32_t>(query("rank").integer()); }
  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(query("size").integer()); }

  void all_reduce(const Stream& stream, const Binding& source, const Binding& target,
                  uint64_t count, tn_dtype dtype, uint32_t reduction = TN_REDUCE_SUM) const {
    submit(stream, TN_COLLECTIVE_ALL_REDUCE, source, target, count, dtype, reduction);
  }

  void all_gather(const Stream& stream, const Binding& source, const Binding& target,
                  uint64_t count, tn_dtype dtype) const {
    submit(stream, TN_COLLECTIVE_ALL_GATHER, source, target, count, dtype);
  }

  void reduce_scatter(const Stream& stream, const Binding& source, const Binding& target,
                      uint64_t count, tn_dtype dtype, uint32_t reduction = TN_REDUCE_SUM) const {
    submit(stream, TN_COLLECTIVE_REDUCE_SCATTER, source, target, count, dtype, reduction);
  }

  void broadcast(const Stream& stream, const Binding& source, const Binding& target, uint64_t count,
                 tn_dtype dtype, uint32_t root) const {
    submit(stream, TN_COLLECTIVE_BROADCAST, source, target, count, dtype, 0, root);
  }

  void all_to_all(const Stream& stream, const Binding& source, const Binding& target,
                  uint64_t count, tn_dtype dtype) const {
    submit(stream, TN_COLLECTIVE_ALL_TO_ALL, source, target, count, dtype);
  }

  void send(const Stream& stream, const Binding& source, uint64_t count, tn_dtype dtype,
            uint32_t peer) const {
    submit(stream, TN_COLLECTIVE_SEND, source, {}, count, dtype, 0, peer);
  }

  void receive(const Stream& stream, const Binding& target, uint64_t count, tn_dtype dtype,
               uint32_t peer) const {
    submit(stream, TN_COLLECTIVE_RECEIVE, {}, target, count, dtype, 0, peer);
  }

  void barrier(const Stream& stream) const { submit(stream, TN_COLLECTIVE_BARRIER, {}, {}, 0, 0); }

  // Any of the above, by its TN_COLLECTIVE_*.
  void submit(const Stream& stream, uint32_t kind, const Binding& source, const Binding& target,
              uint64_t count, tn_dtype dtype, uint32_t reduction = 0, uint32_t peer = 0) const {
    const tn_collective collective{
        .size = sizeof(tn_collective),
        .kind = kind,
        .reduction = reduction,
        .dtype = dtype,
        .peer = peer,
        .count = count,
        .source = source.get().memory,
        .source_offset = source.get().offset,
        .target = target.get().memory,
        .target_offset = target.get().offset,
    };
    check(tn_comm_submit(get(), stream.get(), &collective));
  }

  // As in `comm.node(graph, "comm.all_reduce", {x}, {{"reduction", "mean"}})`.
  tn_tensor_id node(Graph& graph, const std::string& operator_name,
                    const std::vector<tn_tensor_id>& inputs, const NamedValues& attributes = {},
                    const std::string& label = "") const {
    const std::vector<tn_named_value> c_attributes = to_c(attributes);
    const tn_node request = Graph::describe_node(operator_name, inputs, c_attributes, label, 0);
    tn_tensor_id result = TN_NO_TENSOR;
    check(tn_graph_add_collective(graph.get(), get(), &request, &result));
    return result;
  }
};

}  // namespace tenon
