#include "bindings/models/onnx/operators/activations.h"

#include <algorithm>
#include <cctype>
#include <cfloat>
#include <string>

#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {

struct Activation::Kind {
  struct Parameter {
    std::string_view attribute;  // empty if there is no such parameter
    double fallback = 0;
  };

  std::string_view name;
  int64_t since;  // the opset that has it as an operator with these attributes, or 0
  Tensor (*compute)(const Tensor& x, double alpha, double beta);
  Parameter alpha = {};
  Parameter beta = {};
};

namespace {

Tensor relu(const Tensor& x, double /*alpha*/, double /*beta*/) {
  return unary("relu", x);
}

Tensor sigmoid(const Tensor& x, double /*alpha*/, double /*beta*/) {
  return unary("sigmoid", x);
}

Tensor hyperbolic_tangent(const Tensor& x, double /*alpha*/, double /*beta*/) {
  return unary("tanh", x);
}

// The compiler makes an epilogue of this spelling, and of that of hard_swish.
Tensor leaky_relu(const Tensor& x, double slope, double /*beta*/) {
  return select(binary("less", x, 0), x * slope, x);
}

Tensor hard_swish(const Tensor& x, double /*alpha*/, double /*beta*/) {
  const Tensor wide = widened(x);
  return wide * clamp(wide / 6 + 0.5, 0, 1);
}

Tensor clip(const Tensor& x, double low, double high) {
  return clamp(x, low, high);
}

Tensor affine(const Tensor& x, double alpha, double beta) {
  return widened(x) * alpha + beta;
}

Tensor hard_sigmoid(const Tensor& x, double alpha, double beta) {
  return clamp(affine(x, alpha, beta), 0, 1);
}

Tensor scaled_tanh(const Tensor& x, double alpha, double beta) {
  return unary("tanh", widened(x) * beta) * alpha;
}

Tensor elu(const Tensor& x, double alpha, double /*beta*/) {
  const Tensor wide = widened(x);
  return select(binary("less", wide, 0), unary("expm1", wide) * alpha, wide);
}

Tensor selu(const Tensor& x, double alpha, double gamma) {
  return elu(x, alpha, 0) * gamma;
}

Tensor celu(const Tensor& x, double alpha, double /*beta*/) {
  const Tensor wide = widened(x);
  return select(binary("less", wide, 0), unary("expm1", wide / alpha) * alpha, wide);
}

Tensor thresholded_relu(const Tensor& x, double threshold, double /*beta*/) {
  return select(binary("greater", widened(x), threshold), x, x.literal(0));
}

// log(1 + exp(x)), in a form that cannot overflow.
Tensor softplus(const Tensor& x, double /*alpha*/, double /*beta*/) {
  const Tensor wide = widened(x);
  return unary("relu", wide) + unary("log1p", unary("exp", -unary("abs", wide)));
}

Tensor softsign(const Tensor& x, double /*alpha*/, double /*beta*/) {
  const Tensor wide = widened(x);
  return wide / (unary("abs", wide) + 1);
}

Tensor mish(const Tensor& x, double /*alpha*/, double /*beta*/) {
  return widened(x) * unary("tanh", softplus(x, 0, 0));
}

Tensor swish(const Tensor& x, double alpha, double /*beta*/) {
  if (alpha == 1) {
    return unary("silu", x);
  }
  const Tensor wide = widened(x);
  return wide * unary("sigmoid", wide * alpha);
}

Tensor shrink(const Tensor& x, double threshold, double bias) {
  const Tensor real = as_real(x);
  const Tensor above = select(binary("greater", real, threshold), real - bias, real.literal(0));
  return select(binary("less", real, -threshold), real + bias, above);
}

// A default is an f32, as the attribute would be.
constexpr Activation::Kind kinds[] = {
    {"Affine", 0, affine, {"alpha", 1}, {"beta", 0}},
    {"Celu", 12, celu, {"alpha", 1}},
    {"Clip", 0, clip, {"min", -FLT_MAX}, {"max", FLT_MAX}},
    {"Elu", 6, elu, {"alpha", 1}},
    {"HardSigmoid", 6, hard_sigmoid, {"alpha", 0.2F}, {"beta", 0.5}},
    {"HardSwish", 14, hard_swish},
    {"LeakyRelu", 6, leaky_relu, {"alpha", 0.01F}},
    {"Mish", 18, mish},
    {"Relu", 6, relu},
    {"ScaledTanh", 0, scaled_tanh, {"alpha", 1}, {"beta", 1}},
    {"Selu", 6, selu, {"alpha", 1.6732632F}, {"gamma", 1.050701F}},
    {"Shrink", 9, shrink, {"lambd", 0.5}, {"bias", 0}},
    {"Sigmoid", 6, sigmoid},
    {"Softplus", 1, softplus},
    {"Softsign", 1, softsign},
    {"Swish", 24, swish, {"alpha", 1}},
    {"Tanh", 6, hyperbolic_tangent},
    {"ThresholdedRelu", 10, thresholded_relu, {"alpha", 1}},
};

const Activation::Kind& find_kind(std::string_view name) {
  const auto is_same_letter = [](unsigned char left, unsigned char right) {
    return std::tolower(left) == std::tolower(right);
  };
  for (const Activation::Kind& kind : kinds) {
    if (std::equal(name.begin(), name.end(), kind.name.begin(), kind.name.end(), is_same_letter)) {
      return kind;
    }
  }
  refuse("the activation '" + std::string(name) + "'");
}

void lower_activation(Node& node, const Activation::Kind& kind) {
  const auto read = [&](const Activation::Kind::Parameter& parameter) {
    return parameter.attribute.empty() ? 0 : node.real(parameter.attribute, parameter.fallback);
  };
  const Tensor x = node.input(0);
  node.output(kind.compute(x, read(kind.alpha), read(kind.beta)).cast(x.dtype()));
}

void lower_prelu(Node& node) {
  const Tensor x = node.input(0);
  node.output(select(binary("less", x, 0), x * node.input(1).broadcast(x.shape()), x));
}

std::string_view read_approximation(const NodeInfo& node) {
  return node.choice("approximate", {"none", "tanh"});
}

// Some of the contrib operators add a bias first.
void lower_any_gelu(Node& node, std::string_view approximation) {
  const Tensor x = optional_sum(node.input(0), node.optional_input(1));
  node.output(apply("gelu", {x}, {{"approximation", approximation}}));
}

void lower_gelu(Node& node) {
  lower_any_gelu(node, read_approximation(node));
}

void lower_fast_gelu(Node& node) {
  lower_any_gelu(node, "tanh");
}

void lower_quick_gelu(Node& node) {
  const Tensor x = node.input(0);
  node.output(swish(x, node.real("alpha", 1.702F), 0).cast(x.dtype()));
}

}  // namespace

Activation::Activation(std::string_view name) : kind_(&find_kind(name)) {
  for (const Kind::Parameter& parameter : {kind_->alpha, kind_->beta}) {
    if (!parameter.attribute.empty()) {
      parameters.push_back(parameter.fallback);
    }
  }
}

Tensor Activation::operator()(const Tensor& x) const {
  const auto parameter = [&](size_t index) {
    return index < parameters.size() ? parameters[index] : 0;
  };
  return kind_->compute(x, parameter(0), parameter(1)).cast(x.dtype());
}

void define_activations(Lowerings& lowerings) {
  for (const Activation::Kind& kind : kinds) {
    if (kind.since != 0) {
      lowerings.push_back(
          {kind.name, kind.since, [&kind](Node& node) { lower_activation(node, kind); }});
    }
  }
  lowerings.push_back({"Gelu", 20, lower_gelu, read_approximation});
  lowerings.push_back({"PRelu", 7, lower_prelu});
  lowerings.push_back({"BiasGelu", 1, lower_gelu, nullptr, contrib_domain});
  lowerings.push_back({"FastGelu", 1, lower_fast_gelu, nullptr, contrib_domain});
  lowerings.push_back({"Gelu", 1, lower_gelu, nullptr, contrib_domain});
  lowerings.push_back({"QuickGelu", 1, lower_quick_gelu, nullptr, contrib_domain});
}

}  // namespace tenon::models::onnx
