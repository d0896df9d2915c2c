// RNN, GRU and LSTM, unrolled: each length of sequence is compiled anew.
#include "bindings/models/onnx/model_limits.h"
#include "bindings/models/onnx/operators/activations.h"
#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"
#include "bindings/models/onnx/operators/quantization.h"

namespace tenon::models::onnx {
namespace {

enum RecurrentInput : uint8_t {
  sequence,
  input_weights,
  state_weights,
  biases,
  lengths,
  initial_hidden,
  initial_cell,
  peepholes,
  input_scales,  // of DynamicQuantizeLSTM, each with its zero points after it
  state_scales = input_scales + 2
};

bool is_lstm(const NodeInfo& node) {
  return node.op_type().ends_with("LSTM");
}

bool has_quantized_weights(const NodeInfo& node) {
  return node.op_type() == "DynamicQuantizeLSTM";
}

std::string_view read_direction(const NodeInfo& node) {
  return node.choice("direction", {"forward", "reverse", "bidirectional"});
}

int64_t direction_count(const NodeInfo& node) {
  return read_direction(node) == "bidirectional" ? 2 : 1;
}

// Those of the first direction, then those of the second.
std::vector<Activation> read_activations(const NodeInfo& node) {
  std::vector<std::string_view> usual{"Sigmoid", "Tanh", "Tanh"};
  if (node.op_type() == "GRU") {
    usual.pop_back();
  } else if (node.op_type() == "RNN") {
    usual = {"Tanh"};
  }
  const size_t count = usual.size() * direction_count(node);
  const std::vector<std::string_view> names = node.texts("activations");
  require(names.empty() || names.size() >= count, "there are too few activations");

  // Each activation takes the next alpha and the next beta, if it has a use for them.
  const std::vector<double> given[] = {node.reals("activation_alpha"),
                                       node.reals("activation_beta")};
  size_t taken[] = {0, 0};
  std::vector<Activation> activations;
  for (size_t index = 0; index < count; ++index) {
    Activation& activation =
        activations.emplace_back(names.empty() ? usual[index % usual.size()] : names[index]);
    for (size_t kind = 0; kind < activation.parameters.size(); ++kind) {
      if (taken[kind] < given[kind].size()) {
        activation.parameters[kind] = given[kind][taken[kind]++];
      }
    }
  }
  return activations;
}

// The hidden state, and for an LSTM also the cell: each [B, H].
using State = Tensors;

// One direction of a node.
class Cell {
 public:
  Cell(const Node& node, int64_t direction)
      : node_(node),
        direction_(direction),
        input_weights_(matrix(input_weights, input_scales)),
        weights_(matrix(state_weights, state_scales)),
        size_(weights_.dim(0)),
        activations_(read_activations(node)) {
    const int64_t gates = is_lstm(node) ? 4 : node.op_type() == "GRU" ? 3 : 1;
    const Dim width = size_ * gates;
    require(weights_.dim(1) == width && input_weights_.dim(1) == width,
            "W and R need hidden_size rows for each gate");
    if (is_lstm(node) && node.has_input(peepholes)) {
      peepholes_ = own(peepholes);
    }
    if (node.has_input(biases)) {
      require(own(biases).dim(0) == width * 2, "B needs the biases of W and of R");
      input_bias_ = own(biases).slice(0, 0, width);
      state_bias_ = own(biases).slice(0, width, width * 2);
    }
  }

  [[nodiscard]] Dim size() const { return size_; }

  // The inputs' share of every gate, for all the steps at once.
  [[nodiscard]] Tensor project(const Tensor& x) const {
    return linear(factor(x), input_weights_, input_bias_);
  }

  [[nodiscard]] State step(const Tensor& projected, const State& state) const {
    if (node_.op_type() == "GRU") {
      return {step_gru(projected, state[0])};
    }
    const Tensor sums = projected + linear(factor(state[0]), weights_, state_bias_);
    return node_.op_type() == "RNN" ? State{activate(0, sums)} : step_lstm(sums, state[1]);
  }

 private:
  [[nodiscard]] Tensor own(size_t index) const {
    require(node_.input(index).dim(0) == direction_count(node_),
            "the weights need an entry for each direction");
    return widened(pick(node_.input(index), 0, direction_));
  }

  // W or R, with a column for each unit of each gate. Quantised ones are stored so.
  [[nodiscard]] Tensor matrix(RecurrentInput index, RecurrentInput scales) const {
    if (!has_quantized_weights(node_)) {
      return moved(own(index), 0, 1);
    }
    const Tensor steps = own(index).cast(TN_F32);
    return (steps - own(scales + 1).cast(TN_F32)) * own(scales);
  }

  // What multiplies quantised weights is rounded to 8 bits first.
  [[nodiscard]] Tensor factor(const Tensor& x) const {
    if (!has_quantized_weights(node_)) {
      return x;
    }
    const Quantized rounded = quantize_dynamically(x);
    return (rounded.values.cast(TN_F32) - rounded.zero_point.cast(TN_F32)) * rounded.scale;
  }

  // The columns of `count` gates. A bias that is left out stays so.
  [[nodiscard]] Tensor gate(const Tensor& x, int64_t first, int64_t count = 1) const {
    return x ? x.slice(-1, size_ * first, size_ * (first + count)) : x;
  }

  [[nodiscard]] const Activation& activation(int64_t index) const {
    return activations_[direction_ * std::ssize(activations_) / direction_count(node_) + index];
  }

  [[nodiscard]] Tensor activate(int64_t index, const Tensor& x) const {
    const bool clips = node_.has("clip");
    return activation(index)(clips ? clamp(x, -node_.real("clip"), node_.real("clip")) : x);
  }

  // The gates are update, reset and candidate.
  [[nodiscard]] Tensor step_gru(const Tensor& projected, const Tensor& hidden) const {
    const auto recurrent = [&](const Tensor& x, int64_t first, int64_t count) {
      return linear(x, gate(weights_, first, count), gate(state_bias_, first, count));
    };
    const Tensor sums = gate(projected, 0, 2);
    const Tensor gates = activate(0, sums + recurrent(hidden, 0, 2));
    const Tensor update = gate(gates, 0);
    const Tensor reset = gate(gates, 1);
    const Tensor memory = node_.flag("linear_before_reset") ? reset * recurrent(hidden, 2, 1)
                                                            : recurrent(reset * hidden, 2, 1);
    const Tensor candidate = activate(1, gate(projected, 2) + memory);
    return (1 - update) * candidate + update * hidden;
  }

  // The gates are input, output, forget and candidate.
  [[nodiscard]] State step_lstm(const Tensor& sums, const Tensor& cell) const {
    const auto opening = [&](int64_t index, const Tensor& seen) {
      const Tensor peep = peepholes_ ? gate(peepholes_, index) * seen : Tensor();
      return activate(0, optional_sum(gate(sums, index), peep));
    };
    const Tensor input = opening(0, cell);
    const Tensor forget = node_.flag("input_forget") ? 1 - input : opening(2, cell);
    const Tensor next = forget * cell + input * activate(1, gate(sums, 3));
    return {opening(1, next) * activation(2)(next), next};
  }

  const Node& node_;
  int64_t direction_;
  Tensor input_weights_;  // [features, gates * H]
  Tensor weights_;        // [H, gates * H]
  Dim size_;
  std::vector<Activation> activations_;
  Tensor input_bias_;
  Tensor state_bias_;
  Tensor peepholes_;
};

// Gives every step's hidden state [T, B, H], then the last state. x is [T, B, features].
Tensors run_direction(const Node& node, const Tensor& x, int64_t direction) {
  const Cell cell(node, direction);
  const Tensor zeros = x.literal(0).broadcast({x.dim(1), cell.size()});
  State state(is_lstm(node) ? 2 : 1, zeros);
  for (size_t index = 0; index < state.size(); ++index) {
    if (const Tensor given = node.optional_input(initial_hidden + index)) {
      state[index] = widened(pick(given, node.flag("layout") ? 1 : 0, direction));
    }
  }

  const Tensor projected = cell.project(x);
  const int64_t steps = x.dim(0).fixed();
  limits::steps.check(steps);
  const bool is_backward = direction == 1 || read_direction(node) == "reverse";
  Tensors history(steps);
  for (int64_t step = 0; step < steps; ++step) {
    const int64_t time = is_backward ? steps - 1 - step : step;
    // Past its length, a sequence gives zeros and keeps its state.
    Tensor is_running;
    if (node.has_input(lengths)) {
      is_running = binary("greater", node.input(lengths), static_cast<double>(time)).unsqueeze(1);
    }
    const State next = cell.step(pick(projected, 0, time), state);
    for (size_t index = 0; index < state.size(); ++index) {
      state[index] = is_running ? select(is_running, next[index], state[index]) : next[index];
    }
    history[time] = (is_running ? select(is_running, next[0], zeros) : next[0]).unsqueeze(0);
  }
  // A sequence of no steps ends in zeros, as in ONNX Runtime, and not in its initial state.
  if (node.has_input(lengths)) {
    const Tensor has_run = binary("greater", node.input(lengths), 0).unsqueeze(1);
    for (Tensor& last : state) {
      last = select(has_run, last, zeros);
    }
  }
  state.insert(state.begin(), steps > 0 ? concat(history, 0) : zeros.unsqueeze(0).slice(0, 0, 0));
  return state;
}

void lower_recurrent(Node& node) {
  const Tensor given = node.input(sequence);
  require(given.rank() == 3, "X needs rank 3");
  const bool is_batch_first = node.flag("layout");
  const Tensor x = widened(is_batch_first ? moved(given, 0, 1) : given);
  std::vector<Tensors> directions;
  for (int64_t direction = 0; direction < direction_count(node); ++direction) {
    directions.push_back(run_direction(node, x, direction));
  }
  // Each output has the directions in front of the batch, unless the batch comes first.
  for (size_t output = 0; output < directions.front().size(); ++output) {
    Tensors parts;
    for (const Tensors& results : directions) {
      parts.push_back(results[output].unsqueeze(-3));
    }
    const Tensor all = concat(parts, -3).cast(given.dtype());
    node.output(output, is_batch_first ? moved(all, -2, 0) : all);
  }
}

}  // namespace

void define_recurrent(Lowerings& lowerings) {
  for (const std::string_view name : {"GRU", "LSTM", "RNN"}) {
    lowerings.push_back({name, 7, lower_recurrent, read_activations});
  }
  lowerings.push_back(
      {"DynamicQuantizeLSTM", 1, lower_recurrent, read_activations, contrib_domain});
}

}  // namespace tenon::models::onnx
