// Softmax and the norms, in f32. No source shows these functions working in place.
#include "drivers/cambricon/images.h"
#include "drivers/cambricon/operators.h"

namespace tenon::cambricon {
namespace {

Tensor in_f32(Recipe& recipe, size_t input) {
  return prepared(recipe, recipe.input(input), TN_F32);
}

float epsilon_of(const NodeView& node) {
  return static_cast<float>(node.real("epsilon"));
}

// Where CNNL takes a weight and a bias only together.
std::pair<Tensor, Tensor> weight_and_bias(Recipe& recipe, size_t first) {
  Tensor weight = in_f32(recipe, first);
  Tensor bias = in_f32(recipe, first + 1);
  const auto filled = [&](int32_t value, const Tensor& like) {
    return prepared(recipe, integer_constant(recipe, value, 1).broadcast(like.shape), TN_F32);
  };
  if (weight.dtype == 0 && bias.dtype != 0) {
    weight = filled(1, bias);
  } else if (weight.dtype != 0 && bias.dtype == 0) {
    bias = filled(0, weight);
  }
  return {weight, bias};
}

Row softmax_row(const char* name, const char* algorithm) {
  const auto write = [algorithm](Recipe& recipe, const NodeView& node) {
    Tensor x = recipe.apart_from_output(in_f32(recipe, 0)).around(node.integer("axis"));
    const bool is_last = x.shape[2] == 1;
    x = is_last ? x.reshape({x.shape[0], 1, x.shape[1]}) : x;
    const Enumerator mode =
        named(is_last ? "CNNL_SOFTMAX_MODE_LOW_DIMENSION" : "CNNL_SOFTMAX_MODE_MEDIUM_DIMENSION");
    produce(recipe, recipe.output(), TN_F32, [&](const Tensor& y) {
      recipe.run(cnnl().softmax, named(algorithm), mode, nullptr, x, nullptr, y.reshape(x.shape));
    });
  };
  return {name, "axis", 1, write};
}

Tensor input_as_rows(Recipe& recipe) {
  const Tensor x = recipe.apart_from_output(in_f32(recipe, 0));
  return x.reshape({x.count() / x.shape.back(), x.shape.back()});
}

void write_layer_norm(Recipe& recipe, const NodeView& node) {
  const Tensor x = input_as_rows(recipe);
  const auto affine = weight_and_bias(recipe, 1);
  const Tensor means = recipe.temporary(TN_F32, {x.shape[0]});
  const Tensor deviations = recipe.temporary(TN_F32, {x.shape[0]});
  produce(recipe, recipe.output(), TN_F32, [&](const Tensor& y) {
    recipe.run(cnnl().layer_norm, nullptr, x, 1, affine.first, affine.second.place,
               epsilon_of(node), recipe.scratch(cnnl().layer_norm_size, 1, x), y.reshape(x.shape),
               means, deviations.place);
  });
}

void write_rms_norm(Recipe& recipe, const NodeView& node) {
  const Tensor x = input_as_rows(recipe);
  const Tensor weight = in_f32(recipe, 1);
  const auto settings = recipe.make<Norm>(cnnl().create_norm, cnnl().destroy_norm);
  produce(recipe, recipe.output(), TN_F32, [&](const Tensor& y) {
    recipe.run(cnnl().rms_norm, 1, epsilon_of(node), settings, x, weight, nullptr,
               recipe.scratch(cnnl().rms_norm_size, 1, x), y.reshape(x.shape),
               recipe.temporary(TN_F32, {x.shape[0]}));
  });
}

void write_batch_norm(Recipe& recipe, const NodeView& node) {
  const Tensor x =
      recipe.apart_from_output(prepared(recipe, with_channels_last(recipe.input(0)), TN_F32));
  const Sizes shape{x.shape[0], 1, x.count() / x.shape[0] / x.shape.back(), x.shape.back()};
  const Tensor mean = in_f32(recipe, 1);
  const Tensor variance = in_f32(recipe, 2);
  const auto affine = weight_and_bias(recipe, 3);
  // One descriptor serves all four.
  const Operand weight{recipe.describe(mean).descriptor, affine.first.place};
  produce(recipe, with_channels_last(recipe.output()), TN_F32, [&](const Tensor& y) {
    recipe.run(cnnl().batch_norm, nullptr, nullptr,
               recipe.describe(x.reshape(shape), "CNNL_LAYOUT_NHWC"), weight, affine.second.place,
               mean.place, variance.place, epsilon_of(node),
               recipe.describe(y.reshape(shape), "CNNL_LAYOUT_NHWC"));
  });
}

}  // namespace

std::vector<Row> normalization_rows() {
  return {
      softmax_row("softmax", "CNNL_SOFTMAX_ACCURATE"),
      softmax_row("log_softmax", "CNNL_SOFTMAX_LOG"),
      {"layer_norm", "epsilon", 3, write_layer_norm},
      {"rms_norm", "epsilon", 2, write_rms_norm},
      {"batch_norm", "epsilon", 5, write_batch_norm},
  };
}

}  // namespace tenon::cambricon
