// One sweep over a graph, in which a rule may replace each node's results.
#pragma once

#include <deque>

#include "hal/ir/builder.h"

namespace tenon::hal {

// What a rule sees: the graph up to its node, with every earlier replacement made. The rule builds
// new nodes with Expr. They take its node's label, and cost nothing if they end up unused.
class Rewriter {
 public:
  // Gives what replaces the node's first output, which has the same type, or nothing to keep it.
  using Rule = std::function<Expr(Rewriter& graph, const Node& node)>;

  // How much a label matters. Most do not, and have rank 0.
  using LabelRank = std::function<int(const std::string& label)>;

  // Offers each live node but the collectives to the rule, in order. The result has no dead node.
  // If a replacement leaves a node unused whose label outranks that of the rule's node, the new
  // nodes take that one.
  static Ir sweep(Ir ir, const Rule& rule, LabelRank label_rank = {});

  Ir& ir() { return ir_; }
  // Nothing if the input is left out.
  Expr input(const Node& node, size_t index) { return {ir_, node.inputs[index]}; }
  Expr output(const Node& node, size_t index = 0) { return {ir_, node.outputs[index]}; }

  // Null for an input of the graph or a constant. The node stays valid until the sweep ends.
  const Node* producer(Expr value);
  // Null also if it is another operator.
  const Node* producer(Expr value, std::string_view operator_name);
  // How often live nodes, later ones too, and the graph's outputs and state name the value.
  size_t use_count(Expr value) const { return value.id() < uses_.size() ? uses_[value.id()] : 0; }

  // For a rule that replaces other outputs than the first.
  void replace(Expr result, Expr replacement);
  // The node's operator, with its attributes, on other inputs. Gives the first output.
  Expr repeat(const Node& node, const std::vector<Expr>& inputs);

 private:
  struct Entry {
    Node node;
    bool is_counted;  // among the uses of its inputs
  };

  Rewriter(Ir ir, LabelRank label_rank);
  void visit(Node node, const Rule& rule);
  void adopt_new_nodes();
  void add_entry(Node node, bool is_counted);
  void recount(TensorId changed);
  Ir finish();

  Ir ir_;  // whose `nodes` are only those that a rule has just added
  std::deque<Entry> entries_;
  LabelRank label_rank_;
  std::string label_;              // for new nodes
  std::vector<Entry*> producers_;  // these three by tensor
  std::vector<size_t> uses_;
  std::vector<TensorId> replacements_;
};

inline bool is_constant(Expr value) {
  return value && value.ir().tensors[value.id()].constant;
}

// The elements of a constant, in row-major order, if it has no more than `most`.
std::optional<std::vector<double>> constant_elements(Expr value, int64_t most);

// The number in every element, if the value is a small constant of one number, or a view of that.
std::optional<double> uniform_number(Rewriter& graph, Expr value);

}  // namespace tenon::hal
