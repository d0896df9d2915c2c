// Gathers, scatters, and masks made from positions.
#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

Settings indexed_along(int64_t axis) {
  return {{"axis", axis}, {"negative_indices", true}};
}

void require_within(const Tensor& data, const Tensor& indices, int64_t axis) {
  require(data.rank() == indices.rank(), "indices must have the rank of data");
  for (int64_t other = 0; other < data.rank(); ++other) {
    require(other == axis || indices.dim(other) == data.dim(other) ||
                indices.dim(other) < data.dim(other),
            "indices must be no larger than data off the axis");
  }
}

void lower_gather_elements(Node& node) {
  const Tensor data = node.input(0);
  const int64_t axis = data.axis(node.integer("axis", 0));
  require_within(data, node.input(1), axis);
  node.output(binary("gather_elements", data, node.input(1), indexed_along(axis)));
}

// Data whose indexed axes are merged into the first, and an index into that for each tuple.
struct Rows {
  Tensor data;
  Tensor index;  // may count from the back
};

Rows to_rows(const Node& node, const Tensor& data, const Tensor& tuples, int64_t batch_rank) {
  require(batch_rank >= 0 && batch_rank < tuples.rank(), "indices has too few axes");
  const int64_t depth = tuples.dim(-1).fixed();
  const int64_t end = batch_rank + depth;
  require(end <= data.rank(), "an index has more coordinates than data has axes");
  if (batch_rank == 0 && depth == 1) {
    return {data, tuples.squeeze(-1)};
  }
  Shape batch(tuples.rank() - 1, 1);
  for (int64_t axis = 0; axis < batch_rank; ++axis) {
    require(equate(data.dim(axis), tuples.dim(axis)), "data and indices differ in their batches");
    batch[axis] = data.dim(axis);
  }
  Tensor index = node.iota(product(batch)).reshape(batch);
  for (int64_t axis = batch_rank; axis < end; ++axis) {
    // This gather reports a coordinate that is out of range, which the sum could hide.
    const Tensor coordinate = binary("gather", node.iota(data.dim(axis)),
                                     pick(tuples, -1, axis - batch_rank), indexed_along(0));
    index = index * node.from_dim(data.dim(axis)) + coordinate;
  }
  const Dim count = product(dims_between(data, 0, end));
  return {data.reshape(joined({count}, dims_between(data, end, data.rank()))),
          index.broadcast(dims_between(tuples, 0, tuples.rank() - 1))};
}

void lower_gather_nd(Node& node) {
  const Rows rows = to_rows(node, node.input(0), node.input(1), node.integer("batch_dims", 0));
  node.output(binary("gather", rows.data, rows.index, indexed_along(0)));
}

std::string_view read_reduction(const NodeInfo& node) {
  return node.choice("reduction", {"none", "add", "mul", "max", "min"});
}

// Whether Tenon's scatters have the node's reduction.
bool is_plain(const NodeInfo& node) {
  return read_reduction(node) == "none" || read_reduction(node) == "add";
}

Settings plain_settings(const NodeInfo& node, int64_t axis) {
  Settings settings = indexed_along(axis);
  settings.emplace_back("reduction", read_reduction(node) == "add" ? "add" : "replace");
  return settings;
}

// Scatters rows with any other reduction. Sorting brings the updates of one row together, and a
// scan in doubling steps leaves their combination in the last of them, which is the one that wins.
Tensor scatter_combining(const Node& node, const Tensor& data, const Tensor& index,
                         const Tensor& updates) {
  const std::string_view reduction = read_reduction(node);
  std::string_view combine = reduction == "max" ? "maximum" : "minimum";
  if (reduction == "mul" && data.dtype() != TN_BOOL) {
    combine = "mul";
  }
  const Tensor from_front = binary("gather", node.iota(data.dim(0)), index, indexed_along(0));
  const Tensors sorted = apply_many("sort", {from_front}, {}, 2);
  const Tensor& rows = sorted[0];
  Tensor values = gather(updates, sorted[1]);
  const Dim count = rows.dim(0);
  for (int64_t step = 1; step < count; step *= 2) {
    const Tensor later = values.slice(0, step, count);
    const Tensor is_same_row =
        binary("equal", rows.slice(0, step, count), rows.slice(0, 0, count - step));
    const Tensor combined = binary(combine, values.slice(0, 0, count - step), later);
    values = concat(
        {values.slice(0, 0, step), select(along(is_same_row, later, 0), combined, later)}, 0);
  }
  return apply("scatter", {data, rows, binary(combine, gather(data, rows), values)});
}

void lower_scatter_elements(Node& node) {
  const Tensor data = node.input(0);
  const Tensor indices = node.input(1);
  const Tensor updates = node.input(2);
  const int64_t axis = data.axis(node.integer("axis", 0));
  require_within(data, indices, axis);
  require(indices.shape() == updates.shape(), "indices and updates differ in shape");
  if (is_plain(node)) {
    node.output(apply("scatter_elements", {data, indices, updates}, plain_settings(node, axis)));
    return;
  }
  const Tensor places = node.iota(data.count()).reshape(data.shape());
  const Tensor index = flattened(binary("gather_elements", places, indices, indexed_along(axis)));
  const Tensor result = scatter_combining(node, flattened(data), index, flattened(updates));
  node.output(result.reshape(data.shape()));
}

void lower_scatter_nd(Node& node) {
  const Rows rows = to_rows(node, node.input(0), node.input(1), 0);
  const Shape row = dims_between(rows.data, 1, rows.data.rank());
  require(node.input(2).shape() == joined(rows.index.shape(), row),
          "updates must be one slice of data for each index");
  const Tensor index = flattened(rows.index);
  const Tensor updates = node.input(2).reshape(joined(index.shape(), row));
  const Tensor result = is_plain(node)
                            ? apply("scatter", {rows.data, index, updates}, plain_settings(node, 0))
                            : scatter_combining(node, rows.data, index, updates);
  node.output(result.reshape(node.input(0).shape()));
}

bool is_circular(const NodeInfo& node) {
  return node.choice("mode", {"linear", "circular"}) == "circular";
}

void lower_tensor_scatter(Node& node) {
  const Tensor cache = node.input(0);
  const Tensor update = node.input(1);
  const int64_t axis = cache.axis(node.integer("axis", -2));
  require(axis > 0, "the axis cannot be the batch");
  require_within(cache, update, axis);
  Tensor places = along(node.iota(update.dim(axis)), update, axis);
  if (node.has_input(2)) {
    places = places + along(node.input(2), update, 0);
  }
  if (is_circular(node)) {
    places = modulo(places, node.from_dim(cache.dim(axis)));
  }
  node.output(apply("scatter_elements", {cache, places.broadcast(update.shape()), update},
                    {{"axis", axis}}));
}

void lower_reverse_sequence(Node& node) {
  const Tensor x = node.input(0);
  const int64_t time_axis = node.integer("time_axis", 0);
  require((time_axis == 0 || time_axis == 1) && node.integer("batch_axis", 1) == 1 - time_axis,
          "time_axis and batch_axis must be 0 and 1, in either order");
  const Tensor time = along(node.iota(x.dim(time_axis)), x, time_axis);
  const Tensor lengths = along(node.input(1), x, 1 - time_axis);
  const Tensor source = select(binary("less", time, lengths), lengths - 1 - time, time);
  node.output(binary("gather_elements", x, source.broadcast(x.shape()), {{"axis", time_axis}}));
}

void lower_one_hot(Node& node) {
  const Tensor values = flattened(node.input(2));
  require(equate(values.count(), 2), "values needs two elements");
  const Dim depth = node.input(1).cast(TN_I64).measure();
  Tensor indices = node.input(0).cast(TN_I64).unsqueeze(node.integer("axis", -1));
  if (node.opset() >= 11) {
    indices = select(binary("less", indices, 0), indices + node.from_dim(depth), indices);
  }
  const Tensor classes = along(node.iota(depth), indices, node.integer("axis", -1));
  node.output(select(binary("equal", indices, classes), pick(values, 0, 1), pick(values, 0, 0)));
}

// For the last two axes of x: how far above the main diagonal each element is.
Tensor diagonals(const Node& node, const Tensor& x) {
  const Tensor rows = node.iota(x.dim(-2)).unsqueeze(1);
  return node.iota(x.dim(-1)) - rows;
}

void lower_trilu(Node& node) {
  const Tensor x = node.input(0);
  const Tensor limit = node.has_input(1) ? node.input(1).reshape({}) : node.from_dim(0);
  const std::string_view keeps = node.flag("upper", true) ? "greater_equal" : "less_equal";
  node.output(select(binary(keeps, diagonals(node, x), limit), x, x.literal(0)));
}

void lower_eye_like(Node& node) {
  const Tensor x = node.input(0);
  require(x.rank() == 2, "the input needs rank 2");
  const Tensor chosen = node.from_dim(node.integer("k", 0));
  node.output(binary("equal", diagonals(node, x), chosen).cast(node.dtype("dtype", x.dtype())));
}

}  // namespace

void define_indexing(Lowerings& lowerings) {
  lowerings.push_back({"EyeLike", 9, lower_eye_like});
  lowerings.push_back({"GatherElements", 11, lower_gather_elements});
  lowerings.push_back({"GatherND", 11, lower_gather_nd});
  lowerings.push_back({"OneHot", 9, lower_one_hot});
  lowerings.push_back({"ReverseSequence", 10, lower_reverse_sequence});
  lowerings.push_back({"Scatter", 9, lower_scatter_elements});
  lowerings.push_back({"ScatterElements", 11, lower_scatter_elements, read_reduction});
  lowerings.push_back({"ScatterND", 11, lower_scatter_nd, read_reduction});
  lowerings.push_back({"TensorScatter", 24, lower_tensor_scatter, is_circular});
  lowerings.push_back({"Trilu", 14, lower_trilu});
}

}  // namespace tenon::models::onnx
