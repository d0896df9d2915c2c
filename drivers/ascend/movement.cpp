// Copies, casts, ranges and indexing. The runtime checks the indices, since aclnn does not.
#include <algorithm>

#include "drivers/ascend/operators.h"

namespace tenon::ascend {
namespace {

// Each is a call, which may pass over all of the data.
constexpr int64_t most_ordered_additions = 256;

// Turns a view round along each axis with a negative stride, and toggles that axis in `flipped`.
Value forwards(Value value, std::vector<bool>& flipped) {
  for (int64_t axis = 0; axis < value.rank(); ++axis) {
    if (value.strides[axis] < 0) {
      value.offset = value.narrowed(axis, value.shape[axis] - 1).offset;
      value.strides[axis] = -value.strides[axis];
      flipped[axis] = !flipped[axis];
    }
  }
  return value;
}

// aclnn takes no negative stride.
void copy(Recipe& recipe, const NodeView& node) {
  std::vector<bool> flipped(Value::output(node).rank());
  Value source = forwards(Value::input(node, 0), flipped);
  const Value target = forwards(Value::output(node), flipped);
  Sizes axes;
  for (int64_t axis = 0; axis < target.rank(); ++axis) {
    if (flipped[axis]) {
      axes.push_back(axis);
    }
  }
  if (!axes.empty()) {
    const Value turned = recipe.temporary(source.dtype, source.shape);
    recipe.add(aclnn::flip, source, axes, turned);
    source = turned;
  }
  assign(recipe, target, source);
}

void cast(Recipe& recipe, const NodeView& node) {
  assign(recipe, Value::output(node), Value::input(node, 0));
}

void iota(Recipe& recipe, const NodeView& node) {
  const Value output = Value::output(node);
  const tn_dtype dtype = output.dtype == TN_I32 && output.count() < INT32_MAX ? TN_I32 : TN_I64;
  produce(recipe, output, dtype, output.shape, [&](const Value& result) {
    recipe.add(aclnn::range, Number(int64_t{0}), Number(output.count()), Number(int64_t{1}),
               result);
  });
}

// The node's indices, with none negative.
Value positions(Recipe& recipe, const NodeView& node) {
  Value indices = Value::input(node, 1);
  if (!node.flag("negative_indices")) {
    return indices;
  }
  const int64_t length = node.input(0).shape[node.integer("axis")];
  indices = converted(recipe, indices, length > INT32_MAX ? TN_I64 : indices.dtype);
  const Value is_negative =
      compare(recipe, aclnn::less, indices, constant(recipe, indices.dtype, int64_t{0}));
  const Value wrapped = apply(recipe, aclnn::add, indices, constant(recipe, indices.dtype, length));
  return choose(recipe, is_negative, wrapped, indices);
}

void gather(Recipe& recipe, const NodeView& node) {
  const int64_t axis = node.integer("axis");
  const Value data = Value::input(node, 0);
  const Value indices = positions(recipe, node);
  Sizes shape = data.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  recipe.add(aclnn::gather, data, axis, indices, Value::output(node).reshaped(shape));
}

void gather_elements(Recipe& recipe, const NodeView& node) {
  const Value indices = positions(recipe, node);
  recipe.add(aclnn::gather_elements, Value::input(node, 0), node.integer("axis"), indices,
             Value::output(node).reshaped(indices.shape));
}

// For each index, where along the axis its value occurs last.
Value last_occurrences(Recipe& recipe, const Value& indices, int64_t axis) {
  const int64_t last = indices.rank() - 1;
  const Value rows = indices.swapped(axis, last);
  const Value sorted = recipe.temporary(rows.dtype, rows.shape);
  const Value origins = recipe.temporary(TN_I64, rows.shape);
  recipe.add(aclnn::sort, rows, true, last, false, sorted, origins);
  const Value ends = recipe.temporary(TN_I64, rows.shape);
  recipe.add(aclnn::search, sorted, rows, false, true, Value{}, ends);
  const Value places = apply(recipe, aclnn::sub, ends, constant(recipe, TN_I64, int64_t{1}));
  const Value found = recipe.temporary(TN_I64, rows.shape);
  recipe.add(aclnn::gather_elements, origins, last, places, found);
  return found.swapped(axis, last);
}

// aclnn applies the updates of a repeated index in no stated order. So one that replaces is first
// made equal to the last of them, and floats are added one place of the axis at a time.
void scatter_at(Recipe& recipe, const NodeView& node, const Value& indices) {
  const int64_t axis = node.integer("axis");
  const int64_t count = indices.shape[axis];
  const bool adds = node.text("reduction") == "add";
  const Value output = Value::output(node);
  // aclnn has a shortcut for broadcast indices, which takes them to have no gaps and to cover whole
  // rows of the data. So it is given dense ones, in a temporary that the calls take turns with.
  Value spread;
  const auto update = [&](const Value& places, const Value& values) {
    Value index = places.broadcast(values.shape).tidied();
    if (std::ranges::count(index.strides, 0) > 0) {
      if (!spread) {
        spread = recipe.temporary(index.dtype, index.shape);
      }
      assign(recipe, spread, index);
      index = spread;
    }
    recipe.add(aclnn::scatter, output.reshaped(output.shape), axis, index, values, int64_t{adds});
  };
  const Value updates = Value::input(node, 2);
  if (!adds && count > 1) {
    const Value winners = recipe.temporary(updates.dtype, updates.shape);
    recipe.add(aclnn::gather_elements, updates, axis,
               last_occurrences(recipe, indices, axis).broadcast(updates.shape), winners);
    update(indices, winners);
  } else if (!adds || updates.dtype == TN_I32 || updates.dtype == TN_I64) {
    update(indices, updates);
  } else if (!driver::is_float(updates.dtype)) {
    unsupported("aclnn does not define a sum of {}", driver::dtype_name(updates.dtype));
  } else if (count > most_ordered_additions) {
    unsupported("aclnn adds in no stated order, and {} calls to keep it would be more than {}",
                count, most_ordered_additions);
  } else {
    for (int64_t place = 0; place < count; ++place) {
      update(indices.narrowed(axis, place), updates.narrowed(axis, place));
    }
  }
}

void scatter(Recipe& recipe, const NodeView& node) {
  const Value indices = positions(recipe, node);
  Sizes shape(node.input(0).rank, 1);
  shape[node.integer("axis")] = indices.count();
  scatter_at(recipe, node, indices.reshaped(shape));
}

void scatter_elements(Recipe& recipe, const NodeView& node) {
  scatter_at(recipe, node, positions(recipe, node));
}

}  // namespace

std::vector<Row> movement_rows() {
  return {
      {"copy", "", 1, copy},
      {"cast", "dtype", 1, cast},
      {"iota", "length dtype", 0, iota},
      {"gather", "axis negative_indices", 2, gather},
      {"gather_elements", "axis negative_indices", 2, gather_elements},
      {"scatter", "axis negative_indices reduction", 3, scatter},
      {"scatter_elements", "axis negative_indices reduction", 3, scatter_elements},
  };
}

}  // namespace tenon::ascend
