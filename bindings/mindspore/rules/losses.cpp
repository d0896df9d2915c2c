// Losses and their gradients.
#include "bindings/mindspore/rules/table.h"

namespace tenon::mindspore_plugin {
namespace {

// With MindSpore's numbers.
enum class Reduction : uint8_t { sum, mean, none };

Reduction reduction_at(const Call& call, size_t index) {
  return static_cast<Reduction>(call.integer(index));
}

Term reduced(const Term& losses, Reduction reduction) {
  if (reduction == Reduction::none) {
    return losses;
  }
  return losses.reduce(reduction == Reduction::sum ? "sum" : "mean",
                       adapter::axes_between(0, losses.rank()));
}

// One primitive gives either the mean loss or its gradient.
Terms sparse_cross_entropy(Call& call) {
  const Term logits = call.wide(0);
  const Term labels = call.tensor(1);
  const NamedValues ignoring_none{{"ignored_label", INT32_MIN}};
  if (call.attribute("is_grad").integer() == 0) {
    return {reduced(logits.apply("cross_entropy", {labels}, ignoring_none), Reduction::mean)};
  }
  const Term share = logits.like(1 / static_cast<double>(labels.count())).broadcast(labels.shape());
  return {logits.apply("cross_entropy_backward", {labels, share}, ignoring_none)};
}

// The second result is the gradient, for labels that sum to 1.
Terms dense_cross_entropy(Call& call) {
  const Term logits = call.wide(0);
  const Term labels = call.wide(1);
  const Term none = labels.like(0);
  const Term terms = labels.equals(none).select(none, labels * logits.apply("log_softmax"));
  return {-terms.reduce("sum", {-1}), logits.apply("softmax") - labels};
}

// Each is a column, with an element for each row of the logits.
struct Labels {
  Labels(const Term& labels, const Term& class_weights, int64_t ignored) {
    const Term given = labels.reshape({labels.count(), 1});
    counts = ~given.equals(given.like(static_cast<double>(ignored)));
    classes = zero_unless(counts, given);
    weights = zero_unless(counts, class_weights.apply("gather", {classes}));
  }

  Term counts;
  Term classes;
  Term weights;
};

Terms likelihood_loss(Call& call) {
  const Labels labels(call.tensor(1), call.wide(2), call.integer(4));
  const Term given = call.wide(0);
  const Term rows = given.reshape({labels.classes.count(), given.size(-1)});
  const Term chosen = rows.apply("gather_elements", {labels.classes}, {{"axis", 1}});
  const Term losses = zero_unless(labels.counts, -chosen * labels.weights);
  const Term total_weight = reduced(labels.weights, Reduction::sum);
  if (reduction_at(call, 3) == Reduction::mean) {
    return {reduced(losses, Reduction::sum) / total_weight, total_weight};
  }
  return {reduced(losses, reduction_at(call, 3)), total_weight};
}

Terms likelihood_loss_gradient(Call& call) {
  const Labels labels(call.tensor(2), call.wide(3), call.integer(6));
  const Term given = call.wide(1);
  Term gradient = -given.reshape({given.count(), 1}) * labels.weights;
  if (reduction_at(call, 5) == Reduction::mean) {
    gradient = gradient / call.number(4, gradient.dtype());
  }
  const Term classes = given.builder().iota(call.result_shape().back(), labels.classes.dtype());
  return {zero_unless(labels.classes.equals(classes) & labels.counts, gradient)};
}

Terms squared_error(Call& call) {
  const Term error = call.wide(0) - call.wide(1);
  return {reduced(error * error, reduction_at(call, 2))};
}

Terms squared_error_gradient(Call& call) {
  const Term error = call.wide(1) - call.wide(2);
  const int64_t count = reduction_at(call, 3) == Reduction::mean ? error.count() : 1;
  return {error * call.wide(0) * (2 / static_cast<double>(count))};
}

Terms binary_cross_entropy(Call& call) {
  const Term logits = call.wide(0);
  const Term labels = call.tensor(1).to(logits.dtype());
  const Term weight = call.tensor(2).to(logits.dtype());
  const Term positive_weight = call.tensor(3).to(logits.dtype());
  Term softplus = soft_ramp(-logits);
  if (positive_weight) {
    softplus = softplus * ((positive_weight - 1) * labels + 1);
  }
  const Term losses = (1 - labels) * logits + softplus;
  return {reduced(weight ? losses * weight : losses, reduction_at(call, 4))};
}

}  // namespace

void add_losses(Rules& table) {
  table["SparseSoftmaxCrossEntropyWithLogits"] = {sparse_cross_entropy};
  table["SoftmaxCrossEntropyWithLogits"] = {dense_cross_entropy};
  table["NLLLoss"] = {likelihood_loss};
  table["NLLLossGrad"] = {likelihood_loss_gradient};
  table["MSELossExt"] = {squared_error};
  table["MSELossGradExt"] = {squared_error_gradient};
  table["BCEWithLogitsLoss"] = {binary_cross_entropy};
}

}  // namespace tenon::mindspore_plugin
