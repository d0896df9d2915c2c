// Reading and writing at indices, with their gradients.
#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"
#include "bindings/paddle/kernels/sized_by_data.h"

namespace tenon::paddlepaddle {
namespace {

NamedValues indexed_along(int64_t axis, const char* reduction = nullptr) {
  NamedValues attributes{{"axis", axis}, {"negative_indices", true}};
  if (reduction != nullptr) {
    attributes.push_back({"reduction", reduction});
  }
  return attributes;
}

// With the size of that axis replaced.
Dims resized(Dims shape, int64_t axis, int64_t size) {
  shape.at(axis) = size;
  return shape;
}

void select_along(const Term& x, const Term& indices, int axis, Result& out) {
  out = x.apply("gather", {in_a_line(indices)}, indexed_along(axis));
}

void select_along_gradient(const Term& x, const Term& indices, const Wide& dout, int axis,
                           Result& dx) {
  const Term rows = dout.reshape(resized(x.shape(), x.axis(axis), indices.count()));
  dx = add_at(x.size(axis), axis, in_a_line(indices), rows);
}

void gather(const Term& x, const Term& indices, Fixed axis, Result& out) {
  select_along(x, indices, static_cast<int>(axis.integer), out);
}

void gather_gradient(const Term& x, const Term& indices, const Wide& dout, Fixed axis, Result& dx) {
  select_along_gradient(x, indices, dout, static_cast<int>(axis.integer), dx);
}

// Unlike PyTorch's, the row of the padding reads as zeros.
void embedding(const Term& ids, const Term& table, int64_t padding, Result& out) {
  const Term rows = table.apply("gather", {ids});
  out = padding < 0
            ? rows
            : zero_unless(~ids.equals(ids.like(static_cast<double>(padding))).unsqueeze(-1), rows);
}

void embedding_gradient(const Term& ids, const Term& table, const Term& dout, int64_t padding,
                        Result& dtable) {
  dtable = dout.apply("embedding_backward", {ids},
                      {{"rows", table.size(0)}, {"padding_index", padding}});
}

void take_along(const Term& x, const Term& indices, int axis, Result& out) {
  out = x.apply("gather_elements", {indices}, indexed_along(axis));
}

void take_along_gradient(const Term& x, const Term& indices, const Wide& dout, int axis,
                         Result& dx) {
  const Term zeros = dout.like(0).broadcast(x.shape());
  dx = zeros.apply("scatter_elements", {indices, dout}, indexed_along(axis, "add"));
}

void sample_rows(const Term& x, const Term& indices, Result& out) {
  take_along(x, indices, 1, out);
}

void sample_rows_gradient(const Term& x, const Term& indices, const Wide& dout, Result& dx) {
  take_along_gradient(x, indices, dout, 1, dx);
}

void put_along(const Term& x, const Term& indices, const Term& given, int axis,
               const std::string& reduction, bool includes_x, Result& out) {
  if (reduction != "assign" && reduction != "add") {
    refuse("the reduction " + reduction);
  }
  Term values = given;
  for (int64_t each = 0; each < values.rank(); ++each) {
    values = values.slice(each, 0, indices.size(each));
  }
  const auto put = [&](const Term& target, const Term& updates, const char* how) {
    return target.apply("scatter_elements", {indices, updates}, indexed_along(axis, how));
  };
  out = reduction == "assign"
            ? put(x, values, "replace")
            : put(includes_x ? x : put(x, values.filled(0), "replace"), values, "add");
}

// Of repeated indices, only the last was kept.
void put_along_gradient(const Term& /*x*/, const Term& indices, const Term& values,
                        const Term& /*out*/, const Term& dout, int axis,
                        const std::string& reduction, bool includes_x, Result& dx,
                        Result& dvalues) {
  if (values.shape() != indices.shape()) {
    refuse("the gradient of values of another shape than the indices");
  }
  const NamedValues along = indexed_along(axis);
  const Term zeros = dout.like(0).broadcast(indices.shape());
  const bool adds = reduction == "add";
  dx = adds && includes_x ? dout : dout.apply("scatter_elements", {indices, zeros}, along);
  const Term turns =
      dout.builder().iota(indices.size(axis)).along(indices, axis).broadcast(indices.shape());
  const Term last =
      turns.like(0).broadcast(dout.shape()).apply("scatter_elements", {indices, turns}, along);
  const Term read = dout.apply("gather_elements", {indices}, along);
  const Term was_kept = last.apply("gather_elements", {indices}, along).equals(turns);
  dvalues.redefine(adds ? read : zero_unless(was_kept, read));
}

// Without overwriting, the rows that are named become the sums of their updates.
void scatter(const Term& x, const Term& indices, const Term& updates, bool overwrites,
             Result& out) {
  const Term places = in_a_line(indices);
  const Term given =
      indices.rank() == 0 ? updates.unsqueeze(0) : updates.slice(0, 0, places.count());
  const Term rows = given.reshape(resized(x.shape(), 0, places.count()));
  const Term replaced =
      x.apply("scatter", {places, overwrites ? rows : rows.filled(0)}, indexed_along(0));
  out = overwrites ? replaced : replaced.apply("scatter", {places, rows}, indexed_along(0, "add"));
}

void scatter_gradient(const Term& indices, const Term& /*updates*/, const Term& dout,
                      bool /*overwrites*/, Result& dx, Result& dupdates) {
  const Term rows = dout.apply("gather", {in_a_line(indices)}, indexed_along(0));
  dx = dout.apply("scatter", {in_a_line(indices), rows.filled(0)}, indexed_along(0));
  dupdates = rows;
}

void index_add(const Term& x, const Term& indices, const Term& values, int axis, Result& out) {
  out = x.apply("scatter", {indices, values}, indexed_along(axis, "add"));
}

void index_add_gradient(const Term& indices, const Term& /*values*/, const Term& dout, int axis,
                        Result& dx, Result& dvalues) {
  dx = dout;
  dvalues = dout.apply("gather", {indices}, indexed_along(axis));
}

// Indices into the leading axes of a tensor, as indices of the rows that those axes make.
class Rows {
 public:
  Rows(const Term& x, const Terms& indices)
      : places_(x.builder().literal(0, TN_I64)),
        count_(product_of(x.sizes(0, std::ssize(indices)))),
        row_(x.sizes(std::ssize(indices), x.rank())) {
    for (int64_t axis = 0; axis < std::ssize(indices); ++axis) {
      // Gathered, each is checked against its own axis and counts from the front.
      const Term place =
          x.builder().iota(x.size(axis)).apply("gather", {indices[axis]}, indexed_along(0));
      places_ = places_ * static_cast<double>(x.size(axis)) + place;
    }
  }

  // From one tensor, whose last axis holds the indices of a row.
  Rows(const Term& x, const Term& indices) : Rows(x, columns_of(indices)) {
    places_ = places_.broadcast(indices.sizes(0, indices.rank() - 1));
  }

  [[nodiscard]] Dims shape() const { return joined(places_.shape(), row_); }

  [[nodiscard]] Term read(const Term& x) const {
    return table(x).apply("gather", {in_a_line(places_)}).reshape(shape());
  }

  [[nodiscard]] Term write(const Term& x, const Term& values, bool adds) const {
    const Term rows = values.broadcast(shape()).reshape({places_.count(), product_of(row_)});
    const NamedValues how = indexed_along(0, adds ? "add" : "replace");
    return table(x).apply("scatter", {in_a_line(places_), rows}, how).reshape(x.shape());
  }

 private:
  static Terms columns_of(const Term& indices) {
    Terms columns;
    for (int64_t axis = 0; axis < indices.size(-1); ++axis) {
      columns.push_back(
          indices.slice(-1, axis, axis + 1).reshape(indices.sizes(0, indices.rank() - 1)));
    }
    return columns;
  }

  [[nodiscard]] Term table(const Term& x) const { return x.reshape({count_, product_of(row_)}); }

  Term places_;
  int64_t count_;
  Dims row_;
};

void gather_rows(const Term& x, const Term& indices, Result& out) {
  out = Rows(x, indices).read(x);
}

void gather_rows_gradient(const Term& x, const Term& indices, const Wide& dout, Result& dx) {
  const Rows rows(x, indices);
  dx = rows.write(dout.like(0).broadcast(x.shape()), dout.reshape(rows.shape()), true);
}

void add_to_rows(const Term& x, const Term& indices, const Term& updates, Result& out) {
  out = Rows(x, indices).write(x, updates, true);
}

void add_to_rows_gradient(const Term& indices, const Term& /*updates*/, const Term& dout,
                          Result& dx, Result& dupdates) {
  dx = dout;
  dupdates = Rows(dout, indices).read(dout);
}

void put_rows(const Term& x, const Terms& indices, const Term& values, bool adds, Result& out) {
  out = Rows(x, indices).write(x, values.count() == 1 ? values.reshape({}) : values, adds);
}

void put_rows_gradient(const Term& /*x*/, const Terms& indices, const Term& values,
                       const Term& dout, bool adds, Result& dx, Result& dvalues) {
  const Rows rows(dout, indices);
  dx = adds ? dout : rows.write(dout, dout.like(0), false);
  dvalues = rows.read(dout).sum_to(values.count() == 1 ? Dims{} : values.shape());
}

void index_put(const phi::CustomContext& context, const Tensor& x, const Tensors& indices,
               const Tensor& values, bool adds, Tensor* out) {
  const Positions positions(context, x, indices);
  Kernel<put_rows>::run(context, x, positions.indices(), values, adds, out);
}

void index_put_gradient(const phi::CustomContext& context, const Tensor& x, const Tensors& indices,
                        const Tensor& values, const Tensor& dout, bool adds, Tensor* dx,
                        Tensor* dvalues) {
  const Positions positions(context, x, indices);
  Kernel<put_rows_gradient>::run(context, x, positions.indices(), values, dout, adds, dx, dvalues);
}

}  // namespace

void add_indexing() {
  add<gather>({"gather"});
  add<gather_gradient>({"gather_grad"});
  add<select_along>({"index_select"});
  add<select_along_gradient>({"index_select_grad"});
  add<embedding>({"embedding"});
  add<embedding_gradient>({"embedding_grad"});
  add<take_along>({"take_along_axis"});
  add<take_along_gradient>({"take_along_axis_grad"});
  add<sample_rows>({"index_sample"});
  add<sample_rows_gradient>({"index_sample_grad"});
  add<put_along>({"put_along_axis"});
  add<put_along_gradient>({"put_along_axis_grad"});
  add<scatter>({"scatter"});
  add<scatter_gradient>({"scatter_grad"});
  add<index_add>({"index_add"});
  add<index_add_gradient>({"index_add_grad"});
  add<gather_rows>({"gather_nd"});
  add<gather_rows_gradient>({"gather_nd_grad"});
  add<add_to_rows>({"scatter_nd_add"});
  add<add_to_rows_gradient>({"scatter_nd_add_grad"});
  Kernel<put_rows>::name = "index_put";
  add_function<index_put>({"index_put"});
  Kernel<put_rows_gradient>::name = "index_put_grad";
  add_function<index_put_gradient>({"index_put_grad"});
}

}  // namespace tenon::paddlepaddle
