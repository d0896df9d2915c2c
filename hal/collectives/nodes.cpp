#include "hal/collectives/nodes.h"

#include <functional>
#include <numeric>

#include "hal/ir/inference.h"

namespace tenon::hal {

// The build embeds api/schemas/comm/collectives.toml.
std::span<const std::pair<std::string_view, std::string_view>> collective_schema_files();

namespace {

constexpr std::string_view schema_prefix = "comm.";

uint32_t position_of(std::span<const std::string_view> names, std::string_view name) {
  return static_cast<uint32_t>(std::ranges::find(names, name) - names.begin());
}

uint32_t peer_of(const Node& node) {
  for (const char* name : {"root", "peer"}) {
    if (!node.schema->find_attribute(name)) {
      continue;
    }
    const int64_t rank = node.integer(name);
    const uint32_t rank_count = comm_of(node).seat().rank_count;
    if (rank < 0 || rank >= rank_count) {
      invalid("there is no rank {}: the communicator has {}", rank, rank_count);
    }
    return static_cast<uint32_t>(rank);
  }
  return 0;
}

// With a count of 0.
Collective outline_of(const Node& node, tn_dtype input_dtype) {
  const std::string_view name = std::string_view(node.schema->name).substr(schema_prefix.size());
  Collective collective =
      Collective::of(position_of(collective_names(), name) + 1, input_dtype, 0, peer_of(node));
  if (collective.reduces()) {
    collective.reduction = position_of(reduction_names(), node.text("reduction"));
  }
  if (collective.kind == TN_COLLECTIVE_RECEIVE) {
    collective.dtype = static_cast<tn_dtype>(node.integer("dtype"));
  }
  return collective;
}

Shape shape_of_result(Inference& inference) {
  const Node& node = inference.node();
  const Seat seat = comm_of(node).seat();
  const Tensor input = inference.has(0) ? inference.ir().tensors[node.inputs[0]] : Tensor();
  const Collective collective = outline_of(node, input.dtype);
  collective.check(seat);

  Shape shape = input.shape;
  const Dim ranks = int64_t{seat.rank_count};
  if (collective.kind == TN_COLLECTIVE_REDUCE_SCATTER ||
      collective.kind == TN_COLLECTIVE_ALL_TO_ALL) {
    inference.require(
        !shape.empty() && shape.front() == ranks,
        fmt::format("the first dimension must be the number of ranks, {}", seat.rank_count));
  }
  switch (collective.kind) {
    case TN_COLLECTIVE_ALL_GATHER:
      shape.insert(shape.begin(), ranks);
      return shape;
    case TN_COLLECTIVE_REDUCE_SCATTER:
      shape.erase(shape.begin());
      return shape;
    case TN_COLLECTIVE_RECEIVE:
      return node.dims("shape");
    case TN_COLLECTIVE_SEND:
    case TN_COLLECTIVE_BARRIER:
      return Shape(1, 0);
    default:
      return shape;
  }
}

std::vector<Schema> read_collective_schemas() {
  std::vector<Schema> schemas = parse_schemas(collective_schema_files().front().second);
  for (Schema& schema : schemas) {
    schema.infer = [](Inference& node) { return std::vector<Shape>(1, shape_of_result(node)); };
  }
  return schemas;
}

uint64_t elements_in(const tn_tensor_type& type) {
  return std::accumulate(type.shape, type.shape + type.rank, uint64_t{1}, std::multiplies());
}

}  // namespace

const Schema& collective_schema(std::string_view name, uint32_t version) {
  static const auto* const schemas = new std::vector(read_collective_schemas());
  std::vector<std::string_view> names;
  for (const Schema& schema : *schemas) {
    if (schema.name == name && schema.version == version) {
      return schema;
    }
    names.push_back(schema.name);
  }
  fail(TN_ERROR_NOT_FOUND, "there is no collective named \"{}\" of version {}; there are: {}", name,
       version, fmt::join(names, ", "));
}

Collective collective_of(const Node& node, const tn_tensor_type& input,
                         const tn_tensor_type& output) {
  Collective collective = outline_of(node, input.dtype);
  const Seat seat = comm_of(node).seat();
  if (const int64_t parts = collective.target_parts(seat); parts != 0) {
    collective.count = elements_in(output) / parts;
  } else if (collective.kind == TN_COLLECTIVE_SEND) {
    collective.count = elements_in(input);
  }
  return collective;
}

}  // namespace tenon::hal
