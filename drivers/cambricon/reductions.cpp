// Reductions, scans and sorting.
#include "drivers/cambricon/operators.h"

namespace tenon::cambricon {
namespace {

Sizes kept_shape(Sizes shape, const std::vector<int>& axes) {
  for (const int axis : axes) {
    shape[axis] = 1;
  }
  return shape;
}

Tensor computable_input(Recipe& recipe, const Dtypes& dtypes) {
  return prepared(recipe, recipe.input(0), computed_as(recipe.input(0).dtype, dtypes));
}

Row reduction_row(const char* name, const char* kind, const Dtypes& dtypes) {
  const auto write = [=](Recipe& recipe, const NodeView& node) {
    const std::vector<int> axes = to_ints(node.integers("axes"));
    if (axes.empty()) {
      convert(recipe, recipe.input(0), recipe.output());
      return;
    }
    const Tensor x = computable_input(recipe, dtypes);
    produce(recipe, recipe.output(), x.dtype, [&](const Tensor& y) {
      reduce(recipe, kind, x, axes, y.reshape(kept_shape(x.shape, axes)));
    });
  };
  return {name, "axes keep_dims", 1, write};
}

// CNNL finds the first of equals, so for the last it searches from the back.
Row position_row(const char* name, const char* kind, const Dtypes& dtypes) {
  const auto write = [=](Recipe& recipe, const NodeView& node) {
    const Tensor x = computable_input(recipe, dtypes).around(node.integer("axis"));
    const Sizes shape = kept_shape(x.shape, {1});
    const Tensor values = recipe.temporary(x.dtype, shape);
    produce(recipe, recipe.output(), TN_I64, [&](const Tensor& y) {
      if (!node.flag("last")) {
        reduce(recipe, kind, x, {1}, values, y.reshape(shape));
        return;
      }
      const Tensor from_back = recipe.temporary(TN_I64, shape);
      reduce(recipe, kind, prepared(recipe, x.reverse(1)), {1}, values, from_back);
      const Tensor last = integer_constant(recipe, to_int(x.shape[1] - 1), x.rank());
      arithmetic(recipe, "SUB", prepared(recipe, last, TN_I64), from_back, y.reshape(shape));
    });
  };
  return {name, "axis keep_dims last", 1, write};
}

void write_cumsum(Recipe& recipe, const NodeView& node) {
  const Tensor x = computable_input(recipe, {TN_F32, TN_I32, TN_I64});
  const int axis = to_int(node.integer("axis"));
  produce(recipe, recipe.output(), x.dtype, [&](const Tensor& y) {
    recipe.run(cnnl().cumsum, x, axis, node.flag("exclusive"), node.flag("reverse"),
               named("CNNL_PROPAGATE_NAN"), y, recipe.scratch(cnnl().cumsum_size, x, axis));
  });
}

void write_cumprod(Recipe& recipe, const NodeView& node) {
  const Tensor x = computable_input(recipe, {TN_F32, TN_I32});
  const int axis = to_int(node.integer("axis"));
  produce(recipe, recipe.output(), x.dtype, [&](const Tensor& y) {
    recipe.run(cnnl().cumprod, x, axis, node.flag("exclusive"), node.flag("reverse"), y,
               recipe.scratch(cnnl().cumprod_size, x, axis));
  });
}

// A sort is the top of the whole axis.
void write_sort(Recipe& recipe, const NodeView& node) {
  constexpr bool sorted = true;
  constexpr bool stable = true;
  const Tensor x = computable_input(recipe, {TN_F32, TN_F16, TN_BF16, TN_I32, TN_I64});
  const int axis = to_int(node.integer("axis"));
  const int length = to_int(x.shape[axis]);
  const bool descending = node.flag("descending");
  produce(recipe, recipe.output(0), x.dtype, [&](const Tensor& values) {
    produce(recipe, recipe.output(1), TN_I64, [&](const Tensor& indices) {
      const Scratch scratch =
          recipe.scratch(cnnl().top_size, x, length, axis, descending, values, indices);
      recipe.run(cnnl().top, x, length, axis, descending, sorted, stable, scratch, values, indices);
    });
  });
}

}  // namespace

void reduce(Recipe& recipe, std::string_view kind, const Tensor& x, std::vector<int> axes,
            const Tensor& values, const Tensor& indices) {
  const auto settings = recipe.make<Reduction>(cnnl().create_reduction, cnnl().destroy_reduction);
  // CNNL takes no notice of the setting for NaN. This is the one that torch_mlu gives.
  call(cnnl().set_reduction, settings, axes.data(), static_cast<int>(axes.size()),
       named(fmt::format("CNNL_REDUCE_{}", kind)), data_type(x.dtype),
       named("CNNL_NOT_PROPAGATE_NAN"),
       named(indices.dtype == 0 ? "CNNL_REDUCE_NO_INDICES" : "CNNL_REDUCE_FLATTENED_INDICES"),
       named("CNNL_64BIT_INDICES"), 0.0F);
  recipe.run(cnnl().reduce, settings, x, nullptr, nullptr,
             recipe.scratch(cnnl().reduce_size, x, values, indices, settings), values, indices);
}

std::vector<Row> reduction_rows() {
  const Dtypes ordered{TN_F32, TN_F16, TN_BF16, TN_I32, TN_I64};
  return {
      reduction_row("reduce_sum", "ADD", {TN_F32, TN_I32, TN_I64}),
      reduction_row("reduce_prod", "MUL", {TN_F32, TN_I32}),
      reduction_row("reduce_mean", "AVG", {TN_F32}),
      reduction_row("reduce_max", "MAX", ordered),
      reduction_row("reduce_min", "MIN", ordered),
      position_row("argmax", "MAX", ordered),
      position_row("argmin", "MIN", ordered),
      {"cumsum", "axis exclusive reverse", 1, write_cumsum},
      {"cumprod", "axis exclusive reverse", 1, write_cumprod},
      {"sort", "axis descending", 1, write_sort},
  };
}

}  // namespace tenon::cambricon
