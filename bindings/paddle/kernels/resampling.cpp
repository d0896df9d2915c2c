// Resizing images, with its gradients.
#include <algorithm>
#include <cmath>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

// How one axis is resized.
struct Resizing {
  int64_t from;
  int64_t to;
  double factor;  // as it was given, or 0
  bool is_nearest;
  bool aligns_corners;
  bool uses_centres;

  // Paddle rounds this to f32, which decides the nearest pixel at some sizes.
  [[nodiscard]] float ratio() const {
    if (to == 1) {
      return 0;
    }
    if (aligns_corners) {
      return static_cast<float>(from - 1) / static_cast<float>(to - 1);
    }
    return factor > 0 ? static_cast<float>(1 / factor)
                      : static_cast<float>(from) / static_cast<float>(to);
  }

  // For each result, the pixel on one side of it and that pixel's weight.
  [[nodiscard]] std::pair<Dims, std::vector<double>> taps(bool is_upper) const {
    Dims places;
    std::vector<double> weights;
    for (int64_t index = 0; index < to; ++index) {
      const auto position = static_cast<float>(index);
      float place = ratio() * position;
      if (is_nearest && aligns_corners) {
        place += 0.5F;
      } else if (!is_nearest && !aligns_corners && uses_centres) {
        place = std::max(ratio() * (position + 0.5F) - 0.5F, 0.0F);
      }
      const double past = place - std::floor(place);
      places.push_back(std::min(static_cast<int64_t>(place) + (is_upper ? 1 : 0), from - 1));
      weights.push_back(is_upper ? past : 1 - past);
    }
    return {places, weights};
  }

  // The sum over both sides of combine(places, weights), or with no weights for the nearest.
  template <typename Combine>
  Term over_taps(const Term& x, int64_t axis, const Combine& combine) const {
    const auto side = [&](bool is_upper) {
      const auto [places, weights] = taps(is_upper);
      const Term weight = x.builder().reals(weights, {to}, x.dtype()).along(x, axis);
      return combine(x.builder().integers(places, {to}), is_nearest ? Term() : weight);
    };
    return is_nearest ? side(false) : side(false) + side(true);
  }
};

Resizing resizing_of(const Term& x, const Dims& shape, int64_t axis,
                     const std::vector<double>& factors, const std::string& method,
                     bool aligns_corners, int mode) {
  const double factor =
      factors.empty() ? 0 : factors.at(std::min<size_t>(axis - 2, factors.size() - 1));
  return {x.size(axis), shape[axis], factor, method == "nearest", aligns_corners, mode == 0};
}

void refuse_sizes_in_tensors(const Term& size, const Terms& sizes, const Term& factors) {
  if (size || !sizes.empty() || factors) {
    refuse("a size or a factor that is given as a tensor");
  }
}

void resize(const Wide& given, const Maybe& size, const MaybeTerms& sizes,
            const Maybe& given_factors, const std::string& name, int /*depth*/, int /*height*/,
            int /*width*/, const std::vector<double>& factors, const std::string& method,
            bool aligns_corners, int mode, Result& out) {
  refuse_sizes_in_tensors(size, sizes, given_factors);
  const Format format(name);
  Term x = format.enter(given);
  const Dims shape = format.enter(x.like(0).broadcast(out.shape())).shape();
  // Paddle copies an image whose size stays, whatever the factors are.
  const bool changes = shape != x.shape();
  for (int64_t axis = 2; changes && axis < x.rank(); ++axis) {
    const Resizing resizing = resizing_of(x, shape, axis, factors, method, aligns_corners, mode);
    x = resizing.over_taps(x, axis, [&](const Term& places, const Term& weight) {
      return times(x.apply("gather", {places}, {{"axis", axis}}), weight);
    });
  }
  out = format.leave(x);
}

void resize_gradient(const Term& given, const Maybe& size, const MaybeTerms& sizes,
                     const Maybe& given_factors, const Wide& dout, const std::string& name,
                     int /*depth*/, int /*height*/, int /*width*/,
                     const std::vector<double>& factors, const std::string& method,
                     bool aligns_corners, int mode, Result& dx) {
  refuse_sizes_in_tensors(size, sizes, given_factors);
  const Format format(name);
  const Term x = format.enter(dout.like(0).broadcast(given.shape()));
  Term sum = format.enter(dout);
  const bool changes = sum.shape() != x.shape();
  for (int64_t axis = 2; changes && axis < x.rank(); ++axis) {
    const Resizing resizing =
        resizing_of(x, sum.shape(), axis, factors, method, aligns_corners, mode);
    sum = resizing.over_taps(sum, axis, [&](const Term& places, const Term& weight) {
      return add_at(x.size(axis), axis, places, times(sum, weight));
    });
  }
  dx = format.leave(sum);
}

}  // namespace

void add_resampling() {
  add<resize>({"bilinear_interp", "nearest_interp", "linear_interp", "trilinear_interp"});
  add<resize_gradient>({"bilinear_interp_grad", "nearest_interp_grad", "linear_interp_grad",
                        "trilinear_interp_grad"});
}

}  // namespace tenon::paddlepaddle
