// Gathers and scatters. CNNL trusts its indices, so the runtime checks them before each launch.
#include "drivers/cambricon/operators.h"

namespace tenon::cambricon {
namespace {

int axis_of(const NodeView& node) {
  return to_int(node.integer("axis"));
}

// CNNL takes no negative index. Checked indices fit i32, as the length of the axis does.
Tensor indices_from_front(Recipe& recipe, const NodeView& node) {
  if (!node.flag("negative_indices")) {
    return prepared(recipe, recipe.input(1));
  }
  const Tensor given = prepared(recipe, recipe.input(1), TN_I32);
  const int length = to_int(recipe.input(0).shape[axis_of(node)]);
  const Tensor zero = integer_constant(recipe, 0, given.rank());
  const Tensor is_negative = recipe.temporary(TN_BOOL, given.shape);
  const Tensor shift = recipe.temporary(TN_I32, given.shape);
  compare(recipe, "LT", given, zero, is_negative);
  select(recipe, is_negative, integer_constant(recipe, length, given.rank()), zero, shift);
  arithmetic(recipe, "ADD", shift, given, shift);
  return shift;
}

void write_gather(Recipe& recipe, const NodeView& node) {
  const Tensor data = prepared(recipe, recipe.input(0)).around(axis_of(node));
  const Tensor indices = indices_from_front(recipe, node);
  produce(recipe, recipe.output(), data.dtype, [&](const Tensor& y) {
    recipe.run(cnnl().take_slices, 1, data, indices.reshape({indices.count()}),
               y.reshape({data.shape[0], indices.count(), data.shape[2]}));
  });
}

void write_gather_elements(Recipe& recipe, const NodeView& node) {
  const Tensor data = prepared(recipe, recipe.input(0));
  const Tensor indices = indices_from_front(recipe, node);
  produce(recipe, recipe.output(), data.dtype, [&](const Tensor& y) {
    recipe.run(cnnl().take_elements, axis_of(node), data, indices,
               recipe.scratch(cnnl().take_elements_size, data, indices, y, axis_of(node)), y);
  });
}

// Has `update` change the data in place, and gives it the updates.
void scatter_with(Recipe& recipe, const NodeView& node, const Dtypes& addable,
                  const std::function<void(const Tensor&, const Tensor&)>& update) {
  const Tensor& target = recipe.output();
  const tn_dtype dtype =
      node.text("reduction") == "add" ? computed_as(target.dtype, addable) : target.dtype;
  const Tensor data = prepared(recipe, target, dtype);
  update(data, prepared(recipe, recipe.input(2), dtype));
  if (data.place.base != Place::Base::output) {
    convert(recipe, data, target);
  }
}

void write_scatter(Recipe& recipe, const NodeView& node) {
  constexpr bool in_order = true;
  const int axis = axis_of(node);
  const Tensor indices = indices_from_front(recipe, node);
  const Dtypes addable{TN_F32, TN_F16, TN_BF16, TN_I16, TN_I32, TN_I64};
  scatter_with(recipe, node, addable, [&](const Tensor& data, const Tensor& updates) {
    if (node.text("reduction") == "add") {
      recipe.run(cnnl().add_slices, axis, data, indices, updates,
                 recipe.scratch(cnnl().add_slices_size, data), data);
    } else {
      recipe.run(cnnl().put_slices, axis, in_order, data, updates, indices,
                 recipe.scratch(cnnl().put_slices_size, axis, data, updates, indices, data), data);
    }
  });
}

void write_scatter_elements(Recipe& recipe, const NodeView& node) {
  const Tensor indices = indices_from_front(recipe, node);
  const Dtypes addable{TN_F32, TN_F16, TN_BF16, TN_I32};
  scatter_with(recipe, node, addable, [&](const Tensor& data, const Tensor& updates) {
    recipe.run(cnnl().put_elements, axis_of(node), data, indices, updates,
               recipe.scratch(cnnl().put_elements_size, indices), data,
               named(node.text("reduction") == "add" ? "CNNL_SCATTER_ADD" : "CNNL_SCATTER"));
  });
}

}  // namespace

std::vector<Row> indexing_rows() {
  return {
      {"gather", "axis negative_indices", 2, write_gather},
      {"gather_elements", "axis negative_indices", 2, write_gather_elements},
      {"scatter", "axis negative_indices reduction", 3, write_scatter},
      {"scatter_elements", "axis negative_indices reduction", 3, write_scatter_elements},
  };
}

}  // namespace tenon::cambricon
