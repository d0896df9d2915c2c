#include "tests/conformance/models/network.h"

#include <fmt/format.h>

#include <cmath>

#include "tests/conformance/data/patterns.h"

namespace tenon::conformance {

tn_tensor_id Network::node(const std::string& operator_name,
                           const std::vector<tn_tensor_id>& inputs, const NamedValues& attributes) {
  const std::string label = fmt::format("{}.{}", scope_, nodes_.size());
  nodes_.push_back({operator_name, label, graph_.node(operator_name, inputs, attributes, label)});
  return nodes_.back().result;
}

Tensor Network::uniform(tn_dtype dtype, const Dims& shape, double low, double high) {
  Tensor tensor(dtype, shape);
  fill(tensor, "ordinary", schemas::Range{low, high}, random_);
  return tensor;
}

Tensor Network::indices(const Dims& shape, int64_t extent) {
  return uniform(TN_I64, shape, 0, static_cast<double>(extent - 1));
}

tn_tensor_id Network::constant(const Tensor& tensor) {
  return graph_.constant(Constant(tensor.type(), tensor.bytes().data()));
}

tn_tensor_id Network::table(int64_t rows, int64_t width) {
  return constant(uniform(dtype_, {rows, width}, -1, 1));
}

tn_tensor_id Network::gain(int64_t size) {
  return constant(uniform(dtype_, {size}, 0.5, 1.5));
}

tn_tensor_id Network::offset(int64_t size) {
  return constant(uniform(dtype_, {size}, -0.3, 0.3));
}

tn_tensor_id Network::weights(const Dims& shape, int64_t fan_in) {
  const double bound = std::sqrt(3 / static_cast<double>(fan_in));
  return constant(uniform(weight_dtype_, shape, -bound, bound));
}

tn_tensor_id Network::linear(tn_tensor_id x, int64_t outputs, bool biased,
                             const std::string& activation) {
  const tn_tensor_id weight =
      graph_.node("transpose", {weights({outputs, width(x)}, width(x))}, {{"permutation", {1, 0}}});
  const tn_tensor_id bias = biased ? offset(outputs) : TN_NO_TENSOR;
  return node("linear", {x, weight, bias}, {{"activation", activation}});
}

tn_tensor_id Network::layer_norm(tn_tensor_id x) {
  return node("layer_norm", {x, gain(width(x)), offset(width(x))});
}

int64_t Network::width(tn_tensor_id x) {
  return shape_of(graph_.type(x)).back();
}

}  // namespace tenon::conformance
