// Losses, with their gradients.
#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

// Labels of classes along an axis of x, where they have a size of 1 or none.
struct Labels {
  Labels(const Term& given, const Term& x, int64_t along, int64_t ignored) : axis(x.axis(along)) {
    Dims shape = x.shape();
    shape[axis] = 1;
    const Term all = given.reshape(shape).to(given.dtype() == TN_I32 ? TN_I32 : TN_I64);
    counts = ~all.equals(all.like(static_cast<double>(ignored)));
    classes = zero_unless(counts, all);
  }

  // A class that is out of range is an error.
  [[nodiscard]] Term pick(const Term& x) const {
    return x.apply("gather_elements", {classes}, {{"axis", axis}});
  }

  int64_t axis;
  Term counts;   // whether each is not the ignored one
  Term classes;  // 0 where it is
};

// Without the softmax, x holds probabilities.
void cross_entropy(const Wide& x, const Term& given, bool is_soft, bool takes_softmax,
                   bool /*is_stable*/, int ignored, int axis, Result& probabilities, Result& loss) {
  const NamedValues along{{"axis", axis}};
  probabilities = takes_softmax ? x.apply("softmax", {}, along) : Term(x);
  const Term logs = takes_softmax ? x.apply("log_softmax", {}, along) : x.apply("log");
  if (is_soft) {
    const Term weights = given.to(x.dtype());
    loss = -zero_unless(weights.to(TN_BOOL), weights * logs).reduce("sum", {axis});
    return;
  }
  const Labels labels(given, x, axis, ignored);
  loss = zero_unless(labels.counts, -labels.pick(logs));
}

void cross_entropy_gradient(const Term& given, const Wide& probabilities, const Wide& dloss,
                            bool is_soft, bool takes_softmax, bool /*is_stable*/, int ignored,
                            int axis, Result& dx) {
  const auto slope = [&](const Term& wanted) {
    return takes_softmax ? probabilities - wanted
                         : zero_unless(wanted.to(TN_BOOL), -wanted / probabilities);
  };
  if (is_soft) {
    dx = dloss * slope(given.to(dloss.dtype()));
    return;
  }
  const Labels labels(given, probabilities, axis, ignored);
  const Term wanted = one_hot(labels.classes, probabilities, axis).to(dloss.dtype());
  dx = zero_unless(labels.counts, dloss * slope(wanted));
}

// Of each label, and 0 for the ignored one.
Term label_weights(const Labels& labels, const Term& weights, tn_dtype dtype) {
  return weights ? zero_unless(labels.counts, weights.to(dtype).apply("gather", {labels.classes}))
                 : labels.counts.to(dtype);
}

void likelihood_loss(const Wide& x, const Term& given, const Maybe& class_weights, int64_t ignored,
                     const std::string& reduction, Result& out, Result& total_weight) {
  const Labels labels(given, x, 1, ignored);
  const Term weights = label_weights(labels, class_weights, x.dtype());
  const Term losses = zero_unless(labels.counts, -labels.pick(x) * weights);
  const Term total = weights.sum_to({});
  total_weight = total;
  if (reduction == "none") {
    out = losses;
  } else {
    const Term all = losses.sum_to({});
    out = reduction == "sum" ? all : total.to(TN_BOOL).select(all / total, all);
  }
}

void likelihood_loss_gradient(const Term& x, const Term& given, const Maybe& class_weights,
                              const Wide& total_weight, const Wide& dout, int64_t ignored,
                              const std::string& reduction, Result& dx) {
  const Labels labels(given, x, 1, ignored);
  const Term each = reduction == "none" ? dout.reshape(labels.classes.shape()) : dout.reshape({});
  const Term scaled = reduction == "mean" ? each / total_weight.reshape({}) : each;
  dx = zero_unless(labels.counts & one_hot(labels.classes, x, 1),
                   -scaled * label_weights(labels, class_weights, dout.dtype()));
}

void binary_cross_entropy(const Wide& chance, const Wide& label, Result& out) {
  constexpr double least_logarithm = -100;
  const auto floored = [](const Term& logarithm) {
    return clamped(logarithm, least_logarithm, infinity);
  };
  out = (label - 1) * floored((-chance).apply("log1p")) - label * floored(chance.apply("log"));
}

void binary_cross_entropy_gradient(const Wide& chance, const Wide& label, const Wide& dout,
                                   Result& dx) {
  constexpr double least_divisor = 1e-12;
  dx = dout * (chance - label) / clamped((1 - chance) * chance, least_divisor, infinity);
}

// Leaves out the ignored labels, and may divide by the number of the others.
Term over_labels(const Term& values, const Term& label, bool divides, int ignored) {
  constexpr double least_count = 1e-5;
  const Term counts = ~label.equals(label.like(ignored));
  const Term kept = zero_unless(counts, values);
  return divides ? kept / clamped(counts.to(values.dtype()).sum_to({}), least_count, infinity)
                 : kept;
}

// Python has already made the weight 1 where the label is 0.
Term positive_factor(const Term& label, const Term& positive_weight) {
  return positive_weight ? positive_weight.to(label.dtype()) : label.like(1);
}

void logits_cross_entropy(const Wide& x, const Wide& label, const Maybe& positive_weight,
                          bool divides, int ignored, Result& out) {
  const Term losses = (1 - label) * x + positive_factor(label, positive_weight) * soft_ramp(-x);
  out = over_labels(losses, label, divides, ignored);
}

void logits_cross_entropy_gradient(const Wide& x, const Wide& label, const Maybe& positive_weight,
                                   const Wide& dout, bool divides, int ignored, Result& dx) {
  const Term slope = (1 - label) - positive_factor(label, positive_weight) * (-x).apply("sigmoid");
  dx = over_labels(dout * slope, label, divides, ignored);
}

void huber_loss(const Wide& x, const Wide& label, float delta, Result& out, Result& residual) {
  const Term distance = (label - x).apply("abs");
  out = (distance <= delta).select(distance * distance / 2, (distance - delta / 2.0) * delta);
  residual = label - x;
}

void huber_loss_gradient(const Wide& residual, const Wide& dout, float delta, Result& dx,
                         Result& dlabel) {
  const Term slope = dout * clamped(residual, -delta, delta);
  dx = -slope;
  dlabel = slope;
}

double divergence_divisor(const Term& x, const std::string& reduction) {
  if (reduction == "batchmean") {
    return static_cast<double>(x.ranked().size(0));
  }
  return reduction == "mean" ? static_cast<double>(x.count()) : 1;
}

void divergence(const Wide& x, const Wide& label, const std::string& reduction, bool is_logarithm,
                Result& out) {
  const Term losses = is_logarithm ? label.apply("exp") * (label - x)
                                   : zero_unless(label > 0, label * (label.apply("log") - x));
  out = reduction == "none" ? losses : losses.sum_to({}) / divergence_divisor(x, reduction);
}

void divergence_gradient(const Term& x, const Wide& label, const Wide& dout,
                         const std::string& reduction, bool is_logarithm, Result& dx) {
  const Term chance = is_logarithm ? label.apply("exp") : zero_unless(label > 0, label);
  dx = -chance * dout / divergence_divisor(x, reduction);
}

void smooth_labels(const Wide& label, const Maybe& prior, float epsilon, Result& out) {
  const Term spread = prior ? prior.to(label.dtype()).reshape({prior.count()})
                            : label.like(1.0 / static_cast<double>(label.size(-1)));
  out = label * (1.0 - epsilon) + spread * epsilon;
}

void smooth_labels_gradient(const Wide& dout, float epsilon, Result& dlabel) {
  dlabel = dout * (1.0 - epsilon);
}

}  // namespace

void add_losses() {
  add<cross_entropy>({"cross_entropy_with_softmax"});
  add<cross_entropy_gradient>({"cross_entropy_with_softmax_grad"});
  add<likelihood_loss>({"nll_loss"});
  add<likelihood_loss_gradient>({"nll_loss_grad"});
  add<binary_cross_entropy>({"bce_loss"});
  add<binary_cross_entropy_gradient>({"bce_loss_grad"});
  add<logits_cross_entropy>({"sigmoid_cross_entropy_with_logits"});
  add<logits_cross_entropy_gradient>({"sigmoid_cross_entropy_with_logits_grad"});
  add<huber_loss>({"huber_loss"});
  add<huber_loss_gradient>({"huber_loss_grad"});
  add<divergence>({"kldiv_loss"});
  add<divergence_gradient>({"kldiv_loss_grad"});
  add<smooth_labels>({"label_smooth"});
  add<smooth_labels_gradient>({"label_smooth_grad"});
}

}  // namespace tenon::paddlepaddle
