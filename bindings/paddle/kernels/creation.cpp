// Tensors made from numbers.
#include <algorithm>
#include <cmath>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"
#include "bindings/paddle/kernels/sized_by_data.h"

namespace tenon::paddlepaddle {
namespace {

void full(const Integers& shape, const Number& value, DType dtype, Result& out) {
  out.redefine(value.as(dtype.code).broadcast(shape));
}

void full_like(const Term& x, const Number& value, DType dtype, Result& out) {
  out.redefine(value.as(dtype.code != 0 ? dtype.code : x.dtype()).broadcast(x.shape()));
}

void full_with_tensor(const Term& value, const Integers& shape, DType dtype, Result& out) {
  out.redefine(value.reshape({}).to(dtype.code).broadcast(shape));
}

// Paddle's own kernels call this too, on an `out` that they have sized.
void fill(const Term& /*x*/, const Number& value, Result& out) {
  out = value.as(out.dtype()).broadcast(out.shape());
}

void fill_gradient(const Term& dout, const Number& /*value*/, Result& dx) {
  dx = dout.filled(0);
}

void assign_value(const Ints& shape, DType dtype, const std::vector<Fixed>& values, Result& out) {
  out.redefine(constant_of(out.builder(), values, dims_of(shape), dtype.code));
}

void arange(Fixed start, Fixed end, Fixed step, Result& out) {
  require(step.real != 0, "the step must not be 0");
  Builder& builder = out.builder();
  if (!adapter::is_float(out.dtype())) {
    require(step.integer != 0, "the step of integers must not be a fraction");
    const int64_t span =
        step.integer > 0 ? end.integer - start.integer : start.integer - end.integer;
    const int64_t count = span <= 0 ? 0 : (span - 1) / std::abs(step.integer) + 1;
    const Term positions = builder.iota(count) * builder.integers({step.integer}, {});
    out.redefine((positions + builder.integers({start.integer}, {})).to(out.dtype()));
    return;
  }
  const double count = std::max(std::ceil((end.real - start.real) / step.real), 0.0);
  require(count < 0x1p62, "the range must be finite");
  const Term positions = builder.iota(static_cast<int64_t>(count), adapter::widened(out.dtype()));
  out.redefine((positions * step.real + start.real).to(out.dtype()));
}

// Each half counts from its own end, so that both ends are exact.
void spaced(Fixed start, Fixed stop, Fixed count, DType dtype, Result& out) {
  require(count.integer >= 0, "the number of points must not be negative");
  const tn_dtype real = dtype.code == TN_F64 || dtype.code == TN_I64 ? TN_F64 : TN_F32;
  const Term index = out.builder().iota(count.integer, real);
  const double last = std::max(count.real - 1, 1.0);
  const double step = (stop.real - start.real) / last;
  const Term is_early = index < std::max(std::floor(count.real / 2), 1.0);
  const Term points = is_early.select(index * step + start.real, stop.real - (last - index) * step);
  out.redefine(points.to(dtype.code));
}

// These two have their numbers in tensors, which decide the size of the result.

void arange_of_tensors(const phi::CustomContext& context, const Tensor& start, const Tensor& end,
                       const Tensor& step, Tensor* out) {
  Kernel<arange>::run(context, read_number(context, start), read_number(context, end),
                      read_number(context, step), out);
}

void linspace(const phi::CustomContext& context, const Tensor& start, const Tensor& stop,
              const Tensor& count, phi::DataType dtype, Tensor* out) {
  Kernel<spaced>::run(context, read_number(context, start), read_number(context, stop),
                      read_number(context, count), dtype, out);
}

void eye(Fixed rows, Fixed columns, DType dtype, Result& out) {
  const Term column = out.builder().iota(columns.integer < 0 ? rows.integer : columns.integer);
  out.redefine(out.builder().iota(rows.integer).unsqueeze(1).equals(column).to(dtype.code));
}

// As a scatter, a class that is out of range is an error.
void encode_classes(const Term& classes, Fixed count, Result& out) {
  const Term places = classes.unsqueeze(-1);
  const Term one = out.builder().literal(1, out.dtype());
  const Term zeros = one.like(0).broadcast(joined(classes.shape(), {count.integer}));
  out.redefine(
      zeros.apply("scatter_elements", {places, one.broadcast(places.shape())}, {{"axis", -1}}));
}

}  // namespace

void add_creation() {
  add<full>({"full"});
  add<full_like>({"full_like"});
  add<full_with_tensor>({"full_with_tensor"});
  add<fill>({"fill"});
  add<fill_gradient>({"fill_grad"});
  add<assign_value>({"assign_value"});
  add<arange>({"arange"});
  add_function<arange_of_tensors>({"arange_tensor"});
  Kernel<spaced>::name = "linspace";
  add_function<linspace>({"linspace"});
  add<eye>({"eye"});
  add<encode_classes>({"one_hot"});
}

}  // namespace tenon::paddlepaddle
