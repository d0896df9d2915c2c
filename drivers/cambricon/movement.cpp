// Copies and conversions, which also fit every other operator's operands to what CNNL takes.
#include <algorithm>

#include "drivers/cambricon/operators.h"
#include "drivers/common/dtypes.h"

namespace tenon::cambricon {
namespace {

using driver::dtype_name;
using driver::element_size;
using driver::is_float;

// CNNL's strides are positive, so broadcasts and reversals have functions of their own.
void copy_bits(Recipe& recipe, Tensor source, Tensor target) {
  std::vector<int> reversed;
  for (int axis = 0; axis < target.rank(); ++axis) {
    if (target.strides[axis] < 0) {
      target = target.reverse(axis);
      source = source.reverse(axis);
    }
    if (source.strides[axis] < 0) {
      source = source.reverse(axis);
      reversed.push_back(axis);
    }
  }
  if (!reversed.empty()) {
    const Tensor x = prepared(recipe, source);
    const int* axes = recipe.keep(reversed)->data();
    produce(recipe, target, target.dtype, [&](const Tensor& y) {
      recipe.run(cnnl().flip, axes, static_cast<int>(reversed.size()), x, y);
    });
  } else if (source.compact().shape != source.shape) {
    const Tensor x = prepared(recipe, source.compact());
    produce(recipe, target, target.dtype,
            [&](const Tensor& y) { recipe.run(cnnl().expand, x, y); });
  } else {
    recipe.run(cnnl().copy, source, target, recipe.scratch(cnnl().copy_size, source, target));
  }
}

// The dtype that holds every value of a narrower one.
tn_dtype widened(tn_dtype dtype) {
  if (element_size(dtype) >= element_size(TN_F32)) {
    return dtype;
  }
  return is_float(dtype) ? TN_F32 : TN_I32;
}

void write_copy(Recipe& recipe, const NodeView& /*node*/) {
  convert(recipe, recipe.input(0), recipe.output());
}

void write_iota(Recipe& recipe, const NodeView& /*node*/) {
  const auto count_in = [&]<typename Integer>(tn_dtype dtype, Integer step) {
    produce(recipe, recipe.output(), dtype, [&](const Tensor& y) {
      recipe.run(cnnl().arange, recipe.keep(Integer{0}), recipe.keep(step), y);
    });
  };
  if (recipe.output().dtype == TN_I64) {
    count_in(TN_I64, int64_t{1});
  } else {
    count_in(TN_I32, int32_t{1});
  }
}

}  // namespace

tn_dtype computed_as(tn_dtype dtype, const Dtypes& accepted) {
  for (const tn_dtype candidate : {dtype, widened(dtype)}) {
    if (std::ranges::count(accepted, candidate) > 0) {
      return candidate;
    }
  }
  unsupported("CNNL does not compute this in {}", dtype_name(dtype));
}

void convert(Recipe& recipe, const Tensor& source, const Tensor& target) {
  // An integer must wrap, which CNNL's conversions do not promise.
  const bool keeps_low_bytes = !is_float(source.dtype) && !is_float(target.dtype) &&
                               target.dtype != TN_BOOL &&
                               element_size(target.dtype) <= element_size(source.dtype);
  if (source.dtype == target.dtype || keeps_low_bytes) {
    copy_bits(recipe, source.low_bytes(target.dtype), target);
    return;
  }
  const std::string name =
      fmt::format("CNNL_CAST_{}_TO_{}", spelling(source.dtype), spelling(target.dtype));
  // A detour must not round, so only a narrow source takes one.
  const tn_dtype detour = is_float(target.dtype) ? TN_F32 : widened(source.dtype);
  if (!is_named(name) && widened(source.dtype) != source.dtype && detour != target.dtype) {
    convert(recipe, prepared(recipe, source, detour), target);
    return;
  }
  const Tensor x = prepared(recipe, source);
  produce(recipe, target, target.dtype, [&](const Tensor& y) {
    recipe.run(cnnl().cast, x.reshape({x.count()}), named(name), y.reshape({y.count()}));
  });
}

Tensor prepared(Recipe& recipe, const Tensor& source, tn_dtype dtype) {
  if (source.dtype == 0) {
    return source;
  }
  if (source.dtype == dtype && source.is_dense()) {
    return source.reshape(source.shape);
  }
  Tensor copy = recipe.temporary(dtype, source.shape);
  convert(recipe, source, copy);
  return copy;
}

Tensor prepared(Recipe& recipe, const Tensor& source) {
  return prepared(recipe, source, source.dtype);
}

void produce(Recipe& recipe, const Tensor& target, tn_dtype dtype,
             const std::function<void(const Tensor&)>& body) {
  if (target.dtype == dtype && target.is_dense()) {
    body(target.reshape(target.shape));
    return;
  }
  const Tensor result = recipe.temporary(dtype, target.shape);
  body(result);
  convert(recipe, result, target);
}

Tensor integer_constant(Recipe& recipe, int32_t value, int rank) {
  const Tensor constant = recipe.temporary(TN_I32, {1});
  recipe.run(cnnl().arange, recipe.keep(value), recipe.keep(int32_t{1}), constant);
  return constant.reshape(Sizes(rank, 1));
}

std::vector<Row> movement_rows() {
  return {
      {"copy", "", 1, write_copy},
      {"cast", "dtype", 1, write_copy},
      {"iota", "length dtype", 0, write_iota},
  };
}

}  // namespace tenon::cambricon
