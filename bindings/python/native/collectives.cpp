// Communicators and their collectives.
#include <nanobind/stl/vector.h>

#include "bindings/python/native/convert.h"
#include "bindings/python/native/module.h"

namespace tenon::python {
namespace {

AnyHandle create_comm(const AnyHandle& runtime, nb::handle given_device, const nb::dict& given) {
  const Options options(given);
  auto* device = optional_handle<tn_device>(given_device);
  return AnyHandle::create<tn_comm>([&](tn_comm** out) {
    return tn_comm_create(runtime.get<tn_runtime>(), device, options.data(), options.count(), out);
  });
}

AnyHandle create_subset(const AnyHandle& parent, const std::vector<uint32_t>& ranks,
                        nb::handle given_device, const nb::dict& given) {
  const Options options(given);
  auto* device = optional_handle<tn_device>(given_device);
  return AnyHandle::create<tn_comm>([&](tn_comm** out) {
    return tn_comm_create_subset(parent.get<tn_comm>(), ranks.data(), count_of(ranks), device,
                                 options.data(), options.count(), out);
  });
}

// Each operand is (memory or None, offset).
void submit_collective(const AnyHandle& comm, const AnyHandle& stream, uint32_t kind,
                       uint32_t reduction, tn_dtype dtype, uint32_t peer, uint64_t count,
                       const nb::tuple& source, const nb::tuple& target) {
  const tn_collective collective{
      .size = sizeof(tn_collective),
      .kind = kind,
      .reduction = reduction,
      .dtype = dtype,
      .peer = peer,
      .count = count,
      .source = optional_handle<tn_memory>(source[0]),
      .source_offset = nb::cast<uint64_t>(source[1]),
      .target = optional_handle<tn_memory>(target[0]),
      .target_offset = nb::cast<uint64_t>(target[1]),
  };
  invoke([&] { return tn_comm_submit(comm.get<tn_comm>(), stream.get<tn_stream>(), &collective); });
}

tn_tensor_id add_collective(const AnyHandle& graph, const AnyHandle& comm, const char* name,
                            const std::vector<tn_tensor_id>& inputs, const nb::dict& given) {
  const Options attributes(given);
  tn_node node{.size = sizeof(tn_node), .operator_name = name};
  node.inputs = inputs.data();
  node.input_count = count_of(inputs);
  node.attributes = attributes.data();
  node.attribute_count = attributes.count();
  tn_tensor_id result = TN_NO_TENSOR;
  invoke([&] {
    return tn_graph_add_collective(graph.get<tn_graph>(), comm.get<tn_comm>(), &node, &result);
  });
  return result;
}

}  // namespace

void bind_collectives(nb::module_& module) {
  module.def("comm_create", create_comm, nb::arg(), nb::arg().none(), nb::arg());
  module.def("comm_create_subset", create_subset, nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg());
  module.def("comm_submit", submit_collective);
  module.def("graph_add_collective", add_collective);
}

}  // namespace tenon::python
