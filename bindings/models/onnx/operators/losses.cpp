// The losses of a classifier.
#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

std::string_view read_loss_reduction(const NodeInfo& node) {
  return node.choice("reduction", {"mean", "sum", "none"});
}

// For log probabilities [N, C, ...] and the node's labels [N, ...].
Tensor negative_log_likelihood(const Node& node, const Tensor& scores) {
  Tensor labels = node.input(1);
  require(labels.rank() + 1 == scores.rank(), "the labels need one axis fewer than the scores");
  for (int64_t axis = 0; axis < labels.rank(); ++axis) {
    require(equate(labels.dim(axis), scores.dim(axis == 0 ? 0 : axis + 1)),
            "the labels and the scores differ in shape");
  }
  Tensor is_ignored;
  if (node.has("ignore_index")) {
    is_ignored = binary("equal", labels.cast(TN_I64), node.from_dim(node.integer("ignore_index")));
    labels = select(is_ignored, labels.literal(0), labels);
  }
  const auto counted = [&](const Tensor& x) {
    return is_ignored ? select(is_ignored, x.literal(0), x) : x;
  };

  const Tensor weights = node.has_input(2) ? gather(widened(node.input(2)), labels)
                                           : scores.literal(1).broadcast(labels.shape());
  const Tensor chosen = binary("gather_elements", scores, labels.unsqueeze(1), {{"axis", 1}});
  Tensor losses = counted(-chosen.squeeze(1) * weights);
  const std::string_view reduction = read_loss_reduction(node);
  if (reduction == "none") {
    return losses;
  }
  const Integers axes = axes_between(0, labels.rank());
  const Tensor total = reduce("reduce_sum", losses, axes, false);
  return reduction == "sum" ? total : total / reduce("reduce_sum", counted(weights), axes, false);
}

void lower_likelihood(Node& node) {
  const Tensor scores = node.input(0);
  node.output(negative_log_likelihood(node, widened(scores)).cast(scores.dtype()));
}

void lower_cross_entropy(Node& node) {
  const Tensor logits = node.input(0);
  const Tensor scores = apply("log_softmax", {widened(logits)}, {{"axis", 1}});
  node.output(negative_log_likelihood(node, scores).cast(logits.dtype()));
  node.output(1, scores.cast(logits.dtype()));
}

}  // namespace

void define_losses(Lowerings& lowerings) {
  lowerings.push_back({"NegativeLogLikelihoodLoss", 12, lower_likelihood, read_loss_reduction});
  lowerings.push_back({"SoftmaxCrossEntropyLoss", 12, lower_cross_entropy, read_loss_reduction});
}

}  // namespace tenon::models::onnx
