// Softmax and the norms.
#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"
#include "bindings/models/onnx/operators/window.h"

namespace tenon::models::onnx {
namespace {

constexpr double default_epsilon = 1e-5F;
constexpr double default_contrib_epsilon = 1e-12F;

Tensor hardmax(const Node& node, const Tensor& x, int64_t axis) {
  const Tensor winner = apply("argmax", {x}, {{"axis", axis}, {"keep_dims", true}});
  return binary("equal", along(node.iota(x.dim(axis)), x, axis), winner).cast(x.dtype());
}

// Before opset 13, a row runs over the axis and all that follow it.
void lower_over_rows(Node& node) {
  const Tensor x = node.input(0);
  const bool is_one_axis = node.opset() >= 13;
  const int64_t axis = x.axis(node.integer("axis", is_one_axis ? -1 : 1));
  const Tensor rows = is_one_axis ? x : flattened(x, axis);
  const std::string_view name = node.op_type() == "Softmax" ? "softmax" : "log_softmax";
  const Tensor result = node.op_type() == "Hardmax" ? hardmax(node, rows, axis)
                                                    : apply(name, {rows}, {{"axis", axis}});
  node.output(result.reshape(x.shape()));
}

struct Moments {
  Tensor mean;
  Tensor variance;
};

Moments moments(const Tensor& x, const Integers& axes) {
  const Tensor mean = reduce("reduce_mean", x, axes);
  const Tensor centred = x - mean;
  return {mean, reduce("reduce_mean", centred * centred, axes)};
}

void check_batch_normalization(const NodeInfo& node) {
  if (node.opset() < 14) {
    refuse_outputs(node, {{1, "mean"}, {2, "var"}, {3, "saved_mean"}, {4, "saved_var"}});
  }
}

void lower_batch_normalization(Node& node) {
  const Tensor given = node.input(0);
  Tensor x = given.rank() == 1 ? given.unsqueeze(1) : given;
  // Opset 7 can give each element of an image statistics of its own.
  if (!node.flag("spatial", true)) {
    x = flattened(x, 1);
  }
  for (const Tensor& input : node.inputs()) {
    x = input.dtype() == given.dtype() ? x : widened(x);
  }
  const auto parameter = [&](size_t index) {
    require(equate(node.input(index).count(), x.dim(1)),
            "scale, B, mean and var need an element for each channel");
    return flattened(node.input(index));
  };
  Tensor mean = parameter(3);
  Tensor variance = parameter(4);
  if (node.flag("training_mode")) {
    x = widened(x);
    Integers axes = axes_between(0, x.rank());
    axes.erase(axes.begin() + 1);
    const Moments batch = moments(x, axes);
    const double momentum = node.real("momentum", 0.9F);
    const auto running = [&](const Tensor& old, const Tensor& fresh) {
      return (old.cast(x.dtype()) * momentum + flattened(fresh) * (1 - momentum)).cast(old.dtype());
    };
    node.output(1, running(mean, batch.mean));
    node.output(2, running(variance, batch.variance));
    mean = flattened(batch.mean);
    variance = flattened(batch.variance);
  }
  Tensors inputs{x, mean, variance, parameter(1), parameter(2)};
  for (Tensor& input : inputs) {
    input = input.cast(x.dtype());
  }
  const Tensor result =
      apply("batch_norm", inputs, {{"epsilon", node.real("epsilon", default_epsilon)}});
  node.output(result.reshape(given.shape()).cast(given.dtype()));
}

// A layer_norm or an rms_norm over the axes from `axis` on. The result has the weight's dtype.
Tensor row_norm(std::string_view name, const Tensor& x, int64_t axis, const Tensor& weight,
                const Tensor& bias, double epsilon) {
  const Shape row = dims_between(x, axis, x.rank());
  const auto fits_row = [&](const Tensor& parameter) {
    return !parameter || (parameter.rank() <= std::ssize(row) && parameter.dtype() == x.dtype());
  };
  const Settings settings{{"epsilon", epsilon}};
  Tensors inputs{flattened(x, axis)};
  if (fits_row(weight) && fits_row(bias)) {
    for (const Tensor& parameter : {weight, bias}) {
      if (parameter) {
        inputs.push_back(flattened(parameter.broadcast(row)));
      }
    }
    return apply(name, inputs, settings).reshape(x.shape());
  }
  const Tensor plain = apply(name, inputs, settings).reshape(x.shape()).cast(weight.dtype());
  return optional_sum(plain * weight.broadcast(x.shape()), bias);
}

// Tenon's norms compute in f32 at least, so only a stash_type of f64 asks for more.
Tensor stashed(const NodeInfo& node, const Tensor& x) {
  return node.dtype("stash_type", TN_F32) == TN_F64 ? x.cast(TN_F64) : x;
}

void lower_layer_normalization(Node& node) {
  const Tensor x = stashed(node, node.input(0));
  const int64_t axis = x.axis(node.integer("axis", -1));
  const double epsilon = node.real("epsilon", default_epsilon);
  node.output(row_norm("layer_norm", x, axis, node.input(1), node.optional_input(2), epsilon));
  if (node.has_output(1) || node.has_output(2)) {
    const tn_dtype stash = node.dtype("stash_type", TN_F32);
    const Moments row = moments(widened(x), axes_between(axis, x.rank()));
    node.output(1, row.mean.cast(stash));
    node.output(2, unary("rsqrt", row.variance + epsilon).cast(stash));
  }
}

void lower_rms_normalization(Node& node) {
  const Tensor x = stashed(node, node.input(0));
  const int64_t axis = x.axis(node.integer("axis", -1));
  const double epsilon = node.real("epsilon", default_epsilon);
  node.output(row_norm("rms_norm", x, axis, node.input(1), {}, epsilon));
  if (node.has_output(1)) {
    const Tensor wide = widened(x);
    const Tensor mean_square = reduce("reduce_mean", wide * wide, axes_between(axis, x.rank()));
    node.output(1, unary("rsqrt", mean_square + epsilon).cast(node.dtype("stash_type", TN_F32)));
  }
}

void check_skip_norm(const NodeInfo& node) {
  refuse_outputs(node, {{1, "mean"}, {2, "inv_std_var"}});
}

// The bias goes on first, where it can join the product that made the input.
void lower_any_skip_norm(Node& node, std::string_view name, const Tensor& beta,
                         const Tensor& bias) {
  const Tensor sum = optional_sum(node.input(0), bias) + node.input(1);
  const double epsilon = node.real("epsilon", default_contrib_epsilon);
  node.output(row_norm(name, sum, sum.axis(-1), node.input(2), beta, epsilon));
  node.output(3, sum);
}

void lower_skip_layer_norm(Node& node) {
  lower_any_skip_norm(node, "layer_norm", node.optional_input(3), node.optional_input(4));
}

void lower_skip_rms_norm(Node& node) {
  lower_any_skip_norm(node, "rms_norm", {}, node.optional_input(3));
}

void lower_embed_layer_norm(Node& node) {
  enum Input : uint8_t {
    ids,
    segment_ids,
    word_table,
    position_table,
    segment_table,
    gamma,
    beta,
    mask,
    position_ids
  };
  // The quantised form has no position_ids. It has a scale for each of the tables, gamma and beta,
  // and then a zero point for each.
  const bool is_quantized = node.op_type() == "QEmbedLayerNormalization";
  const auto real = [&](Input index, const Tensor& stored) {
    if (!is_quantized) {
      return stored;
    }
    const size_t scale = position_ids + (index - word_table);
    const Tensor zero_point = node.input(scale + (mask - word_table));
    return (stored.cast(TN_F32) - zero_point.cast(TN_F32)) * node.input(scale);
  };
  const auto rows = [&](Input table, const Tensor& indices) {
    return real(table, gather(node.input(table), indices));
  };
  const Tensor tokens = node.input(ids);
  require(tokens.rank() == 2, "input_ids needs rank 2");
  const Tensor positions = !is_quantized && node.has_input(position_ids) ? node.input(position_ids)
                                                                         : node.iota(tokens.dim(1));
  Tensor sum = rows(word_table, tokens);
  sum = sum + rows(position_table, positions);
  if (node.has_input(segment_ids)) {
    sum = sum + rows(segment_table, node.input(segment_ids));
  }
  const double epsilon = node.real("epsilon", default_contrib_epsilon);
  const Tensor weight = real(gamma, node.input(gamma));
  node.output(row_norm("layer_norm", sum, 2, weight, real(beta, node.input(beta)), epsilon));
  if (node.has_input(mask)) {
    const Tensor is_token = binary("equal", node.input(mask), 1).cast(TN_I32);
    node.output(1, reduce("reduce_sum", is_token, {1}, false));
  } else {
    node.output(1, node.scalar(TN_I32, 0).broadcast({tokens.dim(0)}));
  }
  node.output(2, sum);
}

// The scale and the bias have an element for each group, or for each channel.
void lower_any_group_norm(Node& node, const Dim& groups, bool scales_groups) {
  const Tensor x = node.input(0);
  require(groups > 0 && x.dim(1) % groups == 0, "the groups must divide the channels");
  const Dim size = x.dim(1) / groups * product(dims_between(x, 2, x.rank()));
  const Tensor rows = stashed(node, widened(x)).reshape({x.dim(0), groups, size});
  Tensor result = apply("layer_norm", {rows}, {{"epsilon", node.real("epsilon", default_epsilon)}});
  if (!scales_groups) {
    result = result.reshape(x.shape());
  }
  const auto parameter = [&](size_t index) {
    require(equate(node.input(index).count(), result.dim(1)), "scale or bias has the wrong size");
    return along(node.input(index).cast(result.dtype()), result, 1);
  };
  const Tensor scaled = result * parameter(1);
  node.output((scaled + parameter(2)).reshape(x.shape()).cast(x.dtype()));
}

void lower_group_normalization(Node& node) {
  lower_any_group_norm(node, node.integer("num_groups"), node.opset() < 21);
}

void lower_instance_normalization(Node& node) {
  lower_any_group_norm(node, node.input(1).count(), false);
}

void lower_mean_variance_normalization(Node& node) {
  // As in the function by which ONNX defines it.
  constexpr double epsilon = 1e-9;
  const Tensor x = widened(node.input(0));
  const Moments all = moments(x, node.integers("axes", {0, 2, 3}));
  node.output(
      ((x - all.mean) / (unary("sqrt", all.variance) + epsilon)).cast(node.input(0).dtype()));
}

void lower_lp_normalization(Node& node) {
  const int64_t power = node.integer("p", 2);
  require(power == 1 || power == 2, "p must be 1 or 2");
  const Tensor x = widened(node.input(0));
  const Tensor sum =
      reduce("reduce_sum", power == 1 ? unary("abs", x) : x * x, {node.integer("axis", -1)});
  const Tensor norm = power == 1 ? sum : unary("sqrt", sum);
  node.output(select(binary("equal", norm, 0), x.literal(0), x / norm).cast(node.input(0).dtype()));
}

// The neighbouring channels are pooled as if they were a spatial axis.
void lower_lrn(Node& node) {
  const Tensor x = widened(node.input(0));
  const int64_t size = node.integer("size");
  require(size > 0, "size must be positive");
  const Tensor squares = flattened(x * x, 2).unsqueeze(1);
  bound_spatial_axes(squares);
  const Tensor means = apply("average_pool", {squares},
                             {{"kernel", Integers{size, 1}},
                              {"pads_begin", Integers{(size - 1) / 2, 0}},
                              {"pads_end", Integers{size / 2, 0}},
                              {"count_padding", true}});
  const Tensor base = means.reshape(x.shape()) * node.real("alpha", 1e-4F) + node.real("bias", 1);
  node.output((x / binary("pow", base, node.real("beta", 0.75))).cast(node.input(0).dtype()));
}

}  // namespace

void define_normalization(Lowerings& lowerings) {
  lowerings.push_back(
      {"BatchNormalization", 7, lower_batch_normalization, check_batch_normalization});
  lowerings.push_back({"GroupNormalization", 18, lower_group_normalization});
  lowerings.push_back({"Hardmax", 1, lower_over_rows});
  lowerings.push_back({"InstanceNormalization", 6, lower_instance_normalization});
  // Optimised exports have it in ONNX's domain at opsets before 17, which made it standard.
  lowerings.push_back({"LayerNormalization", 1, lower_layer_normalization});
  lowerings.push_back({"LogSoftmax", 1, lower_over_rows});
  lowerings.push_back({"LpNormalization", 1, lower_lp_normalization});
  lowerings.push_back({"LRN", 1, lower_lrn});
  lowerings.push_back({"MeanVarianceNormalization", 9, lower_mean_variance_normalization});
  lowerings.push_back({"RMSNormalization", 23, lower_rms_normalization});
  lowerings.push_back({"SimplifiedLayerNormalization", 1, lower_rms_normalization});
  lowerings.push_back({"Softmax", 1, lower_over_rows});

  lowerings.push_back(
      {"EmbedLayerNormalization", 1, lower_embed_layer_norm, nullptr, contrib_domain});
  lowerings.push_back(
      {"QEmbedLayerNormalization", 1, lower_embed_layer_norm, nullptr, contrib_domain});
  lowerings.push_back(
      {"SimplifiedLayerNormalization", 1, lower_rms_normalization, nullptr, contrib_domain});
  lowerings.push_back(
      {"SkipLayerNormalization", 1, lower_skip_layer_norm, check_skip_norm, contrib_domain});
  lowerings.push_back({"SkipSimplifiedLayerNormalization", 1, lower_skip_rms_norm, check_skip_norm,
                       contrib_domain});
}

}  // namespace tenon::models::onnx
