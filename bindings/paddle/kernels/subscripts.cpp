// `x[indices]` and `x[indices] = values`, which Paddle has turned into arithmetic on addresses.
#include <algorithm>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

// The elements of x that a subscript names.
class Subscript {
 public:
  // The chosen elements have that shape, and those strides apart from the indices, whose own
  // strides and the offset are in bytes. After the size of each indexed axis and a -1,
  // `index_sizes` has the shape in which the indices broadcast.
  Subscript(const Term& x, const Terms& indices, const Dims& shape, const Dims& strides,
            const Dims& index_sizes, const Dims& index_strides, int64_t offset)
      : shape_(shape) {
    Builder& builder = x.builder();
    const auto width = static_cast<int64_t>(dtype_size(x.dtype()));
    const auto steps = [&](int64_t count, int64_t stride) {
      return builder.iota(count) * builder.integers({stride}, {});
    };
    Term places = builder.integers({offset / width}, {}).broadcast(shape);
    for (int64_t axis = 0; axis < places.rank(); ++axis) {
      places = places + steps(shape[axis], strides.at(axis)).along(places, axis);
    }
    // A number that is assigned through a mask comes with that alone, in the whole shape.
    if (indices.size() == 1 && indices.front().dtype() == TN_BOOL) {
      mask_ = indices.front();
      places_ = in_a_line(places);
      return;
    }
    const auto mark = std::ranges::find(index_sizes, -1);
    require(mark != index_sizes.end(), "the shape of the indices is missing");
    const Dims placed(mark + 1, std::find(mark + 1, index_sizes.end(), -1));
    for (size_t index = 0; index < indices.size(); ++index) {
      // Gathered, each is checked against its own axis and may count from the back.
      const Term choices = steps(index_sizes.at(index), index_strides.at(index) / width);
      places = places + choices.apply("gather", {indices[index].reshape(placed)},
                                      {{"negative_indices", true}});
    }
    places_ = in_a_line(places);
  }

  [[nodiscard]] Term read(const Term& x) const {
    return mask_ ? zero_unless(mask_, read_all(x)) : read_all(x);
  }

  [[nodiscard]] Term write(const Term& x, const Term& values, const char* how = "replace") const {
    const Term given = values.to(x.dtype()).reshape(without_surplus(values.shape(), shape_));
    const Term spread = mask_ ? mask_.select(given, read_all(x)) : given.broadcast(shape_);
    return in_a_line(x).apply("scatter", {places_, in_a_line(spread)}, {{"reduction", how}});
  }

 private:
  [[nodiscard]] Term read_all(const Term& x) const {
    return in_a_line(x).apply("gather", {places_}).reshape(shape_);
  }

  Dims shape_;
  Term places_;
  Term mask_;  // absent unless the subscript is one
};

void get_item(const Term& x, const Terms& indices, const Dims& shape, const Dims& strides,
              const Dims& index_sizes, const Dims& index_strides, int64_t offset,
              bool /*may_repeat*/, bool /*is_combined*/, Result& out) {
  out.redefine(Subscript(x, indices, shape, strides, index_sizes, index_strides, offset).read(x));
}

void get_item_gradient(const Term& x, const Terms& indices, const Wide& dout, const Dims& shape,
                       const Dims& strides, const Dims& index_sizes, const Dims& index_strides,
                       int64_t offset, bool /*may_repeat*/, bool /*is_combined*/, Result& dx) {
  const Subscript chosen(x, indices, shape, strides, index_sizes, index_strides, offset);
  dx = chosen.write(dout.like(0).broadcast(x.shape()), dout.reshape(shape), "add");
}

void set_items(const Term& x, const Terms& indices, const Term& values, const Dims& shape,
               const Dims& strides, const Dims& index_sizes, const Dims& index_strides,
               int64_t offset, Result& out) {
  out = Subscript(x, indices, shape, strides, index_sizes, index_strides, offset).write(x, values);
}

void set_items_gradient(const Term& x, const Terms& indices, const Term& values, const Term& dout,
                        const Dims& shape, const Dims& strides, const Dims& index_sizes,
                        const Dims& index_strides, int64_t offset, Result& dx, Result& dvalues) {
  const Subscript chosen(x, indices, shape, strides, index_sizes, index_strides, offset);
  dx = chosen.write(dout, dout.like(0));
  if (dvalues) {
    dvalues = chosen.read(dout).sum_to(without_surplus(values.shape(), shape));
  }
}

void fill_items(const Term& x, const Terms& indices, const Number& value, const Dims& shape,
                const Dims& strides, const Dims& index_sizes, const Dims& index_strides,
                int64_t offset, Result& out) {
  set_items(x, indices, value.like(x), shape, strides, index_sizes, index_strides, offset, out);
}

void fill_items_gradient(const Term& /*x*/, const Terms& indices, const Term& dout,
                         const Dims& shape, const Dims& strides, const Dims& index_sizes,
                         const Dims& index_strides, int64_t offset, Result& dx) {
  set_items(dout, indices, dout.like(0), shape, strides, index_sizes, index_strides, offset, dx);
}

}  // namespace

void add_subscripts() {
  add<get_item>({"index_elementwise_get"});
  add<get_item_gradient>({"index_elementwise_get_grad"});
  add<set_items>({"index_elementwise_put_with_tensor"});
  add<set_items_gradient>({"index_elementwise_put_with_tensor_grad"});
  add<fill_items>({"index_elementwise_put"});
  add<fill_items_gradient>({"index_elementwise_put_grad"});
}

}  // namespace tenon::paddlepaddle
