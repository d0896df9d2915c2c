#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

enum LossInput : uint8_t { logits_input, labels_input, loss_gradient_input };

Shapes infer_cross_entropy(Inference& node) {
  const Shape& logits = node.shape(logits_input);
  node.require(logits.size() == 2, "logits needs rank 2");
  node.require(logits[1] != 0, "there are no classes");
  node.require(node.shape(labels_input) == Shape{logits[0]},
               "labels needs an element for each row of logits");
  return {{logits[0]}};
}

Shapes infer_cross_entropy_backward(Inference& node) {
  const Shape loss = infer_cross_entropy(node).front();
  node.require(node.shape(loss_gradient_input) == loss,
               "gradient needs an element for each row of logits");
  return {node.shape(logits_input)};
}

// Both are [N, 1].
struct Labels {
  Expr is_ignored;
  Expr classes;  // 0 where it is ignored
};

Labels read_labels(Builder& builder) {
  const Expr labels = builder.input(labels_input).reshape({builder.input(labels_input).dim(0), 1});
  const Expr ignored = builder.number(builder.node().dim("ignored_label"), labels.dtype());
  const Expr is_ignored = apply("equal", {labels, ignored});
  return {is_ignored, apply("select", {is_ignored, labels.literal(0), labels})};
}

void expand_cross_entropy(Builder& builder) {
  const Expr logits = builder.input(logits_input).widened();
  const Labels labels = read_labels(builder);
  const Expr greatest = logits.reduce("reduce_max", 1);
  const Expr total = apply("exp", {logits - greatest}).reduce("reduce_sum", 1);
  const Expr chosen = apply("gather_elements", {logits, labels.classes}, {{"axis", Dim(1)}});
  const Expr loss = apply("log", {total}) - (chosen - greatest);
  builder.output(
      apply("select", {labels.is_ignored, loss.literal(0), loss}).reshape({logits.dim(0)}));
}

void expand_cross_entropy_backward(Builder& builder) {
  const Expr logits = builder.input(logits_input).widened();
  const Labels labels = read_labels(builder);
  const Expr classes = builder.iota(logits.dim(1), labels.classes.dtype());
  // Gathering from the classes changes no label, and reports one that is out of range.
  const Expr is_label = apply("equal", {classes, apply("gather", {classes, labels.classes})});
  const Expr errors = apply("softmax", {logits}) - is_label.cast(logits.dtype());
  const Expr gradient = builder.input(loss_gradient_input).widened().reshape({logits.dim(0), 1});
  builder.output(apply("select", {labels.is_ignored, logits.literal(0), errors * gradient}));
}

}  // namespace

void define_losses(Definitions& definitions) {
  definitions.shape_rules["cross_entropy"] = infer_cross_entropy;
  definitions.shape_rules["cross_entropy_backward"] = infer_cross_entropy_backward;
  definitions.expansions["cross_entropy"] = expand_cross_entropy;
  definitions.expansions["cross_entropy_backward"] = expand_cross_entropy_backward;
}

}  // namespace tenon::hal
