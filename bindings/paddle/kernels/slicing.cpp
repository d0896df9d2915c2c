// Reading, writing and padding regular parts of a tensor, with their gradients.
#include <algorithm>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

// A slice along each of some axes.
class Region {
 public:
  Region(const Term& x, const Dims& axes, const Dims& starts, const Dims& ends, const Dims& steps) {
    require(
        starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
        "there must be a start, an end and a step for each axis");
    for (size_t index = 0; index < axes.size(); ++index) {
      ranges_.push_back({x.axis(axes[index]), starts[index], ends[index], steps[index]});
    }
  }

  [[nodiscard]] Term read(Term x) const {
    for (const Range& range : ranges_) {
      x = range.of(x, range.axis);
    }
    return x;
  }

  // x with the region replaced by `values`, which have its shape.
  [[nodiscard]] Term write(const Term& x, Term values) const {
    Terms nested{x};
    for (const Range& range : ranges_) {
      nested.push_back(range.of(nested.back(), range.axis));
    }
    for (size_t index = ranges_.size(); index-- > 0;) {
      const Range& range = ranges_[index];
      const Term places = range.of(x.builder().iota(nested[index].size(range.axis), TN_I32), 0);
      values = nested[index].apply("scatter", {places, values}, {{"axis", range.axis}});
    }
    return values;
  }

 private:
  struct Range {
    int64_t axis;
    int64_t start;
    int64_t end;
    int64_t step;

    [[nodiscard]] Term of(const Term& x, int64_t along) const {
      return x.slice(along, start, end, step);
    }
  };

  std::vector<Range> ranges_;
};

void spread_over(const Term& x, const Region& region, const Term& dout, Result& dx) {
  const Term zeros = dout.like(0).broadcast(x.shape());
  dx = region.write(zeros, dout.reshape(region.read(zeros).shape()));
}

// `x[-1]` arrives as the slice from -1 to 0, of an axis that is dropped.
Region plain_region(const Term& x, const Dims& axes, const Dims& starts, Dims ends,
                    const Dims& dropped) {
  for (size_t index = 0; index < std::min({axes.size(), starts.size(), ends.size()}); ++index) {
    if (starts[index] == -1 && ends[index] == 0 && std::ranges::count(dropped, axes[index]) != 0) {
      ends[index] = INT64_MAX;
    }
  }
  return {x, axes, starts, ends, Dims(axes.size(), 1)};
}

void slice(const Term& x, const Dims& axes, const Integers& starts, const Integers& ends,
           const Dims& /*inferred*/, const Dims& dropped, Result& out) {
  out = plain_region(x, axes, starts, ends, dropped).read(x);
}

void slice_gradient(const Term& x, const Term& dout, const Dims& axes, const Integers& starts,
                    const Integers& ends, const Dims& /*inferred*/, const Dims& dropped,
                    Result& dx) {
  spread_over(x, plain_region(x, axes, starts, ends, dropped), dout, dx);
}

void strided_slice(const Term& x, const Ints& axes, const Integers& starts, const Integers& ends,
                   const Integers& steps, Result& out) {
  out = Region(x, dims_of(axes), starts, ends, steps).read(x);
}

void strided_slice_gradient(const Term& x, const Term& dout, const Ints& axes,
                            const Integers& starts, const Integers& ends, const Integers& steps,
                            Result& dx) {
  spread_over(x, Region(x, dims_of(axes), starts, ends, steps), dout, dx);
}

// What `x[...] = values` gives a kernel.
struct Assignment {
  Assignment(const Term& x, const Dims& starts, const Dims& ends, const Dims& steps,
             const Dims& axes, const Dims& dropped, const Dims& added)
      : region(x, axes, starts, ends, steps), shape(region.read(x).shape()) {
    for (int64_t axis = 0; axis <= x.rank(); ++axis) {
      seen.insert(seen.end(), std::ranges::count(added, axis), 1);
      if (axis < x.rank() && std::ranges::count(dropped, axis) == 0) {
        seen.push_back(shape[axis]);
      }
    }
  }

  [[nodiscard]] Term apply(const Term& x, const Term& values) const {
    const Term spread =
        values.to(x.dtype()).reshape(without_surplus(values.shape(), seen)).broadcast(seen);
    return region.write(x, spread.reshape(shape));
  }

  Region region;
  Dims shape;
  Dims seen;  // as Python sees the region, after integers and None
};

void set_tensor(const Term& x, const Term& values, const Integers& starts, const Integers& ends,
                const Integers& steps, const Dims& axes, const Dims& dropped, const Dims& added,
                Result& out) {
  out = Assignment(x, starts, ends, steps, axes, dropped, added).apply(x, values);
}

void set_numbers(const Term& x, const Integers& starts, const Integers& ends, const Integers& steps,
                 const Dims& axes, const Dims& dropped, const Dims& added, const Dims& shape,
                 const std::vector<Fixed>& numbers, Result& out) {
  const Term values = constant_of(x.builder(), numbers, shape, x.dtype());
  set_tensor(x, values, starts, ends, steps, axes, dropped, added, out);
}

void set_numbers_gradient(const Term& dout, const Integers& starts, const Integers& ends,
                          const Integers& steps, const Dims& axes, const Dims& dropped,
                          const Dims& added, Result& dx) {
  set_tensor(dout, dout.like(0), starts, ends, steps, axes, dropped, added, dx);
}

void set_tensor_gradient(const Term& dout, const Integers& starts, const Integers& ends,
                         const Integers& steps, const Dims& axes, const Dims& dropped,
                         const Dims& added, Result& dx, Result& dvalues) {
  const Assignment assignment(dout, starts, ends, steps, axes, dropped, added);
  dx = assignment.apply(dout, dout.like(0));
  if (dvalues) {
    const Term written = assignment.region.read(dout).reshape(assignment.seen);
    dvalues = written.sum_to(without_surplus(dvalues.shape(), assignment.seen));
  }
}

// `pads` has what goes before and after each axis. A negative amount cuts.
Term padded(Term x, const Dims& pads, const Term& value) {
  require(std::ssize(pads) == 2 * x.rank(), "there must be two paddings for each dimension");
  Dims before;
  Dims after;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    before.push_back(std::max<int64_t>(pads[2 * axis], 0));
    after.push_back(std::max<int64_t>(pads[2 * axis + 1], 0));
    x = x.slice(axis, before.back() - pads[2 * axis],
                x.size(axis) + pads[2 * axis + 1] - after.back());
  }
  return x.apply("pad", {value}, {{"pads_begin", before}, {"pads_end", after}});
}

Term unpadded(const Term& dout, Dims pads) {
  std::ranges::transform(pads, pads.begin(), std::negate());
  return padded(dout, pads, dout.like(0));
}

void pad(const Term& x, const Ints& pads, const Number& value, Result& out) {
  out = padded(x, dims_of(pads), value.like(x));
}

void pad_gradient(const Term& dout, const Ints& pads, const Number& /*value*/, Result& dx) {
  dx = unpadded(dout, dims_of(pads));
}

// Paddle lists the borders of a volume from its last axis.
Dims volume_pads(const Dims& given) {
  require(given.size() == 6, "there must be two paddings for each spatial dimension");
  return {0, 0, 0, 0, given[4], given[5], given[2], given[3], given[0], given[1]};
}

// For each place along a padded axis, the place in x that it repeats.
Term border_sources(const Term& x, int64_t axis, const Dims& pads, const std::string& mode) {
  const int64_t size = x.size(axis);
  require(size > 0, "an empty dimension has no border to repeat");
  Dims sources;
  for (int64_t place = -pads[2 * axis]; place < size + pads[2 * axis + 1]; ++place) {
    if (mode == "reflect") {
      require(place > -size && place < 2 * size - 1,
              "a reflection must be less than its dimension");
      sources.push_back(size - 1 - std::abs(size - 1 - std::abs(place)));
    } else if (mode == "circular") {
      sources.push_back((place % size + size) % size);
    } else {
      sources.push_back(std::clamp<int64_t>(place, 0, size - 1));
    }
  }
  return x.builder().integers(sources, {std::ssize(sources)});
}

void pad_volume(const Term& given, const Integers& listed, const std::string& mode, double value,
                const std::string& name, Result& out) {
  const Format format(name);
  const Dims pads = volume_pads(listed);
  Term x = format.enter(given);
  for (int64_t axis = 2; axis < x.rank() && mode != "constant"; ++axis) {
    x = x.apply("gather", {border_sources(x, axis, pads, mode)}, {{"axis", axis}});
  }
  out = format.leave(mode == "constant" ? padded(x, pads, x.like(value)) : x);
}

void pad_volume_gradient(const Term& x, const Wide& dout, const Integers& listed,
                         const std::string& mode, double /*value*/, const std::string& name,
                         Result& dx) {
  const Format format(name);
  const Dims pads = volume_pads(listed);
  const Term like_x = format.enter(dout.like(0).broadcast(x.shape()));
  Term sum = format.enter(dout);
  for (int64_t axis = 2; axis < x.rank() && mode != "constant"; ++axis) {
    sum = add_at(like_x.size(axis), axis, border_sources(like_x, axis, pads, mode), sum);
  }
  dx = format.leave(mode == "constant" ? unpadded(sum, pads) : sum);
}

}  // namespace

void add_slicing() {
  add<slice>({"slice"});
  add<slice_gradient>({"slice_grad"});
  add<strided_slice>({"strided_slice"});
  add<strided_slice_gradient>({"strided_slice_grad"});
  add<set_numbers>({"set_value"});
  add<set_numbers_gradient>({"set_value_with_scalar_grad"});
  add<set_tensor>({"set_value_with_tensor"});
  add<set_tensor_gradient>({"set_value_grad"});
  add<pad>({"pad"});
  add<pad_gradient>({"pad_grad"});
  add<pad_volume>({"pad3d"});
  add<pad_volume_gradient>({"pad3d_grad"});
}

}  // namespace tenon::paddlepaddle
