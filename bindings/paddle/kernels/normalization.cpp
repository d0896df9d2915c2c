// Softmax and the norms, with their gradients. Statistics and weights stay in f32 at least.
#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

template <Name name>
void softmax(const Term& x, int axis, Result& out) {
  out = x.ranked().apply(name.text, {}, {{"axis", axis}});
}

template <Name name>
void softmax_gradient(const Term& out, const Term& dout, int axis, Result& dx) {
  dx = out.ranked().apply(name.text, {dout.ranked()}, {{"axis", axis}});
}

// A weight, a bias or a statistic, as a vector of the dtype of x.
Term vector_for(const Term& x, const Term& given) {
  return given.to(x.dtype()).reshape({given.count()});
}

Term as_rows(const Term& x, int64_t first) {
  const int64_t axis = x.axis(first);
  return x.reshape({product_of(x.sizes(0, axis)), product_of(x.sizes(axis, x.rank()))});
}

Term row_variance(const Term& rows) {
  const Term centred = rows - rows.reduce("mean", {-1});
  return (centred * centred).reduce("mean", {-1});
}

void layer_norm(const Wide& x, const Maybe& weight, const Maybe& bias, float epsilon, int first,
                Result& out, Result& mean, Result& variance) {
  const Term rows = as_rows(x, first);
  out = rows.apply("layer_norm", {vector_for(x, weight), vector_for(x, bias)},
                   {{"epsilon", double{epsilon}}});
  mean = rows.reduce("mean", {-1});
  variance = row_variance(rows);
}

void layer_norm_gradient(const Wide& x, const Maybe& weight, const Maybe& /*bias*/,
                         const Term& /*mean*/, const Term& /*variance*/, const Wide& dout,
                         float epsilon, int first, Result& dx, Result& dweight, Result& dbias) {
  const Terms gradients = as_rows(x, first).apply_for(3, "layer_norm_backward",
                                                      {as_rows(dout, first), vector_for(x, weight)},
                                                      {{"epsilon", double{epsilon}}});
  dx = gradients[0];
  dweight = gradients[1];
  dbias = gradients[2];
}

void unit_length(const Wide& x, int axis, float epsilon, bool /*is_test*/, Result& out,
                 Result& norm) {
  const Term length = ((x * x).reduce("sum", {axis}) + epsilon).apply("sqrt");
  out = x / length;
  norm = length;
}

void unit_length_gradient(const Wide& x, const Wide& norm, const Wide& dout, int axis,
                          float /*epsilon*/, bool /*is_test*/, Result& dx) {
  const Term unit = x / norm;
  dx = (dout - unit * (dout * unit).reduce("sum", {axis})) / norm;
}

bool uses_running_statistics(bool is_test, bool is_asked_to, bool are_trainable) {
  return is_asked_to || (is_test && !are_trainable);
}

// Paddle passes such a batch through, and learns nothing from it.
bool is_one_sample(const Term& x) {
  return x.count() == x.size(1);
}

void batch_norm_to_infer(const Wide& given, const Term& mean, const Term& variance,
                         const Term& weight, const Term& bias, float /*momentum*/, float epsilon,
                         const std::string& name, Result& out, Result& new_mean,
                         Result& new_variance) {
  const Format format(name);
  const Term x = format.enter(given);
  const Terms operands{vector_for(x, mean), vector_for(x, variance), vector_for(x, weight),
                       vector_for(x, bias)};
  out = format.leave(x.apply("batch_norm", operands, {{"epsilon", double{epsilon}}}));
  new_mean.redefine(mean);
  new_variance.redefine(variance);
}

// Unlike PyTorch's, the running variance is the biased one, and momentum is the old value's weight.
void batch_norm(const Wide& given, const Term& mean, const Term& variance, const Maybe& weight,
                const Maybe& bias, bool is_test, float momentum, float epsilon,
                const std::string& name, bool is_global, bool are_trainable, Result& out,
                Result& new_mean, Result& new_variance, Result& saved_mean, Result& saved_scale,
                Result& reserve) {
  reserve.redefine(given.builder().iota(0, given.dtype()));
  if (uses_running_statistics(is_test, is_global, are_trainable)) {
    batch_norm_to_infer(given, mean, variance, weight, bias, momentum, epsilon, name, out, new_mean,
                        new_variance);
    saved_mean.redefine(mean);
    saved_scale.redefine(inverse_deviation(variance, epsilon));
    return;
  }
  const Format format(name);
  const Term x = format.enter(given);
  if (is_one_sample(x)) {
    out = given;
    new_mean.redefine(mean);
    new_variance.redefine(variance);
    saved_mean.redefine(mean);
    saved_scale.redefine(inverse_deviation(variance, epsilon));
    return;
  }
  const Terms results =
      x.apply_for(3, "batch_norm_training", {vector_for(x, weight), vector_for(x, bias)},
                  {{"epsilon", double{epsilon}}});
  const auto blend = [&](const Term& running, const Term& batch) {
    return (vector_for(x, running) * momentum + batch * (1.0 - momentum)).to(running.dtype());
  };
  out = format.leave(results[0]);
  new_mean.redefine(blend(mean, results[1]));
  new_variance.redefine(blend(variance, results[2]));
  saved_mean.redefine(results[1]);
  saved_scale.redefine(inverse_deviation(results[2], epsilon));
}

// In a norm by channel, the gradients of the weight and the bias.
void give_channel_gradients(const Term& unit, const Term& gradient, Result& dweight,
                            Result& dbias) {
  const Dims others = around_channels(unit);
  dweight = (gradient * unit).reduce("sum", others);
  dbias = gradient.reduce("sum", others);
}

Term weighted(const Term& x, const Term& weight) {
  return weight ? x * vector_for(x, weight).along(x, 1) : x;
}

void batch_norm_gradient(const Wide& given, const Maybe& weight, const Maybe& /*bias*/,
                         const Maybe& mean, const Maybe& variance, const Term& saved_mean,
                         const Term& saved_scale, const Maybe& /*reserve*/, const Wide& dout,
                         float /*momentum*/, float epsilon, const std::string& name, bool is_test,
                         bool is_global, bool are_trainable, Result& dx, Result& dweight,
                         Result& dbias) {
  const Format format(name);
  const Term x = format.enter(given);
  const Term gradient = format.enter(dout);
  if (uses_running_statistics(is_test, is_global, are_trainable)) {
    const Term scale = inverse_deviation(vector_for(x, variance), epsilon).along(x, 1);
    dx = format.leave(weighted(gradient * scale, weight));
    give_channel_gradients((x - vector_for(x, mean).along(x, 1)) * scale, gradient, dweight, dbias);
    return;
  }
  if (is_one_sample(x)) {
    dx = dout;
    give_channel_gradients(x.filled(0), gradient.filled(0), dweight, dbias);
    return;
  }
  const Terms gradients = x.apply_for(
      3, "batch_norm_backward",
      {gradient, vector_for(x, saved_mean), vector_for(x, saved_scale), vector_for(x, weight)});
  dx = format.leave(gradients[0]);
  dweight = gradients[1];
  dbias = gradients[2];
}

// A norm of each sample's groups of channels, in x [N, C, ...].
struct Groups {
  Groups(const Term& x, int64_t count, double epsilon) : attributes{{"epsilon", epsilon}} {
    require(count > 0 && x.size(1) % count == 0, "the groups must divide the channels");
    rows = x.reshape({x.size(0) * count, product_of(x.sizes(1, x.rank())) / count});
    unit = rows.apply("layer_norm", {}, attributes).reshape(x.shape());
  }

  [[nodiscard]] Term result(const Term& weight, const Term& bias) const {
    return bias ? weighted(unit, weight) + vector_for(unit, bias).along(unit, 1)
                : weighted(unit, weight);
  }

  [[nodiscard]] Term x_gradient(const Term& gradient, const Term& weight) const {
    const Term of_unit = weighted(gradient, weight).reshape(rows.shape());
    return rows.apply_for(3, "layer_norm_backward", {of_unit}, attributes)
        .front()
        .reshape(unit.shape());
  }

  NamedValues attributes;
  Term rows;
  Term unit;
};

void group_norm(const Wide& x, const Maybe& weight, const Maybe& bias, double epsilon, int count,
                const std::string& name, Result& out, Result& mean, Result& variance) {
  const Format format(name);
  const Groups groups(format.enter(x), count, epsilon);
  out = format.leave(groups.result(weight, bias));
  mean = groups.rows.reduce("mean", {-1});
  variance = row_variance(groups.rows);
}

void group_norm_gradient(const Wide& x, const Maybe& weight, const Maybe& /*bias*/,
                         const Term& /*out*/, const Term& /*mean*/, const Term& /*variance*/,
                         const Wide& dout, double epsilon, int count, const std::string& name,
                         Result& dx, Result& dweight, Result& dbias) {
  const Format format(name);
  const Groups groups(format.enter(x), count, epsilon);
  dx = format.leave(groups.x_gradient(format.enter(dout), weight));
  give_channel_gradients(groups.unit, format.enter(dout), dweight, dbias);
}

void instance_norm(const Wide& x, const Maybe& weight, const Maybe& bias, float epsilon,
                   Result& out, Result& mean, Result& scale) {
  const Groups groups(x, x.size(1), epsilon);
  out = groups.result(weight, bias);
  mean = groups.rows.reduce("mean", {-1});
  scale = inverse_deviation(row_variance(groups.rows), epsilon);
}

void instance_norm_gradient(const Wide& x, const Maybe& weight, const Maybe& /*bias*/,
                            const Term& /*mean*/, const Term& /*scale*/, const Wide& dout,
                            float epsilon, Result& dx, Result& dweight, Result& dbias) {
  const Groups groups(x, x.size(1), epsilon);
  dx = groups.x_gradient(dout, weight);
  give_channel_gradients(groups.unit, dout, dweight, dbias);
}

}  // namespace

void add_normalization() {
  add<softmax<"softmax">>({"softmax"});
  add<softmax_gradient<"softmax_backward">>({"softmax_grad"});
  add<softmax<"log_softmax">>({"log_softmax"});
  add<softmax_gradient<"log_softmax_backward">>({"log_softmax_grad"});
  add<layer_norm>({"layer_norm"});
  add<layer_norm_gradient>({"layer_norm_grad"});
  add<unit_length>({"norm"});
  add<unit_length_gradient>({"norm_grad"});
  add<batch_norm>({"batch_norm"});
  add<batch_norm_to_infer>({"batch_norm_infer"});
  add<batch_norm_gradient>({"batch_norm_grad"});
  add<group_norm>({"group_norm"});
  add<group_norm_gradient>({"group_norm_grad"});
  add<instance_norm>({"instance_norm"});
  add<instance_norm_gradient>({"instance_norm_grad"});
}

}  // namespace tenon::paddlepaddle
