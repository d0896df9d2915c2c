// Resize and Upsample. Each axis is resampled in turn, by tables that are computed here.
#include <algorithm>
#include <cmath>

#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

// A count that is worked out as a real, and may be anything.
void check_count(const Limit& limit, double count) {
  limit.check(static_cast<int64_t>(std::fmin(count, static_cast<double>(limit.most + 1))));
}

// A node's attributes. Before opset 11 there is only the mode.
struct Method {
  explicit Method(const NodeInfo& node)
      : is_old(node.opset() < 11 || node.op_type() == "Upsample"),
        mode(node.choice("mode", {"nearest", "linear", "bilinear", "cubic"})),
        coordinates(is_old ? "asymmetric"
                           : node.choice("coordinate_transformation_mode",
                                         {"half_pixel", "half_pixel_symmetric",
                                          "pytorch_half_pixel", "align_corners", "asymmetric",
                                          "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding(node.choice("nearest_mode",
                             {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        aspect(node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"})),
        cubic_coefficient(node.real("cubic_coeff_a", -0.75)),
        excludes_outside(node.flag("exclude_outside")),
        antialiases(node.flag("antialias")) {}

  [[nodiscard]] bool crops() const { return coordinates == "tf_crop_and_resize"; }

  bool is_old;
  std::string_view mode;
  std::string_view coordinates;
  std::string_view rounding;
  std::string_view aspect;
  double cubic_coefficient;
  bool excludes_outside;
  bool antialiases;
};

// What happens to one axis. Coordinates are computed in f32, as the models were made with: in
// another precision a tie could fall to the other neighbour.
struct Stretch {
  int64_t axis;
  int64_t from;
  int64_t to;
  float scale;
  float crop_start;
  float crop_end;
};

float source_coordinate(const Method& method, const Stretch& stretch, int64_t place) {
  const auto x = static_cast<float>(place);
  const auto from = static_cast<float>(stretch.from);
  const auto to = static_cast<float>(stretch.to);
  const std::string_view rule = method.coordinates;
  if (rule == "asymmetric") {
    return x / stretch.scale;
  }
  if (rule == "align_corners") {
    return stretch.to == 1 ? 0 : x * (from - 1) / (to - 1);
  }
  if (method.crops()) {
    const float span = stretch.crop_end - stretch.crop_start;
    const float offset = stretch.to == 1 ? span * (from - 1) / 2 : x * span * (from - 1) / (to - 1);
    return stretch.crop_start * (from - 1) + offset;
  }
  const float centre = (x + 0.5F) / stretch.scale;
  if (rule == "tf_half_pixel_for_nn") {
    return centre;
  }
  if (rule == "half_pixel_symmetric") {
    return from / 2 * (1 - to / (stretch.scale * from)) + centre - 0.5F;
  }
  return rule == "pytorch_half_pixel" && stretch.to == 1 ? 0 : centre - 0.5F;
}

int64_t clamped_index(double index, const Stretch& stretch) {
  const auto last = static_cast<double>(stretch.from - 1);
  return static_cast<int64_t>(std::fmin(std::fmax(index, 0), last));
}

double nearest(const Method& method, const Stretch& stretch, double coordinate) {
  if (method.is_old) {
    return stretch.scale < 1 ? std::ceil(coordinate) : std::floor(coordinate);
  }
  // What is this close to a tie is one that f32 has missed, as ONNX Runtime also takes it.
  constexpr double tie_width = 1e-6;
  if (method.rounding == "round_prefer_floor") {
    return std::ceil(coordinate - 0.5 - tie_width);
  }
  if (method.rounding == "round_prefer_ceil") {
    return std::floor(coordinate + 0.5 + tie_width);
  }
  return method.rounding == "floor" ? std::floor(coordinate) : std::ceil(coordinate);
}

Tensor resample_nearest(const Node& node, const Method& method, const Stretch& stretch,
                        const Tensor& x) {
  const int64_t factor = stretch.to / stretch.from;
  bool is_repetition = stretch.to % stretch.from == 0 && x.rank() < TN_MAX_RANK;
  Integers indices;
  for (int64_t place = 0; place < stretch.to; ++place) {
    const float coordinate = source_coordinate(method, stretch, place);
    indices.push_back(clamped_index(nearest(method, stretch, coordinate), stretch));
    is_repetition = is_repetition && indices.back() == place / factor;
  }
  if (!is_repetition) {
    return gather(x, node.constant(TN_I32, {stretch.to}, indices), stretch.axis);
  }
  Shape repeated = x.shape();
  repeated.insert(repeated.begin() + stretch.axis + 1, factor);
  Shape result = x.shape();
  result[stretch.axis] = stretch.to;
  return x.unsqueeze(stretch.axis + 1).broadcast(repeated).reshape(result);
}

double filter_weight(const Method& method, double offset) {
  const double distance = std::abs(offset);
  if (method.mode != "cubic") {
    return std::max(1 - distance, 0.0);
  }
  const double a = method.cubic_coefficient;
  if (distance <= 1) {
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  }
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

Tensor resample_filtered(const Node& node, const Method& method, const Stretch& stretch,
                         const Tensor& x) {
  // Antialiasing widens the filter by as much as the axis shrinks.
  const double sharpness = method.antialiases ? std::min(stretch.scale, 1.0F) : 1;
  const double radius = std::ceil((method.mode == "cubic" ? 2 : 1) / sharpness);
  check_count(limits::steps, 2 * radius);
  check_count(limits::table_length, 2 * radius * static_cast<double>(stretch.to));
  const auto tap_count = static_cast<size_t>(2 * radius);
  std::vector<Integers> indices(tap_count);
  std::vector<std::vector<double>> weights(tap_count);
  for (int64_t place = 0; place < stretch.to; ++place) {
    const double coordinate = source_coordinate(method, stretch, place);
    double total = 0;
    for (size_t tap = 0; tap < tap_count; ++tap) {
      const double index = std::floor(coordinate) + 1 - radius + static_cast<double>(tap);
      indices[tap].push_back(clamped_index(index, stretch));
      const bool is_outside = index != static_cast<double>(indices[tap].back());
      const double weight = filter_weight(method, (index - coordinate) * sharpness);
      weights[tap].push_back(is_outside && method.excludes_outside ? 0 : weight);
      total += weights[tap].back();
    }
    for (std::vector<double>& tap : weights) {
      tap.back() /= total;
    }
  }
  Tensor sum;
  for (size_t tap = 0; tap < tap_count; ++tap) {
    const Tensor elements =
        gather(x, node.constant(TN_I32, {stretch.to}, indices[tap]), stretch.axis);
    const Tensor weight = node.constant(x.dtype(), {stretch.to}, weights[tap]);
    sum = optional_sum(sum, elements * along(weight, x, stretch.axis));
  }
  return sum;
}

// Which places of the axis a crop takes from inside x.
Tensor inside_crop(const Node& node, const Method& method, const Stretch& stretch) {
  Integers is_inside;
  for (int64_t place = 0; place < stretch.to; ++place) {
    const float coordinate = source_coordinate(method, stretch, place);
    is_inside.push_back(coordinate >= 0 && coordinate <= static_cast<float>(stretch.from - 1));
  }
  return node.constant(TN_BOOL, {stretch.to}, is_inside);
}

// Opset 11 leaves an input out by giving it no elements.
Tensor given_input(const Node& node, size_t index) {
  const Tensor input = node.optional_input(index);
  return input && !input.count().is(0) ? input : Tensor();
}

std::vector<double> read_scales(const Node& node, const Method& method) {
  const Tensor given = given_input(node, method.is_old ? 1 : 2);
  // Corners are aligned to the whole length of the result, as ONNX's text says. Its tests align
  // them to the scaled length with its fraction, so with unknown scales no answer suits both.
  if (given && given.depends_on_data() && method.coordinates == "align_corners") {
    refuse("align_corners with scales that depend on data");
  }
  return given ? given.reals() : node.reals("scales");
}

// The one scale that keeps the aspect ratio.
float common_scale(const Method& method, const Tensor& x, const Integers& axes,
                   const Shape& sizes) {
  std::vector<float> scales;
  for (size_t index = 0; index < axes.size(); ++index) {
    scales.push_back(static_cast<float>(sizes[index].fixed()) /
                     static_cast<float>(x.dim(axes[index]).fixed()));
  }
  return method.aspect == "not_larger" ? *std::min_element(scales.begin(), scales.end())
                                       : *std::max_element(scales.begin(), scales.end());
}

// Leaves out the axes that do not change, whose sizes can then stay symbolic.
std::vector<Stretch> read_stretches(const Node& node, const Method& method) {
  const Tensor x = node.input(0);
  const Integers axes = node.integers("axes", axes_between(0, x.rank()));
  std::vector<double> scales = read_scales(node, method);
  const Shape sizes = given_input(node, 3) ? node.input(3).dims() : Shape();
  require(scales.empty() != sizes.empty(), "exactly one of scales and sizes is needed");
  require(scales.size() + sizes.size() == axes.size(), "each axis needs one scale or size");
  const std::vector<double> crop = method.crops() ? node.input(1).reals() : std::vector<double>();
  require(!method.crops() || crop.size() == 2 * axes.size(), "roi needs two entries for each axis");
  if (!sizes.empty() && method.aspect != "stretch") {
    scales.assign(axes.size(), common_scale(method, x, axes, sizes));
  }

  std::vector<Stretch> stretches;
  for (size_t index = 0; index < axes.size(); ++index) {
    Stretch stretch{.axis = x.axis(axes[index])};
    stretch.crop_start = crop.empty() ? 0 : static_cast<float>(crop[index]);
    stretch.crop_end = crop.empty() ? 1 : static_cast<float>(crop[axes.size() + index]);
    const bool keeps_size =
        scales.empty() ? sizes[index] == x.dim(stretch.axis) : scales[index] == 1;
    if (keeps_size && stretch.crop_start == 0 && stretch.crop_end == 1) {
      continue;
    }
    stretch.from = x.dim(stretch.axis).fixed();
    const auto from = static_cast<float>(stretch.from);
    double to = 0;
    if (scales.empty()) {
      to = static_cast<double>(sizes[index].fixed());
      stretch.scale = static_cast<float>(to) / from;
    } else {
      stretch.scale = static_cast<float>(scales[index]);
      require(stretch.scale > 0, "a scale must be positive");
      to = sizes.empty() ? std::floor(stretch.scale * from) : std::round(stretch.scale * from);
    }
    require(to >= 0, "a size of the result is negative, or no number");
    check_count(limits::table_length, to);
    require(to == 0 || stretch.from > 0, "an empty axis cannot grow");
    stretch.to = static_cast<int64_t>(to);
    stretches.push_back(stretch);
  }
  return stretches;
}

void lower_resize(Node& node) {
  const Method method(node);
  const tn_dtype dtype = node.input(0).dtype();
  const bool is_nearest = method.mode == "nearest";
  Tensor x = is_nearest ? node.input(0) : as_real(node.input(0));
  Tensor is_inside;
  // An inner axis costs the most for each element, so it goes first, while x is usually smaller.
  const std::vector<Stretch> stretches = read_stretches(node, method);
  for (size_t index = stretches.size(); index-- > 0;) {
    const Stretch& stretch = stretches[index];
    if (stretch.to == 0) {
      x = x.slice(stretch.axis, 0, 0);
      continue;
    }
    x = is_nearest ? resample_nearest(node, method, stretch, x)
                   : resample_filtered(node, method, stretch, x);
    if (method.crops()) {
      is_inside =
          optional_and(is_inside, along(inside_crop(node, method, stretch), x, stretch.axis));
    }
  }
  if (is_inside) {
    x = select(is_inside, x, x.literal(node.real("extrapolation_value", 0)));
  }
  node.output((is_nearest || is_float(dtype) ? x : unary("round", x)).cast(dtype));
}

Method read_method(const NodeInfo& node) {
  return Method(node);
}

}  // namespace

void define_resize(Lowerings& lowerings) {
  lowerings.push_back({"Resize", 10, lower_resize, read_method});
  lowerings.push_back({"Upsample", 7, lower_resize, read_method});
}

}  // namespace tenon::models::onnx
