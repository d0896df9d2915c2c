// Pooling, with its gradients.
#include <algorithm>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

// The elements of an axis that one result of a pool takes.
struct Span {
  int64_t start;
  int64_t end;
};

Span adaptive_span(int64_t index, int64_t size, int64_t count) {
  return {index * size / count, ((index + 1) * size + count - 1) / count};
}

// A pool from x [N, C, ...] to so many results along each spatial dimension.
class Pool {
 public:
  Pool(const Term& x, const Dims& counts, const Dims& kernel, const Dims& strides,
       const Dims& paddings, const std::string& algorithm, bool is_global, bool is_adaptive)
      : builder_(x.builder()), sizes_(x.sizes(2, x.rank())), counts_(counts) {
    const Dims ones(sizes_.size(), 1);
    if (!is_global && !is_adaptive) {
      windows_ = make_windows(x, kernel, strides, paddings, algorithm, ones);
      // Paddle's ceil_mode keeps windows that Tenon's drops, so its count decides.
      for (size_t axis = 0; axis < sizes_.size(); ++axis) {
        const int64_t reach = windows_.reach(axis, counts[axis]);
        windows_.pads_end[axis] =
            std::max<int64_t>(reach - windows_.pads_begin[axis] - sizes_[axis], 0);
      }
      return;
    }
    Dims even;
    for (size_t axis = 0; axis < sizes_.size(); ++axis) {
      require(counts[axis] > 0 && sizes_[axis] > 0, "the spatial dimensions must not be empty");
      is_uneven_ |= sizes_[axis] % counts[axis] != 0;
      even.push_back(sizes_[axis] / counts[axis]);
    }
    windows_ = make_windows(x, even, even, {}, "VALID", ones);
  }

  [[nodiscard]] Term maximum(const Term& x) const {
    if (!is_uneven_) {
      return x.apply("max_pool", {}, windows_.of_pool(false));
    }
    return uneven_windows(x).reduce("max", {-1}).reshape(joined(x.sizes(0, 2), counts_));
  }

  // Where each maximum is, among the spatial dimensions of x.
  [[nodiscard]] Term places(const Term& x) const {
    if (!is_uneven_) {
      return x.apply("max_pool_indices", {}, windows_.of_pool(false));
    }
    const Term all = builder_.iota(product_of(sizes_)).reshape(joined({1, 1}, sizes_));
    const Term windows = uneven_windows(x);
    const Term winners = windows.apply("argmax", {}, {{"keep_dims", true}});
    return uneven_windows(all)
        .broadcast(windows.shape())
        .apply("gather_elements", {winners}, {{"axis", -1}})
        .reshape(joined(x.sizes(0, 2), counts_));
  }

  [[nodiscard]] Term maximum_gradient(const Term& x, const Term& dout) const {
    return is_uneven_ ? add_to_places(x, places(x), dout)
                      : x.apply("max_pool_backward", {dout}, windows_.of_pool(false));
  }

  static Term add_to_places(const Term& x, const Term& places, const Term& dout) {
    const int64_t planes = x.size(0) * x.size(1);
    const Dims listed{planes, product_of(dout.sizes(2, dout.rank()))};
    const Term zeros = dout.like(0).broadcast({planes, product_of(x.sizes(2, x.rank()))});
    return zeros
        .apply("scatter_elements", {places.reshape(listed), dout.reshape(listed)},
               {{"axis", 1}, {"reduction", "add"}})
        .reshape(x.shape());
  }

  [[nodiscard]] Term average(Term x, bool is_exclusive) const {
    if (is_whole()) {
      return x.reduce("mean", axes_between(2, x.rank()));
    }
    if (!is_uneven_) {
      return with_padding_counted(x.apply("average_pool", {}, windows_.of_pool(false)),
                                  is_exclusive);
    }
    x = x.widened();
    for (int64_t axis = 0; axis < std::ssize(sizes_); ++axis) {
      x = mix_along(x, 2 + axis, uneven_shares(axis, x.dtype()));
    }
    return x;
  }

  [[nodiscard]] Term average_gradient(const Term& x, Term dout, bool is_exclusive) const {
    if (is_whole()) {
      return (dout.widened() / static_cast<double>(product_of(sizes_))).broadcast(x.shape());
    }
    if (!is_uneven_) {
      return x.apply("average_pool_backward", {with_padding_counted(dout, is_exclusive)},
                     windows_.of_pool(false));
    }
    dout = dout.widened();
    for (int64_t axis = 0; axis < std::ssize(sizes_); ++axis) {
      dout = mix_along(dout, 2 + axis, uneven_shares(axis, dout.dtype()).transpose({1, 0}));
    }
    return dout;
  }

 private:
  [[nodiscard]] bool is_whole() const {
    return product_of(counts_) == 1 && windows_.kernel == sizes_ &&
           windows_.pads_begin == Dims(sizes_.size());
  }

  // Unless it is exclusive, Paddle divides by the part of a window that lies in x or within the
  // front padding's width of it, at either end.
  [[nodiscard]] Term with_padding_counted(Term means, bool is_exclusive) const {
    for (int64_t axis = 0; axis < std::ssize(sizes_) && !is_exclusive; ++axis) {
      std::vector<double> factors;
      for (int64_t index = 0; index < counts_[axis]; ++index) {
        const int64_t start = index * windows_.strides[axis] - windows_.pads_begin[axis];
        const int64_t end =
            std::min(start + windows_.kernel[axis], sizes_[axis] + windows_.pads_begin[axis]);
        const int64_t inside = std::min(end, sizes_[axis]) - std::max<int64_t>(start, 0);
        factors.push_back(static_cast<double>(inside) / static_cast<double>(end - start));
      }
      if (std::ranges::count(factors, 1.0) != counts_[axis]) {
        const Term along =
            builder_.reals(factors, {counts_[axis]}, means.dtype()).along(means, 2 + axis);
        means = zero_unless(along > 0, means * along);
      }
    }
    return means;
  }

  // [size, count]: the weight of each element in each mean.
  [[nodiscard]] Term uneven_shares(int64_t axis, tn_dtype dtype) const {
    std::vector<double> shares(sizes_[axis] * counts_[axis]);
    for (int64_t index = 0; index < counts_[axis]; ++index) {
      const Span span = adaptive_span(index, sizes_[axis], counts_[axis]);
      for (int64_t place = span.start; place < span.end; ++place) {
        shares[place * counts_[axis] + index] = 1.0 / static_cast<double>(span.end - span.start);
      }
    }
    return builder_.reals(shares, {sizes_[axis], counts_[axis]}, dtype);
  }

  // [N, C, counts..., the elements of a window]. A short window repeats its last.
  [[nodiscard]] Term uneven_windows(Term x) const {
    const int64_t rank = std::ssize(sizes_);
    for (int64_t axis = 0; axis < rank; ++axis) {
      const int64_t longest = sizes_[axis] / counts_[axis] + 2;
      Dims members;
      for (int64_t index = 0; index < counts_[axis]; ++index) {
        const Span span = adaptive_span(index, sizes_[axis], counts_[axis]);
        for (int64_t place = span.start; place < span.start + longest; ++place) {
          members.push_back(std::min(place, span.end - 1));
        }
      }
      const Term listed = builder_.integers(members, {counts_[axis], longest});
      x = x.apply("gather", {listed}, {{"axis", 2 + axis}}).move_axis(3 + axis, -1);
    }
    return x.reshape(joined(x.sizes(0, 2 + rank), {product_of(x.sizes(2 + rank, x.rank()))}));
  }

  Builder& builder_;
  Dims sizes_;
  Dims counts_;
  adapter::Windows windows_;
  bool is_uneven_ = false;  // adaptive, with windows of several sizes
};

Dims spatial_sizes(const Dims& shape, const Format& format) {
  require(shape.size() > 2, "there must be a spatial dimension");
  return format.has_channels_last() ? Dims(shape.begin() + 1, shape.end() - 1)
                                    : Dims(shape.begin() + 2, shape.end());
}

template <typename Size>
void pool(const Term& given, const Size& kernel, const Dims& strides, const Dims& paddings,
          bool /*ceil_mode*/, bool is_exclusive, const std::string& name, const std::string& kind,
          bool is_global, bool is_adaptive, const std::string& algorithm, Result& out) {
  const Format format(name);
  const Term x = format.enter(given);
  const Pool windows(x, spatial_sizes(out.shape(), format), kernel, strides, paddings, algorithm,
                     is_global, is_adaptive);
  out = format.leave(kind == "max" ? windows.maximum(x) : windows.average(x, is_exclusive));
}

template <typename Size>
void pool_gradient(const Term& given, const Term& /*out*/, const Term& dout, const Size& kernel,
                   const Dims& strides, const Dims& paddings, bool /*ceil_mode*/, bool is_exclusive,
                   const std::string& name, const std::string& kind, bool is_global,
                   bool is_adaptive, const std::string& algorithm, Result& dx) {
  const Format format(name);
  const Term x = format.enter(given);
  const Term gradient = format.enter(dout);
  const Pool windows(x, spatial_sizes(dout.shape(), format), kernel, strides, paddings, algorithm,
                     is_global, is_adaptive);
  dx = format.leave(kind == "max" ? windows.maximum_gradient(x, gradient)
                                  : windows.average_gradient(x, gradient, is_exclusive));
}

void max_pool_with_places(const Term& x, const Ints& kernel, const Ints& strides,
                          const Ints& paddings, bool is_global, bool is_adaptive,
                          bool /*ceil_mode*/, Result& out, Result& places) {
  const Pool windows(x, spatial_sizes(out.shape(), Format("NCHW")), dims_of(kernel),
                     dims_of(strides), dims_of(paddings), "EXPLICIT", is_global, is_adaptive);
  out = windows.maximum(x);
  places = windows.places(x);
}

void max_pool_with_places_gradient(const Term& x, const Term& places, const Wide& dout,
                                   const Ints& /*kernel*/, const Ints& /*strides*/,
                                   const Ints& /*paddings*/, bool /*is_global*/,
                                   bool /*is_adaptive*/, bool /*ceil_mode*/, Result& dx) {
  dx = Pool::add_to_places(x, places, dout);
}

}  // namespace

void add_pooling() {
  add<pool<Integers>>({"pool2d"});
  add<pool_gradient<Integers>>({"pool2d_grad"});
  add<pool<Dims>>({"pool3d"});
  add<pool_gradient<Dims>>({"pool3d_grad"});
  add<max_pool_with_places>({"max_pool2d_with_index", "max_pool3d_with_index"});
  add<max_pool_with_places_gradient>({"max_pool2d_with_index_grad", "max_pool3d_with_index_grad"});
}

}  // namespace tenon::paddlepaddle
