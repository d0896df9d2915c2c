// The families of operators, and the steps that one lends to another.
#pragma once

#include "drivers/cambricon/recipe.h"
#include "drivers/common/recipe_rows.h"

namespace tenon::cambricon {

using Row = driver::RecipeRow<Recipe>;

std::vector<Row> movement_rows();
std::vector<Row> elementwise_rows();
std::vector<Row> reduction_rows();
std::vector<Row> indexing_rows();
std::vector<Row> normalization_rows();
std::vector<Row> product_rows();
std::vector<Row> convolution_rows();
std::vector<Row> pooling_rows();

// ---- Dtypes ----

// Those that one of CNNL's functions is given. Where it rounds, that is only f32, since CNNL limits
// the ranges in which its 16-bit results are accurate.
using Dtypes = std::vector<tn_dtype>;

// The dtype itself, or else f32 or i32 if that holds all its values. Declines any other.
tn_dtype computed_as(tn_dtype dtype, const Dtypes& accepted);

// ---- Movement. These take any strides. ----

// As the operator `cast`, or as `copy` if the dtypes are the same.
void convert(Recipe& recipe, const Tensor& source, const Tensor& target);

// The source itself if it is dense and has that dtype, and otherwise such a copy.
Tensor prepared(Recipe& recipe, const Tensor& source, tn_dtype dtype);
Tensor prepared(Recipe& recipe, const Tensor& source);

// Has `body` write a dense tensor of that dtype, which is the target or is then converted to it.
void produce(Recipe& recipe, const Tensor& target, tn_dtype dtype,
             const std::function<void(const Tensor&)>& body);

// An i32 of that rank, with one element.
Tensor integer_constant(Recipe& recipe, int32_t value, int rank);

// ---- Arithmetic, on dense tensors of one rank. Dimensions of size 1 broadcast. ----

// `kind` ends the name of an enumerator: CNNL_OP_TENSOR_, CNNL_DIV_, CNNL_LOGIC_OP_ or
// CNNL_REDUCE_.
void arithmetic(Recipe& recipe, std::string_view kind, const Tensor& a, const Tensor& b,
                const Tensor& result);
void divide(Recipe& recipe, std::string_view kind, const Tensor& a, const Tensor& b,
            const Tensor& result);
void compare(Recipe& recipe, std::string_view kind, const Tensor& a, const Tensor& b,
             const Tensor& result);
void select(Recipe& recipe, const Tensor& condition, const Tensor& a, const Tensor& b,
            const Tensor& result);
// `kind` is the whole name of a cnnlBitComputeOp_t.
void combine_bits(Recipe& recipe, std::string_view kind, const Tensor& a, const Tensor& b,
                  const Tensor& result);
// For i64, by reducing the two side by side.
void combine_wide(Recipe& recipe, std::string_view reduction, const Tensor& a, const Tensor& b,
                  const Tensor& result);
// The results keep the axes, with size 1. `indices` may be left out.
void reduce(Recipe& recipe, std::string_view kind, const Tensor& x, std::vector<int> axes,
            const Tensor& values, const Tensor& indices = {});

}  // namespace tenon::cambricon
