// Norms and softmax, with their gradients.
#include "bindings/mindspore/rules/settings.h"
#include "bindings/mindspore/rules/table.h"

namespace tenon::mindspore_plugin {
namespace {

using adapter::axes_between;

Term affine(const Term& x, const Term& weight, const Term& bias) {
  return bias ? times(x, weight) + bias : times(x, weight);
}

// The first five arguments are x, the weight, the bias, the running mean and the running variance.
// Gives the result, and the mean and variance that it used.
Terms batch_norm(Call& call, bool is_training, double momentum, double epsilon) {
  const Term x = call.wide(0);
  const auto by_channel = [&](size_t index) { return call.tensor(index).to(x.dtype()); };
  const Term mean = by_channel(3);
  const Term variance = by_channel(4);
  if (!is_training) {
    return {x.apply("batch_norm", {mean, variance, by_channel(1), by_channel(2)},
                    {{"epsilon", epsilon}}),
            mean, variance};
  }
  Terms results =
      x.apply_for(3, "batch_norm_training", {by_channel(1), by_channel(2)}, {{"epsilon", epsilon}});
  if (mean) {
    const double count = static_cast<double>(x.count()) / static_cast<double>(x.size(1));
    call.update(3, mean * (1 - momentum) + results[1] * momentum);
    call.update(4, variance * (1 - momentum) + results[2] * (momentum * count / (count - 1)));
  }
  return results;
}

// The first three arguments are the gradient, x and the weight.
Terms batch_norm_gradients(Call& call, bool is_training, const Term& mean, const Term& inverse) {
  const Term gradient = call.wide(0);
  const Term x = call.wide(1);
  const Term weight = call.tensor(2).to(x.dtype());
  if (is_training) {
    return x.apply_for(3, "batch_norm_backward", {gradient, mean, inverse, weight});
  }
  const Term normalized = (x - mean.along(x, 1)) * inverse.along(x, 1);
  return {gradient * times(inverse, weight).along(x, 1),
          (gradient * normalized).reduce("sum", around_channels(x)),
          gradient.reduce("sum", around_channels(x))};
}

void add_batch_norms(Rules& table) {
  // Results 1 and 2 are reserved, and MindSpore's kernel leaves them unwritten too.
  table["BatchNorm"] = {[](Call& call) -> Terms {
    require_channels_first(call.integer(8));
    const Terms results = batch_norm(call, call.flag(5), call.real(7), call.real(6));
    return {results[0], {}, {}, results[1], results[2]};
  }};
  table["BatchNormGrad"] = {[](Call& call) {
    require_channels_first(call.integer(8));
    return batch_norm_gradients(call, call.flag(6), call.wide(3),
                                inverse_deviation(call.wide(4), call.real(7)));
  }};
  table["BatchNormExt"] = {[](Call& call) -> Terms {
    if (call.flag(5) && call.has(3) && dtype_size(call.blank(3).dtype()) < sizeof(float)) {
      decline(
          "its running statistics have 16 bits, as after to_float or the amp level O2, and then "
          "they are copies whose update is lost. Keep the layer in f32, as the level auto does");
    }
    const Terms results = batch_norm(call, call.flag(5), call.real(6), call.real(7));
    return {results[0], results[1], inverse_deviation(results[2], call.real(7))};
  }};
  table["BatchNormGradExt"] = {[](Call& call) {
    return batch_norm_gradients(call, call.flag(7), call.wide(5), call.wide(6));
  }};
}

// MindSpore keeps these for the gradient. The axes stay, with size 1.
struct Moments {
  Moments(const Term& x, const Dims& axes, double epsilon) : mean(x.reduce("mean", axes)) {
    const Term centred = x - mean;
    variance = (centred * centred).reduce("mean", axes);
    inverse = inverse_deviation(variance, epsilon);
    normalized = centred * inverse;
  }

  Term mean;
  Term variance;
  Term inverse;
  Term normalized;
};

// The gradient of x, given that of the normalised x.
Term through_moments(const Term& gradient, const Term& normalized, const Term& inverse,
                     const Dims& axes) {
  const Term correlation = (gradient * normalized).reduce("mean", axes);
  return (gradient - gradient.reduce("mean", axes) - normalized * correlation) * inverse;
}

Terms layer_norm_gradients(Call& call, const Term& x, const Term& gradient, const Term& mean,
                           const Term& inverse, const Term& weight, int64_t first_axis) {
  const Term normalized = (x - mean) * inverse;
  return {through_moments(times(gradient, weight), normalized, inverse,
                          axes_between(first_axis, x.rank())),
          (gradient * normalized).sum_to(call.result_shape(1)),
          gradient.sum_to(call.result_shape(2))};
}

void add_layer_norms(Rules& table) {
  table["LayerNorm"] = {[](Call& call) -> Terms {
    const Term x = call.wide(0);
    const Moments moments(x, axes_between(x.axis(call.integer(3)), x.rank()), call.real(5));
    return {affine(moments.normalized, call.wide(1), call.wide(2)), moments.mean, moments.variance};
  }};
  table["LayerNormGrad"] = {[](Call& call) {
    const Term x = call.wide(0);
    const Term variance = call.tensor(2).to(x.dtype());
    const Term inverse = inverse_deviation(variance, call.attribute("epsilon").real());
    return layer_norm_gradients(call, x, call.wide(1), call.tensor(3).to(x.dtype()), inverse,
                                call.wide(4), x.axis(call.integer(5)));
  }};
  table["LayerNormExt"] = {[](Call& call) -> Terms {
    const Term x = call.wide(0);
    const int64_t first_axis = x.rank() - std::ssize(call.integers(1));
    const Moments moments(x, axes_between(first_axis, x.rank()), call.real(4));
    return {affine(moments.normalized, call.wide(2), call.wide(3)), moments.mean, moments.inverse};
  }};
  table["LayerNormGradExt"] = {[](Call& call) {
    const Term x = call.wide(1);
    return layer_norm_gradients(call, x, call.wide(0), call.tensor(3).to(x.dtype()),
                                call.tensor(4).to(x.dtype()), call.wide(5),
                                x.rank() - std::ssize(call.integers(2)));
  }};
}

// As [N, groups, the channels of a group, the rest].
Term in_groups(const Term& x, int64_t groups) {
  return x.reshape(
      {x.size(0), groups, x.size(1) / groups, adapter::product_of(x.sizes(2, x.rank()))});
}

Terms group_norm(Call& call) {
  const Term x = in_groups(call.wide(0), call.integer(1));
  const Dims channels{x.size(1), x.size(2), 1};
  const Moments moments(x, {2, 3}, call.real(4));
  return {
      affine(moments.normalized, call.wide(2).reshape(channels), call.wide(3).reshape(channels)),
      moments.mean, moments.inverse};
}

Terms group_norm_gradients(Call& call) {
  const Term gradient = in_groups(call.wide(0), call.integer(5));
  const Term x = in_groups(call.wide(1), call.integer(5));
  const Dims groups{x.size(0), x.size(1), 1, 1};
  const Term inverse = call.wide(3).reshape(groups);
  const Term normalized = (x - call.wide(2).reshape(groups)) * inverse;
  const Term weight = call.wide(4).reshape({x.size(1), x.size(2), 1});
  return {through_moments(times(gradient, weight), normalized, inverse, {2, 3}),
          (gradient * normalized).reduce("sum", {0, 3}), gradient.reduce("sum", {0, 3})};
}

Terms rms_norm(Call& call) {
  const Term x = call.wide(0);
  const Term weight = call.wide(1);
  const Dims axes = axes_between(x.rank() - weight.rank(), x.rank());
  const Term inverse = inverse_deviation((x * x).reduce("mean", axes), call.real(2));
  return {x * inverse * weight, inverse};
}

Terms rms_norm_gradients(Call& call) {
  const Term gradient = call.wide(0);
  const Term inverse = call.tensor(2).to(gradient.dtype());
  const Term weight = call.wide(3);
  const Term normalized = call.wide(1) * inverse;
  const Dims axes = axes_between(gradient.rank() - weight.rank(), gradient.rank());
  const Term weighted = gradient * weight;
  return {(weighted - normalized * (weighted * normalized).reduce("mean", axes)) * inverse,
          (gradient * normalized).sum_to(weight.shape())};
}

// Tenon's operator of these arguments, along the axis that follows them.
Rule along_axis(const char* name, const std::vector<size_t>& arguments) {
  return {[=](Call& call) {
    const Dims axes = call.integers(arguments.size());
    if (axes.size() != 1) {
      decline("it has several axes");
    }
    Terms inputs;
    for (const size_t index : arguments) {
      inputs.push_back(call.tensor(index).to(call.result_dtype()).ranked());
    }
    return inputs.front().builder().node(1, name, inputs, {{"axis", axes.front()}});
  }};
}

}  // namespace

void add_normalization(Rules& table) {
  add_batch_norms(table);
  add_layer_norms(table);
  table["GroupNorm"] = {group_norm};
  table["GroupNormGrad"] = {group_norm_gradients};
  table["RmsNorm"] = {rms_norm};
  table["RmsNormGrad"] = {rms_norm_gradients};
  table["Softmax"] = along_axis("softmax", {0});
  table["SoftmaxBackward"] = along_axis("softmax_backward", {1, 0});
  table["LogSoftmax"] = along_axis("log_softmax", {0});
  table["LogSoftmaxExt"] = {[](Call& call) -> Terms {
    const Term x = call.tensor(0).to(call.result_dtype()).ranked();
    const int64_t usual_axis = x.rank() == 1 || x.rank() == 3 ? 0 : 1;
    return {x.apply("log_softmax", {}, {{"axis", call.has(1) ? call.integer(1) : usual_axis}})};
  }};
  table["LogSoftmaxGrad"] = along_axis("log_softmax_backward", {0, 1});
}

}  // namespace tenon::mindspore_plugin
