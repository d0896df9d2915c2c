// Small seeded networks, built as graphs.
#pragma once

#include <string>
#include <vector>

#include "tests/conformance/data/random.h"
#include "tests/conformance/data/tensor.h"

namespace tenon::conformance {

// One launch: its symbols, and each input that is not state.
struct Step {
  Dims symbols;
  Tensors inputs;
};

// Builds a graph, and remembers its nodes. The same seed gives the same weights and steps.
class Network {
 public:
  struct Node {
    std::string operator_name;
    std::string label;
    tn_tensor_id result;
  };

  Network(const Runtime& runtime, tn_dtype dtype, tn_dtype weight_dtype, Random random)
      : graph_(runtime), dtype_(dtype), weight_dtype_(weight_dtype), random_(random) {}

  Graph& graph() { return graph_; }
  [[nodiscard]] tn_dtype dtype() const { return dtype_; }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

  // Starts the label of each later node.
  void enter(std::string scope) { scope_ = std::move(scope); }
  // The last node is the network's result.
  tn_tensor_id node(const std::string& operator_name, const std::vector<tn_tensor_id>& inputs,
                    const NamedValues& attributes = {});
  void add_step(Step step) { steps_.push_back(std::move(step)); }

  Tensor uniform(tn_dtype dtype, const Dims& shape, double low, double high);
  Tensor indices(const Dims& shape, int64_t extent);
  tn_tensor_id constant(const Tensor& tensor);

  // Parameters that keep activations near 1, as training leaves them.
  tn_tensor_id table(int64_t rows, int64_t width);
  tn_tensor_id gain(int64_t size);
  tn_tensor_id offset(int64_t size);
  tn_tensor_id weights(const Dims& shape, int64_t fan_in);

  // With a weight stored as [outputs, inputs], as PyTorch does.
  tn_tensor_id linear(tn_tensor_id x, int64_t outputs, bool biased,
                      const std::string& activation = "none");
  tn_tensor_id layer_norm(tn_tensor_id x);
  // The size of a tensor's last dimension.
  int64_t width(tn_tensor_id x);

 private:
  Graph graph_;
  tn_dtype dtype_;
  tn_dtype weight_dtype_;
  Random random_;
  std::string scope_;
  std::vector<Node> nodes_;
  std::vector<Step> steps_;
};

void build_gpt2(Network& network);
void build_llama(Network& network);
void build_bert(Network& network);
void build_resnet(Network& network);

}  // namespace tenon::conformance
