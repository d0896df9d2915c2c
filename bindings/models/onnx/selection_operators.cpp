// Operators whose results have a size that depends on data.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "bindings/models/onnx/elements.h"
#include "bindings/models/onnx/importer.h"
#include "bindings/models/onnx/trace.h"

namespace tenon::models::onnx {
namespace {

// Where a vector is not zero. Only their number leaves the device.
Tensor nonzero_positions(const Node& node, const Tensor& vector) {
  const Tensor mask = vector.cast(TN_BOOL);
  const Tensor ones = mask.cast(TN_I64);
  const Dim count = apply("reduce_sum", {ones}, {{"axes", Dims{0}}}).measure();
  // Each position goes to its place among the chosen ones, or else to a spare place behind them.
  const Tensor place = apply("cumsum", {ones}, {{"exclusive", true}});
  const Tensor target = select(mask, place, node.from_dim(count));
  const Tensor room = node.from_dim(0).broadcast({count + 1});
  return apply("scatter", {room, target, node.iota(mask.dim(0))}).slice(0, 0, count);
}

void lower_nonzero(Node& node) {
  const Tensor x = node.input(0);
  Tensor rest = nonzero_positions(node, x.reshape({x.count()})).unsqueeze(0);
  if (x.rank() == 0) {
    node.output(rest.slice(0, 0, 0));
    return;
  }
  Tensors coordinates(x.rank());
  for (int64_t axis = x.rank() - 1; axis > 0; --axis) {
    const Tensor size = node.from_dim(x.dim(axis));
    coordinates[axis] = apply("remainder", {rest, size});
    rest = rest / size;
  }
  coordinates[0] = rest;
  node.output(concat(coordinates, 0));
}

void lower_compress(Node& node) {
  const Tensor x = node.has("axis") ? node.input(0) : node.input(0).reshape({-1});
  const int64_t axis = node.integer("axis", 0);
  require(node.input(1).rank() == 1, "the condition must be a vector");
  const Tensor positions = nonzero_positions(node, node.input(1).slice(0, 0, x.dim(axis)));
  node.output(apply("gather", {x, positions}, {{"axis", axis}}));
}

struct Box {
  std::array<float, 2> low;
  std::array<float, 2> high;
  float area;
};

float read_float(const HostTensor& tensor, int64_t index) {
  float value = 0;
  std::memcpy(&value, &tensor.bytes[index * sizeof(value)], sizeof(value));
  return value;
}

Box read_box(const HostTensor& boxes, int64_t index, bool is_centred) {
  Box box{.area = 1};
  for (int64_t axis = 0; axis < 2; ++axis) {
    const float first = read_float(boxes, (index * 4) + axis);
    const float second = read_float(boxes, (index * 4) + axis + 2);
    box.low[axis] = is_centred ? first - (second / 2) : std::min(first, second);
    box.high[axis] = is_centred ? first + (second / 2) : std::max(first, second);
    box.area *= box.high[axis] - box.low[axis];
  }
  return box;
}

bool overlaps(const Box& one, const Box& other, float threshold) {
  float shared = 1;
  for (int64_t axis = 0; axis < 2; ++axis) {
    const float low = std::max(one.low[axis], other.low[axis]);
    shared *= std::max(std::min(one.high[axis], other.high[axis]) - low, 0.0F);
  }
  return shared > 0 && shared / (one.area + other.area - shared) > threshold;
}

// The arguments are those of NonMaxSuppression. Each row is a batch, a class and a box.
std::vector<int64_t> suppress(const std::vector<HostTensor>& arguments, bool is_centred) {
  const HostTensor& scores = arguments[1];
  const int64_t classes = scores.type.shape[1];
  const int64_t box_count = scores.type.shape[2];
  const int64_t most_kept = decode_integers(TN_I64, arguments[2].bytes)[0];
  const float overlap_threshold = read_float(arguments[3], 0);
  require(overlap_threshold >= 0 && overlap_threshold <= 1, "iou_threshold must be from 0 to 1");

  std::vector<int64_t> rows;
  for (int64_t list = 0; box_count > 0 && list < scores.type.shape[0] * classes; ++list) {
    const int64_t batch = list / classes;
    // The best score comes first, and of equal ones the first box.
    std::vector<std::pair<float, int64_t>> candidates;
    for (int64_t index = 0; index < box_count; ++index) {
      const float score = read_float(scores, (list * box_count) + index);
      if (arguments.size() > 4 ? score > read_float(arguments[4], 0) : !std::isnan(score)) {
        candidates.emplace_back(score, -index);
      }
    }
    std::ranges::make_heap(candidates);
    std::vector<Box> kept;
    while (!candidates.empty() && std::ssize(kept) < most_kept) {
      std::ranges::pop_heap(candidates);
      const int64_t index = -candidates.back().second;
      candidates.pop_back();
      const Box box = read_box(arguments[0], (batch * box_count) + index, is_centred);
      const auto hides = [&](const Box& better) {
        return overlaps(better, box, overlap_threshold);
      };
      if (std::ranges::none_of(kept, hides)) {
        kept.push_back(box);
        rows.insert(rows.end(), {batch, list % classes, index});
      }
    }
  }
  return rows;
}

// Each choice depends on all the earlier ones, which suits no accelerator.
void lower_non_max_suppression(Node& node) {
  const Tensor boxes = node.input(0).cast(TN_F32);
  const Tensor scores = node.input(1).cast(TN_F32);
  if (boxes.rank() != 3 || scores.rank() != 3 || !equate(boxes.dim(2), 4) ||
      !equate(boxes.dim(0), scores.dim(0)) || !equate(boxes.dim(1), scores.dim(2))) {
    reject("the boxes " + to_text(boxes.shape()) + " and the scores " + to_text(scores.shape()) +
           " are not [batch, boxes, 4] and [batch, classes, boxes]");
  }
  const auto single = [&](size_t index, tn_dtype dtype) {
    const Tensor given = node.optional_input(index);
    require(!given || equate(given.count(), 1), "a limit or a threshold must be a single value");
    return given ? given.cast(dtype) : node.scalar(dtype, 0);
  };
  Tensors arguments{boxes, scores, single(2, TN_I64), single(3, TN_F32)};
  if (node.optional_input(4)) {
    arguments.push_back(single(4, TN_F32));
  }
  const bool is_centred = node.flag("center_point_box");
  const auto function = [=](const auto& given) { return suppress(given, is_centred); };
  node.output(node.trace().on_host(arguments, function, 3));
}

}  // namespace

void define_selection_operators(Lowerings& lowerings) {
  lowerings.push_back({"NonZero", 9, lower_nonzero});
  lowerings.push_back({"Compress", 9, lower_compress});
  lowerings.push_back({"NonMaxSuppression", 10, lower_non_max_suppression});
}

}  // namespace tenon::models::onnx
