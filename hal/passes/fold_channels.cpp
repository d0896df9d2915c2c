#include "hal/passes/fold_channels.h"

#include <algorithm>
#include <cmath>

#include "hal/base/dtype.h"
#include "hal/passes/magnitudes.h"

namespace tenon::hal {
namespace {

using Numbers = std::vector<double>;

// x * scale + shift. A list is empty if it would change nothing.
struct Affine {
  Numbers scale;
  Numbers shift;
};

// Far above any model's. It bounds the lists of numbers that folding makes.
constexpr int64_t most_channels = 1 << 20;

// The convolution that only this node reads. In 16 bits, scaling its weights could overflow.
const Node* convolution_behind(Rewriter& graph, Expr x) {
  const Node* node = graph.producer(x);
  if (node == nullptr || graph.use_count(x) != 1 || is_16_bit_float(x.dtype())) {
    return nullptr;
  }
  const std::string& name = node->schema->name;
  const bool is_convolution =
      name == "convolution" || (name == "convolution_transposed" && node->integer("groups") == 1);
  return is_convolution && x.dim(1).is_static() && x.dim(1).value() <= most_channels ? node
                                                                                     : nullptr;
}

// A number for each channel of x, if broadcasting the operand gives just that.
std::optional<Numbers> by_channel(Expr operand, Expr x) {
  const int64_t channels = x.dim(1).value();
  std::optional<Numbers> numbers = constant_elements(operand, channels);
  if (!numbers || numbers->empty() || operand.rank() > x.rank()) {
    return std::nullopt;
  }
  if (numbers->size() == 1) {
    return Numbers(channels, numbers->front());
  }
  const int64_t axis = 1 - x.rank();
  return operand.rank() >= -axis && operand.dim(axis) == channels ? numbers : std::nullopt;
}

std::optional<Affine> affine_of_batch_norm(Rewriter& graph, const Node& node, int64_t channels) {
  const auto read = [&](size_t input, double absent) {
    const Expr operand = graph.input(node, input);
    return operand ? constant_elements(operand, channels) : Numbers(channels, absent);
  };
  const auto mean = read(1, 0);
  const auto variance = read(2, 1);
  const auto weight = read(3, 1);
  const auto bias = read(4, 0);
  if (!mean || !variance || !weight || !bias) {
    return std::nullopt;
  }
  Affine affine;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double scale =
        (*weight)[channel] / std::sqrt((*variance)[channel] + node.real("epsilon"));
    affine.scale.push_back(scale);
    affine.shift.push_back((*bias)[channel] - (*mean)[channel] * scale);
  }
  return affine;
}

// What the node does to its input `position`.
std::optional<Affine> affine_of(Rewriter& graph, const Node& node, size_t position) {
  const std::string& name = node.schema->name;
  const Expr x = graph.input(node, position);
  if (name == "batch_norm") {
    return affine_of_batch_norm(graph, node, x.dim(1).value());
  }
  std::optional<Numbers> numbers = by_channel(graph.input(node, 1 - position), x);
  if (!numbers) {
    return std::nullopt;
  }
  for (double& number : *numbers) {
    number = name == "sub" ? -number : number;
    number = name == "div" ? 1 / number : number;
  }
  return name == "add" || name == "sub" ? Affine{{}, *numbers} : Affine{*numbers, {}};
}

// An infinite scale would turn a convolution's infinity into NaN, and so might one that takes
// ordinary weights out of range. One that f16 cannot hold must stay where mixed precision sees it.
bool is_tame(double scale) {
  constexpr double least = 0x1p-40;
  return scale == 0 || (std::abs(scale) <= greatest_f16 && std::abs(scale) > least);
}

Expr add_numbers(Expr like, const Numbers& numbers) {
  std::vector<std::byte> bytes;
  for (const double number : numbers) {
    const std::vector<std::byte> element = encode_element(like.dtype(), number);
    bytes.insert(bytes.end(), element.begin(), element.end());
  }
  const Ref<Constant> constant =
      Constant::copy_of({like.dtype(), {std::ssize(numbers)}}, bytes.data());
  return {like.ir(), like.ir().add_constant(*constant)};
}

// How many of the node's first inputs it is an affine function of.
size_t affine_input_count(std::string_view name) {
  if (name == "add" || name == "mul") {
    return 2;
  }
  return name == "sub" || name == "div" || name == "batch_norm" ? 1 : 0;
}

}  // namespace

Expr ChannelFolder::operator()(Rewriter& graph, const Node& node) {
  for (size_t position = 0; position < affine_input_count(node.schema->name); ++position) {
    const Node* convolution = convolution_behind(graph, graph.input(node, position));
    if (convolution == nullptr) {
      continue;
    }
    Expr weight = graph.input(*convolution, 1);
    const Expr old_bias = graph.input(*convolution, 2);
    const int64_t channels = graph.output(*convolution).dim(1).value();
    std::optional<Numbers> bias =
        old_bias ? constant_elements(old_bias, channels) : Numbers(channels);
    const std::optional<Affine> affine = affine_of(graph, node, position);
    if (!bias || !affine || !std::ranges::all_of(affine->scale, is_tame)) {
      continue;
    }
    if (!affine->scale.empty()) {
      if (!is_constant(weight) && !scaled_weights_.contains(weight.id())) {
        continue;
      }
      Shape shape(weight.rank(), 1);
      shape[convolution->schema->name == "convolution" ? 0 : 1] = channels;
      weight = weight * add_numbers(weight, affine->scale).reshape(shape);
      scaled_weights_.insert(weight.id());
      std::ranges::transform(*bias, affine->scale, bias->begin(), std::multiplies());
    }
    if (!affine->shift.empty()) {
      std::ranges::transform(*bias, affine->shift, bias->begin(), std::plus());
    }
    return graph.repeat(*convolution,
                        {graph.input(*convolution, 0), weight, add_numbers(weight, *bias)});
  }
  return {};
}

}  // namespace tenon::hal
