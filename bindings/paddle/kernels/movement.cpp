// Copies in another order or shape, with their gradients.
#include <algorithm>
#include <numeric>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

void copy(const Term& x, Result& out) {
  out.redefine(x);
}

void copy_if_given(const Maybe& x, Result& out) {
  if (x) {
    out.redefine(x);
  }
}

void copy_to_declared(const Term& x, Result& out) {
  out = x.count() == product_of(out.shape()) ? x : x.broadcast(out.shape());
}

// Writes through a view of the memory that `out` has. The offset is in bytes.
void copy_to_view(const phi::CustomContext& context, const Tensor& x, const Dims& shape,
                  const Dims& strides, int64_t offset, Tensor* out) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): `out` may be x itself
  const Tensor source = x;
  phi::DenseTensorMeta meta = source.meta();
  meta.dims = common::make_ddim(shape);
  meta.strides = common::make_ddim(strides);
  meta.offset = offset;
  out->set_meta(meta);
  if (out->numel() != 0) {
    Kernel<copy_to_declared>::run(context, source, out);
  }
}

void change_rank(const Term& x, const Integers& /*axes*/, Result& out) {
  out = x;
}

void unsqueeze_gradient(const Term& /*x*/, const Term& dout, Result& dx) {
  dx = dout;
}

void squeeze_gradient(const Term& /*x*/, const Term& dout, const Integers& /*axes*/, Result& dx) {
  dx = dout;
}

Dims permutation_of(const Term& x, const Ints& axes) {
  Dims permutation;
  for (const int axis : axes) {
    permutation.push_back(x.axis(axis));
  }
  return permutation;
}

void transpose(const Term& x, const Ints& axes, Result& out) {
  out = x.transpose(permutation_of(x, axes));
}

void transpose_gradient(const Term& dout, const Ints& axes, Result& dx) {
  const Dims forward = permutation_of(dout, axes);
  Dims backward(forward.size());
  for (int64_t axis = 0; axis < std::ssize(forward); ++axis) {
    backward[forward[axis]] = axis;
  }
  dx = dout.transpose(backward);
}

void join(const Terms& parts, Fixed axis, Result& out) {
  // An empty part may have any shape.
  Terms present;
  std::ranges::copy_if(parts, std::back_inserter(present), &Term::count);
  out = concat(present.empty() ? parts : present, axis.integer);
}

void cut(const Term& x, int64_t axis, const Dims& sizes, Results& parts) {
  require(sizes.size() == parts.size(), "there must be a result for each part");
  int64_t start = 0;
  for (size_t index = 0; index < parts.size(); ++index) {
    parts[index] = x.slice(axis, start, start + sizes[index]);
    start += sizes[index];
  }
}

void join_gradient(const Terms& parts, const Term& dout, Fixed axis, Results& dparts) {
  Dims sizes;
  for (const Term& part : parts) {
    sizes.push_back(part.count() == 0 ? 0 : part.size(axis.integer));
  }
  cut(dout, axis.integer, sizes, dparts);
}

// One section may be -1, for what is left.
void split(const Term& x, const Integers& sections, Fixed axis, Results& parts) {
  Dims sizes = sections;
  const int64_t others = std::reduce(sizes.begin(), sizes.end()) + 1;
  std::ranges::replace(sizes, -1, x.size(axis.integer) - others);
  cut(x, axis.integer, sizes, parts);
}

void split_evenly(const Term& x, int count, Fixed axis, Results& parts) {
  require(count > 0 && x.size(axis.integer) % count == 0, "the axis must divide evenly");
  cut(x, axis.integer, Dims(count, x.size(axis.integer) / count), parts);
}

void stack(const Terms& parts, int axis, Result& out) {
  Terms layers;
  for (const Term& part : parts) {
    layers.push_back(part.unsqueeze(axis));
  }
  out = concat(layers, axis);
}

void unbind(const Term& x, int axis, Results& parts) {
  cut(x, axis, Dims(x.size(axis), 1), parts);
}

void unstack(const Term& x, int axis, int /*count*/, Results& parts) {
  unbind(x, axis, parts);
}

// A size of -1 stays as it is.
void expand(const Term& x, const Integers& sizes, Result& out) {
  Dims shape = sizes;
  for (int64_t axis = -std::ssize(shape); axis < 0; ++axis) {
    if (shape.end()[axis] == -1) {
      shape.end()[axis] = x.size(axis);
    }
  }
  out.redefine(x.broadcast(shape));
}

void expand_as(const Term& x, const Maybe& other, const Dims& shape, Result& out) {
  out.redefine(x.broadcast(other ? other.shape() : shape));
}

template <typename Shape>
void expand_gradient(const Term& x, const Term& dout, const Shape& /*shape*/, Result& dx) {
  dx = dout.sum_to(x.shape());
}

// The shape of x and its repeats, at one rank.
struct Tiling {
  Tiling(const Term& x, const Dims& given) : shape(x.shape()), repeats(given) {
    const size_t rank = std::max(shape.size(), repeats.size());
    shape.insert(shape.begin(), rank - shape.size(), 1);
    repeats.insert(repeats.begin(), rank - repeats.size(), 1);
  }

  Dims shape;
  Dims repeats;
};

// As [the dimensions before `place`, copies, the rest].
Dims with_copies(const Dims& shape, int64_t place, int64_t copies) {
  return {product_of({shape.begin(), shape.begin() + place}), copies,
          product_of({shape.begin() + place, shape.end()})};
}

Term repeated(const Term& x, int64_t axis, int64_t place, int64_t copies) {
  Dims shape = x.shape();
  shape[axis] *= copies;
  const Term spaced = x.reshape(with_copies(x.shape(), place, 1));
  return spaced.broadcast(with_copies(x.shape(), place, copies)).reshape(shape);
}

Term summed_copies(const Term& dout, const Dims& shape, int64_t place, int64_t copies) {
  return dout.reshape(with_copies(shape, place, copies)).reduce("sum", {1}).reshape(shape);
}

void tile(const Term& x, const Integers& repeats, Result& out) {
  const Tiling tiling(x, repeats);
  Term tiled = x.reshape(tiling.shape);
  for (int64_t axis = 0; axis < tiled.rank(); ++axis) {
    tiled = repeated(tiled, axis, axis, tiling.repeats[axis]);
  }
  out.redefine(tiled);
}

void tile_gradient(const Term& x, const Wide& dout, const Integers& repeats, Result& dx) {
  const Tiling tiling(x, repeats);
  Term sum = dout;
  for (int64_t axis = 0; axis < sum.rank(); ++axis) {
    Dims shape = sum.shape();
    shape[axis] = tiling.shape[axis];
    sum = summed_copies(sum, shape, axis, tiling.repeats[axis]);
  }
  dx = sum;
}

void repeat_each(const Term& x, int copies, int axis, int64_t /*size*/, Result& out) {
  out = repeated(x, x.axis(axis), x.axis(axis) + 1, copies);
}

void repeat_each_gradient(const Term& x, const Term& dout, int copies, int axis, int64_t /*size*/,
                          Result& dx) {
  dx = summed_copies(dout, x.shape(), x.axis(axis) + 1, copies);
}

void flip(const Term& x, const Ints& axes, Result& out) {
  Term flipped = x.ranked();
  for (const int axis : axes) {
    flipped = flipped.slice(axis, -1, INT64_MIN, -1);
  }
  out = flipped;
}

// With no axes, it rolls all the elements as one line.
Term rolled(const Term& x, const Dims& shifts, const Dims& axes, int64_t direction) {
  Term result = axes.empty() ? in_a_line(x) : x;
  for (size_t index = 0; index < shifts.size() && x.count() != 0; ++index) {
    const int64_t axis = axes.empty() ? 0 : axes.at(index);
    const int64_t size = result.size(axis);
    const int64_t first = (size - direction * shifts[index] % size) % size;
    result = concat({result.slice(axis, first, size), result.slice(axis, 0, first)}, axis);
  }
  return result;
}

void roll(const Term& x, const Integers& shifts, const Dims& axes, Result& out) {
  out = rolled(x, shifts, axes, 1);
}

void roll_gradient(const Term& /*x*/, const Term& dout, const Integers& shifts, const Dims& axes,
                   Result& dx) {
  dx = rolled(dout, shifts, axes, -1);
}

void mesh_grid(const Terms& lines, Results& grids) {
  Dims shape;
  for (const Term& line : lines) {
    shape.push_back(line.count());
  }
  for (size_t axis = 0; axis < lines.size(); ++axis) {
    const Dims upright = joined({shape[axis]}, Dims(shape.size() - axis - 1, 1));
    grids.at(axis) = lines[axis].reshape(upright).broadcast(shape);
  }
}

void mesh_grid_gradient(const Terms& lines, const Terms& douts, Results& dlines) {
  for (size_t axis = 0; axis < lines.size(); ++axis) {
    const Dims upright = joined({lines[axis].count()}, Dims(lines.size() - axis - 1, 1));
    dlines.at(axis) = douts.at(axis).sum_to(upright);
  }
}

void broadcast_together(const Terms& tensors, Results& outs) {
  for (size_t index = 0; index < tensors.size(); ++index) {
    outs.at(index) = tensors[index].broadcast(outs[index].shape());
  }
}

void broadcast_together_gradient(const Terms& tensors, const Terms& douts, Results& dtensors) {
  for (size_t index = 0; index < tensors.size(); ++index) {
    dtensors.at(index) = douts.at(index).sum_to(tensors[index].shape());
  }
}

// Channels become squares of pixels.
void pixel_shuffle(const Term& given, int side, const std::string& name, Result& out) {
  const Format format(name);
  const Term x = format.enter(given);
  const int64_t channels = x.size(1) / (int64_t{side} * side);
  const Term squares = x.reshape({x.size(0), channels, side, side, x.size(2), x.size(3)});
  const Dims shape{x.size(0), channels, x.size(2) * side, x.size(3) * side};
  out = format.leave(squares.transpose({0, 1, 4, 2, 5, 3}).reshape(shape));
}

void pixel_unshuffle(const Term& given, int side, const std::string& name, Result& out) {
  const Format format(name);
  const Term x = format.enter(given);
  const int64_t height = x.size(2) / side;
  const int64_t width = x.size(3) / side;
  const Term squares = x.reshape({x.size(0), x.size(1), height, side, width, side});
  const Dims shape{x.size(0), x.size(1) * side * side, height, width};
  out = format.leave(squares.transpose({0, 1, 3, 5, 2, 4}).reshape(shape));
}

// The channels, as a matrix with so many rows, are transposed.
template <bool is_backward>
void channel_shuffle(const Term& x, int groups, const std::string& name, Result& out) {
  const int64_t axis = x.axis(Format(name).has_channels_last() ? -1 : 1);
  const int64_t rows = is_backward ? x.size(axis) / groups : groups;
  const Dims shape{product_of(x.sizes(0, axis)), rows, x.size(axis) / rows,
                   product_of(x.sizes(axis + 1, x.rank()))};
  out = x.reshape(shape).move_axis(1, 2);
}

}  // namespace

void add_movement() {
  add<copy>({"assign", "contiguous"});
  add<copy_if_given>({"assign_raw"});
  Kernel<copy_to_declared>::name = "strided_copy";
  add_function<copy_to_view>({"strided_copy"});
  add<change_rank>({"unsqueeze", "squeeze"});
  add<unsqueeze_gradient>({"unsqueeze_grad"});
  add<squeeze_gradient>({"squeeze_grad"});
  add<transpose>({"transpose"});
  add<transpose_gradient>({"transpose_grad"});
  add<join>({"concat"});
  add<join_gradient>({"concat_grad"});
  add<split>({"split"});
  add<split_evenly>({"split_with_num"});
  add<stack>({"stack", "unstack_grad"});
  add<unbind>({"unbind", "stack_grad"});
  add<unstack>({"unstack"});
  add<expand>({"expand"});
  add<expand_gradient<Integers>>({"expand_grad"});
  add<expand_as>({"expand_as"});
  add<expand_gradient<Dims>>({"expand_as_grad"});
  add<tile>({"tile"});
  add<tile_gradient>({"tile_grad"});
  add<repeat_each>({"repeat_interleave"});
  add<repeat_each_gradient>({"repeat_interleave_grad"});
  add<flip>({"flip"});
  add<roll>({"roll"});
  add<roll_gradient>({"roll_grad"});
  add<mesh_grid>({"meshgrid"});
  add<mesh_grid_gradient>({"meshgrid_grad"});
  add<broadcast_together>({"broadcast_tensors"});
  add<broadcast_together_gradient>({"broadcast_tensors_grad"});
  add<channel_shuffle<false>>({"channel_shuffle"});
  add<channel_shuffle<true>>({"channel_shuffle_grad"});
  add<pixel_shuffle>({"pixel_shuffle", "pixel_unshuffle_grad"});
  add<pixel_unshuffle>({"pixel_unshuffle", "pixel_shuffle_grad"});
}

}  // namespace tenon::paddlepaddle
