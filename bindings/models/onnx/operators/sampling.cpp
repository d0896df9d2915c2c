// Sampling an image at coordinates that are data.
#include <cmath>

#include "bindings/models/onnx/operators/operators.h"
#include "bindings/models/onnx/operators/window.h"

namespace tenon::models::onnx {
namespace {

// One of the elements that each sample is made of.
struct Neighbour {
  Tensor index;      // always inside the image
  Tensor weight;     // left out for 1
  Tensor is_inside;  // left out if it always counts
};

using Neighbours = std::vector<Neighbour>;

// Pairs each neighbour so far with each along one more axis, of the given size.
Neighbours crossed(const Neighbours& outer, const Neighbours& inner, const Tensor& size) {
  if (outer.empty()) {
    return inner;
  }
  Neighbours pairs;
  for (const Neighbour& first : outer) {
    for (const Neighbour& second : inner) {
      pairs.push_back({first.index * size + second.index,
                       first.weight ? first.weight * second.weight : Tensor(),
                       optional_and(first.is_inside, second.is_inside)});
    }
  }
  return pairs;
}

Tensor weighted(const Tensor& elements, const Neighbour& neighbour) {
  const Tensor counted =
      neighbour.is_inside ? select(neighbour.is_inside, elements, elements.literal(0)) : elements;
  return neighbour.weight ? counted * neighbour.weight : counted;
}

Tensor clamped_index(const Tensor& place, const Tensor& last) {
  return apply("clamp", {place.cast(TN_I64), last.literal(0), last});
}

// Opset 20 dropped the "bi" from the modes.
struct GridMethod {
  explicit GridMethod(const NodeInfo& node)
      : mode(node.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})),
        padding(node.choice("padding_mode", {"zeros", "border", "reflection"})),
        aligns_corners(node.flag("align_corners")) {}

  std::string_view mode;
  std::string_view padding;
  bool aligns_corners;
};

GridMethod read_grid_method(const NodeInfo& node) {
  return GridMethod(node);
}

// The element at a whole coordinate, which may lie in the padding.
Neighbour grid_neighbour(const GridMethod& method, const Tensor& place, const Tensor& weight,
                         const Tensor& size) {
  Tensor index = place.cast(TN_I64);
  if (method.padding == "reflection") {
    // The mirrors pass through the centres of the outer elements, or along their far edges.
    const Tensor period = (method.aligns_corners ? size - 1 : size) * 2;
    const Tensor phase = modulo(index, period);
    index = binary("minimum", phase, (method.aligns_corners ? period : period - 1) - phase);
  }
  const Tensor nearest = clamped_index(index, size - 1);
  return {nearest, weight, method.padding == "zeros" ? binary("equal", index, nearest) : Tensor()};
}

// `normalized` runs from -1 to 1 across an axis of that size.
Neighbours grid_neighbours(const GridMethod& method, const Tensor& normalized, const Tensor& size) {
  const Tensor length = size.cast(normalized.dtype());
  const Tensor place = method.aligns_corners ? (normalized + 1) / 2 * (length - 1)
                                             : ((normalized + 1) * length - 1) / 2;
  if (method.mode == "nearest") {
    return {grid_neighbour(method, unary("round", place), {}, size)};
  }
  const Tensor floor = unary("floor", place);
  const Tensor fraction = place - floor;
  if (method.mode.ends_with("linear")) {
    return {grid_neighbour(method, floor, 1 - fraction, size),
            grid_neighbour(method, floor + 1, fraction, size)};
  }
  // Keys's cubic filter, within a distance of 1 and from 1 to 2.
  constexpr double a = -0.75;
  const auto near = [](const Tensor& x) { return (x * (a + 2) - (a + 3)) * x * x + 1; };
  const auto far = [](const Tensor& x) { return (((x - 5) * x + 8) * x - 4) * a; };
  return {grid_neighbour(method, floor - 1, far(fraction + 1), size),
          grid_neighbour(method, floor, near(fraction), size),
          grid_neighbour(method, floor + 1, near(1 - fraction), size),
          grid_neighbour(method, floor + 2, far(2 - fraction), size)};
}

void lower_grid_sample(Node& node) {
  const GridMethod method(node);
  const tn_dtype dtype = node.input(0).dtype();
  const Tensor x = method.mode == "nearest" ? node.input(0) : as_real(node.input(0));
  const Tensor grid = widened(node.input(1));
  const Shape image = spatial_shape(x);
  const int64_t rank = std::ssize(image);
  require(grid.rank() == x.rank() && equate(grid.dim(0), x.dim(0)) && equate(grid.dim(-1), rank),
          "grid needs the batch of X, and a coordinate for each of its spatial axes");
  const Shape samples = dims_between(grid, 1, rank + 1);
  const Tensor points = grid.reshape({x.dim(0), 1, product(samples), rank});

  // The grid names the innermost axis first.
  Neighbours neighbours;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Tensor size = node.from_dim(image[axis]);
    const Tensor coordinate = pick(points, -1, rank - 1 - axis);
    neighbours = crossed(neighbours, grid_neighbours(method, coordinate, size), size);
  }
  const Tensor planes = flattened(x, first_spatial_axis);
  Tensor sum;
  for (Neighbour& neighbour : neighbours) {
    neighbour.weight = neighbour.weight ? neighbour.weight.cast(x.dtype()) : Tensor();
    const Tensor index = neighbour.index.broadcast({x.dim(0), x.dim(1), points.dim(2)});
    const Tensor elements = binary("gather_elements", planes, index, {{"axis", 2}});
    sum = optional_sum(sum, weighted(elements, neighbour));
  }
  node.output(sum.reshape(joined({x.dim(0), x.dim(1)}, samples)).cast(dtype));
}

void lower_affine_grid(Node& node) {
  const Tensor theta = widened(node.input(0));
  const Shape size = node.input(1).dims();
  const int64_t rank = std::ssize(size) - first_spatial_axis;
  require(rank > 0 && theta.shape() == Shape{size[0], rank, rank + 1},
          "theta must be [N, 2, 3] or [N, 3, 4], as size says");
  const Shape image(size.begin() + first_spatial_axis, size.end());
  // Each column of theta, shaped to broadcast to the result.
  Shape column(rank + 2, 1);
  column.front() = size[0];
  column.back() = rank;
  Tensor grid = pick(theta, -1, rank).reshape(column);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Tensor length = node.from_dim(image[axis]).cast(theta.dtype());
    const Tensor doubled = node.iota(image[axis], theta.dtype()) * 2;
    const Tensor fraction = node.flag("align_corners") ? doubled / binary("maximum", length - 1, 1)
                                                       : (doubled + 1) / length;
    grid = grid +
           along(fraction - 1, grid, axis + 1) * pick(theta, -1, rank - 1 - axis).reshape(column);
  }
  node.output(grid.cast(node.input(0).dtype()));
}

// Samples lie in [regions, rows of bins, samples down, columns of bins, samples across].
enum RegionAxis : uint8_t {
  regions,
  bin_rows,
  samples_down,
  bin_columns,
  samples_across,
  channels
};

bool shifts_half_pixel(const NodeInfo& node) {
  const std::string_view mode =
      node.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"});
  return node.opset() >= 16 && mode == "half_pixel";
}

bool averages(const NodeInfo& node) {
  return node.choice("mode", {"avg", "max"}) == "avg";
}

void check_roi_align(const NodeInfo& node) {
  shifts_half_pixel(node);
  averages(node);
}

// How the regions are sampled along one axis of the image.
struct RegionSamples {
  Neighbours neighbours;
  Tensor count;   // in each bin of a region
  Tensor exists;  // regions that need fewer samples than others leave the rest out
};

RegionSamples sample_regions(const Node& node, const Tensor& corners, bool is_down) {
  const auto placed = [](const Tensor& vector, int64_t axis) {
    Shape shape(channels + 1, 1);
    shape[axis] = vector.count();
    return vector.reshape(shape);
  };
  const Tensor start = placed(pick(corners, 1, is_down ? 1 : 0), regions);
  Tensor extent = placed(pick(corners, 1, is_down ? 3 : 2), regions) - start;
  if (!shifts_half_pixel(node)) {
    extent = binary("maximum", extent, 1);
  }
  const int64_t bins = node.integer(is_down ? "output_height" : "output_width", 1);
  const Tensor bin = extent / static_cast<double>(bins);
  const int64_t ratio = node.integer("sampling_ratio", 0);
  const Tensor count = ratio > 0 ? bin.literal(static_cast<double>(ratio)) : unary("ceil", bin);
  const Tensor most = reduce("reduce_max", count.cast(TN_I64), axes_between(0, count.rank()));

  const int64_t bin_axis = is_down ? bin_rows : bin_columns;
  const Dim sample_count = ratio > 0 ? ratio : binary("maximum", most, 1).measure();
  const Tensor sample = placed(node.iota(sample_count, bin.dtype()), bin_axis + 1);
  const Tensor bin_start = start + placed(node.iota(bins, bin.dtype()), bin_axis) * bin;
  const Tensor place = bin_start + (sample + 0.5) * bin / binary("maximum", count, 1);

  // Up to one element past the image, a sample takes the edge.
  const Tensor size = node.from_dim(node.input(0).dim(is_down ? 2 : 3));
  const Tensor length = size.cast(place.dtype());
  const Tensor is_inside =
      optional_and(binary("greater_equal", place, -1), binary("less_equal", place, length));
  const Tensor nearest = apply("clamp", {place, place.literal(0), length - 1});
  const Tensor floor = unary("floor", nearest);
  return {{{clamped_index(floor, size - 1), 1 - (nearest - floor), is_inside},
           {clamped_index(floor + 1, size - 1), nearest - floor, is_inside}},
          binary("maximum", count, 1),
          binary("less", sample, count)};
}

void lower_roi_align(Node& node) {
  const Tensor x = widened(node.input(0));
  const Tensor boxes = widened(node.input(1));
  require(x.rank() == 4 && boxes.rank() == 2, "X needs rank 4, and rois rank 2");
  const Tensor scaled = boxes * node.real("spatial_scale", 1);
  const Tensor corners = shifts_half_pixel(node) ? scaled - 0.5 : scaled;
  const RegionSamples down = sample_regions(node, corners, true);
  const RegionSamples across = sample_regions(node, corners, false);
  const Neighbours neighbours =
      crossed(down.neighbours, across.neighbours, node.from_dim(x.dim(3)));

  const Dim area = x.dim(2) * x.dim(3);
  const Tensor pixels = moved(x, 1, -1).reshape({x.dim(0) * area, x.dim(1)});
  const Tensor first_pixel = gather(node.iota(x.dim(0)) * node.from_dim(area), node.input(2));
  Tensor samples;
  for (const Neighbour& neighbour : neighbours) {
    const Tensor index = neighbour.index + along(first_pixel, neighbour.index, regions);
    const Tensor term = weighted(gather(pixels, index.squeeze(channels)), neighbour);
    // ONNX's greatest is that of the weighted terms, not of their sums.
    samples = samples ? binary(averages(node) ? "add" : "maximum", samples, term) : term;
  }
  const Tensor exists = optional_and(down.exists, across.exists);
  const Integers axes{samples_down, samples_across};
  Tensor bins;
  if (averages(node)) {
    const Tensor sums = reduce("reduce_sum", select(exists, samples, x.literal(0)), axes);
    bins = sums / (down.count * across.count);
  } else {
    const Tensor best = reduce("reduce_max", select(exists, samples, x.literal(-HUGE_VAL)), axes);
    bins = select(reduce("reduce_max", exists, axes), best, x.literal(0));
  }
  const Tensor result = moved(bins.squeeze(samples_across).squeeze(samples_down), -1, 1);
  node.output(result.cast(node.input(0).dtype()));
}

}  // namespace

void define_sampling(Lowerings& lowerings) {
  lowerings.push_back({"AffineGrid", 20, lower_affine_grid});
  lowerings.push_back({"GridSample", 16, lower_grid_sample, read_grid_method});
  lowerings.push_back({"RoiAlign", 10, lower_roi_align, check_roi_align});
}

}  // namespace tenon::models::onnx
