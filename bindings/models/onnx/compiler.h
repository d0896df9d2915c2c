#pragma once

#include <atomic>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tenon/tenon.hpp>
#include <vector>

#include "bindings/models/onnx/proto.h"
#include "bindings/models/onnx/run.h"

namespace tenon::models::onnx {

// What all the imports of one session share. One import uses it at a time.
class Compiler {
 public:
  // Fails if tn_graph_compile would refuse the options. `model_names` are the names and operators
  // of the model's nodes, which the precision lists may hold beside Tenon's operators.
  Compiler(Runtime runtime, const Device& device, const NamedValues& options,
           const std::set<std::string_view>& model_names);

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] Graph new_graph() const { return Graph(runtime_); }
  [[nodiscard]] int64_t compilations() const { return compilations_; }

  // `nodes` are those whose names label the graph's.
  Operator compile(const Graph& graph, const std::vector<const NodeProto*>& nodes);

  // The contents of a tensor, in a graph that has no inputs. Precision is never lowered.
  [[nodiscard]] std::string evaluate(Graph& graph, tn_tensor_id tensor) const;

  // Equal small constants are one, so that graphs share what Tenon folds from them and a weight.
  Constant constant(const tn_tensor_type& type, std::string_view bytes);

 private:
  struct PrecisionList {
    std::string option;
    std::set<std::string, std::less<>> model_names;
    std::string other_names;
  };

  [[nodiscard]] NamedValues options_for(const std::vector<const NodeProto*>& nodes) const;

  Runtime runtime_;
  Target target_;
  NamedValues options_;
  std::vector<PrecisionList> lists_;
  std::map<std::pair<Dims, std::string>, Constant> constants_;
  std::atomic<int64_t> compilations_ = 0;
};

// A node's name, without the commas that would split it in an option.
std::string label_of(const NodeProto& node);

}  // namespace tenon::models::onnx
