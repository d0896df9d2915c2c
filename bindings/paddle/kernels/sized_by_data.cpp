#include "bindings/paddle/kernels/sized_by_data.h"

#include <paddle/phi/core/tensor_utils.h>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

// A row of indices for each element, with those that are not zero first, and how many those are.
// Their number decides no program, since it may differ at every call.
void list_nonzero(const Term& x, Result& rows, Result& count) {
  const Term flags = x.to(TN_BOOL).reshape({x.count()}).to(TN_I32);
  const Term places = flags.apply_for(2, "sort", {}, {{"descending", true}}).back().unsqueeze(1);
  Dims strides;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    strides.push_back(product_of(x.sizes(axis + 1, x.rank())));
  }
  const Term steps = places / x.builder().integers(strides, {x.rank()});
  rows.redefine(steps.apply("remainder", {x.builder().integers(x.shape(), {x.rank()})}));
  count.redefine(flags.to(TN_I64).reduce("sum", {0}));
}

void nonzero(const phi::CustomContext& context, const Tensor& x, Tensor* out) {
  Tensor count;
  Kernel<list_nonzero>::run(context, x, out, &count);
  out->Resize({read_number(context, count).to<int64_t>(), x.dims().size()});
}

void unstack_columns(const Term& rows, Results& columns) {
  for (int64_t axis = 0; axis < std::ssize(columns); ++axis) {
    columns[axis].redefine(rows.slice(1, axis, axis + 1).reshape({rows.size(0)}));
  }
}

// The places of the elements of x and a mask, once they are broadcast, with the chosen ones first.
Term chosen_first(const Term& x, const Term& mask) {
  const Term spread = mask.select(mask, mask.like(0).broadcast(x.shape()));
  const Term flags = in_a_line(spread).to(TN_I32);
  return flags.apply_for(2, "sort", {}, {{"descending", true}}).back().reshape(spread.shape());
}

void list_masked(const Term& x, const Term& mask, Result& values, Result& count) {
  const Term places = chosen_first(x, mask);
  const Term all = x.broadcast(places.shape()).reshape({places.count()});
  values.redefine(all.apply("gather", {places.reshape(all.shape())}));
  count.redefine(mask.to(TN_I64).broadcast(places.shape()).sum_to({}));
}

void masked_select(const phi::CustomContext& context, const Tensor& x, const Tensor& mask,
                   Tensor* out) {
  Tensor count;
  Kernel<list_masked>::run(context, x, mask, out, &count);
  out->Resize({read_number(context, count).to<int64_t>()});
}

void masked_select_gradient(const Term& x, const Term& mask, const Wide& dout, Result& dx) {
  const Term places = chosen_first(x, mask);
  const Term chosen = in_a_line(places).slice(0, 0, dout.count());
  dx = add_at(places.count(), 0, chosen, dout).reshape(places.shape()).sum_to(x.shape());
}

}  // namespace

phi::Scalar read_number(const phi::CustomContext& context, const Tensor& tensor) {
  Tensor on_host;
  phi::Copy(context, tensor, phi::CPUPlace(), /*blocking=*/true, &on_host);
  return phi::Scalar(on_host);
}

Positions::Positions(const phi::CustomContext& context, const Tensor& x, const Tensors& given) {
  for (const Tensor* index : given) {
    if (index->dtype() != phi::DataType::BOOL) {
      indices_.push_back(index);
      continue;
    }
    std::vector<Tensor*> columns;
    for (int axis = 0; axis < index->dims().size(); ++axis) {
      const auto place = static_cast<int>(indices_.size());
      if (place >= x.dims().size() || x.dims()[place] != index->dims()[axis]) {
        raise(Error(TN_ERROR_INVALID_ARGUMENT, "a mask must have the sizes of its axes"),
              "index_put");
      }
      columns.push_back(&found_.emplace_back());
      indices_.push_back(columns.back());
    }
    Tensor rows;
    nonzero(context, *index, &rows);
    Kernel<unstack_columns>::run(context, rows, columns);
  }
}

void add_sized_by_data() {
  Kernel<list_nonzero>::name = "nonzero";
  Kernel<unstack_columns>::name = "nonzero";
  add_function<nonzero>({"nonzero"});
  Kernel<list_masked>::name = "masked_select";
  add_function<masked_select>({"masked_select"});
  add<masked_select_gradient>({"masked_select_grad"});
}

}  // namespace tenon::paddlepaddle
