// Operators that hold graphs. A branch is chosen, and a loop unrolled, while the model is imported.
#include <algorithm>
#include <functional>
#include <span>

#include "bindings/models/onnx/importer.h"
#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/onnx/trace.h"

namespace tenon::models::onnx {
namespace {

void lower_if(Node& node) {
  const bool condition = node.input(0).integer() != 0;
  const Tensors results = node.call(condition ? "then_branch" : "else_branch", {});
  require(results.size() == node.output_count(), "a branch has the wrong number of outputs");
  for (size_t index = 0; index < results.size(); ++index) {
    node.output(index, results[index]);
  }
}

// The outputs of a loop: the state that it carries, and then the values that it stacks.
class Turns {
 public:
  Turns(Node& node, Tensors state) : node_(node), state_(std::move(state)) {
    require(node.output_count() >= state_.size(),
            "it has fewer outputs than values that it carries");
    stacks_.resize(node.output_count() - state_.size());
  }

  [[nodiscard]] const Tensors& state() const { return state_; }
  [[nodiscard]] size_t stack_count() const { return stacks_.size(); }

  void add(std::span<const Tensor> results) {
    require(results.size() == node_.output_count(), "its body has the wrong number of outputs");
    std::copy_n(results.begin(), state_.size(), state_.begin());
    for (size_t index = 0; index < stacks_.size(); ++index) {
      stacks_[index].push_back(results[state_.size() + index]);
    }
  }

  // Without any turn, the empty stacks take their types from one that is then thrown away.
  void add_sample(std::span<const Tensor> results) {
    const Tensors kept = state_;
    add(results);
    state_ = kept;
    is_sample_ = true;
  }

  void finish(const Dims& axes, const Dims& are_reversed) {
    require(axes.size() == stacks_.size() && are_reversed.size() == stacks_.size(),
            "it needs an axis and a direction for each scan output");
    for (size_t index = 0; index < state_.size(); ++index) {
      node_.output(index, state_[index]);
    }
    for (size_t index = 0; index < stacks_.size(); ++index) {
      Tensors& stack = stacks_[index];
      if (are_reversed[index] != 0) {
        std::ranges::reverse(stack);
      }
      for (Tensor& layer : stack) {
        layer = layer.unsqueeze(axes[index]);
      }
      const Tensor joined = concat(stack, axes[index]);
      node_.output(state_.size() + index, is_sample_ ? joined.slice(axes[index], 0, 0) : joined);
    }
  }

 private:
  Node& node_;
  Tensors state_;
  std::vector<Tensors> stacks_;
  bool is_sample_ = false;
};

// A scalar, or a vector of one element if that is what the body declares.
Tensor as_declared(const Tensor& scalar, const GraphProto& body, size_t input) {
  const bool is_vector = input < body.inputs.size() && body.inputs[input].shape &&
                         body.inputs[input].shape->size() == 1;
  return is_vector ? scalar.unsqueeze(0) : scalar;
}

// Sizes that the declaration leaves open are 0, as in ONNX Runtime.
Tensor declared_zeros(const Node& node, const ValueInfo& value) {
  Shape shape;
  for (const auto& dimension : value.shape.value_or(std::vector<ValueInfo::Dimension>())) {
    shape.emplace_back(std::max<int64_t>(dimension.size, 0));
  }
  return node.scalar(to_dtype(value.data_type), 0).broadcast(shape);
}

// What a turn that is not taken would give. Such a turn may be impossible, as when it reads the
// first of no rows, and then the types that the body declares for its stacked outputs stand in.
Tensors sample_turn(const Node& node, const Turns& turns, const std::function<Tensors()>& take) {
  const size_t part = node.trace().part_index();
  try {
    return take();
  } catch (const Error& error) {
    const std::span<const ValueInfo> outputs = node.graph("body").outputs;
    const bool is_impossible =
        error.status() == TN_ERROR_OUT_OF_RANGE || error.status() == TN_ERROR_INVALID_ARGUMENT;
    // A part that has ended cannot be taken back.
    if (!is_impossible || node.trace().part_index() != part ||
        outputs.size() != node.output_count() + 1) {
      throw;
    }
    Tensors results(1 + turns.state().size());
    for (const ValueInfo& output : outputs.last(turns.stack_count())) {
      if (output.data_type == 0) {
        throw;
      }
      results.push_back(declared_zeros(node, output));
    }
    return results;
  }
}

void lower_loop(Node& node) {
  const auto first_carried = static_cast<int64_t>(std::min<size_t>(2, node.input_count()));
  Turns turns(node, {node.inputs().begin() + first_carried, node.inputs().end()});
  const int64_t limit = node.optional_input(0) ? node.input(0).integer() : INT64_MAX;
  const GraphProto& body = node.graph("body");
  const auto call_body = [&](int64_t turn) {
    Tensors arguments{as_declared(node.from_dim(turn), body, 0),
                      as_declared(node.scalar(TN_BOOL, 1), body, 1)};
    arguments.insert(arguments.end(), turns.state().begin(), turns.state().end());
    Tensors results = node.call("body", arguments);
    require(!results.empty(), "its body must give a condition");
    return results;
  };

  // The body's condition counts even if the node has none, as in ONNX Runtime.
  Tensor condition = node.optional_input(1);
  int64_t turn = 0;
  for (; turn < limit && (!condition || condition.integer() != 0); ++turn) {
    limits::turns.check(turn + 1);
    const Tensors results = call_body(turn);
    condition = results[0];
    turns.add(std::span(results).subspan(1));
  }
  if (turn == 0 && turns.stack_count() != 0) {
    const Tensors results = sample_turn(node, turns, [&] { return call_body(0); });
    turns.add_sample(std::span(results).subspan(1));
  }
  const Dims zeros(turns.stack_count());
  turns.finish(zeros, zeros);
}

void lower_scan(Node& node) {
  const int64_t count = node.integer("num_scan_inputs");
  require(count >= 1 && count <= std::ssize(node.inputs()), "num_scan_inputs is out of range");
  const Tensors scanned(node.inputs().end() - count, node.inputs().end());
  Turns turns(node, {node.inputs().begin(), node.inputs().end() - count});
  const Dims axes = node.integers("scan_input_axes", Dims(count));
  const Dims are_reversed = node.integers("scan_input_directions", Dims(count));
  require(std::ssize(axes) == count && std::ssize(are_reversed) == count,
          "it needs an axis and a direction for each scan input");
  const int64_t length = scanned[0].dim(axes[0]).fixed();
  limits::turns.check(length);

  for (int64_t turn = 0; turn < std::max<int64_t>(length, 1); ++turn) {
    Tensors arguments = turns.state();
    for (int64_t index = 0; index < count; ++index) {
      const Tensor& input = scanned[index];
      require(equate(input.dim(axes[index]), length), "the scan inputs differ in length");
      const int64_t position = are_reversed[index] != 0 ? length - 1 - turn : turn;
      Shape shape = input.shape();
      shape.erase(shape.begin() + input.axis(axes[index]));
      arguments.push_back(length == 0
                              ? input.literal(0).broadcast(shape)
                              : input.slice(axes[index], position, position + 1).reshape(shape));
    }
    const Tensors results = node.call("body", arguments);
    if (length == 0) {
      turns.add_sample(results);
    } else {
      turns.add(results);
    }
  }
  const Dims zeros(turns.stack_count());
  turns.finish(node.integers("scan_output_axes", zeros),
               node.integers("scan_output_directions", zeros));
}

}  // namespace

void define_control_operators(Lowerings& lowerings) {
  lowerings.push_back({"If", 1, lower_if});
  lowerings.push_back({"Loop", 1, lower_loop});
  lowerings.push_back({"Scan", 9, lower_scan});
}

}  // namespace tenon::models::onnx
